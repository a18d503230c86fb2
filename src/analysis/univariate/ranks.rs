//! The five rank statistics and their p-values.

use std::f64::consts::PI;

use statrs::function::harmonic::harmonic;

use super::baumgartner::{self, Term};
use super::quadratic::BridgeSum;
use super::{Comparison, Univariate};
use crate::stats::numeric::{normal_score, normal_tail, vectorized};

/// Two samples merged in rising order.
pub(in crate::analysis) struct Ranks {
    /// For each distinct value, how many of each sample are at or below it. It starts at zero.
    counts: Vec<[u32; 2]>,
    /// How many rows have the commonest value.
    commonest: u32,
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
        let commonest = vectorized(
            #[inline(always)]
            || counts.array_windows().map(group_len).fold(0, u32::max),
        );
        Self {
            counts,
            commonest,
            sizes: [reference.len(), query.len()].map(|len| len as f64),
            effective,
        }
    }

    /// One test, two-sided.
    pub fn test(&self, test: Univariate) -> Comparison {
        let (statistic, p_value) = match test {
            Univariate::Ks => self.kolmogorov_smirnov(),
            Univariate::Cvm => (self.cramer_von_mises(), self.quadratic_tail(false)),
            Univariate::Ad => self.anderson_darling(),
            Univariate::Mwu => {
                let (u, z) = self.mann_whitney();
                (u, 2.0 * normal_tail(z.abs()))
            }
            Univariate::Bws => {
                let b = self.baumgartner();
                // Ties and dependence make B grow, and a handful of rows has no smooth null.
                let is_plain = !self.has_ties() && self.worth() > 0.8 && self.precision() >= 4.0;
                let own = || baumgartner::null(self.sizes).tail(b * self.worth());
                (b, if is_plain { own() } else { self.anderson_darling().1 })
            }
        };
        let departure = match test {
            Univariate::Mwu => (2.0 * statistic / (self.sizes[0] * self.sizes[1]) - 1.0).abs(),
            _ => statistic,
        };
        // Ties only make Kolmogorov-Smirnov cautious.
        let p_value = match test {
            Univariate::Ks => p_value,
            _ => self.allow_for_rare_values(p_value.min(1.0)),
        };
        Comparison { statistic, departure, p_value }
    }

    /// The chance that a row of the query exceeds one of the reference, and its z-score.
    pub fn superiority(&self) -> (f64, f64) {
        let (u, z) = self.mann_whitney();
        (1.0 - u / (self.sizes[0] * self.sizes[1]), z)
    }

    /// The sum of `term` over each [`group`], in lanes. It vectorizes only if `term` is `move`.
    #[inline(always)]
    fn sum(&self, term: impl Fn([f64; 2], [f64; 2]) -> f64) -> f64 {
        const LANES: usize = 8;
        let (lows, highs) = (&self.counts[..self.counts.len() - 1], &self.counts[1..]);
        let mut terms = vec![0.0; highs.len().next_multiple_of(LANES)];
        vectorized(
            #[inline(always)]
            move || {
                for ((to, &low), &high) in terms.iter_mut().zip(lows).zip(highs) {
                    let (below, tied) = group(low, high);
                    *to = term(below, tied);
                }
                let mut sums = [0.0; LANES];
                for part in terms.as_chunks::<LANES>().0 {
                    (0..LANES).for_each(|lane| sums[lane] += part[lane]);
                }
                sums.iter().sum()
            },
        )
    }

    fn total(&self) -> f64 {
        self.sizes[0] + self.sizes[1]
    }

    /// Whether ties change a null. Rounding leaves a few in any long column, and those do not.
    fn has_ties(&self) -> bool {
        self.commonest > 4 || ((self.counts.len() - 1) as f64) < 0.99 * self.total()
    }

    /// The size nm / (n + m) that sets every statistic's noise, in independent rows.
    fn precision(&self) -> f64 {
        1.0 / (1.0 / self.effective[0] + 1.0 / self.effective[1])
    }

    /// That size as a share of what it would be without dependence.
    fn worth(&self) -> f64 {
        self.precision() * self.total() / (self.sizes[0] * self.sizes[1])
    }

    fn kolmogorov_smirnov(&self) -> (f64, f64) {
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
        (statistic, p_value)
    }

    /// The reference's U, and a z-score that is positive where the query is larger.
    fn mann_whitney(&self) -> (f64, f64) {
        let ([n, m], total) = (self.sizes, self.total());
        let u = self.sum(move |below, [a, b]| a * (below[1] + b / 2.0));
        let ties = || self.sum(move |_, [a, b]| (a + b).powi(3) - (a + b));
        let tied = if self.commonest > 1 { ties() } else { 0.0 };
        let variance = n * m / 12.0 * (total + 1.0 - tied / (total * (total - 1.0)));
        let excess = n * m / 2.0 - u;
        let corrected = (excess.abs() - 0.5).max(0.0).copysign(excess);
        (u, corrected * (self.worth() / variance.max(1e-9)).sqrt())
    }

    fn cramer_von_mises(&self) -> f64 {
        let ([n, m], total) = (self.sizes, self.total());
        // The squared gaps between a midrank and the `count` places that share it.
        let squares = |center: f64, count: f64| {
            count * (center * center + (count * count - 1.0) * (1.0 / 12.0))
        };
        let of_group = move |[i, j]: [f64; 2], [a, b]: [f64; 2]| {
            n * squares(j + b / 2.0, a) + m * squares(i + a / 2.0, b)
        };
        self.sum(of_group) / (n * m * total) - (4.0 * n * m - 1.0) / (6.0 * total)
    }

    /// Scholz and Stephens' midrank statistic, standardized, and its p-value.
    fn anderson_darling(&self) -> (f64, f64) {
        let ([n, m], total) = (self.sizes, self.total());
        if self.counts.len() < 3 || total < 4.0 {
            return (0.0, self.quadratic_tail(true));
        }
        let of_group = move |[i, j]: [f64; 2], [a, b]: [f64; 2]| {
            let (tied, rank) = (a + b, i + j + (a + b) / 2.0);
            tied * (total * (j + b / 2.0) - rank * m).powi(2)
                / (rank * (total - rank) - total * tied / 4.0)
        };
        let sum = self.sum(of_group) * (total - 1.0) / (total * n * m);
        let p_value = if self.has_ties() {
            self.quadratic_tail(true)
        } else {
            anderson_darling_tail(sum * self.worth())
        };
        ((sum - 1.0) / anderson_darling_variance(n, m).sqrt(), p_value)
    }

    fn baumgartner(&self) -> f64 {
        let terms = Term::of(self.sizes);
        let rank = move |[i, j]: [f64; 2], [a, b]: [f64; 2]| i + j + (a + b + 1.0) / 2.0;
        let pairs = self.counts.array_windows().filter(|pair| group_len(pair) > 1);
        let repeated = Vec::from_iter(pairs.map(|&[low, high]| group(low, high)));
        let mut sum = 0.0;
        for (side, term) in terms.into_iter().enumerate() {
            let own = move |pair: [f64; 2]| if side == 0 { pair[0] } else { pair[1] };
            // The first value of each group is summed in vectors, and any others one by one.
            sum += self.sum(move |below, tied| {
                if own(tied) > 0.0 { term.at(own(below) + 1.0, rank(below, tied)) } else { 0.0 }
            });
            for (below, tied) in repeated.iter().copied() {
                for place in 2..own(tied) as u32 + 1 {
                    sum += term.at(own(below) + f64::from(place), rank(below, tied));
                }
            }
        }
        sum
    }

    /// The p-value of the squared gap between the distribution functions, summed over the values.
    fn quadratic_tail(&self, weigh_tails: bool) -> f64 {
        let ([n, m], share) = (self.sizes.map(f64::recip), self.total().recip());
        if !self.has_ties() && !weigh_tails {
            let gaps = self.sum(move |[i, j], [a, b]| (a + b) * (i * n - j * m).powi(2));
            return BridgeSum::UNIFORM.tail(gaps * share * self.precision());
        }
        let (mut sum, mut null) = (0.0, BridgeSum::default());
        for &[before, [i, j], after] in self.counts.array_windows() {
            let at = f64::from(i + j) * share;
            let mass = f64::from(after[0] + after[1] - before[0] - before[1]) * share / 2.0;
            let weight = if weigh_tails { mass / (at * (1.0 - at)) } else { mass };
            sum += weight * (f64::from(i) * n - f64::from(j) * m).powi(2);
            null.add(at, weight);
        }
        null.tail(sum * self.precision())
    }

    /// Where most rows share one value, a test rests on the few others that fall in the smaller
    /// sample. Their count has a Poisson tail, much heavier than the normal one that gave `p_value`.
    fn allow_for_rare_values(&self, p_value: f64) -> f64 {
        let rare = 1.0 - f64::from(self.commonest) / self.total();
        if rare > 1.0 / 3.0 || rare == 0.0 {
            return p_value;
        }
        let expected = rare * self.precision();
        let count = expected + normal_score(p_value / 2.0) * expected.sqrt();
        let deviance = 2.0 * (count * (count / expected).ln() - (count - expected));
        2.0 * normal_tail(deviance.max(0.0).sqrt())
    }
}

/// One distinct value: how many of each sample lie below it, and how many have it.
#[inline(always)]
fn group([i, j]: [u32; 2], [k, l]: [u32; 2]) -> ([f64; 2], [f64; 2]) {
    ([f64::from(i), f64::from(j)], [f64::from(k - i), f64::from(l - j)])
}

/// How many rows of both samples have one distinct value.
#[inline(always)]
fn group_len([[i, j], [k, l]]: &[[u32; 2]; 2]) -> u32 {
    k + l - i - j
}

/// Without ties. Far out the fitted tail is too light, and that of the sum's largest term is exact.
fn anderson_darling_tail(sum: f64) -> f64 {
    BridgeSum::TAIL_WEIGHTED.tail(sum).max(12.0_f64.sqrt() * normal_tail((2.0 * sum).sqrt()))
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
