//! The terms of the Baumgartner-Weiss-Schindler statistic, and its null without ties.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::quadratic::BridgeSum;

/// Longer samples take the null of this length, whose tail is a little heavier.
const MAX_LEN: usize = 256;

/// What one value adds to B, from its place in its own sample and its rank in both, each from 1.
#[derive(Clone, Copy)]
pub(super) struct Term {
    size: f64,
    step: f64,
    weight: f64,
}

impl Term {
    /// For each of two samples of these sizes.
    pub fn of([n, m]: [f64; 2]) -> [Self; 2] {
        [(n, m), (m, n)].map(|(size, other)| Self {
            size,
            step: (n + m) / size,
            weight: (size + 1.0).powi(2) / (2.0 * other * (n + m)),
        })
    }

    #[inline(always)]
    pub fn at(self, place: f64, rank: f64) -> f64 {
        self.weight * (rank - self.step * place).powi(2) / (place * (self.size + 1.0 - place))
    }
}

/// B tends to Anderson-Darling's sum, but so slowly that the limit would halve a p-value of 1e-4.
pub(super) fn null(sizes: [f64; 2]) -> BridgeSum {
    static KNOWN: Mutex<BTreeMap<[usize; 2], BridgeSum>> = Mutex::new(BTreeMap::new());
    let sizes = sizes.map(|size| (size as usize).min(MAX_LEN));
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    *known.entry(sizes).or_insert_with(|| BridgeSum::with_moments(moments(sizes)))
}

/// B's mean, and its second and third central moment, over all the orders of two samples.
fn moments([n, m]: [usize; 2]) -> [f64; 3] {
    let terms = Term::of([n as f64, m as f64]);
    // Once i and j values have passed, the raw moments of what the others add.
    let mut rest = vec![[0.0; 3]; m + 2];
    for (i, j) in (0..=n).rev().flat_map(|i| (0..=m).rev().map(move |j| (i, j))) {
        let ways = [(terms[0], i, n - i, rest[j]), (terms[1], j, m - j, rest[j + 1])];
        let mut sums = [0.0; 3];
        for (term, passed, left, [first, second, third]) in ways.into_iter().filter(|way| way.2 > 0)
        {
            let chance = left as f64 / (n + m - i - j) as f64;
            let own = term.at((passed + 1) as f64, (i + j + 1) as f64);
            sums[0] += chance * (first + own);
            sums[1] += chance * (second + own * (2.0 * first + own));
            sums[2] += chance * (third + own * (3.0 * second + own * (3.0 * first + own)));
        }
        rest[j] = sums;
    }
    let [mean, second, third] = rest[0];
    [mean, second - mean * mean, third - 3.0 * mean * second + 2.0 * mean.powi(3)]
}
