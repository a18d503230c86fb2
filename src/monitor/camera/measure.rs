//! The numbers by which a picture is judged.

use serde::{Deserialize, Serialize};

use crate::baseline::camera::MEASURES;

/// One number about a picture. Those marked "stops" are base-2 logarithms, so that a margin is a
/// ratio. A baseline stores their bands in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// The mean luma, in stops.
    #[default]
    Level,
    /// The 95th percentile of luma, in stops.
    Highlights,
    /// The share of the picture that is white.
    Clipped,
    /// The spread of luma over its highlights, in stops.
    Contrast,
    /// The crispness of upright edges, in stops. 0 is a step from one point to the next.
    SharpAcross,
    /// The crispness of level edges, in stops.
    SharpDown,
    /// Fine detail over coarse detail, in stops.
    Fineness,
    /// The variance along rows in the quietest tiles, in stops.
    NoiseAcross,
    /// The same down columns, where banding shows.
    NoiseDown,
    /// The same between neighbouring pixels of each colour.
    Grain,
    /// Red over blue, in stops.
    Warmth,
    /// Green over red and blue, in stops.
    Green,
    /// The strength of the picture's edges, from 0 to 1.
    Structure,
    /// How much of a normal's edges the picture has in place: 1 is all.
    Likeness,
    /// The correlation of the tiles' levels with a normal's.
    Layout,
    /// The share of the picture in the largest patch that is unlike a normal.
    Cover,
    /// The distance of the colour moments from a normal's, as a share of the mean level.
    Novelty,
}

impl Measure {
    /// Every measure, at the index that `measure as usize` gives.
    pub const ALL: [Self; MEASURES] = {
        use Measure::*;
        [
            Level,
            Highlights,
            Clipped,
            Contrast,
            SharpAcross,
            SharpDown,
            Fineness,
            NoiseAcross,
            NoiseDown,
            Grain,
            Warmth,
            Green,
            Structure,
            Likeness,
            Layout,
            Cover,
            Novelty,
        ]
    };

    /// The smallest departure from all that the reference showed that is worth an alert.
    pub fn least_effect(self) -> f32 {
        use Measure::*;
        match self {
            Level => 0.8,
            Highlights => 0.8,
            Clipped => 0.2,
            Contrast => 0.6,
            SharpAcross | SharpDown => 0.55,
            Fineness => 0.7,
            // A crowd leaves fewer quiet tiles, which raises these more than it does the grain.
            NoiseAcross | NoiseDown => 1.65,
            Grain => 1.45,
            Warmth => 0.4,
            Green => 0.18,
            Structure => 0.1,
            Likeness => 0.3,
            Layout => 0.2,
            Cover => 0.17,
            Novelty => 0.12,
        }
    }
}

/// A value for each [`Measure`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Measures(pub(crate) [f32; MEASURES]);

impl core::ops::Index<Measure> for Measures {
    type Output = f32;

    fn index(&self, measure: Measure) -> &f32 {
        &self.0[measure as usize]
    }
}

impl core::ops::IndexMut<Measure> for Measures {
    fn index_mut(&mut self, measure: Measure) -> &mut f32 {
        &mut self.0[measure as usize]
    }
}

/// The base-2 logarithm of a positive number, to 0.005. It has no branch or call, so loops over
/// it vectorize, and it gives the same bits on every CPU.
#[inline]
pub(super) fn stops(value: f32) -> f32 {
    let bits = value.to_bits() as i32;
    let fraction = (bits & 0x007f_ffff) as f32 / 8_388_608.0;
    ((bits >> 23) - 127) as f32 + fraction + 0.346_6 * fraction * (1.0 - fraction)
}

/// The nearest byte to any value.
#[inline(always)]
pub(super) fn byte(value: f32) -> u8 {
    nearest_byte(value.clamp(0.0, 255.0))
}

/// For a value from 0 to 255. Adding 2²³ leaves it in the low bits, and vectorizes where `as` does not.
#[inline(always)]
pub(super) fn nearest_byte(value: f32) -> u8 {
    (value + 8_388_608.0).to_bits() as u8
}

/// The value of a given rank, by counting, which for a few dozen is quicker and far smaller than a sort.
pub(super) fn ranked<const N: usize>(values: &[u8; N], rank: usize) -> u8 {
    (0..8).rev().fold(0, |found: u8, bit: u8| {
        let trial = found | 1 << bit;
        let below =
            values.iter().fold(0u8, |count, &value| count.wrapping_add(u8::from(value < trial)));
        if usize::from(below) <= rank { trial } else { found }
    })
}
