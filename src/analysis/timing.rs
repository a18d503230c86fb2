//! How the rows of a reference and a query follow each other in time.

use std::ops::Range;

use ndarray::{Array2, ArrayView2};

use super::columns::map_columns;
use super::features::rows;
use super::pair::deviation;
use super::univariate::Marginal;
use crate::stats::dependence::{Dependence, Pace};
use crate::stats::numeric::{median, variance, vectorized};

/// The columns are folded into this many series, which keep their dependence and variance.
const LANES: usize = 16;

/// A warning, if a reference is worth so few independent rows that it says little of what is normal.
pub(super) fn short_reference(effective: f64) -> Option<String> {
    let worth = super::count(effective.round() as usize, "independent sample");
    (effective < 20.0).then(|| format!("The reference is worth only about {worth}, so it shows little of what is normal. Record a longer one."))
}

/// `0..len` in runs of `size`. The last may be shorter.
pub(super) fn runs(len: usize, size: usize) -> Vec<Range<usize>> {
    (0..len).step_by(size).map(|start| start..len.min(start.saturating_add(size))).collect()
}

/// A run of the query's rows that is tested as one.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub rows: Range<usize>,
    /// How many of them pass in the time of one row of the reference.
    pub slowdown: f32,
}

impl Span {
    /// How many independent rows it is worth, if they depend as the reference's do.
    pub fn effective(&self, dependence: Dependence) -> f64 {
        dependence.slowed(self.slowdown).effective(self.rows.len())
    }
}

/// The dependence between rows, estimated from the reference, and the query's pace against it.
pub(super) struct Timing {
    /// Of a typical column: a floor under each column's own, noisier estimate.
    pub typical: Dependence,
    /// Of the rows as points, where columns count by their variance.
    pub joint: Dependence,
    /// The reference's and the query's lanes, without those that are constant in the reference.
    lanes: Vec<[Vec<f32>; 2]>,
    paces: Vec<Pace>,
    reference_rows: usize,
    least_slowdown: f32,
}

impl Timing {
    pub fn new(matrices: [ArrayView2<f32>; 2], center: &[f32]) -> Self {
        let folded = matrices.map(|matrix| fold(matrix, center));
        let lanes =
            map_columns(folded.each_ref().map(|lanes| lanes.view()), |[reference, query]| {
                let marginal = Marginal::of(reference);
                (
                    [reference, query].map(|lane| lane.series.to_vec()),
                    marginal.dependence,
                    marginal.spread.powi(2),
                )
            });
        let varying = lanes.into_iter().filter(|&(_, _, variance)| variance > 0.0);
        let (lanes, each, variances): (Vec<_>, Vec<_>, Vec<_>) = varying.collect();
        let typical = Dependence::typical(&each);
        Self {
            typical,
            joint: Dependence::blend(&each, &variances).max(typical),
            paces: lanes.iter().map(|[reference, _]| Pace::of(reference)).collect(),
            lanes,
            reference_rows: matrices[0].nrows(),
            least_slowdown: 1.0,
        }
    }

    /// Says that the reference's rows were thinned from `frames` that are worth `effective`.
    pub fn stand_for(&mut self, frames: u64, effective: f32) {
        let (frames, rows, effective) =
            (frames as f32, self.reference_rows as f32, effective.max(1.0));
        let stored = Dependence::steady(rows / effective);
        (self.typical, self.joint) = (self.typical.max(stored), self.joint.max(stored));
        self.least_slowdown = (frames / rows.max(effective)).max(1.0);
    }

    /// Measures the pace of some of the query's rows.
    pub fn span(&self, rows: Range<usize>) -> Span {
        let lanes = self.lanes.iter().zip(&self.paces);
        let slowdown = median(lanes.map(|([_, query], pace)| pace.slowdown(&query[rows.clone()])));
        Span { rows, slowdown: slowdown.max(self.least_slowdown) }
    }

    /// How many independent rows the reference is worth.
    pub fn effective(&self) -> f64 {
        self.joint.effective(self.reference_rows)
    }

    /// How far apart two rows of the reference must be to count as unrelated.
    pub fn reach(&self) -> usize {
        self.joint.reach(self.reference_rows)
    }

    /// Whether some of the query's rows vary far less than any such run of the reference.
    pub fn is_frozen(&self, rows: Range<usize>) -> bool {
        let spread = |side: usize, rows: Range<usize>| -> f64 {
            self.lanes.iter().map(|lane| variance(&lane[side][rows.clone()])).sum()
        };
        let len = rows.len().min(self.reference_rows / 2);
        if len < 8 {
            return false;
        }
        let query = spread(1, rows);
        let mut runs = (0..self.reference_rows / len).map(|run| run * len..(run + 1) * len);
        runs.all(|run| query < 1e-3 * spread(0, run))
    }
}

/// Adds each column to a lane, with a random sign so that the lanes' variances sum to theirs.
fn fold(matrix: ArrayView2<f32>, center: &[f32]) -> Array2<f32> {
    let mut rng = fastrand::Rng::with_seed(0);
    let signs: Vec<f32> = center.iter().map(|_| if rng.bool() { 1.0 } else { -1.0 }).collect();
    let mut lanes = Vec::with_capacity(matrix.nrows());
    let mut signed = vec![[0.0; LANES]; center.len().div_ceil(LANES)];
    vectorized(
        #[inline(always)]
        || {
            for row in rows(matrix) {
                let cells = row.iter().zip(center).zip(&signs);
                for (to, ((&value, &center), sign)) in
                    signed.as_flattened_mut().iter_mut().zip(cells)
                {
                    *to = sign * deviation(value, center);
                }
                let mut sums = [0.0; LANES];
                for part in &signed {
                    sums.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
                }
                lanes.push(sums);
            }
        },
    );
    Array2::from(lanes)
}
