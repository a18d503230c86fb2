//! The test on the maximum mean discrepancy.

use std::collections::BTreeMap;
use std::ops::Range;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::null::{Null, Resampler, subsets};
use super::{DriftOptions, Evidence};
use crate::analysis::features::rows;
use crate::analysis::pair::{Pair, Side};
use crate::analysis::points::{Points, median_distance, runs};
use crate::analysis::timing::Span;
use crate::stats::numeric::sum_pairs;
use crate::stats::two_sample::{Rbf, mmd_squared};

const TILE: usize = 128;
/// MMD² when every feature of a Gaussian moves by one standard deviation, at the median width.
const PER_VARIANCE: f64 = 0.3;

pub(super) fn run(pair: &Pair, spans: &[Span], options: &DriftOptions) -> Vec<Evidence> {
    let resampler = Resampler::new(pair, options.permutations, options.seed);
    let reference = Points::centered(pair, &[(Side::Reference, &resampler.rows)]);
    let sigma =
        options.sigma.or(pair.stored_distance).unwrap_or_else(|| median_distance(pair, &reference));
    // A reference without spread gives no width, but its values' precision does.
    let rounding = 1e-4 * pair.center.iter().fold(1e-6_f32, |top, center| top.max(center.abs()));
    let kernel = Kernel(Rbf::new(if sigma > 0.0 { sigma } else { rounding }));
    let within_reference = kernel.mean_within(&reference);
    let measure = |span: &Span| {
        let query = Points::centered(pair, &[(Side::Query, &Resampler::query_rows(span))]);
        let between = kernel.mean_between(&reference, &query);
        let within =
            [(within_reference, reference.len()), (kernel.mean_within(&query), query.len())];
        let distinct = within.map(|(mean, len)| {
            if len > 1 { (mean * len as f64 - 1.0) / (len - 1) as f64 } else { between }
        });
        let unbiased = mmd_squared(distinct[0] as f32, distinct[1] as f32, between as f32);
        // The test is on the biased form, which cannot be negative and so scales with the noise.
        (f64::from(unbiased), within[0].0 + within[1].0 - 2.0 * between)
    };
    let (unbiased, biased): (Vec<f64>, Vec<f64>) = spans.par_iter().map(measure).unzip();
    let p_values = match options.threshold {
        Some(_) => Vec::new(),
        None => kernel.p_values(pair, &resampler, &reference, spans, &biased, options),
    };
    let evidence = |(index, statistic): (usize, f64)| {
        let effect = (statistic.max(0.0) / PER_VARIANCE).sqrt();
        Evidence {
            statistic,
            p_value: p_values.get(index).copied(),
            effect,
            is_material: options
                .threshold
                .map_or(effect >= options.min_effect, |limit| statistic > limit),
            threshold: options.threshold,
            reading: format!(
                "The batches differ as if every feature had moved by {effect:.2} standard deviations."
            ),
            features: Vec::new(),
        }
    };
    unbiased.into_iter().enumerate().map(evidence).collect()
}

struct Kernel(Rbf);

impl Kernel {
    fn p_values(
        &self,
        pair: &Pair,
        resampler: &Resampler,
        reference: &Points,
        spans: &[Span],
        observed: &[f64],
        options: &DriftOptions,
    ) -> Vec<f64> {
        // Pooling is exact, but only for rows that may be shuffled, and it serves only one span.
        let is_pooled = resampler.is_independent() && spans[0].slowdown == 1.0;
        let pooled = is_pooled
            .then(|| self.permutation_test(pair, resampler, &spans[0], observed[0], options));
        let first = usize::from(is_pooled);
        let mocks = resampler.mock_queries(&spans[first..]);
        let drawn: BTreeMap<usize, Vec<f32>> = mocks
            .iter()
            .map(|(&size, parts)| (size, self.against_rest(reference, parts)))
            .collect();
        let resampled = spans.iter().zip(observed).skip(first).map(|(span, &observed)| {
            resampler.null(span, &drawn[&resampler.mock_len(span)]).p_value(observed)
        });
        pooled.into_iter().chain(resampled).collect()
    }

    fn permutation_test(
        &self,
        pair: &Pair,
        resampler: &Resampler,
        span: &Span,
        observed: f64,
        options: &DriftOptions,
    ) -> f64 {
        let query = Resampler::query_rows(span);
        let pooled =
            Points::centered(pair, &[(Side::Reference, &resampler.rows), (Side::Query, &query)]);
        let mut rng = fastrand::Rng::with_seed(options.seed);
        let parts = subsets(pooled.len(), query.len(), options.permutations, &mut rng);
        let drawn = self.against_rest(&pooled, &parts);
        let reached = drawn.iter().filter(|&&one| f64::from(one) >= observed - 1e-6).count();
        let counted = (reached + 1) as f64 / (drawn.len() + 1) as f64;
        if reached > 0 {
            counted
        } else {
            counted.min(Null::of_permutations(&drawn).p_value(observed))
        }
    }

    /// The biased MMD² between each part of the points and the rest: wᵀKw, for weights w that are
    /// each side's mean with opposite signs.
    fn against_rest(&self, points: &Points, parts: &[Vec<usize>]) -> Vec<f32> {
        let (len, size) = (points.len(), parts[0].len());
        let mut weights = Array2::from_elem((len, parts.len()), -1.0 / (len - size) as f32);
        for (draw, part) in parts.iter().enumerate() {
            part.iter().for_each(|&row| weights[[row, draw]] = 1.0 / size as f32);
        }
        let sums = self.over_pairs(points, |tile, ours, theirs| {
            let product = tile.dot(&weights.slice(s![theirs, ..])) * weights.slice(s![ours, ..]);
            product.sum_axis(Axis(0))
        });
        let add = |total: Array1<f32>, (copies, sum): &(f32, Array1<f32>)| total + sum * *copies;
        sums.iter()
            .fold(Array1::zeros(parts.len()), add)
            .mapv_into(|square| square.max(0.0))
            .to_vec()
    }

    /// Over all pairs, each point with itself included.
    fn mean_within(&self, points: &Points) -> f64 {
        let sums = self.over_pairs(points, |tile, _, _| total(&tile));
        sums.iter().map(|(copies, sum)| f64::from(*copies) * sum).sum::<f64>()
            / (points.len() as f64).powi(2)
    }

    fn mean_between(&self, a: &Points, b: &Points) -> f64 {
        let of_run = |ours: Range<usize>| -> f64 {
            runs(b.len(), 4 * TILE)
                .into_iter()
                .map(|theirs| total(&self.tile(a, ours.clone(), b, theirs)))
                .sum()
        };
        let sums: Vec<f64> = runs(a.len(), TILE).into_par_iter().map(of_run).collect();
        sums.iter().sum::<f64>() / (a.len() * b.len()) as f64
    }

    /// `work` on each tile of half the kernel matrix, with how often the whole matrix holds it.
    fn over_pairs<T: Send>(
        &self,
        points: &Points,
        work: impl Fn(Array2<f32>, Range<usize>, Range<usize>) -> T + Sync,
    ) -> Vec<(f32, T)> {
        let runs = runs(points.len(), TILE);
        let places: Vec<_> = (0..runs.len()).flat_map(|a| (0..=a).map(move |b| (a, b))).collect();
        let of_place = |(a, b): (usize, usize)| {
            let tile = self.tile(points, runs[a].clone(), points, runs[b].clone());
            (if a == b { 1.0 } else { 2.0 }, work(tile, runs[a].clone(), runs[b].clone()))
        };
        places.into_par_iter().map(of_place).collect()
    }

    fn tile(
        &self,
        a: &Points,
        ours: Range<usize>,
        b: &Points,
        theirs: Range<usize>,
    ) -> Array2<f32> {
        let kernel = self.0;
        a.tile(
            ours,
            b,
            theirs,
            #[inline(always)]
            move |squared| kernel.at(squared),
        )
    }
}

fn total(tile: &Array2<f32>) -> f64 {
    rows(tile.view()).map(|row| sum_pairs(row, row, |value, _| value)).sum()
}
