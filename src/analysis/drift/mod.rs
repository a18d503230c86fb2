//! Has a batch shifted?

mod bounds;
mod classifier;
mod evidence;
mod findings;
mod marginals;
mod mmd;
mod null;
mod options;
mod result;
mod scored;
mod wasserstein;

use anyhow::Result;

use super::timing::runs;
use super::{Batch, Reference};
use crate::stats::numeric::ranked;
pub(super) use evidence::Evidence;
pub use evidence::FeatureResult;
use findings::{FeatureFindings, Findings, Plan};
pub use options::{ChunkRule, DriftOptions, Shift, Test};
pub use result::{ChunkResult, Drift, TestResult};

const TOP_FEATURES: usize = 5;

/// Tests whether `query` has shifted from `reference`.
///
/// It fails if an option is out of range, or a test needs something that either side lacks.
pub fn drift(reference: Reference, query: &Batch, options: &DriftOptions) -> Result<Drift> {
    options.validate()?;
    let plan = Plan::new(reference, query, options);
    let chunks = options.chunk.map(|size| runs(query.len(), size)).unwrap_or_default();
    let spans: Vec<_> = std::iter::once(0..query.len()).chain(chunks).collect();
    let found = Findings::gather(reference, query, &plan, &spans, options)?;
    let bounds = options.chunk.filter(|_| options.chunk_rule == ChunkRule::Zscore);
    let bounds =
        bounds.map(|size| bounds::z_score_bounds(reference, &plan, size, options)).transpose()?;
    let judge = Judge { plan: &plan, found: &found, bounds };

    let tests: Vec<TestResult> = (0..plan.tests.len()).map(|test| judge.whole(test)).collect();
    let chunks: Vec<ChunkResult> = (1..spans.len()).map(|span| judge.chunk(span, &spans)).collect();
    let mut shifts: Vec<Shift> =
        tests.iter().filter(|one| one.is_drifted).map(|one| one.test.shift()).collect();
    shifts.sort_unstable();
    shifts.dedup();
    let result_of = |test| tests.iter().find(|result| result.test == test);
    let features = found.features.as_ref();
    let of_features = features.iter().flat_map(|features| &features.warnings);
    let mut result = Drift {
        is_drifted: !shifts.is_empty(),
        is_inconclusive: shifts.is_empty() && found.is_unsure(),
        reading: String::new(),
        alpha: options.threshold.is_none().then_some(options.alpha),
        min_effect: options.min_effect,
        reference_n: reference.len(),
        query_n: query.len() as u64,
        reference_effective_n: features.map(|features| features.effective[0]),
        query_effective_n: features.map(|features| features.effective[1]),
        features: features.map(|features| features.kind),
        threshold: options.threshold.or_else(|| result_of(Test::Wasserstein)?.threshold),
        wasserstein_distance: features.map(|features| features.wasserstein[0]),
        mmd_score: result_of(Test::Mmd).map(|result| result.statistic),
        top_drift_features: features.map(top_features).unwrap_or_default(),
        estimated_accuracy: judge.accuracy(0),
        estimated_accuracy_interval: judge
            .accuracy(0)
            .and(found.model.accuracy_interval)
            .map(|range| [range.low, range.high].map(f64::from)),
        reference_accuracy: found.model.reference_accuracy,
        onset: bounds::onset(&chunks, options.alpha, !shifts.is_empty()),
        warnings: reference
            .warnings(query)
            .iter()
            .chain(of_features)
            .chain(&found.model.warnings)
            .cloned()
            .collect(),
        shifts,
        tests,
        chunks,
    };
    result.reading = result.explain();
    Ok(result)
}

/// Turns evidence into verdicts.
struct Judge<'a> {
    plan: &'a Plan,
    found: &'a Findings,
    /// For each test, under the z-score rule.
    bounds: Option<Vec<f64>>,
}

impl Judge<'_> {
    fn is_drifted(&self, test: usize, span: usize) -> bool {
        let evidence = &self.found.evidence[test][span];
        let is_unusual = |p_value: f64| match &self.bounds {
            Some(bounds) if span > 0 => evidence.statistic > bounds[test],
            _ => p_value <= self.plan.level,
        };
        evidence.is_material && evidence.p_value.is_none_or(is_unusual)
    }

    fn accuracy(&self, span: usize) -> Option<f64> {
        self.found.model.estimated_accuracy.get(span).copied().filter(|share| share.is_finite())
    }

    fn whole(&self, test: usize) -> TestResult {
        let Evidence { statistic, p_value, effect, threshold, reading, features, .. } =
            self.found.evidence[test][0].clone();
        TestResult {
            test: self.plan.tests[test],
            is_drifted: self.is_drifted(test, 0),
            chunk_bound: self.bounds.as_ref().map(|bounds| bounds[test]),
            statistic,
            p_value,
            effect,
            threshold,
            reading,
            features,
        }
    }

    fn chunk(&self, span: usize, spans: &[std::ops::Range<usize>]) -> ChunkResult {
        let tests = &self.plan.tests;
        let drifted = (0..tests.len()).filter(|&test| self.is_drifted(test, span));
        let drifted_tests: Vec<Test> = drifted.map(|test| tests[test]).collect();
        let evidence = || self.found.evidence.iter().map(|test| &test[span]);
        let least = evidence().filter_map(|one| one.p_value).reduce(f64::min);
        ChunkResult {
            start: spans[span].start,
            end: spans[span].end,
            is_drifted: !drifted_tests.is_empty(),
            drifted_tests,
            p_value: least.map(|least| (least * tests.len() as f64).min(1.0)),
            statistics: evidence().map(|one| one.statistic).collect(),
            wasserstein_distance: self
                .found
                .features
                .as_ref()
                .map(|features| features.wasserstein[span]),
            estimated_accuracy: self.accuracy(span),
        }
    }
}

fn top_features(features: &FeatureFindings) -> Vec<String> {
    let sizes = features
        .moves
        .iter()
        .map(|moved| features.kind.size_of_move(moved.distance.into(), moved.effect.into()));
    let moved = ranked(sizes).into_iter().filter(|&column| features.moves[column].distance > 0.0);
    moved.take(TOP_FEATURES).map(|column| features.names[column].clone()).collect()
}
