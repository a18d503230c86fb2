//! How much neighbouring rows repeat each other, and so how many independent rows a run is worth.

use super::numeric::{mean, median, sum_pairs, variance};

/// Runs of up to 2^23 rows are told apart.
const LEVELS: usize = 24;
/// Fewer blocks than this say nothing of their correlation.
const MIN_BLOCKS: usize = 8;

/// The dependence between the rows of a series.
///
/// Doubling a run multiplies the variance of its mean, relative to independent rows, by one plus
/// the correlation of its halves. Measuring that at each scale finds fast and slow changes alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dependence {
    /// That relative variance, for runs of 1, 2, 4, … rows.
    inflation: [f32; LEVELS],
    /// How many rows pass in the time of one that was measured.
    slowdown: f32,
}

impl Dependence {
    /// Independent rows.
    pub const NONE: Self = Self { inflation: [1.0; LEVELS], slowdown: 1.0 };

    /// Estimated from finite values in their order. It is [`Self::NONE`] unless they show otherwise.
    pub fn of(series: &[f32]) -> Self {
        let measured = block_correlations(series);
        let is_clear =
            |(level, &(_, z)): (usize, &(f32, f32))| z > [3.2, 2.2][usize::from(level == 0)];
        let Some(last) = measured.iter().enumerate().rposition(is_clear) else { return Self::NONE };
        let last = last + measured[last + 1..].iter().take_while(|(_, z)| *z > 1.5).count();
        Self::from_correlations(measured[..=last].iter().map(|(correlation, _)| *correlation))
    }

    /// A series that forgets at a steady rate, where `rows` in a row are worth one.
    pub fn steady(rows: f32) -> Self {
        let neighbours = (rows - 1.0).max(0.0) / (rows + 1.0);
        Self::from_correlations([neighbours].into_iter())
    }

    /// Past the measured scales, the correlation fades as that of an AR(1) series does.
    fn from_correlations(mut measured: impl Iterator<Item = f32>) -> Self {
        let (mut inflation, mut correlation) = ([1.0; LEVELS], 0.0);
        for level in 1..LEVELS {
            let faded = correlation * (1.0 + correlation) / 2.0;
            correlation = measured.next().map_or(faded, |measured| measured.clamp(0.0, 0.9999));
            inflation[level] = inflation[level - 1] * (1.0 + correlation);
        }
        Self { inflation, slowdown: 1.0 }
    }

    /// The median of several estimates, at each scale.
    pub fn typical(all: &[Self]) -> Self {
        if 2 * all.iter().filter(|&&one| one != Self::NONE).count() < all.len().max(1) {
            return Self::NONE;
        }
        let at = |level| median(all.iter().map(|one| one.inflation[level]));
        Self { inflation: std::array::from_fn(at), slowdown: 1.0 }
    }

    /// The dependence of a sum of series, from each one's and its variance.
    pub fn blend(all: &[Self], variances: &[f64]) -> Self {
        let total: f64 = variances.iter().sum();
        let at = |level: usize| {
            let parts = all.iter().zip(variances);
            let sum: f64 =
                parts.map(|(one, weight)| f64::from(one.inflation[level]) * weight).sum();
            ((sum / total) as f32).max(1.0)
        };
        Self { inflation: std::array::from_fn(at), slowdown: 1.0 }
    }

    /// The stronger of two estimates, at each scale.
    pub fn max(self, other: Self) -> Self {
        let inflation = std::array::from_fn(|at| self.inflation[at].max(other.inflation[at]));
        Self { inflation, slowdown: self.slowdown.max(other.slowdown) }
    }

    /// The same process, sampled `factor` times as often.
    pub fn slowed(self, factor: f32) -> Self {
        Self { slowdown: self.slowdown * factor, ..self }
    }

    /// How many independent rows a run of `rows` is worth: from 1 to `rows`.
    pub fn effective(&self, rows: usize) -> f64 {
        let rows = (rows as f64 / f64::from(self.slowdown)).max(1.0);
        let level = (rows.log2() as usize).min(LEVELS - 2);
        let [low, high] = [level, level + 1].map(|level| f64::from(self.inflation[level]));
        let part = (rows / f64::from(1 << level) - 1.0).min(1.0);
        (rows / (low + (high - low) * part)).max(1.0)
    }

    /// How far apart two of `rows` rows must be to count as unrelated. 0 for independent rows.
    pub fn reach(&self, rows: usize) -> usize {
        (rows as f64 / self.effective(rows) - 1.0).round().max(0.0) as usize
    }
}

/// For blocks of 1, 2, 4, … rows: the correlation of neighbours' means, and its z-score.
fn block_correlations(series: &[f32]) -> Vec<(f32, f32)> {
    let center = mean(series) as f32;
    let mut blocks: Vec<f32> = series.iter().map(|value| value - center).collect();
    let mut found = Vec::new();
    while blocks.len() >= MIN_BLOCKS {
        let (count, power) = (blocks.len() as f32, sum_pairs(&blocks, &blocks, |a, b| a * b));
        if !power.is_normal() {
            break;
        }
        let raw = (sum_pairs(&blocks, &blocks[1..], |a, b| a * b) / power) as f32;
        let unbiased = raw + (1.0 + 3.0 * raw) / count;
        found.push((unbiased.min(1.0 - 1.0 / count), unbiased * count.sqrt()));
        blocks = blocks.as_chunks::<2>().0.iter().map(|[a, b]| a + b).collect();
    }
    found
}

/// How fast a series moves, to tell whether another was sampled more often.
#[derive(Clone, Copy, Debug)]
pub struct Pace {
    variance: f64,
    step: f64,
}

impl Pace {
    /// Of finite values in their order.
    pub fn of(series: &[f32]) -> Self {
        Self { variance: variance(series), step: movement(series, 1) }
    }

    /// How many rows `query` takes to move as far as this series does in one.
    ///
    /// Steps, unlike correlations, are not fooled by a shift in the middle of the query. A query
    /// that only varies less, or not at all, is not slower.
    pub fn slowdown(&self, query: &[f32]) -> f32 {
        let spread = variance(query);
        if query.len() < MIN_BLOCKS || !spread.is_normal() {
            return 1.0;
        }
        let step = self.step * (spread / self.variance).min(1.0);
        let chance = (1.0 - 2.5 / (query.len() as f64).sqrt()).clamp(0.3, 0.8);
        if movement(query, 1) >= chance * step {
            return 1.0;
        }
        let grow = |mut lag: usize, most: usize, step: f64| {
            while lag < most && movement(query, lag) < 0.8 * step {
                lag += lag.div_ceil(3);
            }
            lag
        };
        // A short, slow query has not shown its whole spread, so it may be slower than that suggests.
        let least = grow(2, query.len() / 2, step);
        grow(least, 3 * least, self.step) as f32
    }
}

/// Half the mean squared difference between values `lag` apart.
fn movement(series: &[f32], lag: usize) -> f64 {
    let later = series.get(lag..).unwrap_or_default();
    sum_pairs(series, later, |a, b| (a - b).powi(2)) / (2 * later.len().max(1)) as f64
}
