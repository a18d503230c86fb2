//! One normal's rows become its levels and limits.

use anyhow::Result;

use super::distributions::OwnedDistributions;
use super::levels::{self, Levels};
use super::limits::{Exposure, LEAST_MIX_EFFECT};
use super::prototypes::{self, Prototypes};
use super::recorder::{Row, Stream};
use super::{OwnedNormal, tables};
use crate::baseline::model::{MixLimits, ModelNormal, ModelTables, Reading, Score};
use crate::calibrate::Notes;
use crate::outputs::Signature;
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{mean, ranked};
use crate::stats::table::Table;

/// The smallest rise of the mean score that counts, in standard deviations.
const LEAST_EFFECT: f32 = 0.25;
/// The smallest share of outliers that counts.
const LEAST_OUTLIERS: f32 = 0.18;
/// `outliers` and `label_shift` each get this part of the budget.
const SMALL_PART: f32 = 0.1;
/// Dependence is measured over runs of so many frames. Slower changes widen the slack instead.
const RUN: usize = 512;
/// A reference that is worth fewer independent frames earns a warning.
const ENOUGH: f32 = 100.0;

pub(super) fn fit(
    rows: &[&Row],
    tables: &ModelTables,
    stream: Stream,
    budget: f32,
    notes: &mut Notes,
) -> Result<OwnedNormal> {
    let (classes, is_detector) = (tables.classes.into(), tables.signature == Signature::Detector);
    let readings = read(rows, tables);
    let busy: Vec<_> = readings.iter().filter(|reading| reading.count() > 0).collect();
    let of_residuals = Dependence::of(&levels::residuals(&busy, classes));
    let is_serial = of_residuals != Dependence::NONE || prototypes::are_serial(&busy);
    let Prototypes { directions, distances, sides } = prototypes::fit(&busy, is_serial);
    let levels = Levels::fit(&busy, &distances, classes, is_detector, in_a_row(of_residuals));
    let shares = tables::shares(busy.iter().flat_map(|reading| reading.class_weights()), classes);
    let mut normal = ModelNormal {
        period: stream.period,
        confidence: mean(&Vec::from_iter(busy.iter().map(|reading| reading.confidence))) as f32,
        prototypes: &directions,
        levels: levels.view(),
        mix: MixLimits { shares: shares.view(), ..MixLimits::default() },
        traffic: is_detector.then(Default::default),
        ..ModelNormal::default()
    };

    let score_all = |normal: &ModelNormal| {
        Vec::from_iter(busy.iter().zip(&distances).map(|(one, &far)| normal.score(one, far, true)))
    };
    let values_of = |scores: &[Score]| Vec::from_iter(scores.iter().map(|score| score.value));
    let dependence = Dependence::of(&values_of(&score_all(&normal)));
    // The dependence widens the bound on a score, so they are taken again.
    normal.dependence = in_a_row(dependence);
    let scores = score_all(&normal);
    let values = values_of(&scores);
    let exposure = Exposure { stream, budget };
    limit_scores(&mut normal, &scores, dependence, exposure);
    // On video the embeddings always lean, toward whatever is in view.
    normal.lean = (!is_serial && !sides.is_empty()).then(|| exposure.lean(&sides, normal.degraded));
    limit_mix(&mut normal, &readings, dependence, Exposure { stream, budget: budget * SMALL_PART });
    let distributions = OwnedDistributions::new(&busy, &values, &distances, tables.rounds);
    normal.distributions = distributions.view();
    describe(&normal, busy.len(), notes);
    Ok(OwnedNormal(postcard::to_stdvec(&normal)?))
}

/// How many frames in a row are worth one.
fn in_a_row(dependence: Dependence) -> f32 {
    (RUN as f64 / dependence.effective(RUN)).max(1.0) as f32
}

/// The rows' readings. Stills that come class by class are shuffled: their order is not a time's.
fn read<'a>(rows: &[&'a Row], tables: &ModelTables) -> Vec<Reading<'a>> {
    let read = |row: &&'a Row| {
        let mut reading = tables.read(&row.outputs());
        reading.found = row.found();
        reading
    };
    let mut readings: Vec<_> = rows.iter().map(read).collect();
    if is_grouped(&Vec::from_iter(rows.iter().filter_map(|row| row.label))) {
        let all = Vec::from_iter(&readings);
        let residuals = levels::residuals(&all, tables.classes.into());
        // Stills of one class are somewhat alike, but frames of a video are far more so.
        if Dependence::of(&residuals).effective(8) > 4.0 && !prototypes::are_serial(&all) {
            fastrand::Rng::with_seed(0).shuffle(&mut readings);
        }
    }
    readings
}

/// Whether labels come class by class, as they do from a folder for each.
pub(crate) fn is_grouped(labels: &[u32]) -> bool {
    let runs: Vec<_> = labels.chunk_by(|a, b| a == b).map(|run| run[0]).collect();
    runs.len() > 1 && runs.len() == std::collections::HashSet::<_>::from_iter(&runs).len()
}

fn limit_scores(normal: &mut ModelNormal, scores: &[Score], of: Dependence, exposure: Exposure) {
    let column = |of: fn(&Score) -> f32| Vec::from_iter(scores.iter().map(of));
    let steps = scores.windows(2).map(|pair| (pair[1].unbounded - pair[0].unbounded).powi(2));
    normal.step = mean(&Vec::from_iter(steps)) as f32;

    normal.effective_frames = of.effective(scores.len()) as f32;
    normal.degraded = exposure.cusum(&column(|score| score.value), LEAST_EFFECT, normal);
    let exposure = Exposure { budget: exposure.budget * SMALL_PART, ..exposure };
    let least = LEAST_OUTLIERS * Score::OUTLIER;
    normal.outliers = exposure.cusum(&column(Score::strangeness), least, normal);
}

fn limit_mix(normal: &mut ModelNormal, readings: &[Reading], of: Dependence, exposure: Exposure) {
    let counts: Vec<_> = readings.iter().map(|reading| reading.found as f32).collect();
    let busy = readings.iter().filter(|reading| reading.count() > 0);
    let of_class = |class: usize| {
        let parts = busy.clone().map(|reading| {
            reading.class_weights().filter(|one| one.0 == class).map(|one| one.1).sum::<f32>()
        });
        Dependence::of(&Vec::from_iter(parts))
    };
    let of_classes = commonest(normal.mix.shares).map(of_class);
    let dependence = of_classes.fold(of.max(Dependence::of(&counts)), Dependence::max);
    let mix = &mut normal.mix;
    mix.dependence = in_a_row(dependence);
    mix.effective_frames = dependence.effective(busy.count()) as f32;
    mix.chi_squared = exposure.chi_squared(mix.shares.len(), mix.dependence);
    mix.effect = LEAST_MIX_EFFECT;
    let (effect, range) = exposure.replay_mix(readings, normal);
    normal.mix.effect = effect;
    normal.traffic = normal.traffic.map(|_| exposure.traffic(&counts, range));
}

/// The few classes whose comings and goings show the pace of the whole mix.
fn commonest(shares: Table) -> impl Iterator<Item = usize> {
    ranked(shares.values().map(f64::from)).into_iter().take(3)
}

fn describe(normal: &ModelNormal, frames: usize, notes: &mut Notes) {
    let (confidence, worth) = (100.0 * normal.confidence, normal.effective_frames);
    if let Some(traffic) = normal.traffic {
        if frames == 0 {
            let warning = "The detector found nothing, so its silence cannot raise an alert.";
            return notes.warnings.push(warning.into());
        }
        notes.learned.push(format!(
            "The detector finds {:.2} objects a frame; {:.0} frames without one are a collapse.",
            traffic.mean, traffic.silence_limit
        ));
    }
    let worth_in_words =
        format!("{worth:.0} independent {}", if worth < 1.5 { "frame" } else { "frames" });
    notes.learned.push(format!(
        "The model's confidence is {confidence:.0} %, over {frames} frames that are worth \
         {worth_in_words}."
    ));
    const SHORT: &str = "The reference is short for the model";
    if worth < ENOUGH && !notes.warnings.iter().any(|warning| warning.starts_with(SHORT)) {
        notes.warnings.push(format!(
            "{SHORT}: a normal is worth {worth_in_words}, so only large changes will be found. \
             Record until each is worth {ENOUGH:.0} or more."
        ));
    }
}
