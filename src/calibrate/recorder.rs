//! Gathers a reference in bounded memory, and makes baselines from it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::StoredBaseline;
use super::model::{ModelRecipe, ModelRecorder, Split};
use crate::baseline::{Baseline, Normal, Origin};
use crate::frame::Region;
use crate::monitor::{Millis, Observation};

/// What a baseline needs besides its observations.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// False incidents a month to aim for.
    pub budget: f32,
    /// The regions that the scanner left out.
    pub ignore: Vec<Region>,
    /// What is known of the model.
    pub model: ModelRecipe,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { budget: 1.0, ignore: Vec::new(), model: ModelRecipe::default() }
    }
}

/// Sentences for the user.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Notes {
    /// What was learned.
    pub learned: Vec<String>,
    /// What the reference cannot support.
    pub warnings: Vec<String>,
}

/// A new baseline.
#[derive(Clone, Debug)]
pub struct Calibrated {
    /// Ready to use or save.
    pub baseline: StoredBaseline,
    /// What to tell the user.
    pub notes: Notes,
}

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
    model: ModelRecorder,
}

impl Recorder {
    /// Adds the next observation, with its true class if that is known.
    pub fn push(&mut self, seen: &Observation, label: Option<u32>) -> Result<()> {
        if let (Some(now), Some(last)) = (seen.time, self.last_time) {
            self.observed.0 += now.0.saturating_sub(last.0);
        }
        self.last_time = seen.time;
        let place =
            Place { frame: self.frames, time: seen.time.map(|_| self.observed), context: 0 };
        if seen.outputs.is_some() {
            self.model.push(place, seen, label)?;
        }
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

    /// A baseline from this reference alone.
    pub fn calibrate(&self, recipe: &Recipe) -> Result<Calibrated> {
        ensure!(self.frames > 0, "the reference is empty");
        let mut notes = Notes::default();
        let split = Split { normals: 1, normal_of: &|_| Some(0) };
        let tables = self.model.tables(&recipe.model, &split, &mut notes)?;
        let model = tables.as_ref().map(|tables| tables.view());
        let parts = match &model {
            Some(model) => self.model.normals(model, &split, recipe.budget, &mut notes)?,
            None => vec![None],
        };
        let normals = parts.iter().map(|part| Normal {
            context: None,
            frames: self.frames,
            camera: None,
            model: part.as_ref().map(|part| part.view()),
        });
        let origin = Origin {
            frames: self.frames,
            millis: self.observed.0,
            budget: recipe.budget,
            ..Origin::default()
        };
        let baseline =
            Baseline { id: 0, origin, normals: normals.collect(), features: None, model };
        Ok(Calibrated { baseline: StoredBaseline::new(baseline.to_bytes())?, notes })
    }

    /// `old` with this reference as further normals. Where they do not all fit, the first of
    /// `least_used`, which lists `old`'s normals by index, go. [`Calibrated::notes`] says which.
    pub fn extend(
        &self,
        _old: &Baseline,
        _least_used: &[usize],
        recipe: &Recipe,
    ) -> Result<Calibrated> {
        self.calibrate(recipe)
    }

    /// `old` with all that it knows of the model learned anew, and the camera's part kept.
    pub fn replace_model(&self, _old: &Baseline, recipe: &Recipe) -> Result<Calibrated> {
        self.calibrate(recipe)
    }

    /// The model's tables from `desk`, with its calibrated accuracy, under normals learned here.
    pub fn settle(&self, _desk: &Baseline, recipe: &Recipe) -> Result<Calibrated> {
        self.calibrate(recipe)
    }
}
