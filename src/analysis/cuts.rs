//! A column's range, cut at its quantiles.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

/// How many cuts there are.
pub(super) const CUTS: usize = 32;

/// Thresholds that each stand for an equal share of a column's values.
pub(super) struct Cuts {
    at: [f32; CUTS],
    /// The length of the range that each stands for.
    pub widths: [f32; CUTS],
}

impl Cuts {
    /// From finite values in rising order.
    pub fn new(sorted: &[f32]) -> Self {
        let knot = |index: usize| {
            let place = index * sorted.len().saturating_sub(1) / CUTS;
            sorted.get(place).copied().unwrap_or(0.0)
        };
        Self {
            at: std::array::from_fn(|index| knot(index).midpoint(knot(index + 1))),
            widths: std::array::from_fn(|index| knot(index + 1) - knot(index)),
        }
    }

    /// How many cuts lie below a value, but at most `CUTS - 1`.
    #[inline(always)]
    pub fn bin(&self, value: f32) -> u8 {
        let below: u32 = self.at.iter().map(|&cut| u32::from(value > cut)).sum();
        below.min(CUTS as u32 - 1) as u8
    }

    /// How many values are finite, and how many of those lie above each cut.
    pub fn count_above(&self, values: impl Iterator<Item = f32>) -> (u32, [f32; CUTS]) {
        dispatch!(Level::new(), simd => self.count_in_vectors(simd, values))
    }

    #[inline(always)]
    fn count_in_vectors<S: Simd>(
        &self,
        simd: S,
        values: impl Iterator<Item = f32>,
    ) -> (u32, [f32; CUTS]) {
        let (low, high) =
            (f32x16::from_slice(simd, &self.at[..16]), f32x16::from_slice(simd, &self.at[16..]));
        let (mut count, mut above) = (0, [f32x16::splat(simd, 0.0); 2]);
        for value in values {
            if value.is_finite() {
                count += 1;
                above[0] = low.simd_lt(value).select(above[0] + 1.0, above[0]);
                above[1] = high.simd_lt(value).select(above[1] + 1.0, above[1]);
            }
        }
        let mut counts = [0.0; CUTS];
        above[0].store_slice(&mut counts[..16]);
        above[1].store_slice(&mut counts[16..]);
        (count, counts)
    }
}
