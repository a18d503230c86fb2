//! From the symptoms of one picture to their one cause.

use super::cover::grown;
use super::diagnosis::{ALERTS, Case, Diagnosis};
use super::look::CODES_A_STOP;
use super::measure::Measure::*;
use super::relief::is_displaced;
use crate::monitor::Alert::{self, *};

/// Below this level, in stops, a plain patch may as well be unlit as hidden.
const DIM: f32 = 5.2;

/// The first symptom in the order of [`ALERTS`], but for the exceptions here. `sudden` says that
/// the picture has lost its likeness to the normal within seconds.
pub(super) fn of(case: &Case, symptoms: &Diagnosis, sudden: bool) -> Option<Alert> {
    // Blur and noise wipe out faint edges as a cover does, but leave light and shade where they were.
    let veiled = (symptoms.shows(TooBlurry) || symptoms.shows(Noisy)) && case.low(Layout) < 0.15;
    let patched = symptoms.shows(Obstructed) && case.rest_is_intact();
    // The search for a displaced view costs several frames' work, so it is spared where it can be.
    let plainly_other = veiled
        || (patched && case.holds_a_side())
        || [TooDark, TooBright, LowContrast, Noisy]
            .into_iter()
            .any(|alert| symptoms.score(alert) > 1.5);
    // Edges along the way of a pan stay in place, so a displaced view may be under its limit.
    if symptoms.score(Moved) > 0.6
        && !plainly_other
        && is_displaced(&case.look.relief, case.comparison.relief)
    {
        return Some(Moved);
    }
    // Shadows, parked things and the seasons wear a likeness down too, but slowly.
    let shows = |alert| {
        symptoms.shows(alert)
            && (alert != Moved || sudden || case.comparison.measures[Likeness] < 0.15)
    };
    let first = ALERTS.into_iter().find(|&alert| shows(alert))?;
    let clipped = case.high(Clipped) > 1.0;
    // A cover with a texture of its own shows only in the edges that it takes the place of.
    let replaced = shows(Moved) && case.holds_a_side() && case.is_lit_as_usual() && !clipped;
    let all_hidden = case.is_featureless() && !clipped && case.look.measures[Level] > DIM;

    Some(if case.lamps_went_out() && first != TooDark {
        SceneDrift
    } else if all_hidden || (!veiled && (replaced || patched)) {
        Obstructed
    } else if case.is_elsewhere()
        || first == Moved
        || (first == TooBlurry && shows(Moved) && !veiled)
    {
        match (case.normal.fixed && !case.is_in_place(), shows(Obstructed) && case.holds_a_side()) {
            (true, _) => Moved,
            (_, true) => Obstructed,
            _ => SceneDrift,
        }
    } else if first == TooBright && !clipped && shows(LowContrast) {
        // Haze lifts the level as well, but glare does not flatten the picture until it clips.
        LowContrast
    } else {
        first
    })
}

impl Case<'_> {
    /// A cover leaves the rest of the picture as it was, where other faults touch all of it.
    fn rest_is_intact(&self) -> bool {
        let cover = &self.comparison.cover;
        let rest = self.look.open & !grown(cover.patch);
        let share = |some: u64, all: u64| {
            ((some & all).count_ones() as f32 + 0.5) / (all.count_ones() as f32 + 0.5)
        };
        let lines_up =
            share(cover.matched, rest & cover.edged) > if self.normal.fixed { 0.35 } else { 0.12 };
        rest.count_ones() >= 4
            && share(cover.intact, rest) > 0.66
            && lines_up
            && self.is_lit_as_usual()
    }

    /// At night, a patch that has gone black is far more often unlit than hidden.
    fn lamps_went_out(&self) -> bool {
        let patch = self.comparison.cover.patch;
        let is_black = |&(tile, &level): &(usize, &u8)| {
            patch >> tile & 1 == 1 && f32::from(level) < DIM * CODES_A_STOP
        };
        let black = self.look.levels().iter().enumerate().filter(is_black).count() as u32;
        let lamplit =
            self.usual(Highlights) - self.usual(Level) > 1.2 && self.low(Highlights) < 1.0;
        lamplit
            && self.high(Cover) > 0.5
            && 2 * black > patch.count_ones()
            && self.comparison.measures[Likeness] > 0.3
    }

    fn is_lit_as_usual(&self) -> bool {
        (self.comparison.cover.exposure.abs() as f32) < 0.7 * CODES_A_STOP
    }

    fn holds_a_side(&self) -> bool {
        self.comparison.measures[Likeness] > 0.15 && self.comparison.cover.holds_a_side()
    }

    /// Enough edges are where they belong that the camera cannot have moved.
    fn is_in_place(&self) -> bool {
        let cover = &self.comparison.cover;
        self.comparison.measures[Likeness] > 0.45 && (cover.holds_a_side() || cover.holds_a_row())
    }

    /// No change of light makes it like the normal.
    fn is_unlike(&self) -> bool {
        let (layout, likeness) = (self.low(Layout), self.low(Likeness));
        let lost = self.comparison.measures[Likeness] < 0.25 && likeness > 0.7 && layout > 0.5;
        lost || (layout > 1.0 && (likeness > 1.0 || !self.normal.fixed))
    }

    /// The picture of another place.
    fn is_elsewhere(&self) -> bool {
        self.is_unlike()
            && !self.is_featureless()
            && !self.look.is_blank()
            && self.look.measures[Clipped] < 0.3
    }

    /// Not even a faint trace of the scene is left, and nothing has come in its place.
    fn is_featureless(&self) -> bool {
        self.is_unlike() && self.look.measures[Structure] < 0.2
    }
}
