//! The figures that the model's watcher hands out.

use serde::{Deserialize, Serialize};

use super::Estimate;
use crate::outputs::Mismatch;

/// The most classes that one event names.
pub(super) const MOST_MOVES: usize = 4;

/// The figures behind an alert about the model.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ModelDetail {
    /// Confidence since the trouble began, and normally.
    Confidence {
        now: f32,
        normal: f32,
        accuracy: Option<Estimate>,
        picture_is_normal: bool,
        frames: u32,
    },
    /// A detector has found next to nothing for so many frames.
    Silence { frames: u32, longest: u32 },
    /// The classes whose share moved, furthest first.
    Mix([Option<Move>; MOST_MOVES]),
    /// Detections a frame, lately and normally.
    Count { now: f32, normal: f32 },
    /// The share of recent frames whose embedding is unlike the reference's.
    Outliers { share: f32, frames: u32 },
    /// The outputs cannot be compared with the baseline.
    Mismatch(Mismatch),
}

impl ModelDetail {
    /// For how many frames before this one the evidence has been building.
    pub(crate) fn age(self) -> u32 {
        match self {
            Self::Confidence { frames, .. }
            | Self::Silence { frames, .. }
            | Self::Outliers { frames, .. } => frames.saturating_sub(1),
            _ => 0,
        }
    }
}

/// A class's share of the predictions, lately and normally, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Move {
    pub class: u16,
    pub now: u8,
    pub normal: u8,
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
