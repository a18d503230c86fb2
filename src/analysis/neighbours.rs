//! Each sample's mean distance to its nearest neighbours in the reference.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::pair::{Pair, Side};
use super::panels::{Panels, store, vectors};
use super::points::{BLOCK, Block};
use super::timing::runs;
use super::{FeatureKind, Scores};
use crate::stats::numeric::{spaced, sum_pairs, vectorized};

/// So many of the reference's own scores fix any percentile well enough.
const MAX_OWN_SCORES: usize = 4096;
/// So many blocks meet each other block while it is in the cache.
const CACHED_BLOCKS: usize = 4;
/// Time and memory grow with the number of neighbours.
const MAX_K: usize = 1000;

/// How the distance between two samples is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Metric {
    /// The straight line between them
    Euclidean,
    /// One less the cosine of the angle between them
    Cosine,
}

/// Settings of the nearest-neighbour score.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Nearest neighbours")]
pub struct KnnOptions {
    /// How many neighbours a sample's score averages over
    #[arg(short, long, default_value_t = Self::default().k)]
    pub k: usize,
    /// [default: euclidean, but cosine for `ood` on embeddings and tables]
    #[arg(long, value_enum)]
    pub metric: Option<Metric>,
}

impl Default for KnnOptions {
    fn default() -> Self {
        Self { k: 10, metric: None }
    }
}

impl KnnOptions {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!((1..=MAX_K).contains(&self.k), "--k is {}; give 1 to {MAX_K}", self.k);
        Ok(())
    }

    /// The angle between two pictures' moments is blind to a change of brightness.
    pub(super) fn outlier_metric(&self, kind: FeatureKind) -> Metric {
        self.metric.unwrap_or(if kind.is_of_pictures() {
            Metric::Euclidean
        } else {
            Metric::Cosine
        })
    }
}

/// Scores the query, and the reference against itself.
pub(super) fn scores(pair: &Pair, k: usize, metric: Metric) -> Scores {
    let len = pair.len(Side::Reference);
    // A frame's neighbours in time are nearly copies of it, which no new frame has.
    let gap = (2 * pair.timing.reach()).min((len - 2) / 4);
    let k = k.min(len - 2 * gap - 1);
    let place = |side, rows| place(pair, metric, side, rows);
    let blocks: Vec<Block> =
        runs(len, BLOCK).into_par_iter().map(|rows| place(Side::Reference, rows)).collect();
    let of_query = |rows| {
        let ours = place(Side::Query, rows);
        let mut nearest = Nearest::new(k, &ours);
        blocks.iter().for_each(|theirs| nearest.offer(&theirs.distances(&ours)));
        nearest.mean_distances(metric)
    };
    let (own, query) = rayon::join(
        || own_neighbours(&blocks, k, gap),
        || runs(pair.len(Side::Query), BLOCK).into_par_iter().flat_map_iter(of_query).collect(),
    );
    let reference: Vec<f32> = own.iter().flat_map(|one| one.mean_distances(metric)).collect();
    Scores { effective: pair.timing.joint.effective(reference.len()), reference, query }
}

/// Searches for some blocks of the reference in all of it, but for rows up to `gap` away.
fn own_neighbours(blocks: &[Block], k: usize, gap: usize) -> Vec<Nearest> {
    let chosen = spaced(blocks.len(), MAX_OWN_SCORES / BLOCK);
    let found = Vec::from_iter(chosen.iter().map(|&at| Mutex::new(Nearest::new(k, &blocks[at]))));
    let offer = |slot: usize, tile: &Panels| {
        found[slot].lock().unwrap_or_else(PoisonError::into_inner).offer(tile);
    };
    let meet = |slot: usize, theirs: usize| {
        let ours = chosen[slot];
        // The distances between two chosen blocks serve both.
        let their_slot = chosen.binary_search(&theirs).ok().filter(|_| theirs != ours);
        if their_slot.is_some() && theirs > ours {
            return;
        }
        let mut tile = blocks[theirs].distances(&blocks[ours]);
        bar_relatives(&mut tile, [theirs * BLOCK, ours * BLOCK], gap);
        offer(slot, &tile);
        if let Some(slot) = their_slot {
            offer(slot, &tile.transposed());
        }
    };
    runs(chosen.len(), CACHED_BLOCKS).into_par_iter().for_each(|slots| {
        for theirs in 0..blocks.len() {
            slots.clone().for_each(|slot| meet(slot, theirs));
        }
    });
    let unlock = |one: Mutex<_>| one.into_inner().unwrap_or_else(PoisonError::into_inner);
    found.into_iter().map(unlock).collect()
}

/// Sets rows up to `gap` apart infinitely far from each other, in a tile at `top` and `left`.
fn bar_relatives(tile: &mut Panels, [top, left]: [usize; 2], gap: usize) {
    let right = left + tile.columns();
    for row in top..top + tile.rows() {
        for column in row.saturating_sub(gap).max(left)..right.min(row + gap + 1) {
            tile[[row - top, column - left]] = f32::INFINITY;
        }
    }
}

/// The least squared distances so far: a rising column for each row of a block.
struct Nearest(Panels);

impl Nearest {
    fn new(k: usize, block: &Block) -> Self {
        Self(Panels::filled(k, block.len(), f32::INFINITY))
    }

    /// Sorts each row of `tile` in, for a whole panel of columns at once.
    fn offer(&mut self, tile: &Panels) {
        dispatch!(Level::new(), simd => {
            for (kept, offered) in self.0.panels_mut().zip(tile.panels()) {
                for row in offered {
                    let [mut low, mut high] = vectors(simd, row);
                    let worst = vectors(simd, &kept[kept.len() - 1]);
                    if (low.simd_lt(worst[0]) | high.simd_lt(worst[1])).any_true() {
                        for kept in kept.iter_mut() {
                            let before = vectors(simd, kept);
                            store([before[0].min(low), before[1].min(high)], kept);
                            (low, high) = (before[0].max(low), before[1].max(high));
                        }
                    }
                }
            }
        });
    }

    fn mean_distances(&self, metric: Metric) -> Vec<f32> {
        let distances = self.0.map(|squared| match metric {
            Metric::Euclidean => squared.sqrt(),
            Metric::Cosine => squared / 2.0,
        });
        distances.column_sums().top().map(|sum| sum / distances.rows() as f32).collect()
    }
}

/// Some rows, placed for the metric. On the unit sphere, half the squared distance is the cosine
/// distance.
fn place(pair: &Pair, metric: Metric, side: Side, rows: Range<usize>) -> Block {
    let mut values = pair.centered(side, rows);
    if metric == Metric::Cosine {
        let cells = values.as_slice_mut().expect("matrices are row-major");
        vectorized(
            #[inline(always)]
            || {
                let center = &pair.center[..];
                let middle = inverse_length(sum_pairs(center, center, |a, b| a * b));
                for row in cells.chunks_exact_mut(center.len()) {
                    let shrink = inverse_length(sum_pairs(row, center, |a, b| (a + b).powi(2)));
                    for (value, center) in row.iter_mut().zip(center) {
                        *value = (*value + center) * shrink - center * middle;
                    }
                }
            },
        );
    }
    Block::new(values.view())
}

fn inverse_length(squared: f64) -> f32 {
    squared.sqrt().max(1e-15).recip() as f32
}
