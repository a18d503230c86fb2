//! A baseline that is being learned on the device, and its checkpoint.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use crc::{CRC_32_ISO_HDLC, Crc, NoTable};
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::agent::config::Span;
use crate::agent::folder;
use crate::calibrate::Recorder;
use crate::message::Learning;
use crate::monitor::Observation;

/// The magic number and the format's version.
const HEADER: &[u8] = b"LWCP\x01\x00";
const CHECKSUM: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISO_HDLC);
const CHECKPOINT_MILLIS: u64 = 3_600_000;
/// After so many frames in a row that do not fit what was gathered, the input has changed for good.
const MOST_REFUSALS: u64 = 100;

/// Why a baseline is being learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// `--learn`.
    First,
    /// `relearn`.
    Whole,
    /// `relearn --model-only`.
    ModelOnly,
}

#[derive(Serialize, Deserialize)]
pub struct Lesson {
    pub purpose: Purpose,
    pub goal: Span,
    /// The id of the baseline that it is to replace.
    replaces: Option<String>,
    pub recorder: Recorder,
    /// The model whose outputs were gathered, if it has a name.
    pub model_id: Option<String>,
    /// The observed time at the last checkpoint.
    saved_millis: u64,
    #[serde(skip)]
    refusals: u64,
    /// The last summary, once the recorder has gone to be calibrated.
    #[serde(skip)]
    concluded: Option<Learning>,
}

impl Lesson {
    pub fn new(purpose: Purpose, goal: Span, replaces: Option<String>) -> Self {
        let recorder = Recorder::default();
        Self {
            purpose,
            goal,
            replaces,
            recorder,
            model_id: None,
            saved_millis: 0,
            refusals: 0,
            concluded: None,
        }
    }

    /// The lesson that an earlier run left, if it was to replace the baseline `current`.
    pub fn resume(state_dir: &Path, current: &Option<String>) -> Option<Self> {
        let path = checkpoint_path(state_dir);
        let read = folder::read(&path).and_then(|bytes| bytes.as_deref().map(decode).transpose());
        let read = read.inspect_err(|error| warn!("{} is not used: {error:#}", path.display()));
        let mut lesson = read.ok()?.filter(|lesson| lesson.replaces == *current)?;
        lesson.recorder.interrupt();
        Some(lesson)
    }

    /// Skips a frame that does not fit what was gathered. Returns how things stand when they
    /// change: an error once none has fitted for long, and `Ok` once one does again.
    pub fn push(&mut self, seen: &Observation) -> Option<Result<()>> {
        let is_empty = self.recorder.frames() == 0;
        if self.purpose == Purpose::ModelOnly && seen.outputs.is_none() && is_empty {
            return None;
        }
        let is_new_model = seen.model_id.zip(self.model_id.as_deref()).is_some_and(|(a, b)| a != b);
        if is_new_model && self.refusals >= MOST_REFUSALS {
            warn!("learning starts over, since the model has changed");
            *self = Self::new(self.purpose, self.goal, self.replaces.take());
            return Some(Ok(()));
        }
        let pushed = match is_new_model {
            true => Err(anyhow!("the model has changed")),
            false => self.recorder.push(seen, None),
        };
        if pushed.is_err() {
            self.recorder.interrupt();
            self.refusals += 1;
            let advice = "learning is held up (`lenswatch ctl relearn` starts it over)";
            return (self.refusals == MOST_REFUSALS + 1).then(|| pushed.context(advice));
        }
        if self.model_id.is_none() {
            self.model_id = seen.model_id.map(str::to_owned);
        }
        (std::mem::take(&mut self.refusals) > MOST_REFUSALS).then_some(Ok(()))
    }

    /// Hands over all that was gathered.
    pub fn conclude(&mut self) -> Recorder {
        self.concluded = Some(self.summary());
        std::mem::take(&mut self.recorder)
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f64 {
        let share = match self.goal {
            _ if self.concluded.is_some() => 1.0,
            Span::Time(goal) => self.recorder.observed().0 as f64 / goal.as_millis().max(1) as f64,
            Span::Frames(goal) => self.recorder.frames() as f64 / f64::from(goal.max(1)),
        };
        share.min(1.0)
    }

    /// For a goal in frames, the whole time is an estimate from the pace so far.
    pub fn summary(&self) -> Learning {
        let seconds = self.recorder.observed().0 / 1000;
        let of_seconds = match self.goal {
            Span::Time(goal) => goal.as_secs(),
            Span::Frames(_) => (seconds as f64 / self.progress()) as u64,
        };
        self.concluded.unwrap_or(Learning { seconds, of_seconds })
    }

    pub fn checkpoint_is_due(&self) -> bool {
        self.recorder.observed().0 >= self.saved_millis + CHECKPOINT_MILLIS
    }

    /// The bytes of a checkpoint.
    pub fn checkpoint(&mut self) -> Vec<u8> {
        self.saved_millis = self.recorder.observed().0;
        postcard::to_extend(self, HEADER.to_vec())
            .expect("every part of a lesson has a known length")
    }
}

/// Writes a checkpoint with its checksum, or with `None` deletes it.
pub fn save_checkpoint(state_dir: &Path, mut bytes: Option<Vec<u8>>) -> Result<()> {
    if let Some(bytes) = &mut bytes {
        bytes.extend(CHECKSUM.checksum(bytes).to_le_bytes());
    }
    folder::write(&checkpoint_path(state_dir), bytes.as_deref())
}

fn checkpoint_path(state_dir: &Path) -> PathBuf {
    state_dir.join("learning")
}

fn decode(bytes: &[u8]) -> Result<Lesson> {
    let (content, checksum) = bytes.split_last_chunk().context("it is empty")?;
    ensure!(*checksum == CHECKSUM.checksum(content).to_le_bytes(), "it is damaged");
    let body = content.strip_prefix(HEADER).context("it is from another version")?;
    Ok(postcard::from_bytes(body)?)
}
