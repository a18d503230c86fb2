//! The time of each observation.

use std::time::Instant;

use tracing::warn;

use crate::monitor::Millis;

/// Media time across several sources, or the monotonic clock for a live one. It never runs back.
pub(super) struct Clock {
    started: Option<Instant>,
    fps: Option<f64>,
    /// Where the present source began.
    origin: u64,
    frames: u64,
    latest: u64,
    step: u64,
}

impl Clock {
    pub fn new(live: bool, fps: Option<f64>) -> Self {
        Self { started: live.then(Instant::now), fps, origin: 0, frames: 0, latest: 0, step: 0 }
    }

    /// The next source begins one frame's time after this one's last.
    pub fn next_source(&mut self) {
        self.origin = self.latest.saturating_add(self.step);
        self.frames = 0;
    }

    /// The time of the next frame, which may have a timestamp of its own.
    pub fn tick(&mut self, stamp: Option<Millis>) -> Option<Millis> {
        if let Some(started) = self.started {
            return Some(Millis(started.elapsed().as_millis() as u64));
        }
        if self.frames == 0 && stamp.is_some() && self.fps.is_some() {
            warn!("--fps does not apply to this source, which has timestamps of its own");
        }
        let counted = self.fps.map(|fps| (self.frames as f64 * 1000.0 / fps).round() as u64);
        self.frames += 1;
        let offset = stamp.map(|stamp| stamp.0).or(counted)?;
        let now = self.origin.saturating_add(offset).max(self.latest);
        (self.step, self.latest) = (now - self.latest, now);
        Some(Millis(now))
    }
}
