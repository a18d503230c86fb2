//! The test on the mean Wasserstein-1 distance.

use ndarray::{Axis, CowArray};

use super::marginals::Marginals;
use super::null::Resampler;
use super::{DriftOptions, Evidence};
use crate::analysis::columns::for_each_column;
use crate::analysis::cuts::{CUTS, Cuts};
use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::Span;
use crate::stats::numeric::{median, sum_pairs};

pub(super) fn run(
    pair: &Pair,
    spans: &[Span],
    marginals: &Marginals,
    level: f64,
    options: &DriftOptions,
) -> Vec<Evidence> {
    let measure = |span: usize| {
        let statistic = marginals.wasserstein(span);
        let effect = marginals.moves(span).map(|moved| f64::from(moved.effect)).fold(0.0, f64::max);
        let is_material = match options.threshold {
            Some(limit) => statistic > limit,
            None => marginals.moves(span).any(|moved| marginals.is_material(moved, options)),
        };
        let reading =
            format!("The feature that moved most did so by {effect:.2} standard deviations.");
        Evidence {
            statistic,
            effect,
            is_material,
            threshold: options.threshold,
            reading,
            ..Evidence::default()
        }
    };
    let mut all: Vec<Evidence> = (0..spans.len()).map(measure).collect();
    if options.threshold.is_none() {
        calibrate(&mut all, pair, spans, level, options);
    }
    all
}

/// The exact distance is too slow to resample, so the test is on its sum over a grid of quantiles.
fn calibrate(
    all: &mut [Evidence],
    pair: &Pair,
    spans: &[Span],
    level: f64,
    options: &DriftOptions,
) {
    let resampler = Resampler::new(pair, options.permutations, options.seed);
    let mocks = resampler.mock_queries(spans);
    let queries: Vec<Vec<usize>> = spans.iter().map(Resampler::query_rows).collect();
    let mut kept = CowArray::from(pair.matrix(Side::Reference));
    if resampler.rows.len() < kept.nrows() {
        kept = kept.select(Axis(0), &resampler.rows).into();
    }
    let len = spans.len() + mocks.len() * options.permutations;
    let mut by_column = Vec::from_iter(pair.names.iter().map(|_| Vec::with_capacity(len)));
    for_each_column(
        [kept.view(), pair.matrix(Side::Query)],
        &mut by_column,
        |[reference, query], distances| {
            let (grid, reference, query) =
                (Grid::new(&reference.sorted()), reference.series(), query.series());
            let observed = queries.iter().map(|rows| grid.to_query(rows, &query));
            distances.extend(observed);
            distances.extend(mocks.values().flatten().map(|rows| grid.to_part(rows, &reference)));
        },
    );
    let used = || by_column.iter().zip(&pair.has_data).filter(|(_, has)| **has);
    let mean_at =
        |at: usize| used().map(|(column, _)| column[at]).sum::<f32>() / used().count() as f32;
    let means: Vec<f32> = (0..len).map(mean_at).collect();
    let (observed, drawn) = means.split_at(spans.len());
    let drawn: Vec<f32> = drawn.iter().map(|distance| distance * distance).collect();
    for (index, (evidence, span)) in all.iter_mut().zip(spans).enumerate() {
        let set = mocks.range(..resampler.mock_len(span)).count();
        let null =
            resampler.null(span, &drawn[set * options.permutations..][..options.permutations]);
        let on_grid = f64::from(observed[index]);
        evidence.p_value = Some(null.p_value(on_grid * on_grid));
        if index == 0 {
            evidence.threshold =
                Some((null.critical(level).sqrt() + evidence.statistic - on_grid).max(0.0));
        }
    }
}

/// One column of the reference.
struct Grid {
    cuts: Cuts,
    counts: (u32, [f32; CUTS]),
    range: [f32; 2],
}

impl Grid {
    fn new(sorted: &[f32]) -> Self {
        let cuts = Cuts::new(sorted);
        let counts = cuts.count_above(sorted.iter().copied());
        let range = [sorted.first(), sorted.last()].map(|end| end.copied().unwrap_or(0.0));
        Self { cuts, counts, range }
    }

    /// Outside the reference's range only the query's median counts, so that one outlier is no drift.
    fn to_query(&self, rows: &[usize], column: &[f32]) -> f32 {
        let counts = self.count(rows, column);
        let values = || rows.iter().map(|&row| column[row]);
        let mut beyond = 0.0;
        if 2 * values().filter(|&value| value < self.range[0] || value > self.range[1]).count()
            >= counts.0 as usize
        {
            let middle = median(values());
            beyond = (middle - self.range[1]).max(self.range[0] - middle).max(0.0);
        }
        if counts.0 == 0 { 0.0 } else { self.area(counts, self.counts) + beyond }
    }

    /// Between some of the reference's rows and the rest.
    fn to_part(&self, rows: &[usize], column: &[f32]) -> f32 {
        let part = self.count(rows, column);
        let rest =
            (self.counts.0 - part.0, std::array::from_fn(|cut| self.counts.1[cut] - part.1[cut]));
        if part.0.min(rest.0) == 0 { 0.0 } else { self.area(part, rest) }
    }

    fn count(&self, rows: &[usize], column: &[f32]) -> (u32, [f32; CUTS]) {
        self.cuts.count_above(rows.iter().map(|&row| column[row]))
    }

    fn area(&self, a: (u32, [f32; CUTS]), b: (u32, [f32; CUTS])) -> f32 {
        let [unit_a, unit_b] = [a.0, b.0].map(|count| 1.0 / count.max(1) as f32);
        let gap = |cut: usize| (a.1[cut] * unit_a - b.1[cut] * unit_b).abs();
        sum_pairs(&std::array::from_fn::<_, CUTS, _>(gap), &self.cuts.widths, |gap, width| {
            gap * width
        }) as f32
    }
}
