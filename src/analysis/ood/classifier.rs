//! How sure boosted trees are that a sample is not from the reference.

use anyhow::{Result, ensure};
use ndarray::{Array2, Axis};

use super::OodOptions;
use crate::analysis::pair::{Pair, Side};
use crate::analysis::timing::runs;
use crate::analysis::trees::{Binned, Class, Classifier, MAX_ROWS};
use crate::stats::numeric::{gaussian, mean, spaced, variance};

const MIN_REFERENCE: usize = 20;
/// Trees that split on noise spread the null so wide that no probability clears it.
const MIN_GAIN: f32 = 10.0;
/// The query is scored in parts of this many rows, which bounds the memory.
const PART: usize = 8 * MAX_ROWS;

/// The query's scores, and the threshold from the null: a part of the reference against the rest.
pub(super) fn scores(pair: &Pair, options: &OodOptions) -> Result<(Vec<f32>, f32)> {
    pair.require_full_reference("the classifier")?;
    let len = pair.len(Side::Reference);
    ensure!(
        len >= MIN_REFERENCE,
        "the classifier needs a reference of {MIN_REFERENCE} samples at least, not {len}"
    );
    let mut rng = fastrand::Rng::with_seed(options.seed);
    let reference = pair.centered(Side::Reference, spaced(len, MAX_ROWS));
    let (kept, background) = (reference.nrows(), background(&reference, &mut rng));
    let (known, gap) = (kept + background.nrows(), pair.timing.reach() * kept / len);
    let extra: Vec<u32> = (kept as u32..known as u32).collect();
    let mut rates = |query: &Array2<f32>, mut classes: [Class; 2]| {
        let binned = Binned::new(&[reference.view(), background.view(), query.view()]);
        let classifier = Classifier {
            binned: &binned,
            options: &options.classifier,
            min_gain: MIN_GAIN,
            extra: &extra,
            most: kept,
        };
        let mut sums = vec![0.0; known + query.nrows()];
        for _ in 0..options.repeats {
            classes.iter_mut().for_each(|class| class.shuffle(&mut rng));
            let folds = classifier.cross_validate(&classes, rng.u64(..));
            for &(row, log_odds) in folds.iter().flat_map(|fold| fold.scores.iter().flatten()) {
                sums[row as usize] += 1.0 / (1.0 + (-log_odds).exp()) / options.repeats as f32;
            }
        }
        sums
    };
    // The fewer rows a class has, the wider the scores spread, so the part is as small as the query.
    let stand_in = split(kept, pair.len(Side::Query).min(kept / 2), gap, options.seed);
    let null = rates(&reference.select(Axis(0), &[]), stand_in);
    let threshold = mean(&null[..kept]) + options.n_sigma * variance(&null[..kept]).sqrt();
    let mut scores = Vec::new();
    for part in runs(pair.len(Side::Query), PART) {
        let reach = pair.timing.joint.slowed(pair.timing.span(part.clone()).slowdown).reach(len);
        let classes = [Class::new(0..kept, gap), Class::new(known..known + part.len(), reach)];
        scores.extend(&rates(&pair.centered(Side::Query, part), classes)[known..]);
    }
    Ok((scores, threshold as f32))
}

/// Rows of the reference, thrown far off in some of their columns.
///
/// A sample is scored by trees that never saw it, so a lone outlier has nothing to resemble. These
/// teach the trees that the empty space around the reference is not the reference.
fn background(reference: &Array2<f32>, rng: &mut fastrand::Rng) -> Array2<f32> {
    let chosen = spaced(reference.nrows(), reference.nrows().div_ceil(8));
    let (mut rows, spreads) =
        (reference.select(Axis(0), &chosen), reference.std_axis(Axis(0), 0.0));
    for mut row in rows.rows_mut() {
        let share = 0.25 + 0.75 * rng.f32();
        for (value, spread) in row.iter_mut().zip(&spreads) {
            if rng.f32() < share {
                *value += 5.0 * spread.max(1e-6) * gaussian(rng);
            }
        }
    }
    rows
}

/// Splits about `part` rows off the rest at random, in blocks that keep dependent rows together.
fn split(len: usize, part: usize, gap: usize, seed: u64) -> [Class; 2] {
    let mut blocks = runs(len, (4 * gap).clamp(1, len / 4));
    fastrand::Rng::with_seed(seed).shuffle(&mut blocks);
    let (part, rest) = blocks.split_at((blocks.len() * part).div_ceil(len));
    [rest, part].map(|blocks| {
        let mut rows: Vec<u32> = blocks.iter().cloned().flatten().map(|row| row as u32).collect();
        rows.sort_unstable();
        Class { rows, gap }
    })
}
