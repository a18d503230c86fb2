//! Turns a source and a model into observations.

mod classes;
mod clock;
mod files;
mod folders;
mod options;
mod playlist;
mod progress;

use anyhow::{Result, ensure};

use crate::baseline::Baseline;
use crate::baseline::model::Preprocessing;
use crate::calibrate::model::ModelRecipe;
use crate::frame::{Frame, MAX_REGIONS, Region, Scanner};
use crate::model::Model;
use crate::monitor::{Millis, Observation};
use crate::source::{Kind, Progress, Sample, Setup};
use classes::ClassOrder;
use clock::Clock;
use files::Files;
use folders::ClassFolders;
pub use options::{FeedOptions, OutputFiles};
use playlist::Playlist;
pub(crate) use progress::progress_bar;

/// What a call to [`Feed::next`] found.
pub enum Step<'a> {
    /// The next observation.
    Item(Item<'a>),
    /// Nothing whole has come from a pipe or a live source for about 100 ms.
    Idle,
    /// All sources have ended.
    End,
}

/// An observation, with what else is known of it.
pub struct Item<'a> {
    /// What the monitor takes.
    pub observation: Observation<'a>,
    /// The pixels, if there are any.
    pub frame: Option<Frame<'a>>,
    /// An image's path below its folder.
    pub name: Option<&'a str>,
    /// The true class.
    pub label: Option<u32>,
    /// Whether it is the first of its source.
    pub starts_source: bool,
    /// Why the file `name` gave no frame. Only after [`Feed::yield_unreadable`].
    pub unreadable: Option<&'a str>,
}

/// Observations from sources, a model and files of outputs.
pub struct Feed {
    options: FeedOptions,
    playlist: Option<Playlist>,
    files: Files,
    /// With its id, which observations borrow while it runs.
    model: Option<(Model, String)>,
    classes: ClassOrder,
    folders: Option<ClassFolders>,
    scanner: Scanner,

    clock: Clock,
    sample: Sample,
    /// The source of the last sample, and that of the last item.
    timed_source: usize,
    yielded_source: Option<usize>,
    ended: bool,
}

impl Feed {
    /// Opens `sources`, which may be empty if the options name files of outputs. Fingerprints
    /// leave `ignore` out. `baseline` supplies the model's preprocessing and the order of classes.
    pub fn open(
        sources: &[String],
        options: &FeedOptions,
        ignore: &[Region],
        baseline: Option<&Baseline>,
    ) -> Result<Self> {
        options.check()?;
        ensure!(ignore.len() <= MAX_REGIONS, "--ignore takes at most {MAX_REGIONS} regions");
        let (live, fail_fast) = (options.live.unwrap_or(false), options.fail_fast);
        let setup = Setup { raw: options.raw_layout()?, live, fail_fast, ignore: ignore.to_vec() };
        let kinds = Kind::of_all(sources, &setup)?;
        let files = Files::open(&options.outputs, &class_names(options, baseline)?)?;
        ensure!(
            !kinds.is_empty() || !files.is_empty() && options.model.model.is_none(),
            "name a SOURCE, such as a folder, a video, a camera or `-` for stdin; \
             or give a model's outputs with --logits, --probabilities or --detections"
        );
        let playlist = (!kinds.is_empty()).then(|| Playlist::open(kinds, setup)).transpose()?;
        let live = playlist.as_ref().is_some_and(Playlist::is_live);
        ensure!(
            !live || files.is_empty(),
            "a live source drops frames, so files of outputs or labels cannot keep in step with it"
        );
        if let Some((count, list)) = playlist.as_ref().and_then(|list| Some((list.length()?, list)))
        {
            files.check_length(count, &list.name())?;
        }
        let mut feed = Self {
            options: options.clone(),
            playlist,
            files,
            model: None,
            classes: ClassOrder::default(),
            folders: None,
            scanner: Scanner::new(ignore),

            clock: Clock::new(live, options.fps),
            sample: Sample::default(),
            timed_source: 0,
            yielded_source: None,
            ended: false,
        };
        feed.rebase(baseline)?;
        Ok(feed)
    }

    /// Takes the order of classes and the model's preprocessing from another baseline, or none.
    pub fn rebase(&mut self, baseline: Option<&Baseline>) -> Result<()> {
        let stored = baseline.and_then(|baseline| baseline.model.as_ref()?.preprocessing.as_ref());
        if self.model.is_none() || stored.is_some_and(|_| stored != self.preprocessing()) {
            self.model = Model::load(&self.options.model, stored)?.map(|model| {
                let id = model.id().to_owned();
                (model, id)
            });
        }
        self.order_classes(&class_names(&self.options, baseline)?)
    }

    /// Puts named scores and labels in the order of `names`. With none, the first that come decide.
    pub fn order_classes(&mut self, names: &[String]) -> Result<()> {
        self.classes = ClassOrder::new(names.to_vec());
        self.classes.expect(self.files.class_names());
        let (kinds, names) =
            (self.playlist.as_ref().map_or(&[][..], Playlist::kinds), self.classes.names());
        self.files.set_label_classes(names);
        self.folders = match &self.options.outputs {
            files if files.labels_are_folders() => Some(ClassFolders::require(kinds, names)?),
            files if files.labels.is_none() => ClassFolders::recognize(kinds, names),
            _ => None,
        };
        if let Some(sorted) = self.folders.as_ref().and_then(|folders| folders.sorted.clone()) {
            self.classes = ClassOrder::new(sorted);
        }
        Ok(())
    }

    /// The next observation. A file that is no readable image is skipped, logged and counted.
    #[allow(clippy::should_implement_trait, reason = "an item borrows the feed")]
    pub fn next(&mut self) -> Result<Step<'_>> {
        while !self.ended {
            match self.read()? {
                Progress::Idle => return Ok(Step::Idle),
                Progress::End => self.ended = true,
                Progress::Ready => {
                    let time = self.tick();
                    let yields = self.playlist.as_ref().is_some_and(|list| list.yields_unreadable);
                    if yields || self.sample.unreadable.is_none() {
                        return self.observe(time).map(Step::Item);
                    }
                }
            }
        }
        Ok(Step::End)
    }

    fn read(&mut self) -> Result<Progress> {
        let progress =
            self.playlist.as_mut().map(|list| list.read(&mut self.sample)).transpose()?;
        if progress == Some(Progress::Idle) {
            return Ok(Progress::Idle);
        }
        let has_frame = progress.map(|progress| progress == Progress::Ready);
        let found = self.files.read(&mut self.sample, has_frame)?;
        Ok(if found { Progress::Ready } else { Progress::End })
    }

    fn tick(&mut self) -> Option<Millis> {
        let source = self.playlist.as_ref().map_or(0, Playlist::index);
        if std::mem::replace(&mut self.timed_source, source) != source {
            self.clock.next_source();
        }
        self.clock.tick(self.sample.time)
    }

    fn observe(&mut self, time: Option<Millis>) -> Result<Item<'_>> {
        let sample = &mut self.sample;
        if let Some(layout) = &mut sample.layout {
            let (range, matrix) = layout.color();
            *layout = layout.with_color(
                self.options.range.unwrap_or(range),
                self.options.matrix.unwrap_or(matrix),
            );
        }
        if !sample.is_scanned {
            sample.fingerprint = sample.frame().map(|frame| self.scanner.scan(&frame));
        }
        self.classes.expect(sample.class_names.as_ref().or(self.files.class_names()));
        self.classes.apply(&mut sample.outputs);

        let (sample, frame) = (&self.sample, self.sample.frame());
        let (outputs, model_id) = match (&mut self.model, &frame) {
            (Some((model, id)), Some(frame)) => (Some(model.run(frame)?), Some(id.as_str())),
            _ => (sample.outputs.view(), self.classes.other_set().or(sample.model_id.as_deref())),
        };
        let label = match &self.folders {
            Some(folders) => folders.label(sample.name.as_deref(), outputs)?,
            None => sample.label,
        };
        let (fingerprint, context) = (sample.fingerprint.as_ref(), sample.context.as_deref());
        Ok(Item {
            observation: Observation { time, fingerprint, outputs, model_id, context },
            frame,
            name: sample.name.as_deref(),
            label,
            starts_source: self.yielded_source.replace(self.timed_source)
                != Some(self.timed_source),
            unreadable: sample.unreadable.as_deref(),
        })
    }

    /// Makes each unreadable image an item of its own, with no frame.
    pub fn yield_unreadable(&mut self) {
        if let Some(playlist) = &mut self.playlist {
            playlist.yields_unreadable = true;
        }
    }

    /// Leaves other regions out of the fingerprints from now on.
    pub fn set_ignore(&mut self, ignore: &[Region]) {
        self.scanner = Scanner::new(ignore);
        if let Some(playlist) = &mut self.playlist {
            playlist.set_ignore(ignore);
        }
    }

    /// Whether it runs on the monotonic clock, and may drop frames.
    pub fn is_live(&self) -> bool {
        self.playlist.as_ref().is_some_and(Playlist::is_live)
    }

    /// Whether a model or a file gives outputs. An app on a socket may send some without.
    pub fn has_outputs(&self) -> bool {
        self.model.is_some() || self.files.has_outputs()
    }

    /// How many frames or rows there are in all, if that is known.
    pub fn length(&self) -> Option<u64> {
        self.playlist.as_ref().and_then(Playlist::length).or(self.files.length())
    }

    /// By class index, or empty. An app's are known once it has sent them.
    pub fn class_names(&self) -> &[String] {
        self.classes.names()
    }

    /// How frames are prepared for `--model`.
    pub fn preprocessing(&self) -> Option<&Preprocessing> {
        self.model.as_ref().map(|(model, _)| model.preprocessing())
    }

    /// What a baseline needs to know of the model, with D3M's default settings.
    pub fn model_recipe(&self) -> ModelRecipe {
        let (preprocessing, class_names) =
            (self.preprocessing().cloned(), self.class_names().to_vec());
        ModelRecipe { preprocessing, class_names, ..ModelRecipe::default() }
    }

    /// Frames that a live source lost because they came faster than they were read.
    pub fn dropped(&self) -> u64 {
        self.playlist.as_ref().map_or(0, Playlist::dropped)
    }

    /// Files that were skipped as unreadable.
    pub fn skipped(&self) -> u64 {
        self.playlist.as_ref().map_or(0, |playlist| playlist.skipped)
    }

    /// A [`progress_bar`] of this feed's length.
    pub(crate) fn progress(&self, doing: &'static str) -> indicatif::ProgressBar {
        progress_bar(doing, self.length())
    }
}

/// The baseline's, or else those of `--class-names`.
fn class_names(options: &FeedOptions, baseline: Option<&Baseline>) -> Result<Vec<String>> {
    match baseline.and_then(|baseline| baseline.model.as_ref()).map(|tables| tables.class_names) {
        Some(names) if !names.is_empty() => Ok(names.lines().map(str::to_owned).collect()),
        _ => options.model.read_class_names(),
    }
}
