//! The limits that keep a healthy stream within its budget of false incidents.

use super::recorder::{BLOCK, Stream};
use crate::baseline::model::{CusumLimit, LeanLimit, ModelNormal, Reading, Traffic};
use crate::monitor::model::lean;
use crate::monitor::model::mix::{self, Window};
use crate::outputs::embedding::{Direction, FOLDED_WIDTH};
use crate::stats::numeric::{mean, variance};

const MONTH_MILLIS: f32 = 30.0 * 86_400_000.0;
/// Frames without a time are taken to come ten a second.
const ASSUMED_PERIOD: f32 = 100.0;
/// A limit lies this factor past the worst that the reference itself reached.
const MARGIN: f32 = 1.25;
/// No limit is so low that two frames reach it.
const LOWEST_LIMIT: f32 = 8.0;
/// The budget must also hold under a harmless change that lifts the scores by this much.
const HARMLESS: f32 = 0.06;
/// The most of a limit that a lean stands in for. Chance makes up the rest about 3 times in 100,
const MOST_HEAD_START: f32 = 0.75;
/// so this many head starts cost a quarter of a false incident.
const HEAD_STARTS_AN_INCIDENT: f32 = 8.0;
/// The lean that chance reaches in a long reference: 2.5 times that of the usual frame.
const LEAST_LEAN: f32 = 2.5 / (2.0 * lean::MEMORY);
/// However short the reference, a gross change must still exceed the slack.
const MOST_UNCERTAINTY: f32 = 1.75;
/// Slow changes of level are looked for in spells of so many independent frames.
const SPELL: f32 = 64.0;
/// The smallest change of a class's share that counts, as Cohen's h: 1 % to 6 %, or 50 % to 65 %.
pub(super) const LEAST_MIX_EFFECT: f32 = 0.3;
/// A detector that was never silent is taken to have had lulls of so many frames.
const SHORTEST_SILENCE: f32 = 5.0;

/// What a limit must allow for.
#[derive(Clone, Copy)]
pub(super) struct Exposure {
    pub stream: Stream,
    /// False incidents a month.
    pub budget: f32,
}

impl Exposure {
    /// The frames that should pass for each false incident.
    fn frames_per_incident(&self) -> f32 {
        let period = if self.stream.period > 0.0 { self.stream.period } else { ASSUMED_PERIOD };
        (MONTH_MILLIS / period / self.budget.max(1e-6)).max(1000.0)
    }

    /// The rows that stand for a spell of so many frames. A thinned reference has fewer for it,
    /// but a few blocks are needed to tell a slow change from noise.
    fn rows_for(&self, frames: f32) -> f32 {
        (frames / self.stream.stride).max(frames.min(6.0 * BLOCK as f32))
    }

    /// For a sum of `scores`, which are about standard normal or less spread, in the reference.
    pub fn cusum(&self, scores: &[f32], least_slack: f32, normal: &ModelNormal) -> CusumLimit {
        let dependence = normal.dependence;
        // Few frames leave the mean in doubt, and very few the spread and the dependence too.
        let frames = normal.effective_frames;
        let uncertain = (2.0 / frames.sqrt() + 15.0 / frames).min(MOST_UNCERTAINTY);
        let slack = least_slack + uncertain + MARGIN * self.slow_excess(scores, dependence);
        // Siegmund's approximation of the mean run length, solved for the limit.
        let rate = decay_rate(scores, slack - HARMLESS);
        let runs = self.frames_per_incident() / dependence;
        let predicted = (runs * rate * slack).ln() / rate - 1.17 / dependence;
        let levels = scores.iter().scan(0.0_f32, |level, score| {
            *level = (*level + (score - slack) / dependence).max(0.0);
            Some(*level)
        });
        let replayed = MARGIN * levels.fold(0.0, f32::max);
        CusumLimit { slack, limit: predicted.max(replayed).max(LOWEST_LIMIT) }
    }

    /// From the sides on which independent frames missed their prototypes.
    pub fn lean(&self, sides: &[Direction], degraded: CusumLimit) -> LeanLimit {
        let mut mean = [0.0; FOLDED_WIDTH];
        let leans = sides.iter().map(|side| lean::add(&mut mean, side, 1.0));
        LeanLimit {
            usual: leans.fold(LEAST_LEAN, f32::max),
            head_start: MOST_HEAD_START.min(1.0 - LOWEST_LIMIT / degraded.limit),
            renewed_after: (self.frames_per_incident() / HEAD_STARTS_AN_INCIDENT) as u32,
        }
    }

    /// How far the highest spell of the reference lies above what chance explains.
    fn slow_excess(&self, scores: &[f32], dependence: f32) -> f32 {
        let spells = scores.chunks_exact(self.rows_for(SPELL * dependence) as usize);
        let chance = ((2.0 * (spells.len().max(1) as f32).ln()).sqrt() + 1.0) / SPELL.sqrt();
        let usual = mean(scores).max(0.0) as f32;
        spells.map(|spell| mean(spell) as f32 - usual - chance).fold(0.0, f32::max)
    }

    /// The χ² that some class of some window passes no more often than the budget allows.
    pub fn chi_squared(&self, classes: usize, dependence: f32) -> f32 {
        let windows = (self.frames_per_incident() / (dependence * mix::FEWEST)).max(100.0);
        2.0 * (windows * classes as f32).ln()
    }

    /// Replays the reference through the monitor's window. Returns the effect that a class must
    /// pass, and the least and greatest count of predictions a frame.
    pub fn replay_mix(
        &self,
        readings: &[Reading],
        normal: &ModelNormal,
    ) -> (f32, Option<[f32; 2]>) {
        let worth = mix::WINDOW / self.rows_for(mix::WINDOW * normal.mix.dependence);
        let (mut window, mut shares) = (Window::default(), vec![0.0; normal.mix.shares.len()]);
        let (mut effect, mut counts) = (LEAST_MIX_EFFECT, None);
        for (index, reading) in readings.iter().enumerate() {
            window.add(&mut shares, reading, worth);
            if index % 8 > 0 || window.count.worth() < mix::FEWEST {
                continue;
            }
            let departures = window.departures(&shares, normal);
            let clear = departures.filter(|one| one.chi_squared > normal.mix.chi_squared / 2.0);
            effect = clear.map(|one| MARGIN * one.effect).fold(effect, f32::max);
            let count = window.count.value;
            let [low, high] = counts.unwrap_or([count; 2]);
            counts = Some([count.min(low), count.max(high)]);
        }
        (effect, counts)
    }

    /// From a detector's count in each frame, and its range over spells.
    pub fn traffic(&self, counts: &[f32], range: Option<[f32; 2]>) -> Traffic {
        let mean = mean(counts) as f32;
        let longest_silence = self.stream.longest_silence.max(SHORTEST_SILENCE);
        // The less of a month the reference has seen, the longer the lulls that it has missed.
        let unseen = self.frames_per_incident() / (counts.len() as f32 * self.stream.stride);
        let limit = longest_silence * unseen.cbrt().clamp(2.0, 24.0);
        Traffic {
            mean,
            spread: variance(counts).sqrt() as f32,
            range: range.unwrap_or([mean; 2]),
            longest_silence,
            silence_limit: if mean > 0.0 { limit } else { f32::INFINITY },
        }
    }
}

/// The θ for which the mean of `exp(θ (score − slack))` is 1: the chance of reaching a level falls
/// as `exp(−θ level)`. It is `2 slack` for standard normal scores, and less for skewed ones.
fn decay_rate(scores: &[f32], slack: f32) -> f32 {
    let (mut low, mut high) = (0.05, 2.0 * slack);
    for _ in 0..12 {
        let middle = (low + high) / 2.0;
        let sum: f64 = scores.iter().map(|score| f64::from(middle * (score - slack)).exp()).sum();
        *if sum > scores.len() as f64 { &mut high } else { &mut low } = middle;
    }
    low
}
