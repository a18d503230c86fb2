//! RGB moments from those of Y, U and V, with no RGB frame.
//!
//! RGB is linear in YUV, so its means follow from theirs, and its variances from their variances
//! and correlations. Only the correlations come from a sample.

use super::format::YuvToRgb;
use super::moments::band;
use super::scanner::Strip;

/// Sampled rows in the frame, and sampled points in each row of a cell.
const ROWS: usize = 48;
const POINTS: usize = 8;

/// By cell, the sums of products of sampled `[1, Y, U, V]`. Only the upper triangle is kept.
#[derive(Default)]
pub(super) struct Correlations([[[u32; 4]; 4]; 9]);

impl Correlations {
    pub fn clear(&mut self) {
        self.0.as_flattened_mut().as_flattened_mut().fill(0);
    }

    pub fn add(&mut self, strip: &Strip) {
        for index in 0..ROWS {
            let y = (2 * index + 1) * strip.height / (2 * ROWS);
            if !strip.rows.contains(&y) {
                continue;
            }
            let [luma, u, v] = &strip.channels;
            let rows = [strip.row(luma, y), strip.row(u, y), strip.row(v, y)];
            // Each row starts at another of 16 offsets, so that no column is favoured.
            let offset = index * 7 % 16;
            for column in 0..3 {
                let span = band(strip.width, column);
                let products = &mut self.0[index * 3 / ROWS * 3 + column];
                for point in 0..POINTS.min(POINTS * span.len()) {
                    let x = span.start + (16 * point + offset) * span.len() / (16 * POINTS);
                    if !strip.mask.touches(x..x + 1, y..y + 1) {
                        let values = [1, luma.at(rows[0], x), u.at(rows[1], x), v.at(rows[2], x)];
                        for a in 0..4 {
                            for b in a..4 {
                                products[a][b] += u32::from(values[a]) * u32::from(values[b]);
                            }
                        }
                    }
                }
            }
        }
    }

    /// The means and variances of R, G and B in a cell, from those of Y, U and V.
    pub fn to_rgb(&self, cell: usize, moments: [(f32, f32); 3], yuv: &YuvToRgb) -> [(f32, f32); 3] {
        let products = &self.0[cell];
        let sampled = |a: usize, b: usize| {
            let product = |a: usize, b: usize| i64::from(products[a][b]);
            (product(0, 0) * product(a + 1, b + 1) - product(0, a + 1) * product(0, b + 1)) as f32
        };
        // Takes a channel from the sample's scale to the whole cell's.
        let scales = [0, 1, 2].map(|a| libm::sqrtf(moments[a].1 / sampled(a, a).max(1.0)));
        let covariance = |a: usize, b: usize| sampled(a, b) * scales[a] * scales[b];
        let (yu, yv, uv) = (covariance(0, 1), covariance(0, 2), covariance(1, 2));
        let means = yuv.apply(moments.map(|(mean, _)| mean));
        [0, 1, 2].map(|channel| {
            let [y, u, v] = yuv.weights[channel];
            let own = y * y * moments[0].1 + u * u * moments[1].1 + v * v * moments[2].1;
            let shared = 2.0 * (y * u * yu + y * v * yv + u * v * uv);
            (means[channel].clamp(0.0, 255.0), (own + shared).max(0.0))
        })
    }
}
