//! The sources of a feed, one after another.

use anyhow::{Context, Result, bail};
use tracing::warn;

use crate::frame::Region;
use crate::source::{Kind, Progress, Sample, Setup, Source};

/// Opens each source when the one before it has ended, and refuses one that gives no frame.
pub(super) struct Playlist {
    setup: Setup,
    kinds: Vec<Kind>,
    index: usize,
    source: Box<dyn Source>,
    /// Readable samples from the present source.
    delivered: u64,
    /// Why its first unreadable file was.
    first_failure: Option<String>,
    pub skipped: u64,
    /// Whether the caller deals with unreadable files.
    pub yields_unreadable: bool,
}

impl Playlist {
    /// `kinds` is not empty.
    pub fn open(kinds: Vec<Kind>, setup: Setup) -> Result<Self> {
        Ok(Self {
            source: open(&kinds[0], &setup)?,
            setup,
            kinds,
            index: 0,
            delivered: 0,
            first_failure: None,
            skipped: 0,
            yields_unreadable: false,
        })
    }

    /// Which source is being read.
    pub fn index(&self) -> usize {
        self.index
    }

    pub fn kinds(&self) -> &[Kind] {
        &self.kinds
    }

    pub fn name(&self) -> String {
        self.kinds[self.index].name()
    }

    pub fn is_live(&self) -> bool {
        self.kinds[0].is_live()
    }

    pub fn length(&self) -> Option<u64> {
        self.source.length().filter(|_| self.kinds.len() == 1)
    }

    pub fn dropped(&self) -> u64 {
        self.source.dropped()
    }

    pub fn set_ignore(&mut self, ignore: &[Region]) {
        self.setup.ignore = ignore.to_vec();
        self.source.set_ignore(ignore);
    }

    pub fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        loop {
            let progress = self.source.read(sample);
            match progress.with_context(|| format!("cannot read {}", self.name()))? {
                Progress::Idle => return Ok(Progress::Idle),
                Progress::Ready => {
                    self.count(sample);
                    return Ok(Progress::Ready);
                }
                Progress::End => self.check_not_empty()?,
            }
            let Some(next) = self.kinds.get(self.index + 1) else { return Ok(Progress::End) };
            self.source = open(next, &self.setup)?;
            (self.index, self.delivered, self.first_failure) = (self.index + 1, 0, None);
            *sample = Sample::default();
        }
    }

    fn count(&mut self, sample: &Sample) {
        let Some(why) = sample.unreadable.as_ref().filter(|_| !self.yields_unreadable) else {
            self.delivered += 1;
            return;
        };
        let failure = format!("{}: {why}", sample.name.as_deref().unwrap_or_default());
        if self.source.length() != Some(1) {
            warn!("skipped {failure}");
        }
        self.skipped += 1;
        self.first_failure.get_or_insert(failure);
    }

    fn check_not_empty(&self) -> Result<()> {
        match &self.first_failure {
            _ if self.delivered > 0 => Ok(()),
            Some(failure) if self.source.length() == Some(1) => bail!("cannot read {failure}"),
            Some(failure) => {
                bail!("no image in {} can be read; the first is {failure}", self.name())
            }
            None => bail!("{} is empty: it ended before its first frame", self.name()),
        }
    }
}

fn open(kind: &Kind, setup: &Setup) -> Result<Box<dyn Source>> {
    kind.open(setup).with_context(|| format!("cannot read {}", kind.name()))
}
