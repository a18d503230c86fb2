//! Distances between rows, a tile at a time, so that no n×n matrix is ever held.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::Array2;
use rayon::prelude::*;

use super::features::rows;
use super::pair::{Pair, Side};
use crate::stats::numeric::{mean, spaced, sum_pairs};

/// Rows are stored in panels of so many, column by column. A tile starts at a multiple of it.
const PANEL: usize = 32;
/// Rows that are multiplied in one go.
const STRIP: usize = 8;

/// One column of a panel.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Slice([f32; PANEL]);

/// Rows, laid out once for many products, with their squared lengths.
///
/// This takes less than half the time of a general matrix product, which lays both sides out anew
/// for each tile.
pub(super) struct Points {
    panels: Vec<Vec<Slice>>,
    lengths: Vec<f32>,
}

impl Points {
    /// Some rows of each side in turn, less the reference's mean.
    pub fn centered(pair: &Pair, parts: &[(Side, &[usize])]) -> Self {
        let blocks = parts.iter().flat_map(|&(side, indices)| {
            indices.chunks(PANEL).map(move |block| pair.centered(side, block.iter().copied()))
        });
        Self::new(blocks)
    }

    /// From blocks of finite rows. They should lie around the origin, or rounding swamps small distances.
    pub fn new(blocks: impl Iterator<Item = Array2<f32>>) -> Self {
        let (mut panels, mut lengths) = (Vec::new(), Vec::new());
        for block in blocks {
            for row in rows(block.view()) {
                let (panel, lane) = (lengths.len() / PANEL, lengths.len() % PANEL);
                panels.resize_with(panel + 1, || vec![Slice([0.0; PANEL]); row.len()]);
                panels[panel].iter_mut().zip(row).for_each(|(slice, &value)| slice.0[lane] = value);
                lengths.push(sum_pairs(row, row, |a, b| a * b) as f32);
            }
        }
        Self { panels, lengths }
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
        debug_assert!(ours.start.is_multiple_of(PANEL) && theirs.start.is_multiple_of(PANEL));
        let (width, mut cells) = (theirs.len(), vec![0.0; ours.len() * theirs.len()]);
        dispatch!(Level::new(), simd => {
            for column in (0..width).step_by(PANEL) {
                let across = &other.panels[(theirs.start + column) / PANEL];
                for (first, strip) in ours.clone().step_by(STRIP).zip(cells.chunks_mut(STRIP * width)) {
                    let products = products(simd, &self.panels[first / PANEL], first % PANEL, across);
                    for (row, products) in strip.chunks_exact_mut(width).zip(&products) {
                        match row[column..].first_chunk_mut() {
                            Some(whole) => *whole = *products,
                            None => row[column..].copy_from_slice(&products[..width - column]),
                        }
                    }
                }
            }
            for (row, length) in cells.chunks_exact_mut(width).zip(&self.lengths[ours.clone()]) {
                for (cell, other) in row.iter_mut().zip(&other.lengths[theirs.clone()]) {
                    *cell = map((length + other - 2.0 * *cell).max(0.0));
                }
            }
        });
        Array2::from_shape_vec((ours.len(), width), cells).expect("it was made to this size")
    }
}

/// The dot products of a strip of one panel, from row `first` on, with all rows of another.
#[inline(always)]
fn products<S: Simd>(
    simd: S,
    ours: &[Slice],
    first: usize,
    theirs: &[Slice],
) -> [[f32; PANEL]; STRIP] {
    let (lanes, first) = (S::f32s::LEN, first.min(PANEL - STRIP));
    let mut products = [[0.0; PANEL]; STRIP];
    // The sums must stay in registers, of which narrower vectors have half as many.
    let height = if lanes == 16 { STRIP } else { STRIP / 2 };
    for top in (0..STRIP / height).map(|part| part * height) {
        for start in (0..PANEL / (2 * lanes)).map(|part| part * 2 * lanes) {
            let mut sums = [[S::f32s::splat(simd, 0.0); 2]; STRIP];
            for (ours, theirs) in ours.iter().zip(theirs) {
                let low = S::f32s::from_slice(simd, &theirs.0[start..][..lanes]);
                let high = S::f32s::from_slice(simd, &theirs.0[start + lanes..][..lanes]);
                for (row, sums) in sums[..height].iter_mut().enumerate() {
                    let value = S::f32s::splat(simd, ours.0[first + top + row]);
                    *sums = [low.mul_add(value, sums[0]), high.mul_add(value, sums[1])];
                }
            }
            for (products, [low, high]) in products[top..][..height].iter_mut().zip(sums) {
                low.store_slice(&mut products[start..][..lanes]);
                high.store_slice(&mut products[start + lanes..][..lanes]);
            }
        }
    }
    products
}

/// `0..len` in runs of `size`. The last may be shorter.
pub(super) fn runs(len: usize, size: usize) -> Vec<Range<usize>> {
    (0..len).step_by(size).map(|start| start..len.min(start.saturating_add(size))).collect()
}

/// The median distance between two rows of the reference, which `all` may hold already. Where most
/// pairs are equal it is their root mean square, and where all are it is 0.
pub(super) fn median_distance(pair: &Pair, all: &Points) -> f32 {
    const MAX_ROWS: usize = 1024;
    let some = || {
        Points::centered(pair, &[(Side::Reference, &spaced(pair.len(Side::Reference), MAX_ROWS))])
    };
    let points = if all.len() <= MAX_ROWS { all } else { &some() };
    // The bits of floats that are not negative sort as the floats do.
    let mut squares = vec![0_u32; points.len() * (points.len() - 1) / 2];
    let mut rest = &mut squares[..];
    let part = |run: Range<usize>| Some((rest.split_off_mut(..run.clone().sum::<usize>())?, run));
    let parts: Vec<_> = runs(points.len(), PANEL).into_iter().filter_map(part).collect();
    parts.into_par_iter().for_each(|(mut part, run)| {
        let tile = points.tile(run.clone(), points, 0..run.end, |squared| squared);
        for (row, index) in rows(tile.view()).zip(run) {
            let earlier = part.split_off_mut(..index).unwrap_or_default();
            earlier.iter_mut().zip(row).for_each(|(bits, squared)| *bits = squared.to_bits());
        }
    });
    let middle = squares.len() / 2;
    let median = f32::from_bits(*squares.select_nth_unstable(middle).1);
    let mean = 2.0 * mean(&points.lengths) as f32;
    if median > 1e-5 * mean { median } else { mean }.sqrt()
}
