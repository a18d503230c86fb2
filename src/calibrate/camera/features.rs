//! The sample of colour moments that batches and telemetry are compared with.

use super::Reference;
use crate::baseline::camera::{FeatureSummary, MAX_FEATURE_ROWS};
use crate::frame::FEATURES;
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{median, thinned};
use crate::stats::two_sample::squared_distance;

/// The storage behind a [`FeatureSummary`].
pub(in crate::calibrate) struct OwnedFeatures {
    effective_frames: f32,
    median_distance: f32,
    spans: Vec<u8>,
    codes: Vec<u8>,
}

impl OwnedFeatures {
    /// Of a reference, after what an older baseline had. Each gets rows for its share of `normals`.
    pub fn new(reference: &Reference, old: Option<&FeatureSummary>, normals: [usize; 2]) -> Self {
        let column =
            |feature: usize| reference.moments.iter().map(|row| row[feature]).collect::<Vec<_>>();
        let dependences: Vec<_> =
            (0..FEATURES).map(|feature| Dependence::of(&column(feature))).collect();
        let effective_frames =
            Dependence::typical(&dependences).effective(reference.moments.len()) as f32;

        let old_rows: Vec<_> = old.iter().flat_map(|old| old.rows()).collect();
        let mut rows =
            thinned(&old_rows, MAX_FEATURE_ROWS * normals[0] / (normals[0] + normals[1]).max(1));
        rows.extend(thinned(&reference.moments, MAX_FEATURE_ROWS - rows.len()));

        let pairs = rows
            .iter()
            .enumerate()
            .flat_map(|(index, a)| rows[..index].iter().map(move |b| (a, b)));
        let median_distance = median(pairs.map(|(a, b)| squared_distance(a, b))).sqrt();
        let spans: [[f32; 2]; FEATURES] = std::array::from_fn(|feature| {
            let values = || rows.iter().map(|row| row[feature] * 65535.0);
            [values().fold(65535.0, f32::min).floor(), values().fold(0.0, f32::max).ceil()]
        });
        let code = |(value, [low, high]): (&f32, [f32; 2])| {
            ((value * 65535.0 - low) / (high - low).max(1.0) * 255.0).round() as u8
        };
        Self {
            effective_frames: effective_frames + old.map_or(0.0, |old| old.effective_frames),
            median_distance,
            codes: rows.iter().flat_map(|row| row.iter().zip(spans).map(code)).collect(),
            spans: spans
                .as_flattened()
                .iter()
                .flat_map(|&end| (end as u16).to_le_bytes())
                .collect(),
        }
    }

    pub fn view(&self) -> FeatureSummary<'_> {
        let Self { effective_frames, median_distance, spans, codes } = self;
        FeatureSummary {
            effective_frames: *effective_frames,
            median_distance: *median_distance,
            spans,
            codes,
        }
    }
}
