//! Keeps a bounded sample of a stream's fingerprints.

use serde::{Deserialize, Serialize};

use super::Reference;
use crate::baseline::camera::Repeats;
use crate::calibrate::{Notes, Place, Reservoir};
use crate::frame::Fingerprint;
use crate::monitor::Millis;
use crate::monitor::camera::{Look, Run, Stillness};

/// A block is so many samples so far apart, and lasts as long as the shortest preset's hold.
const BLOCK: usize = 8;
const SPACING: Millis = Millis(500);
const MOST_BLOCKS: usize = 256;
/// What is kept of a reference that is too short to fill many blocks.
const DENSE_SAMPLES: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::calibrate) struct CameraRecorder {
    dense: Reservoir<(Place, Fingerprint)>,
    spaced: Reservoir<(Place, Fingerprint)>,
    next_sample: Millis,
    first_size: Option<[u32; 2]>,
    sizes_differ: bool,
    stillness: Stillness,
    /// The two longest finished runs of repeated frames, longest first.
    runs: [Run; 2],
    cells_repeat: bool,
}

impl Default for CameraRecorder {
    fn default() -> Self {
        Self {
            dense: Reservoir::new(1, DENSE_SAMPLES),
            spaced: Reservoir::new(BLOCK, MOST_BLOCKS),
            next_sample: Millis(0),
            first_size: None,
            sizes_differ: false,
            stillness: Stillness::default(),
            runs: Default::default(),
            cells_repeat: false,
        }
    }
}

impl CameraRecorder {
    pub fn push(&mut self, place: Place, elapsed: Option<Millis>, fingerprint: &Fingerprint) {
        self.sizes_differ |= *self.first_size.get_or_insert(fingerprint.size) != fingerprint.size;
        let run = self.stillness.whole;
        self.stillness.step(fingerprint, elapsed);
        if self.stillness.whole.frames == 0 {
            self.runs = two_longest(self.runs, run);
            self.cells_repeat |= self.stillness.repeated_cells > 0;
        }
        if self.is_short() {
            self.dense.push(|| (place, fingerprint.clone()));
        } else {
            self.dense = Reservoir::new(1, 0);
        }
        if place.time.is_none_or(|time| time >= self.next_sample) {
            // A tenth early, so that frames at twice a second are not halved by rounding.
            self.next_sample =
                Millis(place.time.unwrap_or_default().0.saturating_add(SPACING.0 * 9 / 10));
            self.spaced.push(|| (place, fingerprint.clone()));
        }
    }

    fn is_short(&self) -> bool {
        self.spaced.seen() <= DENSE_SAMPLES as u64
    }

    /// If all frames had the same.
    pub fn frame_size(&self) -> Option<[u32; 2]> {
        self.first_size.filter(|_| !self.sizes_differ)
    }

    /// `None` if there were no frames. `seconds` is the time that they covered.
    pub fn reference(&self, seconds: f32, notes: &mut Notes) -> Option<Reference> {
        let dense = self.dense.items().count() > self.spaced.items().count();
        let kept = if dense { &self.dense } else { &self.spaced };
        let count = kept.items().count();
        let unbroken = dense || kept.seen() == count as u64;
        (count > 0).then(|| Reference {
            looks: kept.items().map(|(_, fingerprint)| Look::of(fingerprint)).collect(),
            moments: kept.items().map(|(_, fingerprint)| fingerprint.moments()).collect(),
            places: kept.items().map(|(place, _)| *place).collect(),
            window: if dense { BLOCK * count / self.spaced.seen().max(1) as usize } else { BLOCK },
            block_len: if unbroken { count } else { BLOCK },
            seconds,
            repeats: self.repeats(notes),
        })
    }

    /// One long run that has no like is a camera that froze, and must not set the standard.
    fn repeats(&self, notes: &mut Notes) -> Repeats {
        let [longest, second] = two_longest(self.runs, self.stillness.whole);
        let froze = longest.frames > 8 * second.frames + 8
            && (longest.millis > 8_000 || longest.millis == 0);
        if froze {
            notes.warnings.push(format!(
                "The picture froze for {} frames of the reference. That was taken as a fault.",
                longest.frames
            ));
        }
        let Run { frames, millis } = if froze { second } else { longest };
        Repeats { frames, millis, partial: self.cells_repeat || frames > 0 }
    }
}

fn two_longest([longest, second]: [Run; 2], run: Run) -> [Run; 2] {
    [longest.max(run), second.max(longest.min(run))]
}
