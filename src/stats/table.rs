//! A column of numbers at 16 bits each.

use serde::{Deserialize, Serialize};

const TOP_CODE: f32 = u16::MAX as f32;

/// Numbers stored as little-endian `u16` steps between the least and the greatest of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Table<'a> {
    low: f32,
    step: f32,
    codes: &'a [u8],
}

impl<'a> Table<'a> {
    /// How many numbers it holds.
    pub fn len(&self) -> usize {
        self.codes.len() / 2
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number at `index`, or the last one past the end.
    pub fn at(&self, index: usize) -> f32 {
        let codes = self.codes.as_chunks().0;
        let code = codes.get(index).or(codes.last()).map_or(0, |&code| u16::from_le_bytes(code));
        self.low + self.step * f32::from(code)
    }

    /// Every number, in order.
    pub fn values(self) -> impl Iterator<Item = f32> + Clone + 'a {
        (0..self.len()).map(move |index| self.at(index))
    }

    /// The most by which a stored number differs from the original.
    pub fn precision(&self) -> f32 {
        self.step + f32::EPSILON * (self.low.abs() + self.step * TOP_CODE)
    }

    /// Whether it holds exactly `len` numbers, all finite.
    pub fn holds(&self, len: usize) -> bool {
        self.codes.len() == 2 * len && (self.low + self.step * TOP_CODE).is_finite()
    }
}

/// The storage behind a [`Table`].
#[cfg(feature = "agent")]
pub(crate) struct OwnedTable {
    low: f32,
    step: f32,
    codes: Vec<u8>,
}

#[cfg(feature = "agent")]
impl OwnedTable {
    pub fn view(&self) -> Table<'_> {
        Table { low: self.low, step: self.step, codes: &self.codes }
    }
}

#[cfg(feature = "agent")]
impl FromIterator<f32> for OwnedTable {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        let values = Vec::from_iter(values);
        let low = values.iter().copied().reduce(f32::min).unwrap_or(0.0);
        let step = (values.iter().copied().fold(low, f32::max) - low) / TOP_CODE;
        let code = |value: &f32| (((value - low) / step).round() as u16).to_le_bytes();
        Self { low, step, codes: values.iter().flat_map(code).collect() }
    }
}
