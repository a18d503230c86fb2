//! What a source delivers.

use std::sync::Arc;

use crate::frame::{Fingerprint, Frame, Layout};
use crate::monitor::Millis;
use crate::outputs::{Classes, Detection, Outputs, Scale};

/// A frame, a model's outputs, or both. A source sets only the fields that it knows.
#[derive(Default)]
pub(crate) struct Sample {
    /// Of `pixels`, if there is a frame.
    pub layout: Option<Layout>,
    pub pixels: Vec<u8>,
    pub fingerprint: Option<Fingerprint>,
    /// Whether the source has taken the fingerprint itself.
    pub is_scanned: bool,
    /// Since the start of the source.
    pub time: Option<Millis>,
    pub name: Option<String>,
    /// Why a file gave no frame.
    pub unreadable: Option<String>,
    pub label: Option<u32>,
    pub outputs: OwnedOutputs,
    pub model_id: Option<String>,
    pub context: Option<String>,
    /// Of the scores, in their order.
    pub class_names: Option<Arc<[String]>>,
}

impl Sample {
    pub fn frame(&self) -> Option<Frame<'_>> {
        Frame::new(self.layout?, &self.pixels).ok()
    }
}

/// The storage behind an [`Outputs`]. An empty list of numbers is an absent one.
#[derive(Default)]
pub(crate) struct OwnedOutputs {
    pub scale: Option<Scale>,
    pub scores: Vec<f32>,
    pub embedding: Vec<f32>,
    pub variances: Vec<f32>,
    pub detections: Option<Vec<Detection>>,
}

impl OwnedOutputs {
    pub fn view(&self) -> Option<Outputs<'_>> {
        if let Some(detections) = &self.detections {
            return Some(Outputs::Detections(detections));
        }
        let [embedding, variances] = [&self.embedding, &self.variances]
            .map(|values| (!values.is_empty()).then_some(values.as_slice()));
        let scale = self.scale.unwrap_or(Scale::Logits);
        let classes = Classes { scores: &self.scores, scale, embedding, variances };
        (!self.scores.is_empty() || embedding.is_some()).then_some(Outputs::Classes(classes))
    }

    /// Moves class `order[i]` to place `i`.
    pub fn reorder(&mut self, order: &[usize]) {
        for values in [&mut self.scores, &mut self.variances] {
            if values.len() == order.len() {
                *values = order.iter().map(|&from| values[from]).collect();
            }
        }
        for found in self.detections.iter_mut().flatten() {
            let place = order.iter().position(|&from| from == found.class as usize);
            found.class = place.map_or(found.class, |place| place as u32);
        }
    }
}
