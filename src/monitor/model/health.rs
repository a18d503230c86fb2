//! Whether the model has got worse.

use super::detail::{ModelDetail, ModelReadings};
use super::evidence::{Cusum, MEMORY, STILL_PRESENT};
use crate::baseline::model::{ModelNormal, ModelTables, Reading, Traffic, Verdict};
use crate::stats::running::RunningMean;

/// A model that is on average surer than this has not got worse, wherever its embeddings lie.
const SURE: f32 = 0.99;
/// A detector's confidence must fall by this much.
const LEAST_DETECTOR_FALL: f32 = 0.05;
/// Under a camera fault, a silence this many times the longest in the reference is a collapse.
const SILENCE_UNDER_FAULT: f32 = 2.0;

/// A collapse is over when the count, over so many frames,
const RECOVERY_FRAMES: f32 = 64.0;
/// is back to this share of the reference's quietest spell.
const RECOVERED: f32 = 0.7;

/// Means of what the model has said.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Recent {
    confidence: RunningMean,
    entropy: RunningMean,
    /// The two parts of each frame's verdict.
    right: RunningMean,
    unfounded: RunningMean,
    worth: RunningMean,
}

impl Recent {
    /// Adds a frame with predictions that is worth `worth` independent ones.
    pub fn add(&mut self, reading: &Reading, verdict: Option<Verdict>, worth: f32) {
        self.confidence.add(reading.confidence, 1.0, MEMORY);
        self.entropy.add(reading.entropy, 1.0, MEMORY);
        self.worth.add(worth, 1.0, MEMORY);
        if let Some(Verdict { right, unfounded }) = verdict {
            self.right.add(right, 1.0, MEMORY);
            self.unfounded.add(unfounded, 1.0, MEMORY);
        }
    }

    pub fn readings(&self, tables: &ModelTables) -> ModelReadings {
        let frames = self.right.worth() * self.worth.value;
        let verdict =
            self.right.get().map(|right| Verdict { right, unfounded: self.unfounded.value });
        ModelReadings {
            entropy: self.entropy.get(),
            confidence: self.confidence.get(),
            accuracy: tables.accuracy.and_then(|accuracy| accuracy.estimate(verdict?, frames)),
        }
    }
}

/// The evidence of D3M's score.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Doubt {
    pub sum: Cusum,
    /// Since the sum last left zero.
    lately: Recent,
    /// The confidence of the normals that the frames were compared with.
    usual: RunningMean,
}

impl Doubt {
    pub fn add(
        &mut self,
        reading: &Reading,
        verdict: Option<Verdict>,
        score: f32,
        worth: f32,
        normal: &ModelNormal,
    ) {
        self.sum.add(score, worth, normal.degraded);
        if self.sum.level == 0.0 {
            *self = Self::default();
        } else {
            self.lately.add(reading, verdict, worth);
            self.usual.add(normal.confidence, 1.0, MEMORY);
        }
    }

    /// Whether the model is less sure than it was by enough to matter. An embedding that moves
    /// while the model stays sure is a change in the world.
    pub fn is_material(&self, is_detector: bool) -> bool {
        let (now, usual) = (self.lately.confidence.value, self.usual.value);
        let least = if is_detector { LEAST_DETECTOR_FALL } else { 0.1 * usual * (1.0 - usual) };
        now < SURE && usual - now > least
    }

    pub fn detail(&self, tables: &ModelTables, picture_is_normal: bool) -> ModelDetail {
        ModelDetail::Confidence {
            now: self.lately.confidence.value,
            normal: self.usual.value,
            accuracy: self.lately.readings(tables).accuracy,
            picture_is_normal,
            frames: self.sum.age,
        }
    }
}

/// The frames for which a detector has found nothing. A frame with a detection only halves them,
/// so that a stray box does not hide a collapse.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Silence(pub f32);

impl Silence {
    /// Adds a frame that lasts for `length` of the reference's.
    pub fn add(&mut self, detections: usize, length: f32) {
        self.0 = if detections == 0 { self.0 + length } else { libm::floorf(self.0 / 2.0) };
    }
}

/// The evidence that a detector's detections have collapsed and stay away.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Collapse {
    silence: Silence,
    /// Detections a frame, lately.
    count: RunningMean,
    pub is_raised: bool,
}

impl Collapse {
    pub fn add(&mut self, detections: usize, length: f32) {
        self.silence.add(detections, length);
        self.count.add(detections as f32, length, RECOVERY_FRAMES);
    }

    pub fn judge(&mut self, traffic: Traffic, camera_is_faulty: bool) -> (f32, ModelDetail) {
        let Traffic { longest_silence: longest, silence_limit, .. } = traffic;
        let under_fault = silence_limit.min(SILENCE_UNDER_FAULT * longest);
        let limit =
            if camera_is_faulty && traffic.mean > 0.0 { under_fault } else { silence_limit };
        self.silence.0 = self.silence.0.min(2.0 * silence_limit);
        let score = self.silence.0 / limit;
        let is_back =
            self.silence.0 <= longest / 2.0 && self.count.value >= RECOVERED * traffic.range[0];
        self.is_raised = score > 1.0 || (self.is_raised && !is_back);
        let detail =
            ModelDetail::Silence { frames: self.silence.0 as u32, longest: longest as u32 };
        (if self.is_raised { score.max(STILL_PRESENT) } else { score }, detail)
    }
}
