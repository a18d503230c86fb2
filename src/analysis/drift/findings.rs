//! Chooses the tests and runs them.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::marginals::{Marginals, Move};
use super::{DriftOptions, Evidence, Shift, Test, classifier, mmd, scored, wasserstein};
use crate::analysis::model::{self, ModelFindings};
use crate::analysis::pair::Pair;
use crate::analysis::timing::{Span, short_reference};
use crate::analysis::{Batch, FeatureKind, Reference};

/// In standard deviations.
const LARGE_EFFECT: f64 = 2.0;

/// Which tests run, and on what.
pub(super) struct Plan {
    pub tests: Vec<Test>,
    kind: Option<FeatureKind>,
    /// Each test's share of alpha.
    pub level: f64,
}

impl Plan {
    pub fn new(reference: Reference, query: &Batch, options: &DriftOptions) -> Self {
        use FeatureKind::{Embeddings, Fingerprints, Table};
        let kind = options
            .features
            .or_else(|| Pair::common_kind(reference, query, &[Table, Fingerprints, Embeddings]));
        let mut tests = Vec::new();
        for &test in &options.tests {
            tests.extend(Some(test).filter(|test| !tests.contains(test)));
        }
        if tests.is_empty() && options.threshold.is_some() {
            tests = vec![Test::Wasserstein, Test::Mmd];
        } else if tests.is_empty() {
            tests = model::default_tests(reference, query);
            // With nothing else to run, the feature tests say what they lack.
            if kind.is_some() || tests.is_empty() {
                tests.splice(..0, [Test::Ks, Test::Wasserstein, Test::Mmd]);
            }
        }
        Self { level: options.alpha / tests.len() as f64, tests, kind }
    }
}

/// Everything that was measured, before any verdict.
pub(super) struct Findings {
    /// For each test of the plan, for each span.
    pub evidence: Vec<Vec<Evidence>>,
    pub features: Option<FeatureFindings>,
    pub model: ModelFindings,
}

/// What is known of the features, whichever of their tests ran.
pub(super) struct FeatureFindings {
    pub kind: FeatureKind,
    pub names: Vec<String>,
    /// Of each column, in the whole query.
    pub moves: Vec<Move>,
    /// For each span.
    pub wasserstein: Vec<f64>,
    /// How many independent rows the reference and the query are worth.
    pub effective: [f64; 2],
    pub warnings: Vec<String>,
}

impl Findings {
    /// Whether a test saw a large change against a reference that is too short to judge it by.
    pub fn is_unsure(&self) -> bool {
        let is_short = self
            .features
            .as_ref()
            .is_some_and(|features| short_reference(features.effective[0]).is_some());
        is_short
            && self
                .evidence
                .iter()
                .any(|test| test[0].is_material && test[0].effect >= LARGE_EFFECT)
    }

    /// The first span is the whole query.
    pub fn gather(
        reference: Reference,
        query: &Batch,
        plan: &Plan,
        spans: &[Range<usize>],
        options: &DriftOptions,
    ) -> Result<Self> {
        ensure!(!query.is_empty(), "the query has no samples");
        let is_on_features = |test: &Test| test.shift() == Shift::Covariate;
        let (on_features, on_model): (Vec<Test>, Vec<Test>) =
            plan.tests.iter().copied().partition(is_on_features);
        let (features, of_features) = if on_features.is_empty() {
            (None, Vec::new())
        } else {
            let pair = Pair::new(reference, query, plan.kind)?;
            let (features, evidence) =
                test_features(pair, &on_features, spans, plan.level, options)?;
            (Some(features), evidence)
        };
        let mut model = model::run(&on_model, reference, query, spans, options)?;
        let mut found = [std::mem::take(&mut model.evidence), of_features].map(Vec::into_iter);
        let evidence =
            plan.tests.iter().filter_map(|test| found[usize::from(is_on_features(test))].next());
        Ok(Self { evidence: evidence.collect(), features, model })
    }
}

fn test_features(
    pair: Pair,
    tests: &[Test],
    spans: &[Range<usize>],
    level: f64,
    options: &DriftOptions,
) -> Result<(FeatureFindings, Vec<Vec<Evidence>>)> {
    let spans: Vec<Span> = spans.iter().map(|rows| pair.timing.span(rows.clone())).collect();
    let marginals = Marginals::new(&pair, &spans, tests);
    let least = options.min_change(pair.kind);
    let run = |&test: &Test| -> Result<Vec<Evidence>> {
        let mut all = match (test, test.univariate()) {
            (_, Some(test)) => (0..spans.len())
                .map(|span| marginals.evidence(test, span, level, options))
                .collect(),
            (Test::Wasserstein, _) => wasserstein::run(&pair, &spans, &marginals, level, options),
            (Test::Mmd, _) => mmd::run(&pair, &spans, options),
            (Test::Classifier, _) => classifier::run(&pair, &spans, options)?,
            (Test::Knn, _) => scored::knn(&pair, &spans, options),
            _ => scored::reconstruction(&pair, &spans, options)?,
        };
        for (span, evidence) in all.iter_mut().enumerate().filter(|(_, one)| one.p_value.is_some())
        {
            evidence.is_material &=
                marginals.moves(span).any(|moved| f64::from(moved.distance) >= least);
        }
        Ok(all)
    };
    let evidence = tests.iter().map(run).collect::<Result<_>>()?;
    let moves = marginals.moves(0).collect();
    let wasserstein = (0..spans.len()).map(|span| marginals.wasserstein(span)).collect();
    let effective = [pair.timing.effective(), spans[0].effective(pair.timing.joint)];
    let Pair { kind, names, mut warnings, .. } = pair;
    warnings.extend(short_reference(effective[0]).filter(|_| options.threshold.is_none()));
    Ok((FeatureFindings { kind, names, moves, wasserstein, effective, warnings }, evidence))
}
