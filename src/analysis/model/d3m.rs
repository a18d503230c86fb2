//! Whether the model got worse: by the mean D3M score, or by the published maximum disagreement.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::scored::Scored;
use super::yardstick::Yardstick;
use super::{each, mildest, nothing_to_test};
use crate::analysis::DriftOptions;
use crate::analysis::drift::Evidence;
use crate::baseline::model::{WINDOW_DEVIATES, WINDOW_SIZES};
use crate::monitor::model::Silence;
use crate::stats::numeric::{mean, normal_score, sorted, student_tail, variance};
use crate::stats::poisson_binomial::expected_maximum;
use crate::stats::table::Table;

/// A long window is bootstrapped in fewer rounds, so that no more frames than this are drawn.
const MOST_DRAWN: usize = 4_000_000;
/// The floor under the standard deviation of a frame's disagreement.
const LEAST_SPREAD: f64 = 0.01;

/// The `d3m` test.
pub(super) fn mean_score(
    scored: &Scored,
    spans: &[Range<usize>],
    options: &DriftOptions,
) -> Vec<Evidence> {
    each(spans, |rows| {
        let scores = Vec::from_iter(scored.frames(rows.clone()).map(|frame| frame.score.value));
        if let Some(collapse) = collapse(scored, rows.clone()) {
            return collapse;
        }
        if scores.is_empty() {
            return nothing_to_test();
        }
        let (normal, score) = (scored.usual_normal(rows), mean(&scores));
        let size = (scores.len() as f64 * scored.novelty).max(1.0);
        let quantiles = quantiles(normal.distributions.windows, size);
        let window_variance = (quantiles[1] - quantiles[0]).powi(2);
        let reference = f64::from(normal.effective_frames);
        let inflation = 1.0 + 1.0 / (reference * window_variance);
        Evidence {
            statistic: score,
            p_value: Some(p_value(deviate(&quantiles, score), inflation, reference)),
            effect: score,
            is_material: score >= options.min_effect,
            reading: format!(
                "The model's doubt is {:.2} standard deviations {} what is usual for its classes.",
                score.abs(),
                if score > 0.0 { "above" } else { "below" }
            ),
            ..Evidence::default()
        }
    })
}

/// A detector that stays silent for longer than any normal allows has got worse.
fn collapse(scored: &Scored, rows: Range<usize>) -> Option<Evidence> {
    let limits = scored.normals.iter().filter_map(|(normal, _)| normal.traffic);
    let limit = limits.map(|traffic| traffic.silence_limit).reduce(f32::max)?;
    let silences = scored.rows[rows].iter().flatten().scan(Silence::default(), |silence, frame| {
        silence.add(frame.reading.count(), 1.0);
        Some(silence.0)
    });
    let longest = silences.fold(0.0, f32::max);
    (longest > limit).then(|| Evidence {
        statistic: longest.into(),
        effect: (longest / limit).into(),
        is_material: true,
        threshold: Some(limit.into()),
        reading: format!("The detector found next to nothing for {longest} frames."),
        ..Evidence::default()
    })
}

/// The D3M table's quantiles of the mean score, for a window of any size.
fn quantiles(table: Table, size: f64) -> [f64; WINDOW_DEVIATES.len()] {
    let place = size.log2().min((WINDOW_SIZES - 1) as f64);
    std::array::from_fn(|column| {
        let [low, high] = [place.floor(), place.ceil()]
            .map(|row| f64::from(table.at(row as usize * WINDOW_DEVIATES.len() + column)));
        (low + (high - low) * place.fract()) / size.sqrt()
    })
}

/// The standard normal deviate that is as rare as `score`.
fn deviate(quantiles: &[f64; WINDOW_DEVIATES.len()], score: f64) -> f64 {
    let last = quantiles.len() - 1;
    let (low, high) = match quantiles.partition_point(|&quantile| quantile < score) {
        0 => (0, 1),
        // The far tail rests on few rounds, so its slope is taken over a longer stretch.
        above if above > last => (1, last),
        above => (above - 1, above),
    };
    let part = (score - quantiles[low]) / (quantiles[high] - quantiles[low]).max(1e-9);
    f64::from(WINDOW_DEVIATES[low]) + part * f64::from(WINDOW_DEVIATES[high] - WINDOW_DEVIATES[low])
}

/// The bootstrap takes the reference for the truth. `inflation` is how much more the statistic
/// really varies, and the reference's few `frames` leave that uncertain too.
fn p_value(deviate: f64, inflation: f64, frames: f64) -> f64 {
    student_tail(deviate / inflation.sqrt(), frames - 1.0)
}

/// The `d3m-max` test. Its statistic is the expectation of the paper's, which has no ties.
pub(super) fn maximum(
    scored: &Scored,
    spans: &[Range<usize>],
    options: &DriftOptions,
) -> Vec<Evidence> {
    let draws = options.d3m.draws.unwrap_or(scored.tables.draws);
    let rounds = options.d3m.rounds.unwrap_or(scored.tables.rounds) as usize;
    let sizes: BTreeSet<_> = spans.iter().map(|rows| scored.frames(rows.clone()).count()).collect();
    let nulls = Yardstick::all(scored).into_iter().map(|yardstick| {
        let chances = yardstick.values(|normal| normal.distributions.disagreements);
        let sizes = sizes.par_iter().filter(|&&size| size > 0);
        let rates =
            sizes.map(|&size| (size, bootstrap(&chances, size, draws, rounds, options.seed)));
        let rates: HashMap<_, _> = rates.collect();
        (yardstick, mean(&chances), variance(&chances).sqrt().max(LEAST_SPREAD), rates)
    });
    let nulls: Vec<_> = nulls.collect();
    each(spans, |rows| {
        let chances = Vec::from_iter(scored.frames(rows).map(|frame| frame.reading.disagreement()));
        let (size, rate) = (chances.len(), maximum_rate(&chances, draws));
        mildest(nulls.iter().filter_map(|(yardstick, centre, spread, rates)| {
            let rates = rates.get(&size)?;
            let reference = f64::from(yardstick.mean(|normal| normal.effective_frames));
            let own = scored.effective(size, yardstick.mean(|normal| normal.dependence));
            let inflation = size as f64 * (1.0 / own + 1.0 / reference);
            let effect = (mean(&chances) - centre) / spread;
            Some(Evidence {
                statistic: rate.into(),
                p_value: Some(p_value(deviate_among(rates, rate), inflation, reference)),
                effect,
                is_material: effect >= options.min_effect,
                reading: format!(
                    "The worst of {draws} posterior draws disagrees with the model on {:.1} % of \
                     the samples, normally {:.1} %.",
                    100.0 * rate,
                    100.0 * mean(rates)
                ),
                ..Evidence::default()
            })
        }))
    })
}

fn maximum_rate(chances: &[f32], draws: u32) -> f32 {
    (expected_maximum(chances, draws) / chances.len() as f64) as f32
}

/// The paper's Φ: the statistic on windows that are drawn from the reference, rising.
fn bootstrap(chances: &[f32], size: usize, draws: u32, rounds: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut window = vec![0.0; size];
    let rates = (0..rounds.min(MOST_DRAWN / size).max(100)).map(|_| {
        window.fill_with(|| chances[rng.usize(..chances.len())]);
        maximum_rate(&window, draws)
    });
    sorted(&Vec::from_iter(rates))
}

/// By rank, with ties counted against drift; past the last round, by the rounds' spread.
fn deviate_among(rates: &[f32], rate: f32) -> f64 {
    let as_high = rates.len() - rates.partition_point(|&other| other < rate);
    let by_rank = normal_score((as_high + 1) as f64 / (rates.len() + 1) as f64);
    let beyond = f64::from(rate - rates.last().unwrap_or(&rate)).max(0.0);
    by_rank + beyond / variance(rates).sqrt().max(1e-4)
}
