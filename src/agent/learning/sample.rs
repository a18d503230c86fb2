//! A copy of an observation, whose storage is reused for the next.

use crate::frame::Fingerprint;
use crate::monitor::{Millis, Observation};
use crate::outputs::{Classes, Detection, Outputs, Scale};

#[derive(Default)]
pub struct Sample {
    /// Whether the camera had a fault.
    pub faulty: bool,
    time: Option<Millis>,
    fingerprint: Option<Box<Fingerprint>>,
    kind: Option<Kind>,
    scores: Vec<f32>,
    embedding: Vec<f32>,
    variances: Vec<f32>,
    detections: Vec<Detection>,
    model_id: String,
    context: String,
}

#[derive(Clone, Copy)]
enum Kind {
    Classes(Scale),
    Detections,
}

impl Sample {
    /// About how much memory a copy takes.
    pub fn bytes_for(seen: &Observation) -> usize {
        let outputs = match seen.outputs {
            Some(Outputs::Classes(Classes { scores, embedding, variances, .. })) => {
                [Some(scores), embedding, variances].into_iter().flatten().map(size_of_val).sum()
            }
            Some(Outputs::Detections(detections)) => size_of_val(detections),
            None => 0,
        };
        size_of::<Self>() + seen.fingerprint.map_or(0, size_of_val) + outputs
    }

    pub fn store(&mut self, seen: &Observation, faulty: bool) {
        (self.faulty, self.time) = (faulty, seen.time);
        match (&mut self.fingerprint, seen.fingerprint) {
            (Some(held), Some(fingerprint)) => Fingerprint::clone_from(held, fingerprint),
            (held, fingerprint) => *held = fingerprint.cloned().map(Box::new),
        }
        self.kind = seen.outputs.map(|outputs| match outputs {
            Outputs::Classes(classes) => {
                classes.scores.clone_into(&mut self.scores);
                classes.embedding.unwrap_or_default().clone_into(&mut self.embedding);
                classes.variances.unwrap_or_default().clone_into(&mut self.variances);
                Kind::Classes(classes.scale)
            }
            Outputs::Detections(detections) => {
                detections.clone_into(&mut self.detections);
                Kind::Detections
            }
        });
        seen.model_id.unwrap_or_default().clone_into(&mut self.model_id);
        seen.context.unwrap_or_default().clone_into(&mut self.context);
    }

    pub fn observation(&self) -> Observation<'_> {
        let outputs = self.kind.map(|kind| match kind {
            Kind::Classes(scale) => Outputs::Classes(Classes {
                scores: &self.scores,
                scale,
                embedding: Some(self.embedding.as_slice()).filter(|values| !values.is_empty()),
                variances: Some(self.variances.as_slice()).filter(|values| !values.is_empty()),
            }),
            Kind::Detections => Outputs::Detections(&self.detections),
        });
        Observation {
            time: self.time,
            fingerprint: self.fingerprint.as_deref(),
            outputs,
            model_id: Some(self.model_id.as_str()).filter(|name| !name.is_empty()),
            context: Some(self.context.as_str()).filter(|name| !name.is_empty()),
        }
    }
}
