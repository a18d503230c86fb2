//! Joins the watchers' findings into incidents.

use super::camera::{self, CameraDetail, CameraWatcher, Moment};
use super::incident::{self, Incident};
use super::model::{ModelReadings, ModelWatcher};
use super::{Alert, Change, Detail, Event, Events, Findings, Hold, Millis, Observation, Settings};
use crate::baseline::{Baseline, NormalSet};
use crate::frame::{Fingerprint, PixelFormat};

/// The score of something that is simply so.
const CERTAIN: f32 = 2.0;

/// Watches one camera and its model.
///
/// With an empty baseline, [`Baseline::default`], it still raises the gross faults: a black or
/// frozen picture, and no signal.
pub struct Monitor<'a> {
    baseline: &'a Baseline<'a>,
    settings: Settings,
    camera: CameraWatcher<'a>,
    model: ModelWatcher<'a>,
    incidents: [Incident; Alert::COUNT],
    scores: [f32; Alert::COUNT],
    normals: NormalSet,
    frames: u64,
    last_time: Option<Millis>,
    first_format: Option<PixelFormat>,
    /// Frames and time since the model last gave outputs.
    without_outputs: (u32, Millis),
    /// Whether a camera fault may still be behind a `label_shift`, and behind `outliers`.
    tainted: [bool; 2],
}

/// The working memory is shorter than [`Monitor::memory_len`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this baseline needs {needed} words of working memory")]
pub struct MemoryTooSmall {
    /// In `f32` words.
    pub needed: usize,
}

/// The monitor's present view, for telemetry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readings {
    /// The latest score of each alert, in the order of [`Alert::ALL`]. The threshold is 1.
    pub scores: [f32; Alert::COUNT],
    /// W1 between recent frames' moments and the reference's.
    pub wasserstein: Option<f32>,
    /// MMD² between them.
    pub mmd: Option<f32>,
    /// How the model has lately behaved.
    pub model: ModelReadings,
}

impl<'a> Monitor<'a> {
    /// The working memory that a baseline needs.
    pub fn memory_len(baseline: &Baseline) -> usize {
        ModelWatcher::memory_len(baseline)
    }

    /// A monitor with no open incident, at frame 0.
    pub fn new(
        baseline: &'a Baseline<'a>,
        settings: Settings,
        memory: &'a mut [f32],
    ) -> Result<Self, MemoryTooSmall> {
        let needed = Self::memory_len(baseline);
        let memory = memory.get_mut(..needed).ok_or(MemoryTooSmall { needed })?;
        memory.fill(0.0);
        Ok(Self {
            baseline,
            settings,
            camera: CameraWatcher::new(baseline),
            model: ModelWatcher::new(baseline, memory),
            incidents: Default::default(),
            scores: Default::default(),
            normals: NormalSet::default(),
            frames: 0,
            last_time: None,
            first_format: None,
            without_outputs: Default::default(),
            tainted: Default::default(),
        })
    }

    /// Takes over from another monitor: counts on from `frames`, and treats `active` as open.
    /// Each of those is then carried on or cleared, as the frames decide.
    pub fn take_over(&mut self, frames: u64, active: impl IntoIterator<Item = Alert>) {
        self.frames = frames;
        for alert in active {
            self.incidents[alert as usize] = Incident::open(frames);
        }
    }

    /// Scores the next observation.
    pub fn observe(&mut self, seen: &Observation) -> Events {
        let elapsed = seen.elapsed_since(self.last_time);
        self.last_time = seen.time;
        let mut findings = Findings::default();
        self.normals = self.baseline.normals_for(seen.context);
        if let Some(fingerprint) = seen.fingerprint {
            self.watch_camera(fingerprint, elapsed, &mut findings);
        }
        let faults = || {
            Alert::ALL
                .into_iter()
                .filter(|&alert| alert.is_camera_fault() && self.settings[alert].enabled)
        };
        let fault = faults().find(|&alert| self.is_active(alert));
        // A flash or a passer-by is no evidence against the model, unless such frames are frequent.
        let passing = fault.is_none()
            && faults().any(|alert| findings.is_present(alert))
            && !self.is_active(Alert::Outliers);
        if !self.normals.is_empty() {
            self.model.observe(seen, self.normals, passing, &mut findings);
        }
        self.explain_by(fault, &mut findings);

        let mut events = Events::new();
        events.extend(self.watch_signal(seen, elapsed));
        for alert in Alert::ALL {
            let Some(finding) = findings.get(alert) else { continue };
            let rule = self.settings[alert];
            self.scores[alert as usize] = finding.score;
            let present = rule.enabled && findings.is_present(alert);
            let share = incident::share(rule.hold, elapsed);
            let Some(change) = self.incidents[alert as usize].step(present, share, self.frames)
            else {
                continue;
            };
            let mut event = self.event(change, alert, finding.detail);
            match (change, alert) {
                (Change::Raised, Alert::ModelDegraded) => event.cause = fault,
                (Change::Raised, Alert::SceneDrift) => {
                    event.detail = self
                        .camera
                        .drift()
                        .map_or(Detail::None, |drift| Detail::Camera(CameraDetail::Drift(drift)));
                }
                _ => {}
            }
            let _ = events.push(event);
        }
        self.frames += 1;
        events
    }

    #[inline(never)] // Its stack is then free again for the model.
    fn watch_camera(
        &mut self,
        fingerprint: &Fingerprint,
        elapsed: Option<Millis>,
        findings: &mut Findings,
    ) {
        let (expected, actual) =
            (*self.first_format.get_or_insert(fingerprint.format), fingerprint.format);
        let changed = self.settings.expects_one_format && expected != actual;
        findings.report(
            Alert::InputMismatch,
            if changed { CERTAIN } else { 0.0 },
            Detail::FrameFormat { expected, actual },
        );
        if let Some(expected) =
            self.baseline.origin.frame_size.filter(|&size| size != fingerprint.size)
        {
            // Sharpness and noise mean something else at another size.
            return findings.report(
                Alert::InputMismatch,
                CERTAIN,
                Detail::FrameSize { expected, actual: fingerprint.size },
            );
        }
        let open = camera::ALERTS.into_iter().find(|&alert| self.is_active(alert));
        if open.is_some() || self.is_active(Alert::Frozen) {
            self.camera.forget_spells();
        }
        let moment = Moment { elapsed, normals: self.normals, open, settings: &self.settings };
        self.normals = self.camera.observe(fingerprint, &moment, findings);

        // A fault that shows now as one thing and now as another has lasted all that time.
        let suspect = camera::ALERTS.into_iter().find(|&alert| findings.is_present(alert));
        if let (Some(suspect), None) = (suspect, open) {
            for other in camera::ALERTS.into_iter().filter(|&other| other != suspect) {
                let other = core::mem::take(&mut self.incidents[other as usize]);
                self.incidents[suspect as usize].inherit(other);
            }
        }
    }

    /// One cause gives one alert: what a faulty camera does to the classes is no news, and the
    /// evidence that it left behind must drain before they are watched again.
    fn explain_by(&mut self, fault: Option<Alert>, findings: &mut Findings) {
        for (tainted, alert) in self.tainted.iter_mut().zip([Alert::LabelShift, Alert::Outliers]) {
            *tainted = fault.is_some()
                || (*tainted && findings.get(alert).is_none_or(|finding| finding.score > 0.5));
            if *tainted && !self.incidents[alert as usize].active {
                findings.explain(alert);
            }
        }
    }

    /// An observation ends a silence, but one without the model's outputs may be a loss of its own.
    fn watch_signal(&mut self, seen: &Observation, elapsed: Option<Millis>) -> Option<Event> {
        const FEWEST_FRAMES: u32 = 30;
        let rule = self.settings[Alert::SignalLoss];
        let (frames, time) = self.without_outputs;
        let missing = self.settings.expects_outputs && seen.outputs.is_none();
        let longer = (
            frames.saturating_add(1),
            Millis(time.0.saturating_add(elapsed.unwrap_or_default().0)),
        );
        self.without_outputs = if missing { longer } else { Default::default() };
        let lost = rule.enabled
            && missing
            && match rule.hold {
                Hold::Time(allowed) => time > allowed && frames >= FEWEST_FRAMES,
                Hold::Frames(allowed) => frames >= allowed,
            };
        (lost != self.is_active(Alert::SignalLoss))
            .then(|| self.set_signal_loss(lost, Detail::NoOutputs))
    }

    fn set_signal_loss(&mut self, lost: bool, detail: Detail) -> Event {
        self.incidents[Alert::SignalLoss as usize] =
            if lost { Incident::open(self.frames) } else { Incident::default() };
        self.scores[Alert::SignalLoss as usize] = if lost { CERTAIN } else { 0.0 };
        self.event(if lost { Change::Raised } else { Change::Cleared }, Alert::SignalLoss, detail)
    }

    /// Says that nothing has arrived for `silence`, by a monotonic clock. Call it now and then
    /// while waiting; the next observation clears the `signal_loss` that it may raise.
    pub fn wait(&mut self, silence: Millis) -> Option<Event> {
        let rule = self.settings[Alert::SignalLoss];
        let Hold::Time(allowed) = rule.hold else { return None };
        let lost = rule.enabled && silence > allowed && !self.is_active(Alert::SignalLoss);
        lost.then(|| self.set_signal_loss(true, Detail::Silence(silence)))
    }

    /// Forgets the time and all evidence short of an incident, as after a pause.
    pub fn restart_timers(&mut self) {
        self.last_time = None;
        self.without_outputs = Default::default();
        self.camera = CameraWatcher::new(self.baseline);
        self.model.reset();
        for incident in self.incidents.iter_mut().filter(|incident| !incident.active) {
            *incident = Incident::default();
        }
    }

    /// Observations so far.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// The alerts whose incidents are open.
    pub fn active(&self) -> impl Iterator<Item = Alert> {
        Alert::ALL.into_iter().filter(|&alert| self.is_active(alert))
    }

    fn is_active(&self, alert: Alert) -> bool {
        self.incidents[alert as usize].active
    }

    /// The normals that the last observation fitted.
    pub fn normals_in_use(&self) -> NormalSet {
        self.normals
    }

    /// The scores and estimates. It costs more than a frame does, so call it only to report.
    pub fn readings(&self) -> Readings {
        let drift = self.camera.drift();
        let (wasserstein, mmd) = drift.map(|drift| (drift.wasserstein, drift.mmd)).unzip();
        Readings { scores: self.scores, wasserstein, mmd, model: self.model.readings() }
    }

    fn event(&self, change: Change, alert: Alert, detail: Detail) -> Event {
        // The model's watcher gathers its evidence before the incident's hold begins.
        let age = match (change, detail) {
            (Change::Raised, Detail::Model(detail)) => detail.age(),
            _ => 0,
        };
        Event {
            change,
            alert,
            severity: self.settings[alert].severity,
            frame: self.frames,
            since_frame: self.incidents[alert as usize].since_frame.saturating_sub(age.into()),
            score: self.scores[alert as usize],
            cause: None,
            detail,
        }
    }
}
