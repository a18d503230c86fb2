//! RGB moments from those of Y, U and V, with no RGB frame.
//!
//! RGB is linear in YUV, so its means follow from theirs, and its variances from their variances
//! and correlations. Only the correlations come from a sample.

use fearless_simd::{Level, dispatch};

use super::format::YuvToRgb;
use super::moments::band;
use super::scanner::Strip;

/// Sampled rows in the frame, and sampled points in each row of a cell.
const ROWS: usize = 96;
const POINTS: usize = 4;
const CELL_ROWS: usize = ROWS / 3;

/// `[1, Y, U, V]` at each of a cell's points. A point that is left out is all zeros.
type Samples = [[u8; CELL_ROWS * POINTS]; 4];

/// By cell, the sums of products of sampled `[1, Y, U, V]`. Only the upper triangle is kept.
#[derive(Default)]
pub(super) struct Correlations([[[u32; 4]; 4]; 9]);

impl Correlations {
    pub fn clear(&mut self) {
        self.0.as_flattened_mut().as_flattened_mut().fill(0);
    }

    #[inline(never)] // Frames that are not YUV need none of its stack.
    pub fn add(&mut self, level: Level, strip: &Strip) {
        for (cell, products) in self.0.iter_mut().enumerate() {
            let [top, bottom] = [0, CELL_ROWS - 1].map(|slot| sampled_row(strip, cell, slot));
            if top < strip.rows.end && bottom >= strip.rows.start {
                let mut values = [[0; CELL_ROWS * POINTS]; 4];
                sample(strip, cell, &mut values);
                dispatch!(level, _ => add_products(&values, products));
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

fn sampled_row(strip: &Strip, cell: usize, slot: usize) -> usize {
    (2 * (cell / 3 * CELL_ROWS + slot) + 1) * strip.height / (2 * ROWS)
}

/// Fills in those of the cell's points that the strip has.
#[inline(never)] // On its own, its loop fits in the registers.
fn sample(strip: &Strip, cell: usize, values: &mut Samples) {
    let span = band(strip.width, cell % 3);
    for slot in 0..CELL_ROWS {
        let y = sampled_row(strip, cell, slot);
        if !strip.rows.contains(&y) || span.is_empty() {
            continue;
        }
        // Each row starts at another of 16 offsets, so that no column is favoured.
        let offset = slot * 7 % 16;
        let column = |point: usize| span.start + (16 * point + offset) * span.len() / (16 * POINTS);
        let columns: [usize; POINTS] = core::array::from_fn(column);
        values[0][slot * POINTS..][..POINTS].fill(1);
        for (values, channel) in values[1..].iter_mut().zip(&strip.channels) {
            let row = strip.row(channel, y);
            for (value, &x) in values[slot * POINTS..][..POINTS].iter_mut().zip(&columns) {
                *value = channel.at(row, x);
            }
        }
        if !strip.mask.is_empty() {
            for (point, &x) in columns.iter().enumerate() {
                if strip.mask.touches(x..x + 1, y..y + 1) {
                    values.iter_mut().for_each(|values| values[slot * POINTS + point] = 0);
                }
            }
        }
    }
}

#[inline(always)]
fn add_products(values: &Samples, products: &mut [[u32; 4]; 4]) {
    for a in 0..4 {
        for b in a..4 {
            for (&first, &second) in values[a].iter().zip(&values[b]) {
                products[a][b] = products[a][b].wrapping_add(u32::from(first) * u32::from(second));
            }
        }
    }
}
