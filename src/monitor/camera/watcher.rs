//! What the camera's alerts remember from frame to frame.

use super::CameraDetail;
use super::compare::{Comparison, Match};
use super::diagnosis::{ALERTS, Diagnosis};
use super::look::Look;
use super::measure::{Measure, Measures};
use super::recent::{Drift, Recent};
use super::stillness::{Stillness, UNKNOWN_SOURCE};
use super::strangeness::Strangeness;
use crate::baseline::camera::{CameraNormal, Repeats};
use crate::baseline::{Baseline, MAX_NORMALS, NormalSet};
use crate::frame::Fingerprint;
use crate::monitor::{Alert, Detail, Findings, Millis, Settings};

/// The name of a fault, and the last healthy light, follow the frames of about this long.
const MEMORY_MILLIS: f32 = 3_000.0;
/// An open incident lasts while its own score is over this.
const STILL_THERE: f32 = 0.85;

pub(crate) struct CameraWatcher<'a> {
    baseline: &'a Baseline<'a>,
    stillness: Stillness,
    strangeness: Strangeness,
    recent: Recent,
    /// How often each of [`ALERTS`] has lately been the cause.
    votes: [f32; ALERTS.len()],
    /// The measures of the last healthy frames.
    anchor: Option<Measures>,
    /// The normals that the picture last fitted.
    fitted: NormalSet,
    /// The one of those that it fitted best.
    home: Option<usize>,
}

/// What the watcher needs to know of one frame besides its fingerprint.
pub(crate) struct Moment<'a> {
    pub elapsed: Option<Millis>,
    /// The normals of its context.
    pub normals: NormalSet,
    /// The picture's open incident.
    pub open: Option<Alert>,
    pub settings: &'a Settings,
}

impl<'a> CameraWatcher<'a> {
    pub fn new(baseline: &'a Baseline<'a>) -> Self {
        Self {
            baseline,
            stillness: Stillness::default(),
            strangeness: Strangeness::default(),
            recent: Recent::default(),
            votes: [0.0; ALERTS.len()],
            anchor: None,
            fitted: NormalSet::default(),
            home: None,
        }
    }

    /// Reports on the nine camera faults, `scene_drift` and `outliers`, with at most one of the
    /// first ten present. Returns the normals that the picture fits or, failing that, last fitted.
    pub fn observe(
        &mut self,
        fingerprint: &Fingerprint,
        moment: &Moment,
        findings: &mut Findings,
    ) -> NormalSet {
        let look = Look::of(fingerprint);
        let weight =
            moment.elapsed.map_or(0.3, |elapsed| (elapsed.0 as f32 / MEMORY_MILLIS).min(1.0));
        self.stillness.step(fingerprint, moment.elapsed);
        self.recent.step(fingerprint, moment.elapsed);

        let mut diagnosis = self.diagnose(&look, moment.normals);
        if diagnosis
            .cause
            .is_some_and(|cause| self.is_twilight(cause, &look.measures, moment.normals))
        {
            diagnosis = Diagnosis::plain(diagnosis.measures, None);
        }
        let cause = self.name(&diagnosis, moment, weight.min(0.3));
        if cause.is_none() {
            let anchor = self.anchor.get_or_insert(diagnosis.measures);
            anchor
                .0
                .iter_mut()
                .zip(diagnosis.measures.0)
                .for_each(|(anchor, now)| *anchor += weight * (now - *anchor));
        }

        let (run, stillness) =
            self.stillness.score(self.healthy_repeats(moment.normals), moment.elapsed.is_some());
        // A black or white picture repeats itself, and a codec repeats a dark one.
        let explained = cause.is_some() && (look.is_blank() || cause == moment.open);
        let frozen = stillness > 1.0 && !explained && moment.settings[Alert::Frozen].enabled;
        let score =
            |present: bool, score: f32| if present { score.max(1.01) } else { score.min(1.0) };
        findings.report(
            Alert::Frozen,
            score(frozen, stillness),
            Detail::Camera(CameraDetail::Repeated(run.frames)),
        );
        for (index, alert) in ALERTS.into_iter().enumerate() {
            findings.report(
                alert,
                score(!frozen && cause == Some(alert), diagnosis.scores[index]),
                Detail::Camera(diagnosis.detail(index)),
            );
        }
        let usual_rate =
            self.cameras(moment.normals).map(|(_, normal)| normal.strange_rate).fold(0.0, f32::max);
        let outliers = self.strangeness.step(diagnosis.worst(), usual_rate, moment.elapsed);
        findings.report(
            Alert::Outliers,
            outliers,
            Detail::Camera(CameraDetail::Spells(self.strangeness.spells)),
        );

        let in_use = |&index: &usize| {
            self.fitted.contains(index) || self.baseline.normals[index].camera.is_none()
        };
        let in_use: NormalSet = moment.normals.iter().filter(in_use).collect();
        if in_use.is_empty() { moment.normals } else { in_use }
    }

    /// It costs far more than a frame does.
    #[inline(never)]
    pub fn drift(&self) -> Option<Drift> {
        self.recent.drift(self.baseline.features.as_ref()?)
    }

    /// Forgets the spells that an incident has explained.
    pub fn forget_spells(&mut self) {
        self.strangeness.spells = 0.0;
    }

    fn cameras(
        &self,
        normals: NormalSet,
    ) -> impl Iterator<Item = (usize, &'a CameraNormal<'a>)> + Clone + use<'a> {
        let baseline = self.baseline;
        normals
            .iter()
            .filter_map(move |index| Some((index, baseline.normals.get(index)?.camera.as_ref()?)))
    }

    fn healthy_repeats(&self, normals: NormalSet) -> Repeats {
        self.cameras(normals)
            .map(|(_, normal)| normal.repeats)
            .reduce(Repeats::or)
            .unwrap_or(UNKNOWN_SOURCE)
    }

    /// Against the normal that suits the picture best.
    #[inline(never)]
    fn diagnose(&mut self, look: &Look, normals: NormalSet) -> Diagnosis {
        let mut matches = [None; MAX_NORMALS];
        for (index, normal) in self.cameras(normals) {
            matches[index] = Match::best(look, normal.reliefs());
        }
        // A dimmed day has the edges of day, and must not pass for night.
        let closest = matches.iter().flatten().map(|best| best.cosine).fold(0.0, f32::max);
        let least_cosine = if closest > 0.35 { 0.8 * closest } else { f32::MIN };
        let (mut nearest, mut fitted) = (None::<(f32, usize, Diagnosis)>, NormalSet::default());
        for (index, normal) in self.cameras(normals) {
            let Some(best) = matches[index].filter(|best| best.cosine >= least_cosine) else {
                continue;
            };
            let diagnosis = Diagnosis::new(
                look,
                normal,
                &Comparison::new(look, normal, best),
                self.anchor.as_ref(),
            );
            let distance = match diagnosis.cause {
                None => diagnosis.worst() - 2.0,
                Some(_) => diagnosis.total() * if self.home == Some(index) { 0.6 } else { 1.0 },
            };
            if diagnosis.cause.is_none() {
                fitted.insert(index);
            }
            if nearest.as_ref().is_none_or(|(least, ..)| distance < *least) {
                nearest = Some((distance, index, diagnosis));
            }
        }
        if !fitted.is_empty() {
            (self.fitted, self.home) = (fitted, nearest.as_ref().map(|&(_, index, _)| index));
        }
        // With nothing to compare it with, only a black picture is plainly wrong.
        let alone = || Diagnosis::plain(look.measures, look.is_black().then_some(Alert::TooDark));
        nearest.map_or_else(alone, |(.., diagnosis)| diagnosis)
    }

    /// Whether the light is on its way from one normal to another: it lies between them, and came
    /// there little by little. A lamp that fails jumps.
    fn is_twilight(&self, cause: Alert, now: &Measures, normals: NormalSet) -> bool {
        let bands = |measure: Measure| {
            self.cameras(normals).map(move |(_, normal)| normal.band(measure as usize))
        };
        let (level, anchor) = (now[Measure::Level], self.anchor.as_ref().unwrap_or(now));
        let between = bands(Measure::Level).any(|band| band.usual < level - 0.3)
            && bands(Measure::Level).any(|band| band.usual > level + 0.3);
        let gently_within = |&measure: &Measure| {
            let value = now[measure];
            let within = bands(measure).any(|band| band.low < value)
                && bands(measure).any(|band| band.high > value);
            within && (value - anchor[measure]).abs() < 0.6 * measure.least_effect()
        };
        between
            && !matches!(cause, Alert::Moved | Alert::Obstructed)
            && Measure::ALL[..Measure::Structure as usize].iter().all(gently_within)
    }

    /// One name for a fault whose frames do not all agree: the open incident's while that still
    /// shows, and otherwise the one that most recent frames gave.
    fn name(&mut self, diagnosis: &Diagnosis, moment: &Moment, weight: f32) -> Option<Alert> {
        let unwatched = |cause| cause == Alert::Moved && !moment.settings[cause].enabled;
        let cause =
            diagnosis.cause.map(|cause| if unwatched(cause) { Alert::SceneDrift } else { cause });
        let still_there = if self.votes.iter().sum::<f32>() > 0.5 { STILL_THERE } else { 1.0 };
        let holds = |&open: &Alert| match open {
            // Nearly every fault is a drift too, so that must not hold on against one.
            Alert::SceneDrift => cause.is_none() && diagnosis.score(open) > still_there,
            Alert::Moved => cause.is_some() && diagnosis.score(open) > still_there,
            _ => diagnosis.score(open) > still_there,
        };
        let cause = moment.open.filter(holds).or(cause);
        for (votes, alert) in self.votes.iter_mut().zip(ALERTS) {
            *votes += weight * (f32::from(u8::from(cause == Some(alert))) - *votes);
            // Far below the weight of one frame, and on its way to the slow subnormal numbers.
            if *votes < 1e-6 {
                *votes = 0.0;
            }
        }
        let leader = ALERTS.into_iter().zip(self.votes).max_by(|a, b| a.1.total_cmp(&b.1));
        cause
            .map(|cause| leader.filter(|&(_, votes)| votes > 0.0).map_or(cause, |(alert, _)| alert))
    }
}
