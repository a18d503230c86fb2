//! Watches the model's outputs.

mod detail;
mod evidence;
mod health;
pub(crate) mod lean;
pub(crate) mod mix;

use super::{Alert, Detail, Findings, Observation};
pub use crate::baseline::model::Estimate;
use crate::baseline::model::{ModelNormal, ModelTables, Reading, Score};
use crate::baseline::{Baseline, MAX_NORMALS, NormalSet};
use crate::outputs::{Mismatch, Outputs, Signature};
pub use detail::{ModelDetail, ModelReadings, Move};
use evidence::{Cusum, Pace, STILL_PRESENT, Weight};
#[cfg(feature = "agent")]
pub(crate) use health::Silence;
use health::{Collapse, Doubt, Recent};
use lean::HeadStart;
use mix::Window;

/// A fresh watcher calls the model healthy only after so many frames, so that an incident that
/// it has taken over is not cleared for mere lack of evidence.
const WARM_UP: u32 = 30;
/// `label_shift` ends when its score falls to this.
const MIX_FLOOR: f32 = 0.6;
/// On the way from one normal's mix to another's, a window fits neither for so many of its lengths.
const WINDOWS_IN_TRANSIT: f32 = 2.0;

pub(crate) struct ModelWatcher<'a> {
    baseline: &'a Baseline<'a>,
    /// For each normal, each class's recent share.
    shares: &'a mut [f32],
    /// The recent mean of the sides on which embeddings miss their prototypes.
    sides: &'a mut [f32],
    state: State,
}

#[derive(Default)]
struct State {
    frames: u32,
    /// Frames in a row whose logits look like probabilities.
    mislabelled: u16,
    pace: Pace,
    recent: Recent,
    doubt: Doubt,
    head_start: HeadStart,
    collapse: Collapse,
    outliers: Cusum,
    windows: [Window; MAX_NORMALS],
    /// The independent frames for which the mix has fitted no normal.
    astray: f32,
    mix_is_raised: bool,
}

/// One frame, and what is known around it.
struct Step<'a> {
    tables: &'a ModelTables<'a>,
    reading: Reading<'a>,
    normals: NormalSet,
    camera_is_faulty: bool,
    picture_is_normal: bool,
}

impl<'a> ModelWatcher<'a> {
    pub fn memory_len(baseline: &Baseline) -> usize {
        let of = |tables: &ModelTables| {
            tables.folded_width() + baseline.normals.len() * usize::from(tables.classes)
        };
        baseline.model.as_ref().map_or(0, of)
    }

    /// `memory` is zeroed, and `memory_len` long.
    pub fn new(baseline: &'a Baseline<'a>, memory: &'a mut [f32]) -> Self {
        let width = baseline.model.as_ref().map_or(0, ModelTables::folded_width);
        let (sides, shares) = memory.split_at_mut(width);
        Self { baseline, shares, sides, state: State::default() }
    }

    /// Reports on `model_degraded`, `label_shift`, `outliers` and `input_mismatch`. The picture
    /// fits each of `normals`, which is never empty, and `findings` has the camera's. A frame with
    /// a `passing` fault is not scored.
    #[inline(never)]
    pub fn observe(
        &mut self,
        seen: &Observation,
        normals: NormalSet,
        passing: bool,
        findings: &mut Findings,
    ) {
        let normals = self.with_a_model(normals);
        let Some(tables) = self.baseline.model.as_ref().filter(|_| !normals.is_empty()) else {
            use Alert::*;
            for alert in [ModelDegraded, LabelShift, Outliers, InputMismatch] {
                findings.report(alert, 0.0, Detail::None);
            }
            return;
        };
        let Some(outputs) = &seen.outputs else { return };
        match self.admit(tables, outputs, seen.model_id) {
            Ok(true) => findings.report(Alert::InputMismatch, 0.0, Detail::None),
            Ok(false) => return,
            Err(mismatch) => {
                let detail = Detail::Model(ModelDetail::Mismatch(mismatch));
                return findings.report(Alert::InputMismatch, 2.0, detail);
            }
        }
        self.state.pace.tick(seen.time);
        if passing {
            // A detector's silence goes on through it.
            if let (Outputs::Detections(found), Some((_, normal))) =
                (outputs, self.parts(normals).next())
            {
                self.state.collapse.add(found.len(), self.state.pace.rate(normal));
            }
            return;
        }
        let camera_is_faulty =
            Alert::ALL.iter().any(|&alert| alert.is_camera_fault() && findings.is_present(alert));
        let picture_is_normal = seen.fingerprint.is_some()
            && !camera_is_faulty
            && !findings.is_present(Alert::SceneDrift);
        let reading = tables.read(outputs);
        self.state.frames = self.state.frames.saturating_add(1);
        self.judge(
            &Step { tables, reading, normals, camera_is_faulty, picture_is_normal },
            findings,
        );
    }

    /// Forgets the evidence that it has gathered, but for that of open incidents.
    pub fn reset(&mut self) {
        let old = core::mem::take(&mut self.state);
        self.sides.fill(0.0);
        let state = &mut self.state;
        if old.doubt.sum.is_raised || old.collapse.is_raised {
            (state.doubt, state.collapse) = (old.doubt, old.collapse);
        }
        if old.outliers.is_raised {
            state.outliers = old.outliers;
        }
        if old.mix_is_raised {
            (state.windows, state.mix_is_raised) = (old.windows, true);
        }
    }

    pub fn readings(&self) -> ModelReadings {
        let tables = self.baseline.model.as_ref();
        tables.map(|tables| self.state.recent.readings(tables)).unwrap_or_default()
    }

    /// Those of `normals` that know the model, or else all that do.
    fn with_a_model(&self, normals: NormalSet) -> NormalSet {
        let known: NormalSet = self.parts(normals).map(|(index, _)| index).collect();
        if known.is_empty() {
            return self.parts((0..MAX_NORMALS).collect()).map(|(index, _)| index).collect();
        }
        known
    }

    fn parts(
        &self,
        normals: NormalSet,
    ) -> impl Iterator<Item = (usize, &'a ModelNormal<'a>)> + use<'a> {
        let all = &self.baseline.normals;
        normals.iter().filter_map(move |index| Some((index, all.get(index)?.model.as_ref()?)))
    }

    /// Whether to score these outputs. `false` while it is open whether they are logits at all.
    fn admit(
        &mut self,
        tables: &ModelTables,
        outputs: &Outputs,
        model_id: Option<&str>,
    ) -> Result<bool, Mismatch> {
        tables.check(outputs, model_id)?;
        let (run, limit) = (&mut self.state.mislabelled, tables.mislabelled_after);
        *run = if limit > 0 && outputs.may_be_mislabelled() { run.saturating_add(1) } else { 0 };
        if *run >= limit.max(1) { Err(Mismatch::NotLogits) } else { Ok(*run <= limit / 16) }
    }

    fn judge(&mut self, step: &Step, findings: &mut Findings) {
        let is_warm = self.state.frames >= WARM_UP;
        let mut report = |alert, (score, detail)| {
            if is_warm || score > 1.0 {
                findings.report(alert, score, Detail::Model(detail));
            }
        };
        let worth = self.weigh(step);
        let is_material =
            self.state.doubt.is_material(step.tables.signature == Signature::Detector);
        let score = self.state.doubt.sum.judge(is_material || step.camera_is_faulty);
        let detail = self.state.doubt.detail(step.tables, step.picture_is_normal);
        report(Alert::ModelDegraded, (score, detail));
        if let Some(finding) = self.judge_silence(step) {
            report(Alert::ModelDegraded, finding);
        }

        // A faulty camera or a failing model explains strange embeddings and a changed mix.
        let is_degraded = self.state.doubt.sum.is_raised || self.state.collapse.is_raised;
        if is_degraded && !self.state.mix_is_raised {
            (self.state.windows, self.state.astray) = Default::default();
        }
        if is_degraded && !self.state.outliers.is_raised {
            self.state.outliers = Cusum::default();
        }
        if is_degraded || step.camera_is_faulty {
            return;
        }
        let may_raise = !(is_material && self.state.doubt.sum.level > 0.4);
        let share = self.state.outliers.shift.value / Score::OUTLIER;
        let score = self.state.outliers.judge(may_raise);
        report(
            Alert::Outliers,
            (score, ModelDetail::Outliers { share, frames: self.state.outliers.age }),
        );
        if let Some(finding) = self.judge_mix(step, worth, may_raise) {
            report(Alert::LabelShift, finding);
        }
    }

    /// Adds the frame's score under the normal that suits it best. Returns how many of the
    /// reference's frames it is worth, if it has predictions.
    fn weigh(&mut self, step: &Step) -> Option<f32> {
        let reading = Some(&step.reading).filter(|reading| reading.count() > 0)?;
        let mut is_outlier = true;
        let scores = self.parts(step.normals).map(|(_, normal)| {
            let nearest = normal.nearest(reading);
            let score = normal.score(reading, nearest.distance, !step.camera_is_faulty);
            is_outlier &= score.is_outlier;
            (score.unbounded - normal.degraded.slack, normal, nearest, score)
        });
        let (_, normal, nearest, score) = scores.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let state = &mut self.state;
        let Weight { frames, discount } = state.pace.weigh(score.unbounded, normal);
        let worth = frames / normal.dependence;
        // A black frame may well lie near a prototype.
        let verdict = reading.verdict(is_outlier || step.camera_is_faulty);
        state.recent.add(reading, verdict, worth);
        if state.doubt.sum.is_raised {
            // The change was real, so the next one is owed a test of its own.
            self.sides.fill(0.0);
            state.head_start = HeadStart::default();
        } else if let Some(limit) = normal.lean {
            let side = nearest.side(&reading.direction, normal.prototypes);
            state.doubt.sum.level +=
                state.head_start.due(lean::add(self.sides, &side, worth), limit);
        }
        state.doubt.add(reading, verdict, score.value - discount, worth, normal);
        if !step.camera_is_faulty {
            state.outliers.add(
                Score { is_outlier, ..score }.strangeness() - discount,
                worth,
                normal.outliers,
            );
        }
        Some(frames)
    }

    /// Judges a detector's silence by the most patient of the normals.
    fn judge_silence(&mut self, step: &Step) -> Option<(f32, ModelDetail)> {
        let detectors =
            self.parts(step.normals).filter_map(|(_, part)| Some((part, part.traffic?)));
        let (normal, traffic) =
            detectors.max_by(|a, b| a.1.silence_limit.total_cmp(&b.1.silence_limit))?;
        self.state.collapse.add(step.reading.count(), self.state.pace.rate(normal));
        Some(self.state.collapse.judge(traffic, step.camera_is_faulty))
    }

    fn judge_mix(
        &mut self,
        step: &Step,
        frames: Option<f32>,
        may_raise: bool,
    ) -> Option<(f32, ModelDetail)> {
        let (classes, normals) = (usize::from(step.tables.classes), self.parts(step.normals));
        let state = &mut self.state;
        let judged = normals.map(|(index, normal)| {
            let shares = &mut self.shares[index * classes..][..classes];
            // A detector's frames must weigh alike, full or empty, or its count would be biased.
            let frames = frames.filter(|_| normal.traffic.is_none());
            let worth = frames.unwrap_or(state.pace.rate(normal)) / normal.mix.dependence;
            state.windows[index].add(shares, &step.reading, worth);
            (state.windows[index].judge(shares, normal), worth)
        });
        let ((score, detail), worth) = judged.min_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
        state.astray = if score > 1.0 { state.astray + worth } else { 0.0 };
        let several = step.normals.iter().nth(1).is_some();
        let patience = if several { WINDOWS_IN_TRANSIT * mix::WINDOW } else { 0.0 };
        // An empty frame may be the start of a collapse, which is not a change in the traffic.
        let is_new = may_raise && frames.is_some() && state.astray > patience;
        state.mix_is_raised = is_new || (state.mix_is_raised && score > MIX_FLOOR);
        Some((if state.mix_is_raised { score.max(STILL_PRESENT) } else { score.min(1.0) }, detail))
    }
}
