//! The test on the mean Wasserstein-1 distance.

use ndarray::{Axis, CowArray};

use super::marginals::Marginals;
use super::null::Resampler;
use super::{DriftOptions, Evidence};
use crate::analysis::columns::{Column, for_each_column};
use crate::analysis::cuts::{CUTS, Cuts};
use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::Span;
use crate::stats::numeric::{median, vectorized};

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
            let grid = Grid::new(reference);
            distances.extend(queries.iter().map(|rows| grid.to_query(rows, query.series)));
            distances.extend(mocks.values().flatten().map(|rows| grid.to_part(rows)));
        },
    );
    let used = || by_column.iter().zip(&pair.has_data).filter(|(_, has)| **has);
    let mean_at =
        |at: usize| used().map(|(column, _)| column[at]).sum::<f32>() / used().count() as f32;
    let means: Vec<f32> = (0..len).map(mean_at).collect();
    let (observed, drawn) = means.split_at(spans.len());
    let drawn: Vec<f32> = drawn.iter().map(|distance| distance * distance).collect();
    // A reference of a few samples' worth has not shown its whole range, which a query may leave
    // and its own parts cannot. The factor is from simulation.
    let unseen = 1.0 + 4.0 / pair.timing.effective().powi(2);
    for (index, (evidence, span)) in all.iter_mut().zip(spans).enumerate() {
        let set = mocks.range(..resampler.mock_len(span)).count();
        let null =
            resampler.null(span, &drawn[set * options.permutations..][..options.permutations]);
        let null = null.scaled(unseen);
        let on_grid = f64::from(observed[index]);
        evidence.p_value = Some(null.p_value(on_grid * on_grid));
        if index == 0 {
            evidence.threshold =
                Some((null.critical(level).sqrt() + evidence.statistic - on_grid).max(0.0));
        }
    }
}

/// One column of the reference.
struct Grid<'a> {
    cuts: Cuts,
    marked: Marked<'a>,
    counts: Counts,
    range: [f32; 2],
}

impl<'a> Grid<'a> {
    fn new(Column { series, sorted }: Column<'a>) -> Self {
        let cuts = Cuts::new(sorted);
        let marked = Marked::new(series, &cuts);
        let range = [sorted.first(), sorted.last()].map(|end| end.copied().unwrap_or(0.0));
        Self { counts: marked.count_all(), cuts, marked, range }
    }

    /// Outside the reference's range only the query's median counts, so that one outlier is no drift.
    fn to_query(&self, rows: &[usize], column: &[f32]) -> f32 {
        let values = Vec::from_iter(rows.iter().map(|&row| column[row]));
        let (counts, [low, high]) = (Marked::new(&values, &self.cuts).count_all(), self.range);
        if counts.finite == 0 {
            return 0.0;
        }
        let outside = values.iter().filter(|&&value| value < low || value > high).count();
        let middle = if 2 * outside >= counts.finite { median(values) } else { low };
        self.area(counts, self.counts) + (middle - high).max(low - middle).max(0.0)
    }

    /// Between some of the reference's rows and the rest.
    fn to_part(&self, rows: &[usize]) -> f32 {
        vectorized(
            #[inline(always)]
            || {
                let (part, mut rest) = (self.marked.count(rows), self.counts);
                rest.finite -= part.finite;
                rest.above.iter_mut().zip(part.above).for_each(|(rest, part)| *rest -= part);
                if part.finite.min(rest.finite) == 0 { 0.0 } else { self.area(part, rest) }
            },
        )
    }

    #[inline(always)]
    fn area(&self, a: Counts, b: Counts) -> f32 {
        let [unit_a, unit_b] = [a, b].map(|counts| 1.0 / counts.finite.max(1) as f32);
        let mut strips = self.cuts.widths;
        for (cut, strip) in strips.iter_mut().enumerate() {
            *strip *= (f32::from(a.above[cut]) * unit_a - f32::from(b.above[cut]) * unit_b).abs();
        }
        // Halving the sum keeps it in vectors.
        for half in [16, 8, 4, 2, 1] {
            (0..half).for_each(|cut| strips[cut] += strips[cut + half]);
        }
        strips[0]
    }
}

/// How many of some values are finite, and how many of those lie above each cut.
#[derive(Clone, Copy)]
struct Counts {
    finite: usize,
    above: [u16; CUTS],
}

/// Values that have met the cuts once, so that any part of them is quickly counted.
struct Marked<'a> {
    values: &'a [f32],
    marks: Vec<[u8; CUTS]>,
    has_gaps: bool,
}

impl<'a> Marked<'a> {
    fn new(values: &'a [f32], cuts: &Cuts) -> Self {
        let (mut marks, mut has_gaps) = (vec![[0; CUTS]; values.len()], false);
        vectorized(
            #[inline(always)]
            || {
                for (marks, &value) in marks.iter_mut().zip(values) {
                    if value.is_finite() {
                        *marks = cuts.marks(value);
                    } else {
                        has_gaps = true;
                    }
                }
            },
        );
        Self { values, marks, has_gaps }
    }

    fn count_all(&self) -> Counts {
        let rows = Vec::from_iter(0..self.values.len());
        vectorized(
            #[inline(always)]
            || self.count(&rows),
        )
    }

    #[inline(always)]
    fn count(&self, rows: &[usize]) -> Counts {
        let mut above = [0; CUTS];
        for &row in rows {
            let marks = self.marks[row];
            (0..CUTS).for_each(|cut| above[cut] += u16::from(marks[cut]));
        }
        let finite = || rows.iter().filter(|&&row| self.values[row].is_finite()).count();
        Counts { finite: if self.has_gaps { finite() } else { rows.len() }, above }
    }
}
