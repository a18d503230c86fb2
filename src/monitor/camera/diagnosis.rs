//! The symptoms of one picture against one normal.

use super::CameraDetail;
use super::cause;
use super::compare::Comparison;
use super::cover::largest_patch;
use super::look::Look;
use super::measure::Measure::{self, *};
use super::measure::Measures;
use crate::baseline::camera::CameraNormal;
use crate::monitor::Alert;

/// The alerts that a single picture can show. One fault shows in several, and this order settles
/// most cases: darkness hides contrast, noise passes for sharpness, and so on.
pub(crate) const ALERTS: [Alert; 9] = {
    use Alert::*;
    [TooDark, TooBright, LowContrast, Noisy, TooBlurry, ColorShift, Moved, Obstructed, SceneDrift]
};

/// How one picture stands against one normal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Diagnosis {
    /// For each of [`ALERTS`], 0 at the usual value and 1 at the limit.
    pub scores: [f32; ALERTS.len()],
    /// The measure behind each score, and how far it is from usual.
    changes: [(Measure, f32); ALERTS.len()],
    /// The tiles that are hidden, if any are.
    patch: u64,
    /// The alert that explains the rest.
    pub cause: Option<Alert>,
    pub measures: Measures,
}

/// A picture, a normal and the two compared.
pub(super) struct Case<'a> {
    pub look: &'a Look,
    pub normal: &'a CameraNormal<'a>,
    pub comparison: &'a Comparison<'a>,
}

#[derive(Clone, Copy)]
enum Side {
    Low,
    High,
}

/// The measures that speak for an alert.
fn signs(alert: Alert) -> &'static [(Measure, Side)] {
    use Side::*;
    match alert {
        Alert::TooDark => &[(Level, Low), (Highlights, Low)],
        Alert::TooBright => &[(Clipped, High), (Level, High)],
        Alert::LowContrast => &[(Contrast, Low)],
        Alert::Noisy => &[(Grain, High), (NoiseAcross, High), (NoiseDown, High)],
        Alert::TooBlurry => &[(SharpAcross, Low), (SharpDown, Low), (Fineness, Low)],
        Alert::ColorShift => &[(Green, Low), (Green, High), (Warmth, Low), (Warmth, High)],
        Alert::Moved => &[(Likeness, Low)],
        Alert::Obstructed => &[(Cover, High)],
        _ => &[(Novelty, High)],
    }
}

impl Diagnosis {
    /// `lately` has the measures of the last healthy frames, by which a sudden change is told.
    pub fn new(
        look: &Look,
        normal: &CameraNormal,
        comparison: &Comparison,
        lately: Option<&Measures>,
    ) -> Self {
        let case = Case { look, normal, comparison };
        let (measures, cover) = (comparison.measures, &comparison.cover);
        let mut diagnosis = Self { measures, patch: cover.patch, ..Self::default() };
        for (index, alert) in ALERTS
            .into_iter()
            .enumerate()
            .filter(|&(_, alert)| alert != Alert::Moved || normal.fixed)
        {
            for &(measure, side) in signs(alert) {
                let score = case.score(measure, side);
                if score > diagnosis.scores[index] {
                    diagnosis.scores[index] = score;
                    diagnosis.changes[index] = (measure, measures[measure] - case.usual(measure));
                }
            }
        }
        let sudden = lately.is_none_or(|lately| lately[Likeness] - measures[Likeness] > 0.25);
        diagnosis.cause = cause::of(&case, &diagnosis, sudden);
        if diagnosis.cause == Some(Alert::Obstructed) && !diagnosis.shows(Alert::Obstructed) {
            diagnosis.patch = largest_patch(look.open & !cover.matched);
        }
        diagnosis
    }

    /// Of a picture that is healthy, or has nothing to be compared with.
    pub fn plain(measures: Measures, cause: Option<Alert>) -> Self {
        Self { measures, cause, ..Self::default() }
    }

    pub fn score(&self, alert: Alert) -> f32 {
        ALERTS.iter().position(|&other| other == alert).map_or(0.0, |index| self.scores[index])
    }

    pub fn shows(&self, alert: Alert) -> bool {
        self.score(alert) > 1.0
    }

    /// For one of [`ALERTS`], by index.
    pub fn detail(&self, index: usize) -> CameraDetail {
        match (ALERTS[index], self.changes[index]) {
            (Alert::Obstructed, _) => CameraDetail::Patch(self.patch),
            (_, (_, 0.0)) => CameraDetail::Blank,
            (_, (measure, change)) => CameraDetail::Change { measure, change },
        }
    }

    /// How far the picture is from the normal all in all. No one symptom outweighs the rest.
    pub fn total(&self) -> f32 {
        self.scores.iter().map(|score| score.min(3.0)).sum()
    }

    pub fn worst(&self) -> f32 {
        self.scores.into_iter().fold(0.0, f32::max)
    }
}

impl Case<'_> {
    pub fn usual(&self, measure: Measure) -> f32 {
        self.normal.band(measure as usize).usual
    }

    pub fn low(&self, measure: Measure) -> f32 {
        self.score(measure, Side::Low)
    }

    pub fn high(&self, measure: Measure) -> f32 {
        self.score(measure, Side::High)
    }

    fn score(&self, measure: Measure, side: Side) -> f32 {
        let band = self.normal.band(measure as usize);
        let limit = match side {
            Side::Low => band.low,
            Side::High => band.high,
        };
        ((self.comparison.measures[measure] - band.usual) / (limit - band.usual)).max(0.0)
    }
}
