//! The null distribution that Cramér-von Mises, Anderson-Darling and BWS share.

use statrs::function::gamma::checked_gamma_ur;

/// A weighted sum of the squares of a Brownian bridge, known by its first three cumulants.
///
/// Ties change the points and their weights, which the tables for continuous data ignore.
#[derive(Clone, Copy, Default)]
pub(super) struct BridgeSum {
    /// The traces of the first three powers of the weighted covariance matrix.
    traces: [f64; 3],
    /// The parts of the second and third trace that the points so far hand to later ones.
    carried: [f64; 2],
}

impl BridgeSum {
    /// Cramér-von Mises without ties: the eigenvalues are 1 / (kπ)².
    pub const UNIFORM: Self =
        Self { traces: [1.0 / 6.0, 1.0 / 90.0, 1.0 / 945.0], carried: [0.0; 2] };
    /// Anderson-Darling without ties: the eigenvalues are 1 / k(k + 1).
    pub const TAIL_WEIGHTED: Self = {
        let square = std::f64::consts::PI * std::f64::consts::PI;
        Self { traces: [1.0, square / 3.0 - 3.0, 10.0 - square], carried: [0.0; 2] }
    };

    /// The sum with the same mean and the same second and third central moments.
    pub fn with_moments([mean, second, third]: [f64; 3]) -> Self {
        Self { traces: [mean, second / 2.0, third / 8.0], carried: [0.0; 2] }
    }

    /// Adds a point between 0 and 1. Points come in rising order.
    pub fn add(&mut self, at: f64, weight: f64) {
        // The bridge's covariance at s ≤ t is s(1 − t), so each trace is a running sum.
        let (before, after) = (weight * at * at, weight * (1.0 - at) * (1.0 - at));
        let own = weight * at * (1.0 - at);
        let [pairs, triples] = self.carried;
        self.traces[0] += own;
        self.traces[1] += own * own + 2.0 * pairs * after;
        self.traces[2] += own * own * own + (3.0 * pairs * own + triples) * after;
        self.carried = [pairs + before, triples + own * (6.0 * pairs + 3.0 * before)];
    }

    /// The chance of a larger sum, from the shifted χ² with the same cumulants. It has no floor.
    pub fn tail(&self, sum: f64) -> f64 {
        let [first, second, third] = self.traces;
        let (scale, freedom) = (third / second, second.powi(3) / (third * third));
        let chi_squared = (sum - first) / scale + freedom;
        if chi_squared > 0.0 {
            checked_gamma_ur(freedom / 2.0, chi_squared / 2.0).unwrap_or(1.0)
        } else {
            1.0
        }
    }
}
