//! A classifier's scores as logits, and the measures of its uncertainty.

use core::f32::consts::PI;

use libm::{expf, logf, sqrtf};

use super::{Classes, Scale, class_count};
use crate::stats::exponential::exp;

/// A probability of 0 is read as this, which is about what `f32` can tell from 1.
const LEAST_SIGMOID: f32 = 3e-8;
const LEAST_PROBABILITY: f32 = 1e-30;
/// A class this far below the best, in nats, adds nothing that `f32` would keep.
const NEGLIGIBLE: f32 = 40.0;

/// One logit a class, whatever form the scores had. They must be finite.
#[derive(Clone, Copy)]
pub struct Logits<'a> {
    scores: &'a [f32],
    scale: Scale,
    best: usize,
}

/// The softmax's largest probability and its entropy.
#[derive(Clone, Copy, Debug)]
pub struct Uncertainty {
    /// From 0 to 1.
    pub confidence: f32,
    /// In nats.
    pub entropy: f32,
}

impl<'a> Logits<'a> {
    /// Reads a classifier's scores.
    pub fn new(classes: &Classes<'a>) -> Self {
        let Classes { scores, scale, .. } = *classes;
        let best = match *scores {
            [score] => usize::from(score > if scale == Scale::Logits { 0.0 } else { 0.5 }),
            _ => {
                (0..scores.len()).fold(0, |best, c| if scores[c] > scores[best] { c } else { best })
            }
        };
        Self { scores, scale, best }
    }

    /// How many classes there are.
    pub fn classes(&self) -> usize {
        class_count(self.scores.len())
    }

    /// The predicted class.
    pub fn best(&self) -> usize {
        self.best
    }

    /// The logit of one class.
    #[inline]
    pub fn at(&self, class: usize) -> f32 {
        match (self.scores, self.scale) {
            (&[logit], Scale::Logits) => [0.0, logit][class],
            (&[p], Scale::Probabilities) => logf([1.0 - p, p][class].max(LEAST_SIGMOID)),
            (logits, Scale::Logits) => logits[class],
            (chances, Scale::Probabilities) => logf(chances[class].max(LEAST_PROBABILITY)),
        }
    }

    /// Of the softmax at a temperature.
    pub fn uncertainty(&self, temperature: f32) -> Uncertainty {
        let top = self.at(self.best);
        let (mut rest, mut weighted) = (0.0, 0.0);
        for class in (0..self.classes()).filter(|&class| class != self.best) {
            let gap = ((top - self.at(class)) / temperature).min(NEGLIGIBLE);
            let weight = exp(-gap);
            rest += weight;
            weighted += weight * gap;
        }
        let confidence = 1.0 / (1.0 + rest);
        Uncertainty { confidence, entropy: libm::log1pf(rest) + weighted * confidence }
    }

    /// D3M's disagreement: the chance that a label sampled at temperature `tau`, from logits with
    /// the given variances, is not the pseudo-label.
    pub fn disagreement(&self, tau: f32, variance: impl Fn(usize) -> f32) -> f32 {
        1.0 / (1.0 + expf(self.log_odds(self.pseudo_label(&variance), tau, &variance)))
    }

    /// The class with the highest expected probability. A wide posterior can lift a rival.
    fn pseudo_label(&self, variance: &impl Fn(usize) -> f32) -> usize {
        let (top, own) = (self.at(self.best), variance(self.best));
        let others = (0..self.classes()).filter(|&class| class != self.best);
        // A rival must lie within the standard deviation that it has beyond the best's.
        let leads = others.map(|class| {
            let gap = top - self.at(class);
            (class, (variance(class) - own) - gap * gap)
        });
        let rival = leads.reduce(|a, b| if b.1 > a.1 { b } else { a });
        let log_odds = |class| self.log_odds(class, 1.0, variance);
        match rival {
            Some((rival, lead)) if lead > 0.0 && log_odds(rival) > log_odds(self.best) => rival,
            _ => self.best,
        }
    }

    /// The log-odds of `E softmax(z / tau)[class]` for Gaussian `z`. The probit rule, by which a
    /// variance v widens a logistic curve from τ to √(τ² + πv/8), is applied to each other class
    /// and then, once, to this one.
    fn log_odds(&self, class: usize, tau: f32, variance: &impl Fn(usize) -> f32) -> f32 {
        let logit = self.at(class);
        let (mut against, mut slope) = (0.0, 0.0);
        for other in (0..self.classes()).filter(|&other| other != class) {
            let steepness = 1.0 / sqrtf(tau * tau + PI / 8.0 * variance(other));
            let odds = exp(((self.at(other) - logit) * steepness).clamp(-NEGLIGIBLE, NEGLIGIBLE));
            against += odds;
            slope += odds * steepness;
        }
        let steepness = slope / against;
        -logf(against) / sqrtf(1.0 + PI / 8.0 * variance(class) * steepness * steepness)
    }
}
