//! Matrices that are laid out for products.
//!
//! A general matrix product lays both sides out anew on each call, and takes twice as long.

use std::ops::{Index, IndexMut, Range};

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::features::rows;
use crate::stats::numeric::vectorized;

/// The columns of a panel.
pub(super) const PANEL: usize = 32;
/// The side of the squares in which matrices are transposed.
pub(super) const SQUARE: usize = 16;
/// The rows of a product that are worked out in one go.
const STRIP: usize = 8;

/// One row of a panel.
type Slice = [f32; PANEL];

/// A matrix, cut into panels of columns. What pads the last panel never reaches another column.
pub(super) struct Panels {
    store: Vec<f32>,
    /// Where in `store` the values lie, so that no vector straddles two cache lines.
    place: Range<usize>,
    rows: usize,
    columns: usize,
}

impl Panels {
    pub fn filled(rows: usize, columns: usize, value: f32) -> Self {
        let len = rows * columns.next_multiple_of(PANEL);
        let store = vec![value; len + SQUARE];
        let start = store.as_ptr().align_offset(size_of::<[f32; SQUARE]>()).min(SQUARE);
        Self { store, place: start..start + len, rows, columns }
    }

    pub fn new(matrix: ArrayView2<f32>) -> Self {
        Self::from_rows(rows(matrix), matrix.ncols())
    }

    /// From rows of `columns` values each.
    pub fn from_rows<'a>(rows: impl ExactSizeIterator<Item = &'a [f32]>, columns: usize) -> Self {
        let height = rows.len();
        let mut matrix = Self::filled(height, columns, 0.0);
        vectorized(
            #[inline(always)]
            || {
                for (index, row) in rows.enumerate() {
                    let (whole, rest) = row.as_chunks();
                    let mut slices = matrix.slices_mut()[index..].iter_mut().step_by(height);
                    for (values, slice) in whole.iter().zip(&mut slices) {
                        *slice = *values;
                    }
                    if let Some(last) = slices.next() {
                        last[..rest.len()].copy_from_slice(rest);
                    }
                }
            },
        );
        matrix
    }

    pub fn to_array(&self) -> Array2<f32> {
        let mut values = Vec::with_capacity(self.rows * self.columns);
        for row in 0..self.rows {
            for (index, panel) in self.panels().enumerate() {
                values.extend_from_slice(&panel[row][..PANEL.min(self.columns - index * PANEL)]);
            }
        }
        Array2::from_shape_vec((self.rows, self.columns), values).expect("it was made to this size")
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All values, with the padding, in an order that matrices of one shape share.
    pub fn values(&self) -> &[f32] {
        &self.store[self.place.clone()]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.store[self.place.clone()]
    }

    fn slices(&self) -> &[Slice] {
        self.values().as_chunks().0
    }

    fn slices_mut(&mut self) -> &mut [Slice] {
        self.values_mut().as_chunks_mut().0
    }

    pub fn panels(&self) -> std::slice::ChunksExact<'_, Slice> {
        self.slices().chunks_exact(self.rows)
    }

    pub fn panels_mut(&mut self) -> std::slice::ChunksExactMut<'_, Slice> {
        let rows = self.rows;
        self.slices_mut().chunks_exact_mut(rows)
    }

    /// The first row.
    pub fn top(&self) -> impl Iterator<Item = f32> {
        self.panels().flat_map(|panel| panel[0]).take(self.columns)
    }

    #[inline(always)]
    pub fn map(&self, new: impl Fn(f32) -> f32) -> Self {
        let mut mapped = Self::filled(self.rows, self.columns, 0.0);
        mapped.update(
            self,
            #[inline(always)]
            move |_, value| new(value),
        );
        mapped
    }

    /// Sets each value from itself and the one in the same place of `other`.
    #[inline(always)]
    pub fn update(&mut self, other: &Self, new: impl Fn(f32, f32) -> f32) {
        let (ours, theirs) = (self.values_mut(), other.values());
        vectorized(
            #[inline(always)]
            move || {
                for (ours, &theirs) in ours.iter_mut().zip(theirs) {
                    *ours = new(*ours, theirs);
                }
            },
        );
    }

    /// Adds a matrix of one row to every row.
    pub fn add_to_rows(&mut self, row: &Self) {
        dispatch!(Level::new(), simd => {
            for (panel, added) in self.panels_mut().zip(row.slices()) {
                let added = vectors(simd, added);
                for slice in panel {
                    let own = vectors(simd, slice);
                    store([own[0] + added[0], own[1] + added[1]], slice);
                }
            }
        });
    }

    /// The sum of each column, as one row.
    pub fn column_sums(&self) -> Self {
        let mut sums = Self::filled(1, self.columns, 0.0);
        dispatch!(Level::new(), simd => {
            for (panel, to) in self.panels().zip(sums.slices_mut()) {
                let mut sums = vectors(simd, to);
                for slice in panel {
                    let added = vectors(simd, slice);
                    sums = [sums[0] + added[0], sums[1] + added[1]];
                }
                store(sums, to);
            }
        });
        sums
    }

    pub fn transposed(&self) -> Self {
        let mut turned = Self::filled(self.columns, self.rows, 0.0);
        dispatch!(Level::new(), simd => {
            for top in (0..self.rows).step_by(SQUARE) {
                let to = &mut turned.slices_mut()[top / PANEL * self.columns..][..self.columns];
                for (left, to) in (0..).step_by(SQUARE).zip(to.chunks_mut(SQUARE)) {
                    let from = &self.slices()[left / PANEL * self.rows..][top..self.rows];
                    let row =
                        |row| &from.get(row).unwrap_or(&[0.0; PANEL])[left & SQUARE..][..SQUARE];
                    for (to, column) in to.iter_mut().zip(&transpose(simd, row)) {
                        column.store_slice(&mut to[top & SQUARE..][..SQUARE]);
                    }
                }
            }
        });
        turned
    }

    /// The product of this matrix's transpose and `other`: each column of ours with each of its.
    pub fn cross(&self, other: &Self) -> Self {
        debug_assert_eq!(self.rows, other.rows);
        let mut product = Self::filled(self.columns, other.columns, 0.0);
        dispatch!(Level::new(), simd => {
            for (theirs, product) in other.panels().zip(product.panels_mut()) {
                for (ours, product) in self.panels().zip(product.chunks_mut(PANEL)) {
                    for (index, strip) in product.chunks_mut(STRIP).enumerate() {
                        multiply(simd, ours, index * STRIP, theirs, strip);
                    }
                }
            }
        });
        product
    }
}

impl Index<[usize; 2]> for Panels {
    type Output = f32;

    fn index(&self, [row, column]: [usize; 2]) -> &f32 {
        &self.slices()[column / PANEL * self.rows + row][column % PANEL]
    }
}

impl IndexMut<[usize; 2]> for Panels {
    fn index_mut(&mut self, [row, column]: [usize; 2]) -> &mut f32 {
        let rows = self.rows;
        &mut self.slices_mut()[column / PANEL * rows + row][column % PANEL]
    }
}

#[inline(always)]
pub(super) fn vectors<S: Simd>(simd: S, slice: &Slice) -> [f32x16<S>; 2] {
    [f32x16::from_slice(simd, &slice[..SQUARE]), f32x16::from_slice(simd, &slice[SQUARE..])]
}

#[inline(always)]
pub(super) fn store<S: Simd>([low, high]: [f32x16<S>; 2], slice: &mut Slice) {
    low.store_slice(&mut slice[..SQUARE]);
    high.store_slice(&mut slice[SQUARE..]);
}

/// The columns of the square whose rows `row` gives.
#[inline(always)]
pub(super) fn transpose<'a, S: Simd>(
    simd: S,
    row: impl Fn(usize) -> &'a [f32],
) -> [f32x16<S>; SQUARE] {
    let mut square = [f32x16::splat(simd, 0.0); SQUARE];
    for (index, vector) in square.iter_mut().enumerate() {
        *vector = f32x16::from_slice(simd, row(index));
    }
    riffle(riffle(riffle(riffle(square))))
}

/// Interleaves the two halves, which turns each value's index by one bit.
#[inline(always)]
fn riffle<S: Simd>(square: [f32x16<S>; SQUARE]) -> [f32x16<S>; SQUARE] {
    let mut riffled = square;
    for at in 0..SQUARE / 2 {
        (riffled[2 * at], riffled[2 * at + 1]) = square[at].interleave(square[at + SQUARE / 2]);
    }
    riffled
}

/// Fills `strip` with the products of one panel's columns, from `first` on, and another's.
#[inline(always)]
fn multiply<S: Simd>(simd: S, ours: &[Slice], first: usize, theirs: &[Slice], strip: &mut [Slice]) {
    let (lanes, first) = (S::f32s::LEN, first.min(PANEL - STRIP));
    // The sums must stay in registers, of which narrower vectors have half as many.
    let height = if lanes == 16 { STRIP } else { STRIP / 2 };
    for top in (0..STRIP / height).map(|part| part * height) {
        for start in (0..PANEL / (2 * lanes)).map(|part| part * 2 * lanes) {
            let mut sums = [[S::f32s::splat(simd, 0.0); 2]; STRIP];
            for (ours, theirs) in ours.iter().zip(theirs) {
                let low = S::f32s::from_slice(simd, &theirs[start..][..lanes]);
                let high = S::f32s::from_slice(simd, &theirs[start + lanes..][..lanes]);
                for (row, sums) in sums[..height].iter_mut().enumerate() {
                    let value = S::f32s::splat(simd, ours[first + top + row]);
                    *sums = [low.mul_add(value, sums[0]), high.mul_add(value, sums[1])];
                }
            }
            for (row, [low, high]) in sums[..height].iter().enumerate() {
                if let Some(products) = strip.get_mut(top + row) {
                    low.store_slice(&mut products[start..][..lanes]);
                    high.store_slice(&mut products[start + lanes..][..lanes]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Axis;

    use super::*;

    #[test]
    fn matrices_of_any_shape_turn_sum_and_multiply_as_plain_ones_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let [rows, ours, theirs] = [0; 3].map(|_| rng.usize(1..70));
            // Small whole numbers add up exactly in any order.
            let [a, b] = [ours, theirs].map(|columns| {
                Array2::from_shape_simple_fn((rows, columns), || f32::from(rng.i8(..)))
            });
            let (mut left, right) = (Panels::new(a.view()), Panels::new(b.view()));
            left.add_to_rows(&Panels::filled(1, ours, 1.0));
            let a = a + 1.0;
            assert_eq!(left.transposed().to_array(), a.t());
            assert_eq!(left.cross(&right).to_array(), a.t().dot(&b));
            assert_eq!(Vec::from_iter(left.column_sums().top()), a.sum_axis(Axis(0)).to_vec());
        }
    }
}
