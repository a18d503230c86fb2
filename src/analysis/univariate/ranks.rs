//! The five rank statistics and their p-values.

use std::f64::consts::PI;

use statrs::function::harmonic::harmonic;

use super::quadratic::BridgeSum;
use super::{Comparison, Univariate};
use crate::stats::numeric::{normal_score, normal_tail, vectorized};

/// Two samples merged in rising order.
pub(in crate::analysis) struct Ranks {
    /// For each distinct value, how many of each sample are at or below it. It starts at zero.
    counts: Vec<[u32; 2]>,
    sizes: [f64; 2],
    effective: [f64; 2],
}

impl Ranks {
    /// Of two samples that are sorted, finite and not empty, and are worth `effective` rows.
    pub fn new(reference: &[f32], query: &[f32], effective: [f64; 2]) -> Self {
        let mut counts = vec![[0, 0]; reference.len() + query.len() + 1];
        let (mut i, mut j, mut last, mut previous) = (0, 0, 0, f32::NAN);
        // A value that equals the one before it overwrites that one's entry.
        let mut note = |value: f32, count: [usize; 2]| {
            last += usize::from(value != previous);
            (counts[last], previous) = (count.map(|count| count as u32), value);
        };
        while j <= query.len() {
            let limit = query.get(j).copied().unwrap_or(f32::INFINITY);
            while i < reference.len() && reference[i] <= limit {
                i += 1;
                note(reference[i - 1], [i, j]);
            }
            j += 1;
            if j <= query.len() {
                note(limit, [i, j]);
            }
        }
        counts.truncate(last + 1);
        Self { counts, sizes: [reference.len(), query.len()].map(|len| len as f64), effective }
    }

    /// One test, two-sided.
    pub fn test(&self, test: Univariate) -> Comparison {
        let (statistic, p_value) = match test {
            Univariate::Ks => return self.kolmogorov_smirnov(),
            Univariate::Cvm => (self.cramer_von_mises(), self.quadratic_tail(false)),
            Univariate::Ad => (self.anderson_darling(), self.quadratic_tail(true)),
            Univariate::Mwu => {
                let (u, z) = self.mann_whitney();
                (u, 2.0 * normal_tail(z.abs()))
            }
            Univariate::Bws => {
                let b = self.baumgartner();
                // B tends to Anderson-Darling's sum, but ties, dependence and few rows make it grow.
                let is_plain = !self.has_ties() && self.worth() > 0.8 && self.precision() >= 40.0;
                let own = || BridgeSum::TAIL_WEIGHTED.tail(b * self.worth());
                (b, if is_plain { own() } else { self.quadratic_tail(true) })
            }
        };
        Comparison { statistic, p_value: self.allow_for_rare_values(p_value.min(1.0)) }
    }

    /// The chance that a row of the query exceeds one of the reference, and its z-score.
    pub fn superiority(&self) -> (f64, f64) {
        let (u, z) = self.mann_whitney();
        (1.0 - u / (self.sizes[0] * self.sizes[1]), z)
    }

    /// Each distinct value: how many of each sample lie below it, and how many have it.
    fn groups(&self) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
        let pairs = self.counts.iter().zip(&self.counts[1..]);
        pairs
            .map(|(low, high)| (low.map(f64::from), [0, 1].map(|at| f64::from(high[at] - low[at]))))
    }

    fn total(&self) -> f64 {
        self.sizes[0] + self.sizes[1]
    }

    fn has_ties(&self) -> bool {
        self.counts.len() as f64 <= self.total()
    }

    /// The size nm / (n + m) that sets every statistic's noise, in independent rows.
    fn precision(&self) -> f64 {
        1.0 / (1.0 / self.effective[0] + 1.0 / self.effective[1])
    }

    /// That size as a share of what it would be without dependence.
    fn worth(&self) -> f64 {
        self.precision() * self.total() / (self.sizes[0] * self.sizes[1])
    }

    fn kolmogorov_smirnov(&self) -> Comparison {
        let [n, m] = self.sizes;
        let [steps_n, steps_m] = [n as u32, m as u32].map(i64::from);
        let gap = |&[i, j]: &[u32; 2]| (i64::from(i) * steps_m - i64::from(j) * steps_n).abs();
        let statistic = vectorized(
            #[inline(always)]
            || self.counts.iter().map(gap).fold(0, i64::max),
        ) as f64
            / (n * m);
        // Stephens' correction makes the limiting distribution serve small samples.
        let root = self.precision().sqrt();
        let x = (root + 0.12 + 0.11 / root) * statistic;
        let term = |k: i32| -2.0 * (-1.0_f64).powi(k) * (-2.0 * (f64::from(k) * x).powi(2)).exp();
        let p_value = if x < 0.3 { 1.0 } else { (1..=10).map(term).sum::<f64>().min(1.0) };
        Comparison { statistic, p_value }
    }

    /// The reference's U, and a z-score that is positive where the query is larger.
    fn mann_whitney(&self) -> (f64, f64) {
        let ([n, m], total) = (self.sizes, self.total());
        let (mut u, mut tied) = (0.0, 0.0);
        for (below, [a, b]) in self.groups() {
            u += a * (below[1] + b / 2.0);
            tied += (a + b).powi(3) - (a + b);
        }
        let variance = n * m / 12.0 * (total + 1.0 - tied / (total * (total - 1.0)));
        let excess = n * m / 2.0 - u;
        let corrected = (excess.abs() - 0.5).max(0.0).copysign(excess);
        (u, corrected * (self.worth() / variance.max(1e-9)).sqrt())
    }

    fn cramer_von_mises(&self) -> f64 {
        let ([n, m], total) = (self.sizes, self.total());
        // The squared gaps between a midrank and the `count` places that share it.
        let squares =
            |center: f64, count: f64| count * (center * center + (count * count - 1.0) / 12.0);
        let of_group = |([i, j], [a, b]): ([f64; 2], [f64; 2])| {
            n * squares(j + b / 2.0, a) + m * squares(i + a / 2.0, b)
        };
        let u: f64 = self.groups().map(of_group).sum();
        u / (n * m * total) - (4.0 * n * m - 1.0) / (6.0 * total)
    }

    /// Scholz and Stephens' midrank statistic, standardized.
    fn anderson_darling(&self) -> f64 {
        let ([n, m], total) = (self.sizes, self.total());
        if self.counts.len() < 3 || total < 4.0 {
            return 0.0;
        }
        let of_group = |([i, j], [a, b]): ([f64; 2], [f64; 2])| {
            let (tied, rank) = (a + b, i + j + (a + b) / 2.0);
            tied * (total * (j + b / 2.0) - rank * m).powi(2)
                / (rank * (total - rank) - total * tied / 4.0)
        };
        let sum = self.groups().map(of_group).sum::<f64>() * (total - 1.0) / (total * n * m);
        (sum - 1.0) / anderson_darling_variance(n, m).sqrt()
    }

    fn baumgartner(&self) -> f64 {
        let (total, mut sums) = (self.total(), [0.0; 2]);
        let steps = self.sizes.map(|size| total / size);
        for (below, tied) in self.groups() {
            let rank = below[0] + below[1] + (tied[0] + tied[1] + 1.0) / 2.0;
            for side in 0..2 {
                for place in (1..tied[side] as u32 + 1).map(|place| below[side] + f64::from(place))
                {
                    let room = place * (self.sizes[side] + 1.0 - place);
                    sums[side] += (rank - steps[side] * place).powi(2) / room;
                }
            }
        }
        let of = |side: usize| sums[side] * (self.sizes[side] + 1.0).powi(2) / self.sizes[1 - side];
        (of(0) + of(1)) / (2.0 * total)
    }

    /// The p-value of the squared gap between the distribution functions, summed over the values.
    fn quadratic_tail(&self, weigh_tails: bool) -> f64 {
        let ([n, m], share) = (self.sizes.map(f64::recip), self.total().recip());
        let (has_ties, mut sum, mut null) = (self.has_ties(), 0.0, BridgeSum::default());
        for &[before, [i, j], after] in self.counts.array_windows() {
            let at = f64::from(i + j) * share;
            let mass = f64::from(after[0] + after[1] - before[0] - before[1]) * share / 2.0;
            let weight = if weigh_tails { mass / (at * (1.0 - at)) } else { mass };
            sum += weight * (f64::from(i) * n - f64::from(j) * m).powi(2);
            if has_ties {
                null.add(at, weight);
            }
        }
        let untied = if weigh_tails { BridgeSum::TAIL_WEIGHTED } else { BridgeSum::UNIFORM };
        if has_ties { null } else { untied }.tail(sum * self.precision())
    }

    /// Where most rows share one value, a test rests on the few others that fall in the smaller
    /// sample. Their count has a Poisson tail, much heavier than the normal one that gave `p_value`.
    fn allow_for_rare_values(&self, p_value: f64) -> f64 {
        if !self.has_ties() {
            return p_value;
        }
        let commonest = self.groups().map(|(_, [a, b])| a + b).fold(0.0, f64::max);
        let rare = 1.0 - commonest / self.total();
        if rare > 1.0 / 3.0 || rare == 0.0 {
            return p_value;
        }
        let expected = rare * self.precision();
        let count = expected + normal_score(p_value / 2.0) * expected.sqrt();
        let deviance = 2.0 * (count * (count / expected).ln() - (count - expected));
        2.0 * normal_tail(deviance.max(0.0).sqrt())
    }
}

fn anderson_darling_variance(n: f64, m: f64) -> f64 {
    let (total, inverses) = (n + m, 1.0 / n + 1.0 / m);
    let h = harmonic(total as u64 - 1);
    // The paper's double sum g, in closed form: Σ 1/k² up to the total, less 2h/total and 1/total².
    let squares = PI * PI / 6.0 - 1.0 / total + 0.5 / total.powi(2) - 1.0 / (6.0 * total.powi(3));
    let g = squares - 2.0 * h / total - 1.0 / total.powi(2);
    let terms = [
        4.0 * g - 6.0 + (10.0 - 6.0 * g) * inverses,
        12.0 * g + 8.0 * h - 22.0 + (2.0 * g - 14.0 * h - 4.0) * inverses,
        36.0 * h + 4.0 + (2.0 * h - 6.0) * inverses,
        24.0,
    ];
    let polynomial = terms.iter().fold(0.0, |sum, term| sum * total + term);
    polynomial / ((total - 1.0) * (total - 2.0) * (total - 3.0))
}
