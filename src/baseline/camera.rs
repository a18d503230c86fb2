//! The camera's part of a baseline.

use serde::{Deserialize, Serialize};

use crate::frame::FEATURES;

/// How the picture looks in one normal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CameraNormal<'a> {
    pub(crate) views: &'a [u8],
}

impl CameraNormal<'_> {
    pub(super) fn is_consistent(&self) -> bool {
        true
    }
}

/// A sample of the reference's colour moments, in time order, at one byte a moment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FeatureSummary<'a> {
    /// How many independent frames the reference is worth.
    pub effective_frames: f32,
    /// The median distance between two frames of the reference: the width of MMD's kernel.
    pub median_distance: f32,
    /// For each moment, the values of codes 0 and 255, as two `u16` fractions of 1.
    pub(crate) spans: &'a [u8],
    pub(crate) codes: &'a [u8],
}

impl FeatureSummary<'_> {
    /// The stored frames' moments.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = [f32; FEATURES]> + Clone {
        let spans = self.spans.as_chunks::<4>().0;
        self.codes.as_chunks::<FEATURES>().0.iter().map(move |codes| {
            core::array::from_fn(|index| {
                let [a, b, c, d] = spans[index];
                let [low, high] =
                    [[a, b], [c, d]].map(|v| f32::from(u16::from_le_bytes(v)) / 65535.0);
                low + (high - low) * f32::from(codes[index]) / 255.0
            })
        })
    }

    pub(super) fn is_consistent(&self) -> bool {
        self.spans.len() == 4 * FEATURES
            && !self.codes.is_empty()
            && self.codes.len().is_multiple_of(FEATURES)
    }
}
