//! Joins the watchers' findings into incidents.

use super::incident::{self, Incident};
use super::model::{ModelReadings, ModelWatcher};
use super::{Alert, Change, Detail, Event, Events, Findings, Hold, Millis, Observation, Settings};
use crate::baseline::{Baseline, NormalSet};

/// Watches one camera and its model.
///
/// With an empty baseline, [`Baseline::default`], it still raises the gross faults: a black or
/// frozen picture, and no signal.
pub struct Monitor<'a> {
    baseline: &'a Baseline<'a>,
    settings: Settings,
    model: ModelWatcher<'a>,
    incidents: [Incident; Alert::COUNT],
    scores: [f32; Alert::COUNT],
    normals: NormalSet,
    frames: u64,
    last_time: Option<Millis>,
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
            model: ModelWatcher::new(baseline, memory),
            incidents: Default::default(),
            scores: Default::default(),
            normals: NormalSet::default(),
            frames: 0,
            last_time: None,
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
        let elapsed =
            seen.time.map(|now| Millis(now.0.saturating_sub(self.last_time.unwrap_or(now).0)));
        self.last_time = seen.time;
        let mut findings = Findings::default();
        self.normals = self.baseline.normals_for(seen.context);
        if !self.normals.is_empty() {
            self.model.observe(seen, self.normals, &mut findings);
        }
        let mut events = Events::new();
        if self.incidents[Alert::SignalLoss as usize].active {
            let _ = events.push(self.event(Change::Cleared, Alert::SignalLoss, Detail::None));
            self.incidents[Alert::SignalLoss as usize] = Incident::default();
        }
        for alert in Alert::ALL {
            let Some(finding) = findings.get(alert) else { continue };
            let rule = self.settings[alert];
            self.scores[alert as usize] = finding.score;
            let present = rule.enabled && findings.is_present(alert);
            let share = incident::share(rule.hold, elapsed);
            if let Some(change) = self.incidents[alert as usize].step(present, share, self.frames) {
                let _ = events.push(self.event(change, alert, finding.detail));
            }
        }
        self.frames += 1;
        events
    }

    /// Says that nothing has arrived for `silence`, by a monotonic clock. Call it now and then
    /// while waiting; the next observation clears the `signal_loss` that it may raise.
    pub fn wait(&mut self, silence: Millis) -> Option<Event> {
        let rule = self.settings[Alert::SignalLoss];
        let Hold::Time(allowed) = rule.hold else { return None };
        let incident = &mut self.incidents[Alert::SignalLoss as usize];
        if !rule.enabled || incident.active || silence <= allowed {
            return None;
        }
        *incident = Incident::open(self.frames);
        Some(self.event(Change::Raised, Alert::SignalLoss, Detail::Silence(silence)))
    }

    /// Forgets the time and all evidence short of an incident, as after a pause.
    pub fn restart_timers(&mut self) {
        self.last_time = None;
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
        Alert::ALL.into_iter().filter(|&alert| self.incidents[alert as usize].active)
    }

    /// The normals that the last observation fitted.
    pub fn normals_in_use(&self) -> NormalSet {
        self.normals
    }

    /// The scores and estimates. It costs more than a frame does, so call it only to report.
    pub fn readings(&self) -> Readings {
        Readings { scores: self.scores, wasserstein: None, mmd: None, model: self.model.readings() }
    }

    fn event(&self, change: Change, alert: Alert, detail: Detail) -> Event {
        Event {
            change,
            alert,
            severity: self.settings[alert].severity,
            frame: self.frames,
            since_frame: self.incidents[alert as usize].since_frame,
            score: self.scores[alert as usize],
            cause: None,
            detail,
        }
    }
}
