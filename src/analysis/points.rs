//! Distances between rows, a tile at a time, so that no n×n matrix is ever held.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, s};

use super::features::rows;
use super::pair::{Pair, Side};
use crate::stats::numeric::{spaced, sum_pairs, vectorized};

/// Rows, with their squared lengths.
pub(super) struct Points {
    values: Array2<f32>,
    lengths: Vec<f32>,
}

impl Points {
    /// From finite rows. They should lie around the origin, or rounding swamps small distances.
    pub fn new(values: Array2<f32>) -> Self {
        let lengths =
            rows(values.view()).map(|row| sum_pairs(row, row, |a, b| a * b) as f32).collect();
        Self { values, lengths }
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    /// `map` of the squared distance from each of some rows to each of some of `other`'s.
    pub fn tile(
        &self,
        ours: Range<usize>,
        other: &Self,
        theirs: Range<usize>,
        map: impl Fn(f32) -> f32,
    ) -> Array2<f32> {
        let mut tile = Array2::zeros((ours.len(), theirs.len()));
        let (a, b) =
            (self.values.slice(s![ours.clone(), ..]), other.values.slice(s![theirs.clone(), ..]));
        general_mat_mul(-2.0, &a, &b.t(), 0.0, &mut tile);
        let (across, cells) = (&other.lengths[theirs], tile.as_slice_mut().expect("it is new"));
        vectorized(
            #[inline(always)]
            || {
                for (row, length) in cells.chunks_exact_mut(across.len()).zip(&self.lengths[ours]) {
                    for (cell, other) in row.iter_mut().zip(across) {
                        *cell = map((*cell + (length + other)).max(0.0));
                    }
                }
            },
        );
        tile
    }
}

/// `0..len` in runs of `size`. The last may be shorter.
pub(super) fn runs(len: usize, size: usize) -> Vec<Range<usize>> {
    (0..len).step_by(size).map(|start| start..len.min(start.saturating_add(size))).collect()
}

/// The median distance between two rows of the reference. Where most pairs are equal it is their
/// root mean square, and where all are it is 0.
pub(super) fn median_distance(pair: &Pair) -> f32 {
    use rayon::prelude::*;
    let points =
        Points::new(pair.centered(Side::Reference, spaced(pair.len(Side::Reference), 1024)));
    let of_run = |run: Range<usize>| {
        let tile = points.tile(run.clone(), &points, 0..run.end, |squared| squared);
        let earlier = rows(tile.view()).zip(run).map(|(row, index)| &row[..index]);
        // The bits of floats that are not negative sort as the floats do.
        earlier.collect::<Vec<_>>().concat().into_iter().map(f32::to_bits).collect::<Vec<_>>()
    };
    let mut squares =
        runs(points.len(), 128).into_par_iter().map(of_run).collect::<Vec<_>>().concat();
    let middle = squares.len() / 2;
    let median = f32::from_bits(*squares.select_nth_unstable(middle).1);
    let mean = 2.0 * crate::stats::numeric::mean(&points.lengths) as f32;
    if median > 1e-5 * mean { median } else { mean }.sqrt()
}
