//! The test on the maximum mean discrepancy.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::null::{Null, Resampler, subsets};
use super::{DriftOptions, Evidence};
use crate::analysis::pair::{Pair, Side};
use crate::analysis::panels::Panels;
use crate::analysis::points::{Block, Points, pairings};
use crate::analysis::timing::Span;
use crate::stats::two_sample::{Rbf, mmd_squared};

/// MMD² when every feature of a Gaussian moves by one standard deviation, at the median width.
const PER_VARIANCE: f64 = 0.3;

pub(super) fn run(pair: &Pair, spans: &[Span], options: &DriftOptions) -> Vec<Evidence> {
    let resampler = Resampler::new(pair, options.permutations, options.seed);
    let mut reference = Points::new(pair, Side::Reference, &resampler.rows);
    let sigma =
        options.sigma.or(pair.stored_distance).unwrap_or_else(|| reference.median_distance(pair));
    // A reference without spread gives no width, but its values' precision does.
    let rounding = 1e-4 * pair.center.iter().fold(1e-6_f32, |top, center| top.max(center.abs()));
    let kernel = Kernel(Rbf::new(if sigma > 0.0 { sigma } else { rounding }));
    let within_reference = kernel.mean_within(&reference);
    let measure = |span: &Span| {
        let query = Points::new(pair, Side::Query, &Resampler::query_rows(span));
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
        let pooled = is_pooled.then(|| {
            let query = Points::new(pair, Side::Query, &Resampler::query_rows(&spans[0]));
            self.permutation_test(reference, &query, observed[0], options)
        });
        let first = usize::from(is_pooled);
        let mocks = resampler.mock_queries(&spans[first..]);
        let drawn: BTreeMap<usize, Vec<f32>> = mocks
            .iter()
            .map(|(&size, parts)| (size, self.against_rest(reference, &[], parts)))
            .collect();
        let resampled = spans.iter().zip(observed).skip(first).map(|(span, &observed)| {
            resampler.null(span, &drawn[&resampler.mock_len(span)]).p_value(observed)
        });
        pooled.into_iter().chain(resampled).collect()
    }

    fn permutation_test(
        &self,
        reference: &Points,
        query: &Points,
        observed: f64,
        options: &DriftOptions,
    ) -> f64 {
        let mut rng = fastrand::Rng::with_seed(options.seed);
        let parts =
            subsets(reference.len() + query.len(), query.len(), options.permutations, &mut rng);
        let drawn = self.against_rest(reference, &query.blocks, &parts);
        let reached = drawn.iter().filter(|&&one| f64::from(one) >= observed - 1e-6).count();
        let counted = (reached + 1) as f64 / (drawn.len() + 1) as f64;
        if reached > 0 {
            counted
        } else {
            counted.min(Null::of_permutations(&drawn).p_value(observed))
        }
    }

    /// The biased MMD² between each part of the points, with `more` after them, and the rest: wᵀKw,
    /// for weights w that are each side's mean with opposite signs.
    fn against_rest(&self, points: &Points, more: &[Block], parts: &[Vec<usize>]) -> Vec<f32> {
        let blocks = Vec::from_iter(points.blocks.iter().chain(more));
        let weights = weights(&blocks, parts);
        let of_block = |a: usize| {
            let mut sums = Panels::filled(blocks[a].len(), parts.len(), 0.0);
            for b in 0..=a {
                let weigh = |squares: &Panels| self.at(squares).cross(&weights[b]);
                let product = if a < points.blocks.len() {
                    points.with_distances(b, a, weigh)
                } else {
                    weigh(&blocks[b].distances(blocks[a]))
                };
                let copies = copies(a, b);
                sums.update(&product, move |sum, product| sum + copies * product);
            }
            sums.update(&weights[a], |sum, weight| sum * weight);
            sums.column_sums()
        };
        let sums: Vec<Panels> = (0..blocks.len()).into_par_iter().map(of_block).collect();
        let of_part = |part| sums.iter().map(|sums| sums[[0, part]]).sum::<f32>().max(0.0);
        (0..parts.len()).map(of_part).collect()
    }

    /// Over all pairs, each point with itself included.
    fn mean_within(&self, points: &Points) -> f64 {
        let of_pairing = |(a, b)| {
            f64::from(copies(a, b)) * points.with_distances(a, b, |squares| self.sum(squares))
        };
        let sums: Vec<f64> =
            pairings(points.blocks.len()).into_par_iter().map(of_pairing).collect();
        sums.iter().sum::<f64>() / (points.len() as f64).powi(2)
    }

    fn mean_between(&self, ours: &Points, theirs: &Points) -> f64 {
        let of_block = |a: &Block| theirs.blocks.iter().map(|b| self.sum(&a.distances(b))).sum();
        let sums: Vec<f64> = ours.blocks.par_iter().map(of_block).collect();
        sums.iter().sum::<f64>() / (ours.len() * theirs.len()) as f64
    }

    fn sum(&self, squares: &Panels) -> f64 {
        self.at(squares).column_sums().top().map(f64::from).sum()
    }

    /// The kernel at each squared distance.
    fn at(&self, squares: &Panels) -> Panels {
        let kernel = self.0;
        squares.map(
            #[inline(always)]
            move |squared| kernel.at(squared),
        )
    }
}

/// For each block, a row for each of its points and a column for each part.
fn weights(blocks: &[&Block], parts: &[Vec<usize>]) -> Vec<Panels> {
    let places = blocks.iter().enumerate();
    let places = places.flat_map(|(at, block)| (0..block.len()).map(move |row| (at, row)));
    let (places, size) = (Vec::from_iter(places), parts[0].len());
    let outside = -1.0 / (places.len() - size) as f32;
    let mut weights = Vec::from_iter(
        blocks.iter().map(|block| Panels::filled(block.len(), parts.len(), outside)),
    );
    for (draw, part) in parts.iter().enumerate() {
        for (block, row) in part.iter().map(|&point| places[point]) {
            weights[block][[row, draw]] = 1.0 / size as f32;
        }
    }
    weights
}

/// How often the whole kernel matrix holds the tile of two blocks.
fn copies(a: usize, b: usize) -> f32 {
    if a == b { 1.0 } else { 2.0 }
}
