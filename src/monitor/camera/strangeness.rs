//! How often the picture turns strange for a moment.

use crate::monitor::Millis;

/// Spells are remembered for about so many frames, or so long if that is longer.
const MEMORY_FRAMES: f32 = 300.0;
const MEMORY_MILLIS: f32 = 120_000.0;
/// The spells in memory that make an incident where the reference had none.
const FEWEST_SPELLS: f32 = 10.0;
/// A spell ends after a second well within every limit.
const ORDINARY: f32 = 0.9;
const CALM: Millis = Millis(1_000);

/// Counts the starts of strange spells, so that one long spell is drift and many short ones are outliers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strangeness {
    /// The calm that must still pass before the last spell is over.
    lingering: Millis,
    pub spells: f32,
    raised: bool,
}

impl Strangeness {
    /// A spell begins at this score, well past a limit.
    pub const STRANGE: f32 = 1.4;

    /// Whether a spell begins with a frame of this score.
    pub fn begins(&mut self, score: f32, elapsed: Option<Millis>) -> bool {
        let begins = score > Self::STRANGE && self.lingering == Millis(0);
        if score > Self::STRANGE {
            self.lingering = CALM;
        } else if score < ORDINARY {
            self.lingering.0 = self.lingering.0.saturating_sub(elapsed.unwrap_or(CALM).0);
        }
        begins
    }

    /// The count of spells over what `usual_rate` of them a frame allows.
    pub(super) fn step(&mut self, score: f32, usual_rate: f32, elapsed: Option<Millis>) -> f32 {
        let frame_millis = elapsed.map_or(f32::MAX, |elapsed| elapsed.0.max(1) as f32);
        let memory = MEMORY_FRAMES.max(MEMORY_MILLIS / frame_millis);
        let limit = FEWEST_SPELLS + 3.0 * usual_rate * memory;
        let begun = f32::from(u8::from(self.begins(score, elapsed)));
        self.spells = (self.spells * (1.0 - 1.0 / memory) + begun).min(1.5 * limit);
        let score = self.spells / if self.raised { limit / 2.0 } else { limit };
        self.raised = score > 1.0;
        score
    }
}
