//! An embedding folded to a few dimensions, and its direction at one byte each.

use fearless_simd::dispatch;

use crate::frame::simd_level;

/// The most dimensions that are kept of an embedding.
pub const FOLDED_WIDTH: usize = 64;
/// The length of a direction, in steps of its code.
pub const UNIT: f32 = 127.0;

/// An embedding of at most [`FOLDED_WIDTH`] dimensions.
pub type Folded = heapless::Vec<f32, FOLDED_WIDTH>;
/// A unit vector, as signed bytes.
pub type Direction = heapless::Vec<u8, FOLDED_WIDTH>;

/// Adds each dimension past the first 64 onto one of those, with a fixed pseudo-random sign.
/// That keeps lengths and angles on average, and needs no stored matrix.
pub fn fold(embedding: &[f32]) -> Folded {
    let mut stretches = embedding.chunks(FOLDED_WIDTH);
    let mut folded: Folded = stretches.next().unwrap_or_default().iter().copied().collect();
    let mut signs = 0x9e37_79b9_7f4a_7c15_u64;
    for stretch in stretches {
        signs ^= signs << 13;
        signs ^= signs >> 7;
        signs ^= signs << 17;
        for (index, (sum, value)) in folded.iter_mut().zip(stretch).enumerate() {
            *sum += if signs >> index & 1 == 1 { -value } else { *value };
        }
    }
    folded
}

/// Where a folded embedding points.
pub fn direction(folded: &[f32]) -> Direction {
    let scale = UNIT / libm::sqrtf(folded.iter().map(|value| value * value).sum());
    let code = |value: &f32| libm::roundf(value * scale) as i8 as u8;
    folded.iter().take(FOLDED_WIDTH).map(code).collect()
}

/// The one of some directions that is nearest to another.
#[derive(Clone, Copy, Default)]
pub struct Nearest {
    pub index: usize,
    /// The cosine distance, which is 0 if there were none.
    pub distance: f32,
}

/// `rows` are directions laid end to end.
pub fn nearest(direction: &[u8], rows: &[u8]) -> Nearest {
    let (mut index, mut least) = (0, None);
    dispatch!(simd_level(), _ => {
        for (at, row) in rows.chunks_exact(direction.len().max(1)).enumerate() {
            let steps = row.iter().zip(direction).map(|(&a, &b)| a as i8 as i16 - b as i8 as i16);
            let squared: i32 = steps.map(|step| i32::from(step) * i32::from(step)).sum();
            if least.is_none_or(|least| squared < least) {
                (index, least) = (at, Some(squared));
            }
        }
    });
    Nearest { index, distance: least.unwrap_or(0) as f32 / (2.0 * UNIT * UNIT) }
}

impl Nearest {
    /// The side on which `direction` misses it: a direction at right angles to it.
    pub fn side(self, direction: &[u8], rows: &[u8]) -> Direction {
        let (value, cosine) = (|code: u8| f32::from(code as i8), 1.0 - self.distance);
        let pairs = direction.iter().zip(&rows[self.index * direction.len()..]);
        let miss: Folded = pairs.map(|(&own, &row)| value(own) - cosine * value(row)).collect();
        self::direction(&miss)
    }
}
