//! Gathers a reference in bounded memory.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::camera::CameraRecorder;
use super::model::ModelRecorder;
use crate::baseline::MAX_NORMALS;
use crate::monitor::{Millis, Observation};

/// The longest name of a context, in bytes.
const MAX_CONTEXT_LEN: usize = 128;

/// Where in the reference an observation lies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Counted from 0.
    pub frame: u64,
    /// Observed time before it, if the stream has time.
    pub time: Option<Millis>,
    /// An index into the recorder's contexts.
    pub context: u8,
}

/// A reference in bounded memory. It serializes, so that learning can outlive a restart.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recorder {
    frames: u64,
    observed: Millis,
    last_time: Option<Millis>,
    /// Each context, and how many observations it has had.
    pub(super) contexts: Vec<(Option<String>, u64)>,
    pub(super) camera: CameraRecorder,
    pub(super) model: ModelRecorder,
    pub(super) has_outputs: bool,
}

impl Recorder {
    /// Adds the next observation, with its true class if that is known.
    pub fn push(&mut self, seen: &Observation, label: Option<u32>) -> Result<()> {
        let context = self.context(seen.context)?;
        let elapsed = seen.elapsed_since(self.last_time);
        self.observed.0 = self.observed.0.saturating_add(elapsed.unwrap_or_default().0);
        self.last_time = seen.time;
        let place = Place {
            frame: self.frames,
            time: seen.time.map(|_| self.observed),
            context: context as u8,
        };
        if seen.outputs.is_some() {
            self.model.push(place, seen, label)?;
            self.has_outputs = true;
        }
        if let Some(fingerprint) = seen.fingerprint {
            self.camera.push(place, elapsed, fingerprint);
        }
        self.contexts[context].1 += 1;
        self.frames += 1;
        Ok(())
    }

    /// Marks a pause, a restart or a new source: the time until the next observation does not count.
    pub fn interrupt(&mut self) {
        self.last_time = None;
    }

    /// Observations so far.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The time that they cover.
    pub fn observed(&self) -> Millis {
        self.observed
    }

    fn context(&mut self, name: Option<&str>) -> Result<usize> {
        if let Some(index) = self.contexts.iter().position(|(known, _)| known.as_deref() == name) {
            return Ok(index);
        }
        ensure!(
            name.is_none_or(|name| name.len() <= MAX_CONTEXT_LEN),
            "a context's name may have {MAX_CONTEXT_LEN} bytes at most"
        );
        ensure!(
            self.contexts.len() < MAX_NORMALS,
            "a baseline holds {MAX_NORMALS} contexts at most, and {:?} is one more; give like ones one name",
            name.unwrap_or_default()
        );
        self.contexts.push((name.map(str::to_owned), 0));
        Ok(self.contexts.len() - 1)
    }
}
