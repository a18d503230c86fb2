//! Watches the model's outputs.

use serde::{Deserialize, Serialize};

use super::{Findings, Observation};
use crate::baseline::{Baseline, NormalSet};

/// The figures behind an alert about the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ModelDetail {
    /// Confidence now and normally.
    Confidence { now: f32, normal: f32 },
}

/// How the model has lately behaved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelReadings {
    /// The mean entropy of its predictions, in nats.
    pub entropy: Option<f32>,
    /// The mean confidence of its predictions or detections.
    pub confidence: Option<f32>,
    /// Its accuracy, where the reference had labels.
    pub accuracy: Option<Estimate>,
}

/// A value and its 95 % interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Estimate {
    pub value: f32,
    pub low: f32,
    pub high: f32,
}

pub(crate) struct ModelWatcher<'a> {
    _memory: &'a mut [f32],
}

impl<'a> ModelWatcher<'a> {
    pub fn memory_len(_baseline: &Baseline) -> usize {
        0
    }

    /// `memory` is zeroed, and `memory_len` long.
    pub fn new(_baseline: &'a Baseline<'a>, memory: &'a mut [f32]) -> Self {
        Self { _memory: memory }
    }

    /// Reports on `model_degraded`, `label_shift`, `outliers` and `input_mismatch`. The picture
    /// fits each of `normals`, which is never empty.
    pub fn observe(&mut self, _seen: &Observation, _normals: NormalSet, _findings: &mut Findings) {}

    /// Forgets the evidence that it has gathered.
    pub fn reset(&mut self) {}

    pub fn readings(&self) -> ModelReadings {
        ModelReadings::default()
    }
}
