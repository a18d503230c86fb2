//! What W1 and MMD look like without drift, learned by setting parts of the reference against the rest.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::Span;
use crate::stats::numeric::{mean, spaced, variance};

/// The most rows of each side that these tests use. More would only find changes too small to matter.
pub(super) const MAX_ROWS: usize = 4096;

/// Even a reference that is worth one sample shows the scale of its own changes. With fewer degrees
/// of freedom than this, no change would be large enough.
const MIN_KNOWN: f64 = 3.0;

/// Draws mock queries from the reference.
pub(super) struct Resampler<'a> {
    pair: &'a Pair<'a>,
    /// The reference's rows that are used.
    pub rows: Vec<usize>,
    draws: usize,
    seed: u64,
}

impl<'a> Resampler<'a> {
    pub fn new(pair: &'a Pair, draws: usize, seed: u64) -> Self {
        Self { pair, rows: spaced(pair.len(Side::Reference), MAX_ROWS), draws, seed }
    }

    /// The query's rows that are used of a span.
    pub fn query_rows(span: &Span) -> Vec<usize> {
        spaced(span.rows.len(), MAX_ROWS).into_iter().map(|row| span.rows.start + row).collect()
    }

    /// Whether the reference's rows may be shuffled.
    pub fn is_independent(&self) -> bool {
        self.pair.timing.effective() > 0.85 * self.pair.len(Side::Reference) as f64
    }

    /// The mock queries for each length that the spans need, as indices into [`Self::rows`]. They
    /// are runs, which keep the dependence between rows, or random subsets where there is none.
    pub fn mock_queries(&self, spans: &[Span]) -> BTreeMap<usize, Vec<Vec<usize>>> {
        let (len, mut rng) = (self.rows.len(), fastrand::Rng::with_seed(self.seed));
        let mut all = BTreeMap::new();
        for size in spans.iter().map(|span| self.mock_len(span)) {
            all.entry(size).or_insert_with(|| {
                if self.is_independent() {
                    return subsets(len, size, self.draws, &mut rng);
                }
                let starts = (0..self.draws).map(|draw| draw * (len - size) / (self.draws - 1));
                starts.map(|start| (start..start + size).collect()).collect()
            });
        }
        all
    }

    /// The length of a mock query that is worth no more than the span. It is a power of two, so
    /// that spans share them.
    pub fn mock_len(&self, span: &Span) -> usize {
        let most = (self.rows.len() / if self.is_independent() { 2 } else { 8 }).clamp(1, 512);
        let like = span.rows.len() as f32
            / span.slowdown
            / if self.is_independent() { 1.0 } else { self.stride() as f32 };
        1 << (like as usize).clamp(1, most).ilog2()
    }

    /// The null of a span, from a squared statistic of each of its mock queries against the rest.
    pub fn null(&self, span: &Span, squares: &[f32]) -> Null {
        let (len, size) = (self.rows.len(), self.mock_len(span));
        let noise = |kept: usize| self.noise(kept, (kept as f64 * self.stride()) as usize, 1.0);
        let of_query = self.noise(span.rows.len().min(MAX_ROWS), span.rows.len(), span.slowdown);
        let scale = (of_query + noise(len)) / (noise(size) + noise(len - size));
        let (mut freedom, mut known) = (freedom(squares), noise(len).recip());
        if !self.is_independent() {
            // However many are drawn, only so many runs fit side by side. They agree more than
            // fresh ones would, and with their overlaps they are worth half as many again.
            let runs = (len / size) as f64;
            freedom = (freedom * runs / (runs + 4.0)).clamp(0.5, 60.0);
            known = known.min(1.5 * runs);
        }
        // F rather than χ², since the scale is itself estimated, from so many independent samples.
        let known = (known - 1.0) * freedom.clamp(1.0, 2.0);
        let shape = FisherSnedecor::new(freedom, known.max(MIN_KNOWN)).ok();
        Null { mean: scale * mean(squares), shape }
    }

    fn stride(&self) -> f64 {
        self.pair.len(Side::Reference) as f64 / self.rows.len() as f64
    }

    /// The variance of the mean of `kept` rows spread over a run of `run`, relative to one row's.
    fn noise(&self, kept: usize, run: usize, slowdown: f32) -> f64 {
        let effective = self.pair.timing.joint.slowed(slowdown).effective(run);
        (1.0 / effective + 1.0 / kept as f64 - 1.0 / run as f64).min(1.0)
    }
}

/// The degrees of freedom of a scaled χ² with the same mean and variance. NaN if all are 0.
fn freedom(squares: &[f32]) -> f64 {
    // Relative to the mean, since the squares of squares may leave the range of `f32`.
    let unit = mean(squares) as f32;
    let relative: Vec<f32> = squares.iter().map(|square| square / unit).collect();
    (2.0 / variance(&relative)).clamp(0.5, 1e4)
}

/// Random subsets of `0..len`.
pub(super) fn subsets(
    len: usize,
    size: usize,
    count: usize,
    rng: &mut fastrand::Rng,
) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..len).collect();
    let draw = |_| {
        (0..size).for_each(|at| order.swap(at, rng.usize(at..len)));
        order[..size].to_vec()
    };
    (0..count).map(draw).collect()
}

/// A smooth fit to resampled statistics, which gives p-values beyond the largest of them.
pub(super) struct Null {
    mean: f64,
    /// `None` where they were all 0.
    shape: Option<FisherSnedecor>,
}

impl Null {
    /// Of permutations of the very rows that were tested.
    pub fn of_permutations(squares: &[f32]) -> Self {
        Self {
            mean: mean(squares),
            shape: FisherSnedecor::new(freedom(squares), squares.len() as f64).ok(),
        }
    }

    /// The same for a statistic that is `factor` times as large.
    pub fn scaled(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, ..self }
    }

    /// Never 0.
    pub fn p_value(&self, square: f64) -> f64 {
        let ratio = square / self.mean;
        let tail = match self.shape {
            Some(shape) if ratio.is_finite() => shape.sf(ratio),
            _ => f64::from(u8::from(square.is_nan() || square <= 1e-12)),
        };
        tail.max(f64::MIN_POSITIVE)
    }

    /// The square whose p-value is `level`.
    pub fn critical(&self, level: f64) -> f64 {
        // By bisection of its logarithm, since the distribution's own inverse can loop for ever.
        let (mut low, mut high) = (-20.0_f64, 60.0);
        for _ in 0..30 {
            let middle = low.midpoint(high);
            let is_rare = self.p_value(self.mean * middle.exp()) <= level;
            (low, high) = if is_rare { (low, middle) } else { (middle, high) };
        }
        self.mean * high.exp()
    }
}
