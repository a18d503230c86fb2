//! The D3M quantile table, and the other distributions that batch tests compare with.

use crate::baseline::model::{Distributions, Reading, WINDOW_DEVIATES, WINDOW_SIZES};
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{mean, normal_tail, quantile, sorted, variance};
use crate::stats::table::OwnedTable;

/// The equally likely ranges into which disagreement and entropy are cut.
const RANGES: usize = 64;
/// The floor under the scores' standard deviation.
const LEAST_SPREAD: f32 = 0.3;

/// The storage behind a [`Distributions`].
pub(super) struct OwnedDistributions([OwnedTable; 4]);

impl OwnedDistributions {
    /// `scores` and `distances` are held out, one for each reading.
    pub fn new(readings: &[&Reading], scores: &[f32], distances: &[f32], rounds: u32) -> Self {
        let column =
            |of: fn(&Reading) -> f32| sorted(&Vec::from_iter(readings.iter().map(|r| of(r))));
        let disagreements = column(|reading| reading.disagreement());
        let entropies = column(|reading| reading.log_entropy());
        let distances = sorted(distances);
        let count = disagreements.len();
        let part = |range: usize| {
            let start = range * count / RANGES;
            &disagreements[start..((range + 1) * count / RANGES).max(start + 1).min(count)]
        };
        let middle = |range: usize| (range as f64 + 0.5) / RANGES as f64;
        Self([
            window_table(scores, rounds).into_iter().collect(),
            (0..RANGES).map(|range| mean(part(range)) as f32).collect(),
            (0..RANGES).map(|range| quantile(&entropies, middle(range))).collect(),
            (0..=100).map(|percent| quantile(&distances, f64::from(percent) / 100.0)).collect(),
        ])
    }

    pub fn view(&self) -> Distributions<'_> {
        let [windows, disagreements, log_entropies, distances] =
            self.0.each_ref().map(OwnedTable::view);
        Distributions { windows, disagreements, log_entropies, distances }
    }
}

/// For each window size, quantiles of the mean score times the root of the size, over `rounds`
/// bootstrapped windows. Dependent scores are drawn in blocks.
fn window_table(scores: &[f32], rounds: u32) -> Vec<f32> {
    let (count, centre, dependence) = (scores.len(), mean(scores), Dependence::of(scores));
    let spread = variance(scores).sqrt() as f32;
    let twice = scores.iter().chain(scores).scan(0.0, |sum, &score| {
        *sum += f64::from(score) - centre;
        Some(*sum)
    });
    let sums: Vec<f64> = [0.0].into_iter().chain(twice).collect();
    let longest_block = (4 * dependence.reach(count)).min(count / 2).max(1);
    let mut rng = fastrand::Rng::with_seed(0);
    let mut table = Vec::new();
    for size in (0..WINDOW_SIZES).map(|power| 1_usize << power) {
        let block = size.min(1 << longest_block.ilog2());
        let mut draw = || {
            let starts = (0..size / block).map(|_| rng.usize(..count));
            let sum: f64 = starts.map(|start| sums[start + block] - sums[start]).sum();
            (sum / (size as f64).sqrt()) as f32
        };
        let rounds = if count > 0 { rounds.min(100_000) } else { 0 };
        let means = sorted(&Vec::from_iter((0..rounds).map(|_| draw())));
        // Blocks of a short reference vary less than fresh ones will.
        let inflation = (size as f64 / dependence.effective(size)).sqrt() as f32;
        let least = if longest_block > 1 { spread * inflation } else { 0.0 }.max(LEAST_SPREAD);
        let mut below = f32::MIN;
        table.extend(WINDOW_DEVIATES.map(|deviate| {
            let drawn = quantile(&means, 1.0 - normal_tail(deviate.into()));
            below = drawn.max(least * deviate).max(below + 0.1 * LEAST_SPREAD);
            below
        }));
    }
    table
}
