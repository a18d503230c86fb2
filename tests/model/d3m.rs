//! The closed forms against the sampling that D3M's paper describes.

use fastrand::Rng;
use lenswatch::outputs::{Classes, Logits, Scale};
use lenswatch::stats::poisson_binomial::expected_maximum;

use crate::world::{gaussian, softmax};

/// A diagonal Gaussian over the logits of one input.
struct Posterior {
    means: Vec<f32>,
    variances: Vec<f32>,
}

impl Posterior {
    fn draw(&self, tau: f32, rng: &mut Rng) -> Vec<f32> {
        let logit = |(mean, variance): (&f32, &f32)| (mean + variance.sqrt() * gaussian(rng)) / tau;
        softmax(&Vec::from_iter(self.means.iter().zip(&self.variances).map(logit)))
    }

    fn sampled_pseudo_label(&self, rng: &mut Rng) -> usize {
        let mut sums = vec![0.0; self.means.len()];
        for _ in 0..5000 {
            sums.iter_mut().zip(self.draw(1.0, rng)).for_each(|(sum, chance)| *sum += chance);
        }
        (0..sums.len()).max_by(|&a, &b| sums[a].total_cmp(&sums[b])).unwrap()
    }

    fn disagrees(&self, pseudo_label: usize, tau: f32, rng: &mut Rng) -> bool {
        self.draw(tau, rng)[pseudo_label] <= rng.f32()
    }

    fn disagreement(&self, tau: f32) -> f32 {
        let classes =
            Classes { scores: &self.means, scale: Scale::Logits, embedding: None, variances: None };
        Logits::new(&classes).disagreement(tau, |class| self.variances[class])
    }
}

#[test]
fn the_maximum_disagreement_agrees_with_literal_sampling() {
    const DRAWS: u32 = 100;
    const ROUNDS: usize = 40;
    let rng = &mut Rng::with_seed(1);
    for (classes, window, tau, variance) in
        [(2, 10, 2.0, 4.0), (10, 50, 2.0, 4.0), (3, 160, 1.0, 1.0)]
    {
        let posteriors = Vec::from_iter((0..window).map(|_| Posterior {
            means: (0..classes).map(|_| 4.0 * gaussian(rng)).collect(),
            variances: (0..classes).map(|_| variance * rng.f32()).collect(),
        }));
        let labels = Vec::from_iter(posteriors.iter().map(|one| one.sampled_pseudo_label(rng)));
        let mut count = |_| {
            let inputs = posteriors.iter().zip(&labels);
            inputs.filter(|&(one, &label)| one.disagrees(label, tau, rng)).count()
        };
        let maxima: usize = (0..ROUNDS).filter_map(|_| (0..DRAWS).map(&mut count).max()).sum();
        let sampled = maxima as f64 / (ROUNDS * window) as f64;
        let chances = Vec::from_iter(posteriors.iter().map(|one| one.disagreement(tau)));
        let closed = expected_maximum(&chances, DRAWS) / window as f64;
        println!("{classes} classes, m = {window}: sampled {sampled:.3}, closed {closed:.3}");
        assert!((sampled - closed).abs() < 0.025);
    }
}

#[test]
fn the_pseudo_label_is_the_likeliest_class_and_not_the_highest_mean() {
    let rng = &mut Rng::with_seed(2);
    let posterior =
        Posterior { means: vec![0.3, 0.0, 0.2, 0.1], variances: vec![0.1, 0.1, 16.0, 0.1] };
    assert_eq!(posterior.sampled_pseudo_label(rng), 2);
    let mut rate = |label| (0..20_000).filter(|_| posterior.disagrees(label, 1.0, rng)).count();
    let [of_mean, of_likeliest] = [0, 2].map(|label| rate(label) as f32 / 20_000.0);
    let closed = posterior.disagreement(1.0);
    println!("closed {closed}, sampled {of_likeliest}, for the highest mean {of_mean}");
    assert!((closed - of_likeliest).abs() < 0.04 && of_mean > closed + 0.1);
}

#[test]
fn long_windows_agree_with_the_exact_distribution() {
    let mut rng = Rng::with_seed(3);
    for scale in [1.0, 0.2] {
        let mut chances = Vec::from_iter((0..128).map(|_| scale * rng.f32().powi(2)));
        let exact = expected_maximum(&chances, 5000);
        chances.push(0.0);
        let approximate = expected_maximum(&chances, 5000);
        assert!((approximate - exact).abs() < 0.005 * 128.0, "{approximate} {exact}");
    }
}
