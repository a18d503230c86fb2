//! From the symptoms of one picture to their one cause.

use super::CameraDetail;
use super::compare::Comparison;
use super::cover::grown;
use super::look::{CODES_A_STOP, Look};
use super::measure::Measure::{self, *};
use crate::baseline::camera::CameraNormal;
use crate::monitor::Alert;

/// The alerts that a single picture can show.
pub(super) const ALERTS: [Alert; 9] = {
    use Alert::*;
    [TooDark, TooBright, LowContrast, Noisy, TooBlurry, ColorShift, Moved, Obstructed, SceneDrift]
};

/// How one picture stands against one normal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Diagnosis {
    /// For each of [`ALERTS`]. One fault shows in several.
    pub symptoms: [Symptom; ALERTS.len()],
    /// The one that explains the rest, if any is over its limit.
    pub cause: Option<Alert>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Symptom {
    /// 0 at the usual value and 1 at the limit.
    pub score: f32,
    pub detail: CameraDetail,
}

impl Symptom {
    fn or(self, other: Self) -> Self {
        if other.score > self.score { other } else { self }
    }

    fn is_present(self) -> bool {
        self.score > 1.0
    }
}

struct Case<'a> {
    look: &'a Look,
    normal: &'a CameraNormal<'a>,
    comparison: &'a Comparison,
}

impl Diagnosis {
    pub fn new(look: &Look, normal: &CameraNormal, comparison: &Comparison) -> Self {
        let case = Case { look, normal, comparison };
        let symptoms = ALERTS.map(|alert| case.symptom(alert));
        let first = ALERTS.into_iter().zip(symptoms).find(|(_, symptom)| symptom.is_present());
        Self { symptoms, cause: first.map(|(first, _)| case.cause(first)) }
    }

    pub fn symptom(&self, alert: Alert) -> Symptom {
        ALERTS
            .iter()
            .position(|&other| other == alert)
            .map_or_else(Symptom::default, |index| self.symptoms[index])
    }

    /// With nothing to compare it with, only a black picture is plainly wrong.
    pub fn without_normal(look: &Look) -> Self {
        Self { cause: look.is_black().then_some(Alert::TooDark), ..Self::default() }
    }

    /// How far the picture is from the normal all in all. No one symptom outweighs the rest.
    pub fn total(&self) -> f32 {
        self.symptoms.iter().map(|symptom| symptom.score.min(3.0)).sum()
    }

    pub fn worst(&self) -> f32 {
        self.symptoms.iter().map(|symptom| symptom.score).fold(0.0, f32::max)
    }
}

impl Case<'_> {
    fn toward(&self, measure: Measure, limit: impl Fn(f32, f32) -> f32) -> Symptom {
        let band = self.normal.band(measure as usize);
        let change = self.comparison.measures[measure] - band.usual;
        let reach = limit(band.low, band.high) - band.usual;
        Symptom {
            score: (change / reach).max(0.0),
            detail: CameraDetail::Change { measure, change },
        }
    }

    fn low(&self, measure: Measure) -> Symptom {
        self.toward(measure, |low, _| low)
    }

    fn high(&self, measure: Measure) -> Symptom {
        self.toward(measure, |_, high| high)
    }

    fn symptom(&self, alert: Alert) -> Symptom {
        match alert {
            Alert::TooDark => self.low(Level).or(self.low(Highlights)),
            Alert::TooBright => self.high(Clipped).or(self.high(Level)),
            Alert::LowContrast => self.low(Contrast),
            Alert::Noisy => self.high(Grain).or(self.high(NoiseAcross)).or(self.high(NoiseDown)),
            Alert::TooBlurry => {
                self.low(SharpAcross).or(self.low(SharpDown)).or(self.low(Fineness))
            }
            Alert::ColorShift => {
                self.low(Green).or(self.high(Green)).or(self.low(Warmth)).or(self.high(Warmth))
            }
            Alert::Moved if self.normal.fixed => self.low(Likeness),
            Alert::Obstructed => Symptom {
                detail: CameraDetail::Patch(self.comparison.cover.patch),
                ..self.high(Cover)
            },
            Alert::SceneDrift => self.high(Novelty),
            _ => Symptom::default(),
        }
    }

    /// `first` is the first symptom of [`ALERTS`], whose order settles most cases: darkness hides
    /// contrast, noise passes for sharpness, and so on. Here are the exceptions.
    fn cause(&self, first: Alert) -> Alert {
        let has = |alert| self.symptom(alert).is_present();
        if has(Alert::Obstructed) && self.rest_is_intact() {
            return Alert::Obstructed;
        }
        if self.is_elsewhere() {
            return if self.normal.fixed { Alert::Moved } else { Alert::SceneDrift };
        }
        let clipped = self.high(Clipped).is_present();
        if self.is_featureless() && !clipped && first != Alert::TooDark {
            return Alert::Obstructed;
        }
        // Haze lifts the level as well, but glare does not flatten the picture until it clips.
        if first == Alert::TooBright && !clipped && has(Alert::LowContrast) {
            return Alert::LowContrast;
        }
        first
    }

    /// A cover leaves the rest of the picture as it was, where other faults touch all of it.
    fn rest_is_intact(&self) -> bool {
        let cover = &self.comparison.cover;
        let rest = self.look.open & !grown(cover.patch);
        let most_of = |some: u64, all: u64| 3 * (some & all).count_ones() >= 2 * all.count_ones();
        let in_place = !self.normal.fixed || most_of(cover.matched, rest & cover.edged);
        rest.count_ones() >= 4
            && most_of(cover.intact, rest)
            && in_place
            && (cover.exposure.abs() as f32) < 0.7 * CODES_A_STOP
    }

    /// A picture with edges of its own that no change of light makes like the normal.
    fn is_elsewhere(&self) -> bool {
        let measures = &self.comparison.measures;
        let unlike = self.low(Layout).is_present()
            && (!self.normal.fixed || self.low(Likeness).is_present());
        unlike && !self.is_featureless() && !self.look.is_blank() && measures[Clipped] < 0.3
    }

    /// Not even a faint trace of the scene is left.
    fn is_featureless(&self) -> bool {
        let cover = &self.comparison.cover;
        2 * cover.flat.count_ones() > self.look.open.count_ones() && self.low(Layout).is_present()
    }
}
