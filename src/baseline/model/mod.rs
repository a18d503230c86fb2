//! The model's part of a baseline. `docs/model.md` gives its layout.

mod normal;
mod preprocessing;
mod reading;

use serde::{Deserialize, Serialize};

use crate::outputs::embedding::FOLDED_WIDTH;
use crate::outputs::{MAX_CLASSES, MAX_EMBEDDING, Mismatch, Outputs, Signature, class_count};
use crate::stats::table::Table;
pub use normal::ModelNormal;
#[cfg(feature = "agent")]
pub(crate) use normal::{ClassLevels, Distributions, MixLimits, WINDOW_DEVIATES, WINDOW_SIZES};
pub(crate) use normal::{CusumLimit, LeanLimit, Score, Traffic};
pub use preprocessing::{Channels, Head, Preprocessing, Resize, TensorName};
pub(crate) use reading::{Reading, Verdict};

/// A `model_id` that starts with this says that the outputs name another set of classes.
pub const OTHER_CLASSES: &str = "classes:";

/// The share of outliers in the reference itself.
const USUALLY_UNFOUNDED: f32 = 0.025;
/// Accuracy is not estimated where a greater share of the frames are sure outliers.
const MOST_UNFOUNDED: f32 = 0.33;

/// What all normals share about the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelTables<'a> {
    /// The name that the app gave its model, or the checksum of the ONNX file and its preprocessing.
    pub model_id: Option<&'a str>,
    /// How frames were prepared for `--model`.
    pub preprocessing: Option<Preprocessing>,
    /// The names of the classes, one a line, or empty.
    pub class_names: &'a str,
    /// The shape of the model's outputs.
    pub signature: Signature,
    /// How many classes are told apart. A detector's last stands for all that it has not shown.
    pub classes: u16,
    /// So many logits in a row that look like probabilities are taken to be. 0 for never.
    pub(crate) mislabelled_after: u16,
    /// D3M's sampling temperature τ.
    pub tau: f32,
    /// D3M's number of posterior draws K.
    pub draws: u32,
    /// D3M's number of bootstrap rounds T.
    pub rounds: u32,
    pub(crate) head: Option<VariationalHead<'a>>,
    /// Where the reference had labels.
    pub accuracy: Option<Accuracy<'a>>,
}

/// The variances of a diagonal VBLL, factored: `gain[c] · Σ weight[j] f[j]² + noise[c]`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct VariationalHead<'a> {
    #[serde(borrow)]
    pub log_weights: Table<'a>,
    pub gains: Table<'a>,
    pub noises: Table<'a>,
}

/// What the reference's labels showed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Accuracy<'a> {
    /// The share of right predictions.
    pub reference: f32,
    /// How many independent labels that rests on.
    pub labels: f32,
    /// The temperature that calibrates the softmax.
    pub(crate) temperature: f32,
    /// As many predictions had at most this entropy, at that temperature, as were right.
    pub(crate) most_entropy: f32,
    /// Each class's share of the true labels.
    #[serde(borrow)]
    pub(crate) label_shares: Table<'a>,
}

/// A value and its 95 % interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Estimate {
    pub value: f32,
    pub low: f32,
    pub high: f32,
}

impl Accuracy<'_> {
    /// From the mean verdict on frames that are worth so many independent ones. `None` where it
    /// would rest too much on frames that are unlike the reference.
    pub(crate) fn estimate(&self, verdict: Verdict, frames: f32) -> Option<Estimate> {
        let Verdict { right: share, unfounded } = verdict;
        // Agresti and Coull's variance, which does not vanish at 0 or 1.
        let variance = |share: f32, count: f32| {
            let centre = (share * count + 2.0) / (count + 4.0);
            centre * (1.0 - centre) / (count + 4.0)
        };
        // The method's own error grows with the shift.
        let bias = 0.15 * (self.reference - share);
        let sampling = variance(share, frames) + variance(self.reference, self.labels);
        let margin = 1.96 * libm::sqrtf(sampling + bias * bias);
        let low = (share - margin - (unfounded - USUALLY_UNFOUNDED).max(0.0)).max(0.0);
        (unfounded <= MOST_UNFOUNDED).then_some(Estimate {
            value: share,
            low,
            high: (share + margin).min(1.0),
        })
    }
}

impl ModelTables<'_> {
    /// Whether outputs are sound, and from the model that these tables describe.
    pub(crate) fn check(&self, outputs: &Outputs, model_id: Option<&str>) -> Result<(), Mismatch> {
        self.admits(Signature::of(outputs), model_id)?;
        outputs.check_values()
    }

    /// Whether outputs of this shape and name are from the model that these tables describe.
    pub(crate) fn admits(&self, shape: Signature, model_id: Option<&str>) -> Result<(), Mismatch> {
        match (self.model_id, model_id) {
            (_, Some(id)) if id.starts_with(OTHER_CLASSES) => Err(Mismatch::OtherClasses),
            (Some(expected), Some(actual)) if expected != actual => Err(Mismatch::OtherModel),
            _ => self.signature.admits(shape),
        }
    }

    /// What to call a class: its name, or else its number.
    #[cfg(feature = "agent")]
    pub fn class_label(&self, class: usize) -> String {
        let is_rest =
            self.signature == Signature::Detector && class + 1 == usize::from(self.classes);
        match self.class_names.lines().nth(class) {
            Some(name) => name.to_owned(),
            None if is_rest => format!("class {class} or above"),
            None => format!("class {class}"),
        }
    }

    /// The dimensions that are kept of the embedding, or 0.
    pub(crate) fn folded_width(&self) -> usize {
        match self.signature {
            Signature::Classifier { embedding, .. } => FOLDED_WIDTH.min(embedding as usize),
            Signature::Detector => 0,
        }
    }

    pub(super) fn is_consistent(&self) -> bool {
        let classes = usize::from(self.classes);
        let has_its_shape = match self.signature {
            Signature::Classifier { scores, embedding, .. } => {
                class_count(scores as usize) == classes && embedding as usize <= MAX_EMBEDDING
            }
            Signature::Detector => true,
        };
        has_its_shape
            && (1..=MAX_CLASSES + 1).contains(&classes)
            && self.tau > 0.0
            && self.accuracy.is_none_or(|accuracy| accuracy.label_shares.holds(classes))
            && self.head.is_none_or(|head| {
                head.log_weights.holds(self.folded_width())
                    && head.gains.holds(classes)
                    && head.noises.holds(classes)
            })
    }
}
