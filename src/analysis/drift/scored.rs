//! The tests that score each sample: nearest neighbours and reconstruction.

use anyhow::Result;
use rayon::prelude::*;

use super::{DriftOptions, Evidence};
use crate::analysis::autoencoder::Autoencoder;
use crate::analysis::pair::Pair;
use crate::analysis::timing::Span;
use crate::analysis::univariate::{Marginal, Ranks};
use crate::analysis::{Metric, Scores, neighbours};
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{mean, normal_score, sorted, student_tail, variance};

/// A larger sample would flag rises of the error well under 0.2 standard deviations.
const MAX_EFFECTIVE: f64 = 75.0;

/// A one-sided Mann-Whitney test of the query's distances against the reference's own.
pub(super) fn knn(pair: &Pair, spans: &[Span], options: &DriftOptions) -> Vec<Evidence> {
    let scores =
        neighbours::scores(pair, options.knn.k, options.knn.metric.unwrap_or(Metric::Euclidean));
    let (usual, dependence) = (sorted(&scores.reference), dependence(pair, &scores));
    let usual_mean = mean(&usual);
    let of_span = |span: &Span| {
        let query = sorted(&scores.query[span.rows.clone()]);
        let statistic = mean(&query);
        let effective =
            [scores.effective.min(dependence.effective(usual.len())), span.effective(dependence)];
        let (share, z) = Ranks::new(&usual, &query, effective).superiority();
        let effect = std::f64::consts::SQRT_2 * normal_score((1.0 - share).clamp(1e-4, 1.0 - 1e-4));
        // One ordinary frame, repeated, is as near to its neighbours as any.
        if pair.timing.is_frozen(span.rows.clone()) {
            let reading =
                "The samples barely differ from each other, as when a camera freezes.".to_owned();
            return Evidence {
                statistic,
                effect,
                is_material: true,
                reading,
                ..Evidence::default()
            };
        }
        Evidence {
            statistic,
            p_value: Some(student_tail(z, effective[0] - 1.0)),
            effect,
            is_material: effect >= options.min_effect,
            reading: format!(
                "The nearest neighbours lie {}.",
                compared(statistic, usual_mean, "far away")
            ),
            ..Evidence::default()
        }
    };
    spans.par_iter().map(of_span).collect()
}

/// A one-sided test of the query's mean error against that of rows that were held out.
pub(super) fn reconstruction(
    pair: &Pair,
    spans: &[Span],
    options: &DriftOptions,
) -> Result<Vec<Evidence>> {
    let (scores, level) = Autoencoder::fit(pair, &options.autoencoder, options.seed)?.scores();
    let (usual, dependence) = (mean(&scores.reference), dependence(pair, &scores));
    // Errors of a few dependent rows agree with each other, however much the next ones will differ.
    let spread = variance(&scores.reference).sqrt().max(2.0 * level / scores.effective).max(1e-12);
    let of_span = |span: &Span| {
        let query = &scores.query[span.rows.clone()];
        let statistic = mean(query);
        let effect = (statistic - usual) / spread;
        // Errors are skewed, so one rare row must not pass for a rise of them all.
        let wider = (variance(query) / (spread * spread)).max(1.0);
        let noise =
            (wider / span.effective(dependence)).max(1.0 / MAX_EFFECTIVE) + 1.0 / scores.effective;
        let reading = match options.autoencoder.gmm {
            Some(_) => {
                format!("The score is {effect:+.2} standard deviations from the reference's.")
            }
            None => format!("The reconstruction error is {}.", compared(statistic, usual, "large")),
        };
        Evidence {
            statistic,
            p_value: Some(student_tail(effect / noise.sqrt(), scores.effective - 1.0)),
            effect,
            is_material: effect >= options.min_effect,
            reading,
            ..Evidence::default()
        }
    };
    Ok(spans.iter().map(of_span).collect())
}

/// Scores can change more slowly than features do, as when only their spread wanders.
fn dependence(pair: &Pair, scores: &Scores) -> Dependence {
    Marginal::new(&scores.reference).dependence.max(pair.timing.joint)
}

fn compared(value: f64, usual: f64, quality: &str) -> String {
    if usual > 0.0 {
        format!("{:.2} times as {quality} as in the reference", value / usual)
    } else {
        format!("at {value:.3}, against 0 in the reference")
    }
}
