//! The variances of a variational Bayesian last layer, fitted on a frozen model's embeddings.
//!
//! The model's logits stay the means. The fit maximises Jensen's bound on the ELBO,
//! `Σ mean[y] − logsumexp(mean + variance / 2)`, less the KL divergence of the weights from their
//! prior, plus a Wishart prior on the noise. No variance is in the label's term, so it needs no labels.

use ndarray::{Array1, Array2, Axis};

use crate::baseline::model::VariationalHead;
use crate::outputs::{Classes, Logits};
use crate::stats::table::OwnedTable;

const STEPS: usize = 12;

/// The storage behind a [`VariationalHead`].
pub(super) struct Head([OwnedTable; 3]);

impl Head {
    pub fn view(&self) -> VariationalHead<'_> {
        let [log_weights, gains, noises] = self.0.each_ref().map(OwnedTable::view);
        VariationalHead { log_weights, gains, noises }
    }
}

/// Fits on a sample that stands for `rows` rows. `None` without embeddings.
pub(super) fn fit(sample: &[Classes], rows: usize) -> Option<Head> {
    let data = Data::new(sample, rows)?;
    let Posterior { weights, gains, noises } = data.maximise(STEPS);
    let table = |values: Array1<f64>| values.iter().map(|&value| value as f32).collect();
    Some(Head([weights.mapv(f64::ln), gains, noises].map(table)))
}

struct Data {
    logits: Array2<f64>,
    squares: Array2<f64>,
    /// How many rows each stands for.
    repeats: f64,
}

/// Weight `j` of class `c` has the variance `gains[c] * weights[j]`.
#[derive(Clone)]
struct Posterior {
    weights: Array1<f64>,
    gains: Array1<f64>,
    noises: Array1<f64>,
}

impl Data {
    fn new(sample: &[Classes], rows: usize) -> Option<Self> {
        let width = sample.first()?.embedding?.len();
        let logits: Vec<_> = sample.iter().map(Logits::new).collect();
        let shape = (sample.len(), logits[0].classes());
        let value = |(row, at): (usize, usize)| sample[row].embedding.map_or(0.0, |f| f[at]);
        Some(Self {
            logits: Array2::from_shape_fn(shape, |(row, class)| logits[row].at(class).into()),
            squares: Array2::from_shape_fn((shape.0, width), |at| f64::from(value(at)).powi(2)),
            repeats: rows as f64 / sample.len() as f64,
        })
    }

    /// The prior on each weight has He's variance.
    fn prior_precision(&self) -> f64 {
        self.squares.ncols() as f64 / 2.0
    }

    fn wishart_freedom(&self) -> f64 {
        self.logits.ncols() as f64 / 2.0 + 1.0
    }

    /// `mean + variance / 2`.
    fn lifted_logits(&self, posterior: &Posterior) -> Array2<f64> {
        let energies = self.squares.dot(&posterior.weights).insert_axis(Axis(1));
        &self.logits + (&energies * &posterior.gains + &posterior.noises) / 2.0
    }

    /// Solves for each part in turn with the softmax held still, and goes half of the way there.
    fn maximise(&self, steps: usize) -> Posterior {
        let (classes, width) = (self.logits.ncols(), self.squares.ncols());
        let (prior, freedom) = (self.prior_precision(), self.wishart_freedom());
        let per_class = self.squares.sum_axis(Axis(0)) * self.repeats / classes as f64;
        let mut now = Posterior {
            weights: 1.0 / (prior + per_class),
            gains: Array1::ones(classes),
            noises: Array1::from_elem(classes, 0.5 / freedom),
        };
        for _ in 0..steps {
            let chances = softmax(self.lifted_logits(&now)) * self.repeats;
            let load = chances.t().dot(&self.squares.dot(&now.weights));
            let gains = width as f64 / (prior * now.weights.sum() + load);
            now.gains = (gains * &now.gains).mapv(f64::sqrt);
            let load = self.squares.t().dot(&chances.dot(&now.gains));
            let weights = classes as f64 / (prior * now.gains.sum() + load);
            now.weights = (weights * &now.weights).mapv(f64::sqrt);
            let root = |count: f64| 1.0 / (freedom + (freedom * freedom + count).sqrt());
            now.noises = chances.sum_axis(Axis(0)).mapv(root);
        }
        now
    }
}

fn softmax(mut logits: Array2<f64>) -> Array2<f64> {
    for mut row in logits.rows_mut() {
        let top = row.fold(f64::MIN, |top, &logit| top.max(logit));
        row.mapv_inplace(|logit| (logit - top).exp());
        row /= row.sum();
    }
    logits
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The objective, without its terms that no variance is in.
    fn elbo(data: &Data, posterior: &Posterior) -> f64 {
        let fit = data.lifted_logits(posterior).mapv(f64::exp).sum_axis(Axis(1)).mapv(f64::ln);
        let variances = &posterior.gains.view().insert_axis(Axis(1)) * &posterior.weights;
        let divergence = variances.mapv(|v| (v * data.prior_precision() - v.ln()) / 2.0);
        let wishart = posterior.noises.mapv(|v| -data.wishart_freedom() * v.ln() - 0.5 / v);
        wishart.sum() - data.repeats * fit.sum() - divergence.sum()
    }

    #[test]
    fn the_fit_is_a_maximum_of_the_elbo() {
        let mut rng = fastrand::Rng::with_seed(1);
        let data = Data {
            logits: Array2::from_shape_fn((60, 4), |(_, c)| rng.f64() * (8 - 2 * c) as f64),
            squares: Array2::from_shape_fn((60, 6), |(_, j)| rng.f64() * (1 + j * j) as f64),
            repeats: 2.0,
        };
        let fitted = data.maximise(STEPS);
        for factor in [0.9, 1.1] {
            for (part, index) in (0..3).flat_map(|part| (0..4).map(move |index| (part, index))) {
                let mut other = fitted.clone();
                [&mut other.weights, &mut other.gains, &mut other.noises][part][index] *= factor;
                assert!(elbo(&data, &other) < elbo(&data, &fitted), "{part} {index} {factor}");
            }
        }
    }
}
