//! Two-sample tests on one feature, whose levels hold with ties and dependent rows.

mod baumgartner;
mod quadratic;
mod ranks;

use serde::Serialize;

use super::columns::Column;
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{quantile, sorted, thinned, variance};
use crate::stats::two_sample::wasserstein;
pub(super) use ranks::Ranks;

/// A test on one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Univariate {
    /// Kolmogorov-Smirnov
    #[default]
    Ks,
    /// Cramér-von Mises
    Cvm,
    /// Mann-Whitney U
    Mwu,
    /// Anderson-Darling
    Ad,
    /// Baumgartner-Weiss-Schindler
    Bws,
}

/// How the p-values of many features become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Correction {
    /// Limit the chance that any feature is flagged by mistake
    #[default]
    Bonferroni,
    /// Limit the share of mistakes among the flagged features (Benjamini-Hochberg)
    Fdr,
}

impl Correction {
    /// The adjusted p-values, in the same order.
    pub(super) fn adjust(self, p_values: &[f64]) -> Vec<f64> {
        let count = p_values.len() as f64;
        let mut adjusted: Vec<f64> = p_values.iter().map(|p| (p * count).min(1.0)).collect();
        if self == Self::Fdr {
            let mut order: Vec<usize> = (0..p_values.len()).collect();
            order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
            let mut least = 1.0_f64;
            for (rank, &index) in order.iter().enumerate().rev() {
                least = least.min(p_values[index] * count / (rank + 1) as f64);
                adjusted[index] = least;
            }
        }
        adjusted
    }
}

/// What a test on one feature found.
#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    /// As SciPy reports it for (reference, query).
    pub statistic: f64,
    /// The statistic in a form that grows with the drift. It differs for Mann-Whitney alone.
    pub departure: f64,
    /// Two-sided.
    pub p_value: f64,
}

/// The reference's values of one feature.
#[derive(Clone, Debug)]
pub(super) struct Marginal {
    /// The finite values, rising.
    pub sorted: Vec<f32>,
    /// Their standard deviation, estimated so that outliers do not swell it.
    pub spread: f64,
    /// Between the values in their order.
    pub dependence: Dependence,
}

impl Marginal {
    /// From values in their order. Those that are not finite are left out.
    pub fn new(series: &[f32]) -> Self {
        Self::of(Column { series, sorted: &sorted(series) })
    }

    /// The same, where the finite values have been sorted already.
    pub fn of(column: Column) -> Self {
        let (mut series, sorted) = (column.series.to_vec(), column.sorted.to_vec());
        if sorted.len() < series.len() {
            series.retain(|value| value.is_finite());
        }
        let (low, high) = (quantile(&sorted, 0.02), quantile(&sorted, 0.98));
        // One spike would hide the dependence of all the other rows.
        if low < high {
            series.iter_mut().for_each(|value| *value = value.clamp(low, high));
        }
        // Clamping takes about 7 % off a Gaussian's variance.
        let spread = (1.08 * variance(&series)).sqrt();
        Self { sorted, spread, dependence: Dependence::of(&series) }
    }

    /// The same distribution in at most `most` values.
    pub fn thinned(&self, most: usize) -> Self {
        Self { sorted: thinned(&self.sorted, most), ..*self }
    }

    /// Tests a sorted, finite query. `effective` is what the reference and the query are worth.
    pub fn compare(&self, test: Univariate, query: &[f32], effective: [f64; 2]) -> Comparison {
        if self.sorted.is_empty() || query.is_empty() {
            return Comparison { statistic: 0.0, departure: 0.0, p_value: 1.0 };
        }
        Ranks::new(&self.sorted, query, effective).test(test)
    }

    /// W1 to a sorted, finite query, and the same as an effect: in units of the spread.
    pub fn shift(&self, query: &[f32]) -> (f64, f64) {
        let distance = f64::from(wasserstein(&self.sorted, query));
        let (Some(&level), Some(&low), Some(&high)) =
            (self.sorted.first(), query.first(), query.last())
        else {
            return (0.0, 0.0);
        };
        // A constant has no spread, so the query's furthest value sets the unit.
        let furthest = f64::from((low - level).abs().max((high - level).abs()));
        let unit = if self.spread.is_normal() { self.spread } else { furthest };
        (distance, distance / unit.max(1e-30))
    }
}
