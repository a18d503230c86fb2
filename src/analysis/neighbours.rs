//! Each sample's mean distance to its nearest neighbours in the reference.

use std::ops::Range;

use anyhow::{Result, ensure};
use ndarray::Array2;
use rayon::prelude::*;

use super::features::rows;
use super::pair::{Pair, Side};
use super::points::{Points, runs};
use super::{FeatureKind, Scores};
use crate::stats::numeric::{spaced, vectorized};

/// So many of the reference's own scores fix any percentile well enough.
const MAX_OWN_SCORES: usize = 4096;
const TILE: [usize; 2] = [32, 1024];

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
        ensure!(self.k > 0, "--k is 0; give 1 or more");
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
    let search = Search::new(pair, k.min(len - 2 * gap - 1), metric);
    let of_own = |run: Range<usize>| {
        search.score(&search.reference, run, |row| row.saturating_sub(gap)..row + gap + 1)
    };
    let of_query = |run: Range<usize>| {
        let points = Points::new(std::iter::once(place(pair, metric, Side::Query, run)));
        search.score(&points, 0..points.len(), |_| 0..0)
    };
    let own = runs(len, TILE[0]);
    let own = spaced(own.len(), MAX_OWN_SCORES / TILE[0]).into_par_iter().map(|at| own[at].clone());
    let (reference, query): (Vec<f32>, _) = rayon::join(
        || own.flat_map_iter(of_own).collect(),
        || runs(pair.len(Side::Query), TILE[0]).into_par_iter().flat_map_iter(of_query).collect(),
    );
    Scores { effective: pair.timing.joint.effective(reference.len()), reference, query }
}

struct Search {
    k: usize,
    metric: Metric,
    reference: Points,
}

impl Search {
    fn new(pair: &Pair, k: usize, metric: Metric) -> Self {
        let blocks = runs(pair.len(Side::Reference), TILE[0]).into_iter();
        let reference = Points::new(blocks.map(|run| place(pair, metric, Side::Reference, run)));
        Self { k, metric, reference }
    }

    /// Scores some of `points`. `barred` gives the reference's rows that are no neighbours of one.
    fn score(
        &self,
        points: &Points,
        some: Range<usize>,
        barred: impl Fn(usize) -> Range<usize>,
    ) -> Vec<f32> {
        let mut nearest = Vec::from_iter(some.clone().map(|_| Vec::with_capacity(4 * self.k)));
        for run in runs(self.reference.len(), TILE[1]) {
            let mut tile =
                points.tile(some.clone(), &self.reference, run.clone(), |squared| squared);
            for (at, barred) in some.clone().map(&barred).enumerate() {
                for other in barred.start.max(run.start)..barred.end.min(run.end) {
                    tile[[at, other - run.start]] = f32::INFINITY;
                }
            }
            vectorized(
                #[inline(always)]
                || {
                    for (row, nearest) in rows(tile.view()).zip(&mut nearest) {
                        keep_smallest(nearest, row, self.k);
                    }
                },
            );
        }
        nearest.iter().map(|squares| self.mean_distance(squares)).collect()
    }

    fn mean_distance(&self, squares: &[f32]) -> f32 {
        let distance = |squared: &f32| match self.metric {
            Metric::Euclidean => squared.sqrt(),
            Metric::Cosine => squared / 2.0,
        };
        squares.iter().map(distance).sum::<f32>() / squares.len().max(1) as f32
    }
}

/// Some rows, placed for the metric. On the unit sphere, half the squared distance is the cosine distance.
fn place(
    pair: &Pair,
    metric: Metric,
    side: Side,
    indices: impl IntoIterator<Item = usize>,
) -> Array2<f32> {
    let mut values = pair.centered(side, indices);
    if metric == Metric::Cosine {
        let center = ndarray::aview1(&pair.center);
        let middle = &center / center.dot(&center).sqrt().max(1e-15);
        for mut row in values.rows_mut() {
            row += &center;
            let shrink = row.dot(&row).sqrt().max(1e-15).recip();
            row.zip_mut_with(&middle, |value, middle| *value = *value * shrink - middle);
        }
    }
    values
}

/// Merges `values` into `smallest`, which stays sorted and at most `k` long.
#[inline(always)]
fn keep_smallest(smallest: &mut Vec<f32>, values: &[f32], k: usize) {
    const LANES: usize = 32;
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut least = [f32::MAX; LANES];
    for block in blocks {
        for (least, &value) in least.iter_mut().zip(block) {
            *least = if value < *least { value } else { *least };
        }
    }
    // The lanes' minima are k values at least, so nothing above the k-th of them is needed.
    let rank =
        |value: f32| least.iter().map(|&other| u32::from(other <= value)).sum::<u32>() as usize;
    let bound = match smallest.get(k - 1) {
        Some(&kept) => kept,
        None => least
            .iter()
            .map(|&value| if rank(value) >= k { value } else { f32::MAX })
            .fold(f32::MAX, f32::min),
    };
    for lane in (0..LANES).filter(|&lane| least[lane] <= bound) {
        smallest.extend(blocks.iter().map(|block| block[lane]).filter(|&value| value <= bound));
    }
    smallest.extend(rest.iter().filter(|&&value| value <= bound));
    smallest.sort_unstable_by_key(|value| value.to_bits());
    smallest.truncate(k);
}
