//! The test on whether boosted trees can tell the query from the reference.

use anyhow::Result;
use rayon::prelude::*;

use super::null::Resampler;
use super::{DriftOptions, Evidence, FeatureResult};
use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::Span;
use crate::analysis::trees::{Binned, Class, Classifier, Fold, MAX_ROWS};
use crate::analysis::univariate::Ranks;
use crate::stats::numeric::{mean, normal_score, normal_tail, sorted, spaced};

/// Each pair of rows meets twice in cross-validation, once in either role, which doubles the
/// variance that the AUROC of a fixed classifier would have.
const FOLD_OVERLAP: f64 = 2.0;

pub(super) fn run(pair: &Pair, spans: &[Span], options: &DriftOptions) -> Result<Vec<Evidence>> {
    pair.require_full_reference("the classifier")?;
    let len = pair.len(Side::Reference);
    let reference = pair.centered(Side::Reference, spaced(len, MAX_ROWS));
    let of_span = |(index, span): (usize, &Span)| {
        let query = pair.centered(Side::Query, Resampler::query_rows(span));
        let (n, m) = (reference.nrows(), query.nrows());
        let reaches = [
            pair.timing.reach(),
            pair.timing.joint.slowed(span.slowdown).reach(len.max(span.rows.len())),
        ];
        let mut classes = [
            Class::new(0..n, reaches[0] * n / len),
            Class::new(n..n + m, reaches[1] * m / span.rows.len()),
        ];
        let mut rng = fastrand::Rng::with_seed(options.seed);
        classes.iter_mut().for_each(|class| class.shuffle(&mut rng));
        let binned = Binned::new(&[reference.view(), query.view()]);
        let classifier = Classifier {
            binned: &binned,
            options: &options.classifier,
            min_gain: 0.0,
            extra: &[],
            most: MAX_ROWS,
        };
        let folds = classifier.cross_validate(&classes, options.seed);
        let areas: Vec<f32> = folds.iter().filter_map(auroc).collect();
        let statistic = if areas.is_empty() { 0.5 } else { mean(&areas) };
        let effective = [
            pair.timing.effective().min(n as f64),
            span.effective(pair.timing.joint).min(m as f64),
        ];
        let noise = (FOLD_OVERLAP * (1.0 / effective[0] + 1.0 / effective[1]) / 12.0).sqrt();
        Evidence {
            statistic,
            p_value: Some(normal_tail((statistic - 0.5) / noise)),
            effect: std::f64::consts::SQRT_2
                * normal_score((1.0 - statistic).clamp(1e-4, 0.5)).abs(),
            is_material: statistic > options.min_auroc,
            threshold: None,
            reading: format!(
                "Trees tell the batches apart with an AUROC of {statistic:.2}, where 0.5 is chance."
            ),
            features: if index == 0 { importances(pair, &folds) } else { Vec::new() },
        }
    };
    Ok(spans.par_iter().enumerate().map(of_span).collect())
}

fn auroc(fold: &Fold) -> Option<f32> {
    let [zeros, ones] = fold
        .scores
        .each_ref()
        .map(|scores| sorted(&Vec::from_iter(scores.iter().map(|one| one.1))));
    (!zeros.is_empty() && !ones.is_empty())
        .then(|| Ranks::new(&zeros, &ones, [1.0; 2]).superiority().0 as f32)
}

/// Each column's share of what the trees gained.
fn importances(pair: &Pair, folds: &[Fold]) -> Vec<FeatureResult> {
    let gain = |column: usize| folds.iter().map(|fold| f64::from(fold.gains[column])).sum::<f64>();
    let total = (0..pair.names.len()).map(gain).sum::<f64>().max(f64::MIN_POSITIVE);
    let of_column = |(column, name): (usize, &String)| FeatureResult {
        name: name.clone(),
        statistic: pair.has_data[column].then(|| gain(column) / total),
        ..FeatureResult::default()
    };
    pair.names.iter().enumerate().map(of_column).collect()
}
