//! Tests on a model's outputs.

mod d3m;
mod entropy;
mod labels;
mod scored;
mod yardstick;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::drift::Evidence;
use super::{Batch, DriftOptions, Reference, Test};
use crate::baseline::Baseline;
use crate::baseline::model::{Estimate, Verdict};
use crate::calibrate::model::ModelRecipe;
use crate::calibrate::{Recipe, Recorder, StoredBaseline};
use crate::monitor::Observation;
use crate::stats::numeric::{mean, quantile};
use scored::Scored;

/// What the model's outputs say of each span of the query.
#[derive(Default)]
pub(super) struct ModelFindings {
    /// For each test, for each span.
    pub evidence: Vec<Vec<Evidence>>,
    /// For each span, or empty if the reference had no labels. NaN where it cannot be told.
    pub estimated_accuracy: Vec<f64>,
    /// For the whole query, with its interval.
    pub accuracy_interval: Option<Estimate>,
    /// The accuracy on the reference, if it had labels.
    pub reference_accuracy: Option<f64>,
    /// Sentences for the user, such as a count of skipped outputs.
    pub warnings: Vec<String>,
}

/// The model's tests that run where the user names none.
pub(super) fn default_tests(reference: Reference, query: &Batch) -> Vec<Test> {
    match (both_have_outputs(reference, query), labels::of_truth(reference, query)) {
        (true, _) => vec![Test::D3m, Test::Labels],
        (false, Some(_)) => vec![Test::Labels],
        (false, None) => Vec::new(),
    }
}

fn both_have_outputs(reference: Reference, query: &Batch) -> bool {
    query.has_outputs()
        && match reference {
            Reference::Batch(batch) => batch.has_outputs(),
            Reference::Baseline(baseline) => baseline.model.is_some(),
        }
}

/// Runs `tests`, which may be none, on each span of rows. The first span is the whole query.
pub(super) fn run(
    tests: &[Test],
    reference: Reference,
    query: &Batch,
    spans: &[Range<usize>],
    options: &DriftOptions,
) -> Result<ModelFindings> {
    let (fitted, view);
    let baseline = match reference {
        _ if !both_have_outputs(reference, query) => None,
        Reference::Baseline(baseline) => Some(baseline),
        Reference::Batch(batch) => {
            fitted = calibrate(batch, options)?;
            view = fitted.view();
            Some(&view)
        }
    };
    let mut findings = ModelFindings::default();
    let scored = match baseline.map(|baseline| Scored::new(baseline, query)).transpose() {
        Err(error) if tests.is_empty() => {
            findings.warnings.push(format!("Accuracy is not estimated: {error:#}."));
            None
        }
        scored => scored?,
    };
    if let Some(scored) = &scored {
        ensure!(
            options.d3m.tau.is_none_or(|tau| tau == scored.tables.tau),
            "the baseline was calibrated at --tau {}; record it again to change that",
            scored.tables.tau
        );
        findings.warnings.extend(scored.warning());
        estimate_accuracy(scored, spans, &mut findings);
    }
    let truth = labels::of_truth(reference, query);
    for &test in tests {
        let scored = scored.as_ref().context(
            "that test needs a model's outputs for both the query and the reference; \
             add --model, --logits, --probabilities or --detections",
        );
        findings.evidence.push(match (test, &truth) {
            (Test::Labels, Some(truth)) => each(spans, |rows| truth.test(rows, options)),
            (Test::Labels, None) => labels::of_predictions(scored?, spans, options),
            (Test::Entropy, _) => entropy::run(scored?, reference, spans, options),
            (Test::D3mMax, _) => d3m::maximum(scored?, spans, options),
            _ => d3m::mean_score(scored?, spans, options),
        });
    }
    Ok(findings)
}

/// A baseline of the reference's outputs alone, with one normal.
fn calibrate(reference: &Batch, options: &DriftOptions) -> Result<StoredBaseline> {
    let mut recorder = Recorder::default();
    for row in 0..reference.len() {
        let seen = Observation { fingerprint: None, ..reference.observation(row) };
        recorder.push(&seen, reference.labels.get(row).copied())?;
    }
    let model = ModelRecipe { d3m: options.d3m.clone(), ..reference.recipe.clone() };
    Ok(recorder.calibrate(&Recipe { model, ..Recipe::default() })?.baseline)
}

fn each(spans: &[Range<usize>], test: impl Fn(Range<usize>) -> Evidence + Sync) -> Vec<Evidence> {
    spans.par_iter().map(|rows| test(rows.clone())).collect()
}

/// Of the findings against each normal, that of the one that fits best.
fn mildest(all: impl Iterator<Item = Evidence>) -> Evidence {
    let doubt = |one: &Evidence| one.p_value.unwrap_or(1.0) + f64::from(!one.is_material);
    all.max_by(|a, b| doubt(a).total_cmp(&doubt(b))).unwrap_or_else(nothing_to_test)
}

fn nothing_to_test() -> Evidence {
    let reading = "The model made no prediction that could be tested.".into();
    Evidence { p_value: Some(1.0), reading, ..Evidence::default() }
}

fn estimate_accuracy(scored: &Scored, spans: &[Range<usize>], findings: &mut ModelFindings) {
    let Some(accuracy) = scored.tables.accuracy else { return };
    let estimate = |rows: &Range<usize>| {
        let frames = scored.frames(rows.clone());
        let verdicts = frames.filter_map(|frame| frame.reading.verdict(frame.score.is_outlier));
        let (right, unfounded): (Vec<_>, Vec<_>) = verdicts.map(|v| (v.right, v.unfounded)).unzip();
        let verdict = Verdict { right: mean(&right) as f32, unfounded: mean(&unfounded) as f32 };
        let worth = scored.effective(right.len(), scored.usual_normal(rows.clone()).dependence);
        accuracy.estimate(verdict, worth as f32).filter(|_| !right.is_empty())
    };
    let value = |rows| estimate(rows).map_or(f64::NAN, |estimate| estimate.value.into());
    findings.estimated_accuracy = spans.iter().map(value).collect();
    findings.accuracy_interval = spans.first().and_then(estimate);
    if findings.accuracy_interval.is_none() {
        let warning = "Accuracy is not estimated: the model is sure of many samples that are \
                       unlike the reference, and may well be wrong about them.";
        findings.warnings.push(warning.into());
    }
    findings.reference_accuracy = Some(accuracy.reference.into());
}

/// Each sample's cosine distance from the nearest prototype that a baseline stores, and the given
/// percentile (0 to 100) of that distance in the reference.
pub(super) fn embedding_distances(
    baseline: &Baseline,
    query: &Batch,
    percentile: f64,
) -> Result<(Vec<f32>, f32)> {
    ensure!(
        baseline.model.as_ref().is_some_and(|tables| tables.folded_width() > 0),
        "the baseline holds no embeddings; record it with --model or --embeddings"
    );
    let scored = Scored::new(baseline, query)?;
    let normals = || scored.normals.iter().map(|&(normal, _)| normal);
    let distances = scored.rows.iter().map(|frame| {
        let nearest =
            frame.as_ref().map(|frame| normals().map(|one| one.nearest(&frame.reading).distance));
        nearest.and_then(|all| all.reduce(f32::min)).unwrap_or(f32::NAN)
    });
    let limits = normals().map(|normal| {
        let stored = Vec::from_iter(normal.distributions.distances.values());
        quantile(&stored, percentile / 100.0)
    });
    Ok((distances.collect(), limits.fold(0.0, f32::max)))
}
