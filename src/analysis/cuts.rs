//! A column's range, cut at its quantiles.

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

    /// For each cut, 1 if a value lies above it.
    #[inline(always)]
    pub fn marks(&self, value: f32) -> [u8; CUTS] {
        let mut marks = [0; CUTS];
        for (mark, &cut) in marks.iter_mut().zip(&self.at) {
            *mark = u8::from(value > cut);
        }
        marks
    }

    /// How many cuts lie below a value, but at most `CUTS - 1`.
    #[inline(always)]
    pub fn bin(&self, value: f32) -> u8 {
        let below: u32 = self.at.iter().map(|&cut| u32::from(value > cut)).sum();
        below.min(CUTS as u32 - 1) as u8
    }
}
