//! The shape of a model's outputs, and the ways in which other outputs differ from it.

use serde::{Deserialize, Serialize};

use super::{Outputs, Scale};

/// What every output of one model has in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Signature {
    /// `embedding` is 0 where there is none.
    Classifier {
        scores: u32,
        embedding: u32,
        has_variances: bool,
    },
    Detector,
}

/// Why outputs cannot be compared with a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs)]
pub enum Mismatch {
    #[error("the outputs are from another model, or other preprocessing, than the reference's")]
    OtherModel,
    #[error("the outputs name other classes than the reference's")]
    OtherClasses,
    #[error("the outputs are a detector's, but the reference's were a classifier's")]
    Detections,
    #[error("the outputs are a classifier's, but the reference's were a detector's")]
    Classes,
    #[error("the outputs have {actual} scores, but the reference's had {expected}")]
    Scores { expected: u32, actual: u32 },
    #[error("the embedding has {actual} values, but the reference's had {expected}")]
    Embedding { expected: u32, actual: u32 },
    #[error("the outputs lack a variance for each score, which the reference's had")]
    Variances,
    #[error("the outputs hold values that are NaN or infinite")]
    NotFinite,
    #[error("scores that should be probabilities lie outside 0 to 1")]
    NotProbabilities,
    #[error("scores that are passed as logits look like probabilities")]
    NotLogits,
}

/// No model means a value past this, and its square would overflow.
const LARGEST: f32 = 1e15;

impl Signature {
    /// The shape of these outputs.
    pub fn of(outputs: &Outputs) -> Self {
        let Outputs::Classes(classes) = outputs else { return Self::Detector };
        Self::Classifier {
            scores: classes.scores.len() as u32,
            embedding: classes.embedding.map_or(0, <[f32]>::len) as u32,
            has_variances: classes.variances.is_some_and(|v| v.len() == classes.scores.len()),
        }
    }

    /// Whether the model gives a variance for each logit.
    pub fn has_variances(self) -> bool {
        matches!(self, Self::Classifier { has_variances: true, .. })
    }

    /// Whether `actual` has all that this has. An embedding or variances beyond that do no harm.
    pub fn admits(self, actual: Self) -> Result<(), Mismatch> {
        use Signature::*;
        match (self, actual) {
            (Detector, Detector) => Ok(()),
            (Detector, _) => Err(Mismatch::Classes),
            (_, Detector) => Err(Mismatch::Detections),
            (Classifier { scores: expected, .. }, Classifier { scores: actual, .. })
                if expected != actual =>
            {
                Err(Mismatch::Scores { expected, actual })
            }
            (
                Classifier { embedding: expected @ 1.., .. },
                Classifier { embedding: actual, .. },
            ) if expected != actual => Err(Mismatch::Embedding { expected, actual }),
            (Classifier { has_variances: true, .. }, Classifier { has_variances: false, .. }) => {
                Err(Mismatch::Variances)
            }
            _ => Ok(()),
        }
    }
}

impl Outputs<'_> {
    /// Whether every value is one that a working model could give.
    pub fn check_values(&self) -> Result<(), Mismatch> {
        // Folding without an early exit vectorizes.
        let finite = |values: &[f32]| values.iter().fold(true, |ok, v| ok & (v.abs() < LARGEST));
        let chance = |score: f32| (-0.001..=1.001).contains(&score);
        let (is_finite, is_in_range) = match self {
            Self::Detections(found) => (
                found.iter().all(|one| one.score.is_finite()),
                found.iter().all(|one| chance(one.score)),
            ),
            Self::Classes(classes) => (
                [Some(classes.scores), classes.embedding, classes.variances]
                    .into_iter()
                    .flatten()
                    .all(finite),
                classes.scale == Scale::Logits || classes.scores.iter().copied().all(chance),
            ),
        };
        match (is_finite, is_in_range) {
            (false, _) => Err(Mismatch::NotFinite),
            (_, false) => Err(Mismatch::NotProbabilities),
            _ => Ok(()),
        }
    }

    /// Whether these are said to be logits, but could be probabilities.
    pub fn may_be_mislabelled(&self) -> bool {
        matches!(self, Self::Classes(classes)
            if classes.scale == Scale::Logits && super::looks_like_probabilities(classes.scores))
    }
}
