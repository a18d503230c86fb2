//! One pass over the columns: how far each moved, and the rank tests.

use super::{DriftOptions, Evidence, FeatureResult, Test};
use crate::analysis::columns::for_each_column;
use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::Span;
use crate::analysis::univariate::{Comparison, Marginal};
use crate::analysis::{Univariate, count};
use crate::stats::numeric::sorted;

/// Chunks meet this many quantiles of a longer reference, so that each costs a fixed time.
const QUANTILES: usize = 4096;

/// How far one column moved in one span.
#[derive(Clone, Copy, Default)]
pub(super) struct Move {
    /// W1, in the column's units.
    pub distance: f32,
    /// The same in the reference's standard deviations.
    pub effect: f32,
}

/// One column in every span.
struct Column {
    moves: Vec<Move>,
    /// For each span, each test's statistic and p-value, or `None` without data.
    tests: Vec<Option<Comparison>>,
}

pub(super) struct Marginals<'a> {
    pair: &'a Pair<'a>,
    tests: Vec<Univariate>,
    columns: Vec<Column>,
}

impl<'a> Marginals<'a> {
    /// Runs those of `tests` that are rank tests.
    pub fn new(pair: &'a Pair, spans: &[Span], tests: &[Test]) -> Self {
        let tests: Vec<Univariate> = tests.iter().filter_map(|test| test.univariate()).collect();
        let matrices = [Side::Reference, Side::Query].map(|side| pair.matrix(side));
        let room = |_| Column {
            moves: Vec::with_capacity(spans.len()),
            tests: Vec::with_capacity(spans.len() * tests.len()),
        };
        let mut columns = Vec::from_iter(pair.names.iter().map(room));
        for_each_column(matrices, &mut columns, |[reference, query], column| {
            let whole = Marginal::of(reference);
            let dependence = whole.dependence.max(pair.timing.typical);
            let thinned = (spans.len() > 1).then(|| whole.thinned(QUANTILES));

            for (index, span) in spans.iter().enumerate() {
                let marginal = thinned.as_ref().filter(|_| index > 0).unwrap_or(&whole);
                let chunk = || sorted(&query.series[span.rows.clone()]);
                let query = if index == 0 { query.sorted } else { &chunk() };
                let (distance, effect) = marginal.shift(query);
                column.moves.push(Move { distance: distance as f32, effect: effect as f32 });
                let effective = [
                    dependence.effective(whole.sorted.len()).min(marginal.sorted.len() as f64),
                    span.effective(dependence).min(query.len() as f64),
                ];
                let has_data = !query.is_empty() && !whole.sorted.is_empty();
                let compare = |&test| has_data.then(|| marginal.compare(test, query, effective));
                column.tests.extend(tests.iter().map(compare));
            }
        });
        Self { pair, tests, columns }
    }

    /// Each column's move in a span.
    pub fn moves(&self, span: usize) -> impl Iterator<Item = Move> {
        self.columns.iter().map(move |column| column.moves[span])
    }

    /// The mean W1 over the columns that have data.
    pub fn wasserstein(&self, span: usize) -> f64 {
        let with_data = self.pair.has_data.iter().filter(|&&has| has).count();
        self.moves(span).map(|moved| f64::from(moved.distance)).sum::<f64>() / with_data as f64
    }

    /// Whether a move is large enough to matter.
    pub fn is_material(&self, moved: Move, options: &DriftOptions) -> bool {
        f64::from(moved.effect) >= options.min_effect
            && f64::from(moved.distance) >= options.min_change(self.pair.kind)
    }

    /// Joins the columns' p-values. `level` is this test's share of alpha.
    pub fn evidence(
        &self,
        test: Univariate,
        span: usize,
        level: f64,
        options: &DriftOptions,
    ) -> Evidence {
        let at =
            span * self.tests.len() + self.tests.iter().take_while(|&&other| other != test).count();
        let found = self.columns.iter().enumerate();
        let found = found
            .filter_map(|(index, column)| Some((index, column.tests[at]?, column.moves[span])));
        let found: Vec<(usize, Comparison, Move)> = found.collect();
        let adjusted =
            options.correction.adjust(&Vec::from_iter(found.iter().map(|(_, one, _)| one.p_value)));
        let mut evidence = Evidence { p_value: Some(1.0), ..Evidence::default() };
        if span == 0 {
            let named =
                |name: &String| FeatureResult { name: name.clone(), ..FeatureResult::default() };
            evidence.features = self.pair.names.iter().map(named).collect();
        }
        let (mut drifted, mut least) = (0, 1.0_f64);
        for (&(index, one, moved), p_value) in found.iter().zip(adjusted) {
            let is_drifted = p_value <= level && self.is_material(moved, options);
            evidence.statistic = evidence.statistic.max(one.departure);
            evidence.effect = evidence.effect.max(f64::from(moved.effect));
            (drifted, least) = (drifted + usize::from(is_drifted), least.min(p_value));
            if let Some(feature) = evidence.features.get_mut(index) {
                (feature.statistic, feature.p_value) = (Some(one.statistic), Some(one.p_value));
                (feature.effect, feature.is_drifted) =
                    (Some(f64::from(moved.effect)), Some(is_drifted));
            }
        }
        // A column that is significant but slight must not borrow the size of one that is only large.
        let is_large = || found.iter().any(|&(_, _, moved)| self.is_material(moved, options));
        evidence.is_material = if least <= level { drifted > 0 } else { is_large() };
        evidence.p_value = Some(least);
        evidence.reading = format!("{drifted} of {} shifted.", count(found.len(), "feature"));
        evidence
    }
}
