//! How often the picture turns strange for a moment.

use crate::monitor::Millis;

/// Spells are remembered for about so many frames, or so long if that is longer.
const MEMORY_FRAMES: f32 = 300.0;
const MEMORY_MILLIS: f32 = 120_000.0;
/// The spells in memory that make an incident where the reference had none.
const FEWEST_SPELLS: f32 = 8.0;

/// Counts the starts of strange spells, so that one long spell is drift and many short ones are outliers.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Strangeness {
    strange: bool,
    pub spells: f32,
    raised: bool,
}

impl Strangeness {
    /// Whether a spell begins with a frame of this score. One that hovers at its limit begins only one.
    pub fn begins(&mut self, score: f32) -> bool {
        let was_strange = self.strange;
        self.strange = score > if was_strange { 0.7 } else { 1.0 };
        self.strange && !was_strange
    }

    /// The count of spells over what `usual_rate` of them a frame allows.
    pub(super) fn step(&mut self, score: f32, usual_rate: f32, elapsed: Option<Millis>) -> f32 {
        let frame_millis = elapsed.map_or(f32::MAX, |elapsed| elapsed.0.max(1) as f32);
        let memory = MEMORY_FRAMES.max(MEMORY_MILLIS / frame_millis);
        let limit = FEWEST_SPELLS + 3.0 * usual_rate * memory;
        let begun = f32::from(u8::from(self.begins(score)));
        self.spells = (self.spells * (1.0 - 1.0 / memory) + begun).min(1.5 * limit);
        let score = self.spells / if self.raised { limit / 2.0 } else { limit };
        self.raised = score > 1.0;
        score
    }
}
