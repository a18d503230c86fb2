//! The columns of row-major matrices, a vector's width at a time.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::features::rows;
use crate::stats::numeric::vectorized;

const LANES: usize = 16;

/// One row of a block of columns.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// Some neighbouring columns of a matrix.
#[derive(Default)]
struct Block {
    rows: Vec<Lanes>,
    /// Each lane rising, with infinity in place of what is not finite.
    sorted: Vec<Lanes>,
}

/// One column of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    block: &'a Block,
    lane: usize,
}

impl Column<'_> {
    /// Its values in their order.
    pub fn series(self) -> Vec<f32> {
        self.block.rows.iter().map(|row| row.0[self.lane % LANES]).collect()
    }

    /// Its finite values, rising.
    pub fn sorted(self) -> Vec<f32> {
        let sorted = &self.block.sorted;
        let finite = sorted.partition_point(|row| row.0[self.lane].is_finite());
        sorted[..finite].iter().map(|row| row.0[self.lane % LANES]).collect()
    }
}

/// Calls `work` on all cores with each column of every matrix, which must be equally wide.
pub(super) fn map_columns<const N: usize, T: Send>(
    matrices: [ArrayView2<f32>; N],
    work: impl Fn([Column; N]) -> T + Sync,
) -> Vec<T> {
    let mut results = Vec::from_iter((0..matrices[0].ncols()).map(|_| None));
    for_each_column(matrices, &mut results, |columns, result| *result = Some(work(columns)));
    results.into_iter().flatten().collect()
}

/// The same into `results`, one a column. Small results that were allocated among the copies of
/// long columns would keep the memory of those from being reused.
pub(super) fn for_each_column<const N: usize, T: Send>(
    matrices: [ArrayView2<f32>; N],
    results: &mut [T],
    work: impl Fn([Column; N], &mut T) + Sync,
) {
    let of_block = |blocks: &mut [Block; N], (index, results): (usize, &mut [T])| {
        blocks
            .iter_mut()
            .zip(matrices)
            .for_each(|(block, matrix)| block.fill(matrix, index * LANES));
        for (lane, result) in results.iter_mut().enumerate() {
            work(blocks.each_ref().map(|block| Column { block, lane }), result);
        }
    };
    // Each job has blocks of its own, so there are few jobs.
    let per_job = results.len().div_ceil(LANES * rayon::current_num_threads()).max(1);
    let parts = results.par_chunks_mut(LANES).enumerate().with_min_len(per_job.div_ceil(2));
    parts.for_each_init(|| matrices.map(|_| Block::default()), of_block);
}

impl Block {
    /// Takes the columns from `first` on, into the memory that it has.
    fn fill(&mut self, matrix: ArrayView2<f32>, first: usize) {
        let lanes = |row: &[f32]| match row[first..].first_chunk() {
            Some(&whole) => Lanes(whole),
            None => {
                Lanes(std::array::from_fn(|lane| row.get(first + lane).copied().unwrap_or(0.0)))
            }
        };
        self.rows.clear();
        self.rows.extend(rows(matrix).map(lanes));
        self.sorted.clone_from(&self.rows);
        sort_lanes(&mut self.sorted);
    }
}

/// Batcher's merge exchange. Its comparisons do not depend on the data, so it sorts all lanes at
/// once, several times faster than sorting each.
fn sort_lanes(rows: &mut [Lanes]) {
    vectorized(
        #[inline(always)]
        || {
            for Lanes(row) in rows.iter_mut() {
                for value in row {
                    *value = if value.abs() < f32::INFINITY { *value } else { f32::INFINITY };
                }
            }
            let halvings = |top: usize| {
                std::iter::successors(Some(top), |size| Some(size / 2)).take_while(|&size| size > 0)
            };
            let top = rows.len().next_power_of_two() / 2;
            for bit in halvings(top) {
                exchange(rows, bit, 0, bit);
                for size in halvings(top).take_while(|&size| size > bit) {
                    exchange(rows, bit, bit, size - bit);
                }
            }
        },
    );
}

/// Orders each row whose index has `bit` as in `wanted` with the row `apart` after it.
#[inline(always)]
fn exchange(rows: &mut [Lanes], bit: usize, wanted: usize, apart: usize) {
    let mut at = wanted;
    while at + apart < rows.len() {
        let (a, b) = (rows[at].0, rows[at + apart].0);
        let (mut low, mut high) = (a, b);
        for lane in 0..LANES {
            low[lane] = if b[lane] < a[lane] { b[lane] } else { a[lane] };
            high[lane] = if a[lane] > b[lane] { a[lane] } else { b[lane] };
        }
        (rows[at].0, rows[at + apart].0) = (low, high);
        at += 1;
        at += (at & bit) ^ wanted;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::numeric::sorted;

    #[test]
    fn columns_of_any_length_sort_as_each_would_alone() {
        let mut rng = fastrand::Rng::with_seed(3);
        let choices = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1.0, 1.0];
        for len in (0..70).chain([255, 256, 1000]) {
            let draw = || choices.get(rng.usize(..40)).copied().unwrap_or(rng.f32() - 0.5);
            let matrix = ndarray::Array2::from_shape_simple_fn((len, 19), draw);
            let found = map_columns([matrix.view()], |[column]| column.sorted());
            let expected = matrix.columns().into_iter().map(|column| sorted(&column.to_vec()));
            assert_eq!(found, Vec::from_iter(expected), "{len} rows");
        }
    }
}
