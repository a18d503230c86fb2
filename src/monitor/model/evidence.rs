//! Evidence that adds up over frames, and what each frame is worth.

use crate::baseline::model::{CusumLimit, ModelNormal};
use crate::monitor::Millis;
use crate::stats::running::RunningMean;

/// Evidence stops growing here, so that a long incident ends as soon as a short one.
const CEILING: f32 = 1.25;
/// An incident ends when its evidence falls to this.
const FLOOR: f32 = 0.5;
/// While an incident lasts, the slack rises toward half its size, but no further than this or
/// three times its own, lest trouble that only eases be taken for health.
const MOST_SLACK: f32 = 1.25;
/// Where frames move far more slowly than the reference's, their worth is only a guess, so this
/// many standard deviations are taken off their scores.
const SLOW_DISCOUNT: f32 = 1.0;
/// The independent frames over which the size of a shift is averaged.
pub(super) const MEMORY: f32 = 200.0;
/// The least score of an alert that has not yet cleared.
pub(super) const STILL_PRESENT: f32 = 1.01;

/// Page's cumulative sum, as a share of its limit, with hysteresis.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cusum {
    pub level: f32,
    pub is_raised: bool,
    /// The mean score since the sum last left zero.
    pub shift: RunningMean,
    /// The frames since then.
    pub age: u32,
}

impl Cusum {
    /// Adds a score that is worth `worth` independent ones.
    pub fn add(&mut self, score: f32, worth: f32, CusumLimit { slack, limit }: CusumLimit) {
        self.shift.add(score, worth, MEMORY);
        self.age = self.age.saturating_add(1);
        // Halfway between health and this incident tells the two apart soonest.
        let halfway = (self.shift.value / 2.0).min(MOST_SLACK.max(3.0 * slack));
        let slack = if self.is_raised { slack.max(halfway) } else { slack };
        self.level = (self.level + worth * (score - slack) / limit).min(CEILING);
        if self.level <= if self.is_raised { FLOOR } else { 0.0 } {
            *self = Self::default();
        }
    }

    /// The alert's score. It passes 1 only when `may_raise` agrees.
    pub fn judge(&mut self, may_raise: bool) -> f32 {
        self.is_raised |= may_raise && self.level > 1.0;
        if self.is_raised { self.level.max(STILL_PRESENT) } else { self.level.min(1.0) }
    }
}

/// How much one frame counts.
pub(super) struct Weight {
    /// How many of the reference's frames it is worth, up to 1.
    pub frames: f32,
    /// Taken off its score.
    pub discount: f32,
}

/// How fast frames come and how much each adds, so that more frames are not more evidence.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Pace {
    last_time: Option<Millis>,
    interval: RunningMean,
    last_score: Option<f32>,
    /// The squared change of the score: over a moment, which shows a standstill, and over a long
    /// while, which a lively moment does not sway.
    steps: [RunningMean; 2],
}

impl Pace {
    /// Notes a frame's time.
    pub fn tick(&mut self, time: Option<Millis>) {
        if let (Some(now), Some(last)) = (time, self.last_time) {
            self.interval.add(now.0.saturating_sub(last.0) as f32, 1.0, 8.0);
        }
        self.last_time = time;
    }

    /// The share of one of the reference's frames that passes with a frame, up to 1.
    pub fn rate(&self, normal: &ModelNormal) -> f32 {
        let interval = self.interval.get().filter(|_| normal.period > 0.0);
        interval.map_or(1.0, |interval| (interval / normal.period).clamp(0.001, 1.0))
    }

    /// Notes a frame's score, and says how to weigh it.
    pub fn weigh(&mut self, score: f32, normal: &ModelNormal) -> Weight {
        let change = self.last_score.replace(score).map(|last| (score - last) * (score - last));
        // Bounded, so that one jump does not pass for lasting movement.
        let change = change.unwrap_or(normal.step).min(8.0 * normal.step);
        let [moment, lasting] = &mut self.steps;
        moment.add(change, 1.0, 16.0);
        lasting.add(change, 1.0, 512.0);
        let novelty = normal.novelty(moment.value.min(lasting.value));
        // Independent frames stay so at any rate. The discount more than pays for their number.
        let is_independent = normal.dependence < 1.5 && lasting.value > 0.7 * normal.step;
        let rate = self.rate(normal).max(if is_independent { 0.75 } else { 0.0 });
        // A model that is stuck on one bad answer must still be caught.
        let least = (self.interval.value / 2000.0).max(0.02) * normal.dependence;
        let novelty = novelty.max(least).min(1.0);
        Weight { frames: rate.min(novelty), discount: SLOW_DISCOUNT * (1.0 - novelty) }
    }
}
