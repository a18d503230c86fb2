//! Distances between rows, a block at a time, so that memory does not grow as n².

use fearless_simd::{Level, dispatch, prelude::*};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::pair::{Pair, Side};
use super::panels::{PANEL, Panels, store, vectors};
use crate::stats::numeric::{mean, spaced};

/// The most rows of a block.
pub(super) const BLOCK: usize = 64;
/// The most rows whose distances are all held, to find their median.
const MAX_HELD: usize = 1024;

/// Some rows, laid out once for many products.
pub(super) struct Block {
    /// A column for each.
    points: Panels,
    /// Their squared lengths.
    lengths: Panels,
}

impl Block {
    /// From finite rows. They should lie around the origin, or rounding swamps small distances.
    pub fn new(rows: ArrayView2<f32>) -> Self {
        let points = Panels::new(rows).transposed();
        Self { lengths: points.map(|value| value * value).column_sums(), points }
    }

    pub fn len(&self) -> usize {
        self.points.columns()
    }

    /// The squared distances, with a row for each of ours and a column for each of `other`'s.
    pub fn distances(&self, other: &Self) -> Panels {
        let mut tile = self.points.cross(&other.points);
        dispatch!(Level::new(), simd => {
            for (panel, theirs) in tile.panels_mut().zip(other.lengths.panels()) {
                let theirs = vectors(simd, &theirs[0]);
                for (slice, &ours) in panel.iter_mut().zip(self.lengths.values()) {
                    let mut cells = vectors(simd, slice);
                    for (cell, theirs) in cells.iter_mut().zip(theirs) {
                        *cell = (theirs + ours - *cell * 2.0).max_precise(0.0);
                    }
                    store(cells, slice);
                }
            }
        });
        tile
    }
}

/// Some rows of one side, less the reference's mean.
pub(super) struct Points {
    pub blocks: Vec<Block>,
    /// The tile of each of [`pairings`], where they were worked out already.
    held: Vec<Panels>,
}

impl Points {
    pub fn new(pair: &Pair, side: Side, rows: &[usize]) -> Self {
        let of_rows = |rows: &[usize]| Block::new(pair.centered(side, rows.iter().copied()).view());
        Self { blocks: rows.par_chunks(BLOCK).map(of_rows).collect(), held: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.blocks.iter().map(Block::len).sum()
    }

    /// Hands `work` the squared distances from one block to itself or a later one.
    pub fn with_distances<T>(
        &self,
        earlier: usize,
        later: usize,
        work: impl Fn(&Panels) -> T,
    ) -> T {
        match self.held.get(later * (later + 1) / 2 + earlier) {
            Some(tile) => work(tile),
            None => work(&self.blocks[earlier].distances(&self.blocks[later])),
        }
    }

    /// The median distance between two rows of the reference, which these are. Where most pairs are
    /// equal it is their root mean square, and where all are it is 0.
    pub fn median_distance(&mut self, pair: &Pair) -> f32 {
        if self.len() > MAX_HELD {
            let some = spaced(pair.len(Side::Reference), MAX_HELD);
            return Self::new(pair, Side::Reference, &some).median_distance(pair);
        }
        let pairings = pairings(self.blocks.len());
        self.held =
            pairings.par_iter().map(|&(a, b)| self.blocks[a].distances(&self.blocks[b])).collect();
        let mut squares = Vec::new();
        for (tile, (a, b)) in self.held.iter().zip(pairings) {
            for (left, panel) in (0..).step_by(PANEL).zip(tile.panels()) {
                for (row, slice) in panel.iter().enumerate() {
                    let end = if a == b { row } else { tile.columns() };
                    squares.push(&slice[..end.saturating_sub(left).min(PANEL)]);
                }
            }
        }
        let median = middle(&squares);
        let lengths = Vec::from_iter(self.blocks.iter().flat_map(|block| block.lengths.top()));
        let mean = 2.0 * mean(&lengths) as f32;
        if median > 1e-5 * mean { median } else { mean }.sqrt()
    }
}

/// Each way to pair one of so many blocks with itself or a later one.
pub(super) fn pairings(blocks: usize) -> Vec<(usize, usize)> {
    (0..blocks).flat_map(|later| (0..=later).map(move |earlier| (earlier, later))).collect()
}

/// The upper median of values that are not negative, whose bits sort as they do. Counting them by
/// their leading bits leaves few to be sorted.
fn middle(parts: &[&[f32]]) -> f32 {
    const SHIFT: u32 = 18;
    let bucket = |value: f32| (value.abs().to_bits() >> SHIFT) as usize;
    let mut counts = vec![0_u32; 1 << (31 - SHIFT)];
    parts.iter().copied().flatten().for_each(|&value| counts[bucket(value)] += 1);
    let (mut rank, mut chosen) = (counts.iter().sum::<u32>() / 2, 0);
    while rank >= counts[chosen] {
        (rank, chosen) = (rank - counts[chosen], chosen + 1);
    }
    let (mut near, mut len) = (vec![0; counts[chosen] as usize + 1], 0);
    parts.iter().copied().flatten().for_each(|&value| {
        near[len] = value.to_bits();
        len += usize::from(bucket(value) == chosen);
    });
    f32::from_bits(*near[..len].select_nth_unstable(rank as usize).1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_is_the_upper_median() {
        assert_eq!(middle(&[&[7.5, 0.0], &[1e-20, 3.25, f32::INFINITY]]), 3.25);
        assert_eq!(middle(&[&[1.004, 1.001, 1.003, 1.002]]), 1.003);
        assert_eq!(middle(&[&[0.0, 0.0, 1.0]]), 0.0);
    }
}
