//! One frame's outputs, reduced to what every normal is compared with.

use super::ModelTables;
use crate::outputs::embedding::{self, Direction};
use crate::outputs::{Classes, Detection, Logits, Outputs};

/// What the model's tables make of one frame.
#[derive(Clone, Debug)]
pub(crate) struct Reading<'a> {
    /// A classifier's class, and the chance that D3M's sampled label is another.
    prediction: Option<(usize, f32)>,
    detections: &'a [Detection],
    last_class: usize,
    /// How many predictions the model made. Calibration keeps only a sample of a crowd's.
    pub found: usize,
    /// The top probability, or the detections' mean score.
    pub confidence: f32,
    /// In nats. A detection counts as a choice between object and background.
    pub entropy: f32,
    /// Where the embedding points. Empty without one.
    pub direction: Direction,
    /// Whether the prediction is as sure as the reference's right ones, if it had labels.
    seems_right: Option<bool>,
}

/// What a frame, or on average some frames, says of the model's accuracy.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    /// The share of predictions that are as sure as the reference's right ones.
    pub right: f32,
    /// The share that are so sure, but of input unlike the reference, where sureness proves nothing.
    pub unfounded: f32,
}

impl Reading<'_> {
    /// `None` if the reference had no labels.
    pub fn verdict(&self, is_strange: bool) -> Option<Verdict> {
        let right = f32::from(self.seems_right?);
        Some(Verdict { right, unfounded: if is_strange { right } else { 0.0 } })
    }

    /// The class and the disagreement of each prediction: one for a classifier, any number for a
    /// detector.
    pub fn predictions(&self) -> impl Iterator<Item = (usize, f32)> + Clone {
        let class = |found: &Detection| self.last_class.min(found.class as usize);
        let detections = self.detections.iter().map(move |found| (class(found), 1.0 - found.score));
        self.prediction.into_iter().chain(detections)
    }

    /// Each prediction's class and its part of the frame, so that a crowd counts as one frame.
    pub fn class_weights(&self) -> impl Iterator<Item = (usize, f32)> + Clone {
        self.predictions().map(|(class, _)| (class, 1.0 / self.count() as f32))
    }

    /// The class of the first prediction, or 0.
    #[cfg(feature = "agent")]
    pub fn class(&self) -> usize {
        self.predictions().next().map_or(0, |(class, _)| class)
    }

    /// How many predictions there are.
    pub fn count(&self) -> usize {
        self.detections.len() + usize::from(self.prediction.is_some())
    }

    /// Entropies span many orders of magnitude, so tables hold this.
    #[cfg(feature = "agent")]
    pub fn log_entropy(&self) -> f32 {
        libm::logf(self.entropy.max(1e-20))
    }

    /// The mean over the predictions.
    #[cfg(feature = "agent")]
    pub fn disagreement(&self) -> f32 {
        self.prediction.map_or(1.0 - self.confidence, |(_, disagreement)| disagreement)
    }
}

impl ModelTables<'_> {
    /// Reads outputs that have passed [`ModelTables::check`].
    pub(crate) fn read<'a>(&self, outputs: &Outputs<'a>) -> Reading<'a> {
        let empty = Reading {
            prediction: None,
            detections: &[],
            last_class: usize::from(self.classes) - 1,
            found: 1,
            confidence: 0.0,
            entropy: 0.0,
            direction: Direction::new(),
            seems_right: None,
        };
        match *outputs {
            Outputs::Classes(classes) => self.read_classes(&classes, empty),
            Outputs::Detections(detections) => {
                let mean = |of: fn(f32) -> f32| {
                    let sum: f32 = detections.iter().map(|found| of(found.score)).sum();
                    sum / detections.len().max(1) as f32
                };
                let (confidence, entropy) = (mean(|score| score), mean(binary_entropy));
                Reading { detections, found: detections.len(), confidence, entropy, ..empty }
            }
        }
    }

    fn read_classes<'a>(&self, classes: &Classes, empty: Reading<'a>) -> Reading<'a> {
        let logits = Logits::new(classes);
        let embedding = classes.embedding.filter(|_| self.folded_width() > 0);
        let folded = embedding::fold(embedding.unwrap_or_default());
        let own = classes.variances.filter(|_| self.signature.has_variances());
        let fitted = self.head.map(|head| {
            let weights = head.log_weights.values().map(libm::expf);
            (head, weights.zip(&folded).map(|(weight, f)| weight * f * f).sum::<f32>())
        });
        let variance = |class: usize| match (own, fitted) {
            (Some(&[of_sigmoid]), _) => of_sigmoid.max(0.0) / 2.0,
            (Some(variances), _) => variances[class].max(0.0),
            (_, Some((head, energy))) => head.gains.at(class) * energy + head.noises.at(class),
            _ => 0.0,
        };
        let uncertainty = logits.uncertainty(1.0);
        Reading {
            prediction: Some((logits.best(), logits.disagreement(self.tau, variance))),
            confidence: uncertainty.confidence,
            entropy: uncertainty.entropy,
            direction: embedding::direction(&folded),
            seems_right: self.accuracy.map(|accuracy| {
                logits.uncertainty(accuracy.temperature).entropy <= accuracy.most_entropy
            }),
            ..empty
        }
    }
}

fn binary_entropy(chance: f32) -> f32 {
    let part = |chance: f32| if chance > 0.0 { -chance * libm::logf(chance) } else { 0.0 };
    part(chance) + part(1.0 - chance)
}
