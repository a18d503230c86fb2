//! The last few seconds' colour moments, against the reference's.

use heapless::HistoryBuf;
use serde::{Deserialize, Serialize};

use crate::baseline::camera::{FeatureSummary, MAX_FEATURE_ROWS};
use crate::frame::{FEATURES, Feature, Fingerprint};
use crate::monitor::Millis;
use crate::stats::two_sample::{Rbf, mmd_squared, wasserstein};

const ROWS: usize = 8;
const SPACING: Millis = Millis(500);

/// How recent frames' colour moments differ from the reference's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    /// W1, averaged over the moments.
    pub wasserstein: f32,
    /// The unbiased MMD².
    pub mmd: f32,
    /// The moments with the largest W1, largest first.
    pub top: [Feature; 3],
}

#[derive(Default)]
pub(super) struct Recent {
    rows: HistoryBuf<[u16; FEATURES], ROWS>,
    waited: Millis,
}

impl Recent {
    pub fn step(&mut self, fingerprint: &Fingerprint, elapsed: Option<Millis>) {
        self.waited.0 = self.waited.0.saturating_add(elapsed.unwrap_or(SPACING).0);
        if self.waited >= SPACING || self.rows.len() < 2 {
            self.waited = Millis(0);
            self.rows.write(fingerprint.moments().map(|moment| (moment * 65535.0 + 0.5) as u16));
        }
    }

    /// `None` before there are two frames.
    pub fn drift(&self, reference: &FeatureSummary) -> Option<Drift> {
        if self.rows.len() < 2 {
            return None;
        }
        let value = |code: u16| f32::from(code) / 65535.0;
        let mut distances: [f32; FEATURES] = core::array::from_fn(|feature| {
            let recent = sorted::<ROWS>(self.rows.iter().map(|row| value(row[feature])));
            wasserstein(&recent, &sorted::<MAX_FEATURE_ROWS>(reference.column(feature)))
        });
        let wasserstein = distances.iter().sum::<f32>() / FEATURES as f32;
        let top = [0; 3].map(|_| {
            let index =
                (0..FEATURES).max_by(|&a, &b| distances[a].total_cmp(&distances[b])).unwrap_or(0);
            distances[index] = -1.0;
            Feature(index as u8)
        });
        let (kernel, recent) =
            (Rbf::new(reference.median_distance), self.rows.iter().map(|row| row.map(value)));
        let between = kernel.mean_between(reference.rows(), recent.clone());
        let mmd =
            mmd_squared(kernel.mean_within(reference.rows()), kernel.mean_within(recent), between);
        Some(Drift { wasserstein, mmd, top })
    }
}

/// By insertion, since the library's sort would take kilobytes of a microcontroller's flash.
fn sorted<const N: usize>(values: impl Iterator<Item = f32>) -> heapless::Vec<f32, N> {
    let mut sorted = heapless::Vec::new();
    for value in values.take(N) {
        let _ = sorted.insert(sorted.partition_point(|&other| other < value), value);
    }
    sorted
}
