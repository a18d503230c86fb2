//! Tests on a model's outputs.

use std::ops::Range;

use anyhow::{Result, bail};

use super::drift::Evidence;
use super::{Batch, DriftOptions, Reference, Test};

/// What the model's outputs say of each span of the query.
#[derive(Default)]
pub(super) struct ModelFindings {
    /// For each test, for each span.
    pub evidence: Vec<Vec<Evidence>>,
    /// For each span, or empty if the reference had no labels.
    pub estimated_accuracy: Vec<f64>,
    /// The accuracy on the reference, if it had labels.
    pub reference_accuracy: Option<f64>,
    /// Sentences for the user, such as a count of skipped outputs.
    pub warnings: Vec<String>,
}

/// The model's tests that run where the user names none.
pub(super) fn default_tests(_reference: Reference, _query: &Batch) -> Vec<Test> {
    Vec::new()
}

/// Runs `tests`, which may be none, on each span of rows. The first span is the whole query.
pub(super) fn run(
    tests: &[Test],
    _reference: Reference,
    _query: &Batch,
    _spans: &[Range<usize>],
    _options: &DriftOptions,
) -> Result<ModelFindings> {
    if !tests.is_empty() {
        bail!("not built yet");
    }
    Ok(ModelFindings::default())
}

/// Each sample's distance from the embeddings that a baseline stores, and the given percentile
/// (0 to 100) of that distance in the reference.
pub(super) fn embedding_distances(
    _baseline: &crate::baseline::Baseline,
    _query: &Batch,
    _neighbours: usize,
    _percentile: f64,
) -> Result<(Vec<f32>, f32)> {
    bail!("not built yet")
}
