//! How the model behaves in one normal, and how a frame is scored against that.

use serde::{Deserialize, Serialize};

use super::{ModelTables, Reading};
use crate::outputs::embedding::{self, Nearest};
use crate::stats::table::Table;

/// The D3M table has a row for windows of 1, 2, 4, … frames: this many.
pub(crate) const WINDOW_SIZES: usize = 10;
/// Its columns are the quantiles at these standard normal deviates.
pub(crate) const WINDOW_DEVIATES: [f32; 5] = [0.0, 1.0, 1.645, 2.1, 2.5];
/// No frame counts for more standard deviations than this, so that none raises an alert alone.
const LARGEST_SCORE: f32 = 4.0;
/// A prediction of a class that the reference hardly held is taken on trust from this confidence.
const CONFIDENT: f32 = 0.8;

/// How the model behaves in one normal.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelNormal<'a> {
    /// How many independent predictions the reference was worth.
    pub(crate) effective_frames: f32,
    /// How many predictions in a row are worth one independent one.
    pub(crate) dependence: f32,
    /// The usual time between frames in milliseconds, or 0 if they had no time.
    pub(crate) period: f32,
    /// The mean squared difference between successive scores.
    pub(crate) step: f32,
    pub(crate) confidence: f32,
    /// Directions that stand for the reference's embeddings, laid end to end.
    pub(crate) prototypes: &'a [u8],
    pub(crate) levels: ClassLevels<'a>,
    pub(crate) degraded: CusumLimit,
    /// Where there are embeddings, and they do not repeat each other.
    pub(crate) lean: Option<LeanLimit>,
    pub(crate) outliers: CusumLimit,
    pub(crate) mix: MixLimits<'a>,
    /// For a detector.
    pub(crate) traffic: Option<Traffic>,
    pub(crate) distributions: Distributions<'a>,
}

/// What is usual for each predicted class, so that a change of classes is no change of score.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ClassLevels<'a> {
    /// The weights of the disagreement and of the distance's square root in the raw score.
    pub weights: [f32; 2],
    /// A class with a smaller share than this had too few frames for levels of its own.
    pub familiar_share: f32,
    #[serde(borrow)]
    pub means: Table<'a>,
    pub spreads: Table<'a>,
    /// The distance past which a frame is an outlier.
    pub reaches: Table<'a>,
}

/// The settings of a cumulative sum, in standard deviations.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CusumLimit {
    /// Only what exceeds this adds up: it is the smallest effect that counts.
    pub slack: f32,
    pub limit: f32,
}

/// When embeddings miss their prototypes all on one side, and what follows from it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct LeanLimit {
    /// The greatest lean in the reference.
    pub usual: f32,
    /// The share of the limit of `model_degraded` that a clear lean stands in for.
    pub head_start: f32,
    /// The frames after which it may be given again.
    pub renewed_after: u32,
}

/// The mix of predicted classes, and how far it may move.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct MixLimits<'a> {
    #[serde(borrow)]
    pub shares: Table<'a>,
    /// How many independent frames the shares rest on.
    pub effective_frames: f32,
    /// How many frames in a row are worth one.
    pub dependence: f32,
    /// A class has moved when it passes both this χ² and this effect.
    pub chi_squared: f32,
    pub effect: f32,
}

/// How much a detector finds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Traffic {
    /// Detections a frame: their mean and standard deviation.
    pub mean: f32,
    pub spread: f32,
    /// The mean in the quietest and the busiest spell.
    pub range: [f32; 2],
    /// The longest silence, and the one that is a collapse, in frames.
    pub longest_silence: f32,
    pub silence_limit: f32,
}

/// The reference's distributions, for batch tests.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Distributions<'a> {
    /// The D3M table: quantiles of a window's mean score, times the root of its size.
    #[serde(borrow)]
    pub windows: Table<'a>,
    /// The mean disagreement in each of some equally likely ranges.
    pub disagreements: Table<'a>,
    /// The logarithm of the entropy at the middle of each of some equally likely ranges.
    pub log_entropies: Table<'a>,
    /// Evenly spaced percentiles of the distance to the prototypes, from 0 to 100.
    pub distances: Table<'a>,
}

/// How one frame compares with one normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Score {
    /// The `d3m` score, in standard deviations above what is usual for its class.
    pub value: f32,
    /// The same, not yet bounded.
    pub unbounded: f32,
    pub is_outlier: bool,
}

impl Score {
    /// The strangeness of an outlier.
    pub const OUTLIER: f32 = LARGEST_SCORE;

    /// What the frame adds to the evidence for `outliers`.
    pub fn strangeness(&self) -> f32 {
        if self.is_outlier { Self::OUTLIER } else { 0.0 }
    }
}

impl ClassLevels<'_> {
    pub fn raw_score(&self, disagreement: f32, distance: f32) -> f32 {
        self.weights[0] * disagreement + self.weights[1] * libm::sqrtf(distance)
    }
}

impl ModelNormal<'_> {
    /// The model's mean confidence in the reference.
    pub fn confidence(&self) -> f32 {
        self.confidence
    }

    /// The prototype that is nearest to a frame's embedding.
    pub(crate) fn nearest(&self, reading: &Reading) -> Nearest {
        embedding::nearest(&reading.direction, self.prototypes)
    }

    /// Scores a frame that has predictions. With `trusting`, a confident one of a class that the
    /// reference hardly held is no sign of harm: there is nothing to compare it with.
    pub(crate) fn score(&self, reading: &Reading, distance: f32, trusting: bool) -> Score {
        let levels = &self.levels;
        let (mut sum, mut is_outlier) = (0.0, false);
        for (class, disagreement) in reading.predictions() {
            let raw = levels.raw_score(disagreement, distance);
            let score = (raw - levels.means.at(class)) / levels.spreads.at(class);
            let is_new = self.mix.shares.at(class) < levels.familiar_share;
            let is_trusted =
                trusting && is_new && (self.traffic.is_some() || reading.confidence >= CONFIDENT);
            sum += if is_trusted { score.min(0.0) } else { score };
            is_outlier |= !is_trusted && distance > levels.reaches.at(class);
        }
        let unbounded = sum / reading.count().max(1) as f32;
        // On slow video an independent frame takes seconds, so a gross change may count double.
        let gross = libm::sqrtf(libm::sqrtf(self.dependence)).clamp(1.0, 2.0);
        let largest = LARGEST_SCORE * if is_outlier { gross } else { 1.0 };
        Score { value: unbounded.max(-LARGEST_SCORE).min(largest), unbounded, is_outlier }
    }

    /// How far the scores have lately moved from frame to frame, `step`, says that frames repeat
    /// each other more than the reference's did: this is what one is then worth, from 0 to 1.
    pub(crate) fn novelty(&self, step: f32) -> f32 {
        // A slow AR(1) series is worth half the ratio; chance alone can halve that of a fast one.
        let ratio = if self.step > 0.0 { step / self.step } else { 1.0 };
        (ratio * (0.5 + 3.0 * ratio)).min(1.0)
    }

    pub(in crate::baseline) fn fits(&self, tables: &ModelTables) -> bool {
        let (levels, stored) = (&self.levels, &self.distributions);
        let by_class = [levels.means, levels.spreads, levels.reaches, self.mix.shares];
        let others = [stored.disagreements, stored.log_entropies, stored.distances];
        let sizes = [self.effective_frames, self.dependence, self.mix.dependence];
        by_class.iter().all(|table| table.holds(tables.classes.into()))
            && others.iter().all(|table| !table.is_empty() && table.holds(table.len()))
            && stored.windows.holds(WINDOW_SIZES * WINDOW_DEVIATES.len())
            && self.prototypes.len().is_multiple_of(tables.folded_width())
            && sizes.iter().all(|size| (1.0..=f32::MAX).contains(size))
    }
}
