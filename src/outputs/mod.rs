//! What a model said about one frame.

pub(crate) mod embedding;
mod logits;
mod signature;

use serde::{Deserialize, Serialize};

pub use logits::{Logits, Uncertainty};
pub use signature::{Mismatch, Signature};

/// The most classes that a model may have.
pub const MAX_CLASSES: usize = 4096;
/// The widest embedding.
pub const MAX_EMBEDDING: usize = 4096;

/// A model's outputs for one frame, borrowed from whoever ran it.
#[derive(Clone, Copy, Debug)]
pub enum Outputs<'a> {
    /// From a classifier.
    Classes(Classes<'a>),
    /// From an object detector. An empty list is an observation too.
    Detections(&'a [Detection]),
}

/// A classifier's outputs.
#[derive(Clone, Copy, Debug)]
pub struct Classes<'a> {
    /// One value a class, or a single one for a sigmoid.
    pub scores: &'a [f32],
    /// What the scores are said to be.
    pub scale: Scale,
    /// The input of the model's last linear layer.
    pub embedding: Option<&'a [f32]>,
    /// The variance of each logit, from a model trained with a VBLL head.
    pub variances: Option<&'a [f32]>,
}

/// Whether scores come before or after the softmax.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scale {
    Logits,
    Probabilities,
}

/// One object that a detector found.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detection {
    /// The index of its class.
    pub class: u32,
    /// The detector's confidence, from 0 to 1.
    pub score: f32,
    /// Left, top, width and height, in any one unit.
    #[serde(rename = "box", default)]
    pub bounds: [f32; 4],
}

/// The classes that so many scores stand for: a single sigmoid tells two apart.
pub fn class_count(scores: usize) -> usize {
    if scores == 1 { 2 } else { scores }
}

/// Whether scores could have come out of a softmax or a single sigmoid, allowing for rounding.
pub fn looks_like_probabilities(scores: &[f32]) -> bool {
    scores.iter().all(|score| (0.0..=1.0).contains(score))
        && (scores.len() == 1 || (scores.iter().sum::<f32>() - 1.0).abs() < 0.02)
}
