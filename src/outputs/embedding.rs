//! An embedding folded to a few dimensions, and its direction at one byte each.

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

/// Which of `rows`, directions laid end to end, is nearest, and the cosine distance to it.
pub fn nearest(direction: &[u8], rows: &[u8]) -> Option<(usize, f32)> {
    let squared = |row: &[u8]| -> i32 {
        let steps = row.iter().zip(direction).map(|(&a, &b)| a as i8 as i16 - b as i8 as i16);
        steps.map(|step| i32::from(step) * i32::from(step)).sum()
    };
    let distances = rows.chunks_exact(direction.len().max(1)).map(squared).enumerate();
    let (index, squared) = distances.min_by_key(|&(_, squared)| squared)?;
    Some((index, squared as f32 / (2.0 * UNIT * UNIT)))
}

/// The direction in which `from` misses the nearest of `rows`, at right angles to that row.
pub fn side(from: &[u8], rows: &[u8]) -> Direction {
    let Some((index, distance)) = nearest(from, rows) else { return Direction::new() };
    let value = |code: u8| f32::from(code as i8);
    let pairs = from.iter().zip(&rows[index * from.len()..]);
    let miss: Folded =
        pairs.map(|(&own, &row)| value(own) - (1.0 - distance) * value(row)).collect();
    direction(&miss)
}
