//! Turns a verdict on each frame into the start and end of an incident.

use super::{Change, Hold, Millis};

/// A hold in time also needs this many frames, so that a slow camera is not judged on one.
const FEWEST_FRAMES: f32 = 8.0;
/// Without any time, a hold in seconds counts frames at this rate.
pub(crate) const ASSUMED_FRAME: Millis = Millis(400);
/// Healthy frames undo a suspicion at this share of the rate at which faulty ones build it, so a
/// fault that is there half of the time is still raised.
const FORGETTING: f32 = 0.5;
/// An incident ends after this many holds of health.
const CLEARING_HOLDS: f32 = 1.5;
/// Each relapse doubles that, up to this factor, so a fault that flaps is one incident.
const LONGEST_PATIENCE: f32 = 16.0;

/// The state of one alert.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Incident {
    pub active: bool,
    pub since_frame: u64,
    /// Progress toward the next change, in holds.
    progress: f32,
    /// How often the fault has come back while the incident was ending.
    relapses: u8,
    was_ending: bool,
}

/// The share of a hold that one frame is worth.
pub(super) fn share(hold: Hold, elapsed: Option<Millis>) -> f32 {
    match hold {
        Hold::Frames(frames) => 1.0 / frames.max(1) as f32,
        Hold::Time(Millis(0)) => 1.0,
        Hold::Time(hold) => {
            (elapsed.unwrap_or(ASSUMED_FRAME).0 as f32 / hold.0 as f32).min(1.0 / FEWEST_FRAMES)
        }
    }
}

impl Incident {
    /// An incident that is already open.
    pub fn open(since_frame: u64) -> Self {
        Self { active: true, since_frame, ..Self::default() }
    }

    /// Takes over a suspicion that has changed its name.
    pub fn inherit(&mut self, other: Self) {
        if other.progress > self.progress {
            *self = other;
        }
    }

    pub fn step(&mut self, present: bool, share: f32, frame: u64) -> Option<Change> {
        // Shares that should sum to a whole hold fall short of it by rounding.
        const WHOLE: f32 = 0.9999;
        match (self.active, present) {
            (false, true) => {
                if self.progress == 0.0 {
                    self.since_frame = frame;
                }
                self.progress += share;
            }
            (false, false) => self.progress = (self.progress - share * FORGETTING).max(0.0),
            (true, true) => {
                self.progress = (self.progress - 3.0 * share).max(0.0);
                if self.progress == 0.0 && core::mem::take(&mut self.was_ending) {
                    self.relapses = self.relapses.saturating_add(1);
                }
            }
            (true, false) => {
                let patience = f32::from(1u16 << self.relapses.min(15)).min(LONGEST_PATIENCE);
                // A smaller step would be lost in rounding, and the incident would never end.
                self.progress += (share / (CLEARING_HOLDS * patience)).max(f32::EPSILON);
                self.was_ending |= self.progress > 0.45;
            }
        }
        (self.progress >= WHOLE).then(|| {
            *self = Self { active: !self.active, since_frame: self.since_frame, ..Self::default() };
            if self.active { Change::Raised } else { Change::Cleared }
        })
    }
}
