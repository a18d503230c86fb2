//! The columns of row-major matrices, a vector's width at a time.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::features::rows;
use super::panels::{SQUARE as LANES, transpose};

/// One row of a block of columns.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f32; LANES]);

/// One column of a matrix.
#[derive(Clone, Copy)]
pub(super) struct Column<'a> {
    /// Its values in their order.
    pub series: &'a [f32],
    /// Its finite values, rising.
    pub sorted: &'a [f32],
}

/// Some neighbouring columns of a matrix.
#[derive(Default)]
struct Block {
    rows: Vec<Lanes>,
    series: [Vec<f32>; LANES],
    sorted: [Vec<f32>; LANES],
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
            work(blocks.each_ref().map(|block| block.column(lane)), result);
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
        split_lanes(&self.rows, &mut self.series);
        sort_lanes(&mut self.rows);
        split_lanes(&self.rows, &mut self.sorted);
    }

    fn column(&self, lane: usize) -> Column<'_> {
        let sorted = &self.sorted[lane];
        let finite = sorted.partition_point(|value| value.is_finite());
        Column { series: &self.series[lane], sorted: &sorted[..finite] }
    }
}

/// Copies each lane into a column of its own.
fn split_lanes(rows: &[Lanes], columns: &mut [Vec<f32>; LANES]) {
    columns.iter_mut().for_each(|column| column.resize(rows.len(), 0.0));
    let (squares, rest) = rows.as_chunks::<LANES>();
    dispatch!(Level::new(), simd => {
        for (index, square) in squares.iter().enumerate() {
            for (column, values) in columns.iter_mut().zip(&transpose(simd, |row| &square[row].0)) {
                values.store_slice(&mut column[index * LANES..][..LANES]);
            }
        }
    });
    for (index, Lanes(row)) in (squares.len() * LANES..).zip(rest) {
        columns.iter_mut().zip(row).for_each(|(column, &value)| column[index] = value);
    }
}

/// A bitonic sort. Its comparisons do not depend on the data, so it sorts all lanes at once, many
/// times faster than sorting each. What is not finite becomes infinity.
fn sort_lanes(rows: &mut [Lanes]) {
    dispatch!(Level::new(), simd => {
        let infinity = f32x16::splat(simd, f32::INFINITY);
        for Lanes(row) in rows.iter_mut() {
            let values = f32x16::from_slice(simd, row);
            values.is_finite().select(values, infinity).store_slice(row);
        }
        for merged in (1..=rows.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
            let mut span = merged;
            while span > 1 {
                span /= match span {
                    2 => divide::<_, 2>(simd, rows, span, span == merged),
                    4 => divide::<_, 4>(simd, rows, span, span == merged),
                    8 => divide::<_, 8>(simd, rows, span, span == merged),
                    _ => divide::<_, 16>(simd, rows, span, span == merged),
                };
            }
        }
    });
}

/// Divides each run of `span` rows into `N` parts, each below the next, and returns `N`. That is
/// several steps of a merge with the rows in registers. A merge begins with two rising halves, so
/// its first step reads the second half backwards.
#[inline(always)]
fn divide<S: Simd, const N: usize>(
    simd: S,
    rows: &mut [Lanes],
    span: usize,
    is_first: bool,
) -> usize {
    let stride = span / N;
    for run in rows.chunks_mut(span) {
        for offset in 0..stride.min(run.len()) {
            let mirror =
                |part: usize, mask: usize| if is_first && part >= N / 2 { mask } else { 0 };
            let mut held = [f32x16::splat(simd, f32::INFINITY); N];
            for (part, held) in held.iter_mut().enumerate() {
                if let Some(row) = run.get((part * stride + offset) ^ mirror(part, span / 2 - 1)) {
                    *held = f32x16::from_slice(simd, &row.0);
                }
            }
            exchange::<_, N, 8>(&mut held);
            exchange::<_, N, 4>(&mut held);
            exchange::<_, N, 2>(&mut held);
            exchange::<_, N, 1>(&mut held);
            for (part, held) in held.iter().enumerate() {
                if let Some(row) = run.get_mut((part * stride + offset) ^ mirror(part, stride - 1))
                {
                    held.store_slice(&mut row.0);
                }
            }
        }
    }
    N
}

/// Orders the rows whose indices differ in the bit `APART` alone.
#[inline(always)]
fn exchange<S: Simd, const N: usize, const APART: usize>(rows: &mut [f32x16<S>; N]) {
    for pair in 0..if APART < N { N / 2 } else { 0 } {
        let at = pair / APART * 2 * APART + pair % APART;
        let (a, b) = (rows[at], rows[at + APART]);
        (rows[at], rows[at + APART]) = (b.min(a), a.max(b));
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
            let found = map_columns([matrix.view()], |[column]| column.sorted.to_vec());
            let expected = matrix.columns().into_iter().map(|column| sorted(&column.to_vec()));
            assert_eq!(found, Vec::from_iter(expected), "{len} rows");
        }
    }
}
