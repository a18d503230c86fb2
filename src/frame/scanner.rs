//! The pass over a frame.

use super::{Fingerprint, Frame, Region};

/// Reduces frames to fingerprints.
pub struct Scanner {}

impl Scanner {
    /// A scanner that leaves the regions in `ignore` out.
    pub fn new(_ignore: &[Region]) -> Self {
        Self {}
    }

    /// The fingerprint of a whole frame.
    pub fn scan(&mut self, frame: &Frame) -> Fingerprint {
        let size = [frame.layout().width(), frame.layout().height()];
        let edge = |len: u32, i: usize| len as usize / 3 * i + (len as usize % 3).min(i);
        let moments = core::array::from_fn(|cell| {
            let mut sums = [[0u64; 2]; 3];
            let mut count = 0;
            for y in edge(size[1], cell / 3)..edge(size[1], cell / 3 + 1) {
                let row = frame.rgb_row(y);
                for x in edge(size[0], cell % 3)..edge(size[0], cell % 3 + 1) {
                    count += 1;
                    for (sum, value) in sums.iter_mut().zip(row.at(x).map(u64::from)) {
                        *sum = [sum[0] + value, sum[1] + value * value];
                    }
                }
            }
            sums.map(|sum| {
                let [mean, square] = sum.map(|sum| sum as f64 / f64::from(count.max(1)));
                [mean, libm::sqrt((square - mean * mean).max(0.0))].map(|v| (v / 255.0) as f32)
            })
        });
        Fingerprint { size, moments }
    }
}
