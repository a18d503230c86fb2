//! A mixture of Gaussians with diagonal covariances, over an autoencoder's codes.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis};

const ROUNDS: usize = 30;

pub(super) struct Mixture {
    components: Vec<Component>,
}

struct Component {
    mean: Array1<f32>,
    variance: Array1<f32>,
    /// The log of its weight times its density at its mean.
    log_peak: f32,
}

impl Mixture {
    /// Fits by expectation-maximization, from centers that lie far apart.
    pub fn fit(codes: ArrayView2<f32>, count: usize, rng: &mut fastrand::Rng) -> Self {
        let spread = codes.var_axis(Axis(0), 0.0) + 1e-6;
        let around = |row: usize| Component::new(codes.row(row).to_owned(), spread.clone(), 1.0);
        let mut mixture = Self { components: vec![around(rng.usize(..codes.nrows()))] };
        while mixture.components.len() < count.min(codes.nrows()) {
            let energies = mixture.energies(codes);
            let furthest = (0..codes.nrows()).max_by(|&a, &b| energies[a].total_cmp(&energies[b]));
            mixture.components.extend(furthest.map(around));
        }
        for _ in 0..ROUNDS {
            let mut shares = Array2::zeros((mixture.components.len(), codes.nrows()));
            for (code, mut shares) in codes.rows().into_iter().zip(shares.columns_mut()) {
                let (logs, total) = mixture.log_densities(code);
                shares.assign(&logs.mapv_into(|log| (log - total).exp() + 1e-10));
            }
            let refit = |shares: ArrayView1<f32>| {
                let mean = shares.dot(&codes) / shares.sum();
                // The floor keeps a component from collapsing onto one row.
                let variance = shares.dot(&(&codes - &mean).pow2()) / shares.sum() + &spread * 1e-3;
                Component::new(mean, variance, shares.sum() / codes.nrows() as f32)
            };
            mixture.components = shares.rows().into_iter().map(refit).collect();
        }
        mixture
    }

    /// Each code's negative log density.
    pub fn energies(&self, codes: ArrayView2<f32>) -> Vec<f32> {
        codes.rows().into_iter().map(|code| -self.log_densities(code).1).collect()
    }

    /// The log of each component's weighted density, and of their sum.
    fn log_densities(&self, code: ArrayView1<f32>) -> (Array1<f32>, f32) {
        let logs: Array1<f32> = self.components.iter().map(|one| one.log_density(code)).collect();
        let top = logs.fold(f32::MIN, |top, &log| top.max(log));
        let total = top + logs.fold(0.0, |sum, log| sum + (log - top).exp()).ln();
        (logs, total)
    }
}

impl Component {
    fn new(mean: Array1<f32>, variance: Array1<f32>, weight: f32) -> Self {
        let log_volume =
            variance.fold(0.0, |sum, variance| sum + (std::f32::consts::TAU * variance).ln());
        Self { mean, variance, log_peak: weight.ln() - log_volume / 2.0 }
    }

    fn log_density(&self, code: ArrayView1<f32>) -> f32 {
        let terms = code.iter().zip(&self.mean).zip(&self.variance);
        let distance: f32 =
            terms.map(|((value, mean), variance)| (value - mean).powi(2) / variance).sum();
        self.log_peak - distance.min(1e30) / 2.0
    }
}
