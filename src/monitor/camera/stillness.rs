//! Runs of repeated frames.

use serde::{Deserialize, Serialize};

use crate::baseline::camera::Repeats;
use crate::frame::Fingerprint;
use crate::monitor::Millis;

/// Before there is a baseline, only a long run is plainly wrong.
pub(super) const UNKNOWN_SOURCE: Repeats = Repeats { frames: 8, millis: 15_000, partial: true };

/// How long the picture has stood still. The moments sum every pixel, so a live sensor's noise
/// changes them on each frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stillness {
    previous: [[[f32; 2]; 3]; 9],
    /// Cells with something in them that the last frame repeated.
    pub repeated_cells: usize,
    pub whole: Run,
    /// All but a corner or two, where a clock may tick on.
    nearly: Run,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Run {
    pub frames: u32,
    pub millis: u32,
}

impl Run {
    fn step(&mut self, goes_on: bool, elapsed: Option<Millis>) {
        let millis = elapsed.map_or(0, |elapsed| u32::try_from(elapsed.0).unwrap_or(u32::MAX));
        let longer = Self {
            frames: self.frames.saturating_add(1),
            millis: self.millis.saturating_add(millis),
        };
        *self = if goes_on { longer } else { Self::default() };
    }
}

impl Stillness {
    pub fn step(&mut self, fingerprint: &Fingerprint, elapsed: Option<Millis>) {
        let same =
            || fingerprint.cells.iter().zip(&self.previous).filter(|(now, before)| now == before);
        let count = same().count();
        self.repeated_cells = same().filter(|(cell, _)| cell[1][1] > 0.004).count();
        self.whole.step(count == 9, elapsed);
        self.nearly.step(count >= 7 && self.repeated_cells >= 4, elapsed);
        self.previous = fingerprint.cells;
    }

    /// The run that counts, and its length over what is allowed.
    pub fn score(&self, healthy: Repeats, timed: bool) -> (Run, f32) {
        // A codec that skips still blocks can repeat a quiet scene until its next key frame.
        let (run, least_millis) = if healthy.partial {
            (self.whole, 5_000.0)
        } else {
            (self.whole.max(self.nearly), 1_000.0)
        };
        let by_frames = run.frames as f32 / (2.0 * healthy.frames as f32 + 1.0);
        let by_time = run.millis as f32 / (2.0 * healthy.millis as f32).max(least_millis);
        (run, if timed { by_frames.min(by_time) } else { by_frames })
    }
}
