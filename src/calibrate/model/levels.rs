//! What is usual for each predicted class.

use crate::baseline::model::{ClassLevels, Reading};
use crate::stats::numeric::{mean, quantile, sorted, variance};
use crate::stats::table::OwnedTable;

/// A class needs so many predictions for levels of its own.
const FAMILIAR: usize = 20;
/// Floors under the standard deviations of the disagreement and of the distance's root, so that a
/// reference that hardly varies does not make every small change a large one.
const LEAST_SPREADS: [f32; 2] = [0.02, 0.03];
/// The floor for a detector's confidence.
const LEAST_DETECTOR_SPREAD: f32 = 0.1;
/// The floor under a class's spread, in units of those standard deviations.
const LEAST_SPREAD: f32 = 0.5;
/// An outlier lies further out than this share of the reference,
const REACH_QUANTILE: f64 = 0.975;
/// and at least this far past its mean distance.
const LEAST_REACH: f32 = 0.05;

/// The storage behind a [`ClassLevels`].
pub(super) struct Levels {
    weights: [f32; 2],
    familiar_share: f32,
    tables: [OwnedTable; 3],
}

impl Levels {
    /// `distances` has one for each reading; `dependence` readings in a row are worth one.
    pub fn fit(
        readings: &[&Reading],
        distances: &[f32],
        classes: usize,
        is_detector: bool,
        dependence: f32,
    ) -> Self {
        let weights = weights(readings, distances, is_detector);
        let unfitted = ClassLevels { weights, ..ClassLevels::default() };
        let (mut raw, mut far) = (vec![Vec::new(); classes], vec![Vec::new(); classes]);
        for (reading, &distance) in readings.iter().zip(distances) {
            for (class, disagreement) in reading.predictions() {
                raw[class].push(unfitted.raw_score(disagreement, distance));
                far[class].push(distance);
            }
        }
        let all = raw.concat();
        let spread = |values: &[f32]| (variance(values).sqrt() as f32).max(LEAST_SPREAD);
        let (pooled, reach_of_all) =
            ([mean(&all) as f32, spread(&all)], reach(distances, dependence));
        // A mean of few predictions may be too low by chance, more so than the commonest class's.
        let doubt = |count: usize| (2.0 * (dependence / count as f32).sqrt()).min(2.0);
        let least_doubt = doubt(raw.iter().map(Vec::len).max().unwrap_or(0));
        let by_class = raw.iter().zip(&far).map(|(raw, far)| {
            if raw.len() < FAMILIAR {
                return [pooled[0], pooled[1], reach_of_all];
            }
            let spread = spread(raw).max(0.7 * pooled[1]);
            let level = mean(raw) as f32 + spread * (doubt(raw.len()) - least_doubt);
            [level, spread, reach(far, dependence).max(reach_of_all)]
        });
        let by_class: Vec<_> = by_class.collect();
        Self {
            weights,
            familiar_share: (FAMILIAR as f32 - 0.5) / all.len().max(1) as f32,
            tables: [0, 1, 2].map(|part| by_class.iter().map(|class| class[part]).collect()),
        }
    }

    pub fn view(&self) -> ClassLevels<'_> {
        let [means, spreads, reaches] = self.tables.each_ref().map(OwnedTable::view);
        let Self { weights, familiar_share, .. } = *self;
        ClassLevels { weights, familiar_share, means, spreads, reaches }
    }
}

/// Gives the disagreement and the distance the same say.
fn weights(readings: &[&Reading], distances: &[f32], is_detector: bool) -> [f32; 2] {
    let disagreements: Vec<_> = readings.iter().map(|reading| reading.disagreement()).collect();
    let roots: Vec<_> = distances.iter().map(|distance| distance.sqrt()).collect();
    let [least, least_root] = LEAST_SPREADS;
    let least = if is_detector { LEAST_DETECTOR_SPREAD } else { least };
    [(disagreements, least), (roots, least_root)]
        .map(|(values, least)| 1.0 / (variance(&values).sqrt() as f32).max(least))
}

/// The distance past which a frame is an outlier. Few frames leave room for doubt.
fn reach(distances: &[f32], dependence: f32) -> f32 {
    let doubt = 2.0 * (dependence / distances.len().max(1) as f32).sqrt();
    let far = quantile(&sorted(distances), REACH_QUANTILE) * (1.0 + doubt);
    far.max(mean(distances) as f32 + LEAST_REACH)
}

/// Each reading's disagreement less the mean for its class.
pub(super) fn residuals(readings: &[&Reading], classes: usize) -> Vec<f32> {
    let mut by_class = vec![Vec::new(); classes];
    readings.iter().for_each(|reading| by_class[reading.class()].push(reading.disagreement()));
    let means: Vec<_> = by_class.iter().map(|values| mean(values) as f32).collect();
    readings.iter().map(|reading| reading.disagreement() - means[reading.class()]).collect()
}
