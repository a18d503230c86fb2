//! The frame path: one monitor, for as long as its baseline and settings hold.

use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use super::config::Config;
use super::control::Status;
use super::delivery::courier::Note;
use super::delivery::tray::Tray;
use super::incidents::{can_judge, is_about_picture};
use super::learning::lesson::{Lesson, Purpose};
use super::{Agent, Command};
use crate::baseline::Baseline;
use crate::frame::Frame;
use crate::message::Telemetry;
use crate::monitor::{Alert, Change, Events, Millis, Monitor, Observation};

/// The first telemetry comes early, so that a new device shows its figures.
const FIRST_TELEMETRY: Duration = Duration::from_secs(10);
/// An input that has brought no picture in so many observations is taken to have none.
const FRAMES_WITHOUT_PICTURE: u64 = 300;

/// The agent with a monitor, ready for observations.
pub struct Watch<'a> {
    pub(super) agent: &'a mut Agent,
    baseline: &'a Baseline<'a>,
    monitor: Monitor<'a>,
    was_paused: bool,
}

/// The counts behind telemetry.
pub(super) struct Meter {
    due: Instant,
    /// When the frame rate's measurement began, and on which frame.
    began: (Instant, u64),
    /// Frames that the source let go, or could not read.
    pub dropped: u64,
}

impl Meter {
    pub fn new(config: &Config) -> Self {
        let now = Instant::now();
        let first = config.telemetry_interval().unwrap_or_default().min(FIRST_TELEMETRY);
        Self { due: now + first, began: (now, 0), dropped: 0 }
    }

    pub fn hasten(&mut self, config: &Config) {
        self.due = self.due.min(Instant::now() + config.telemetry_interval().unwrap_or_default());
    }
}

impl Agent {
    /// Makes a monitor and lends it to `work`. When [`Watch::is_stale`], as after `accept`, `work`
    /// should return and be called again; open incidents carry over.
    pub fn watch<T>(&mut self, work: impl FnOnce(&mut Watch) -> T) -> T {
        let stored = self.shelf.current().cloned();
        let whole = stored.as_ref().map(|stored| stored.view()).unwrap_or_default();
        let pace = Duration::from_millis(whole.origin.millis / whole.origin.frames.max(1));
        self.silence.expected = self.input.interval.unwrap_or(pace);
        let baseline = still_trusted(whole, self.lesson.as_ref());

        let mut settings = self.config.settings();
        let has_outputs = self.input.has_outputs;
        settings.expects_one_format = self.input.is_live;
        settings.expects_outputs = has_outputs && baseline.model.is_some();
        self.close_incidents(|alert| {
            !settings[alert].enabled || !can_judge(&baseline, has_outputs, alert)
        });
        self.is_stale = false;

        let mut memory = vec![0.0; Monitor::memory_len(&baseline)];
        let mut monitor =
            Monitor::new(&baseline, settings, &mut memory).expect("the memory was sized for it");
        monitor.take_over(self.frames, self.incidents.open());
        work(&mut Watch { agent: self, baseline: &baseline, monitor, was_paused: false })
    }
}

/// The part of a baseline that is not being replaced.
fn still_trusted<'a>(mut baseline: Baseline<'a>, lesson: Option<&Lesson>) -> Baseline<'a> {
    match lesson.map(|lesson| lesson.purpose) {
        None => {}
        Some(Purpose::First | Purpose::Whole) => baseline = Baseline::default(),
        Some(Purpose::ModelOnly) => {
            baseline.model = None;
            baseline.normals.iter_mut().for_each(|normal| normal.model = None);
        }
    }
    baseline
}

impl Watch<'_> {
    /// Scores an observation and publishes its events, which it also returns. `frame` is only
    /// read for evidence.
    pub fn observe(&mut self, seen: &Observation, frame: Option<&Frame>) -> Events {
        let now = Instant::now();
        self.agent.silence.frame_arrived(now);
        self.agent.is_timed = seen.time.is_some();
        self.agent.has_seen_picture |= seen.fingerprint.is_some();
        let events = if self.is_paused() { Events::new() } else { self.judge(seen, frame) };
        self.agent.frames += 1;
        if self.agent.frames == FRAMES_WITHOUT_PICTURE && !self.agent.has_seen_picture {
            self.agent.close_incidents(is_about_picture);
        }
        self.attend(now);
        events
    }

    /// Says that nothing has arrived. Call it several times a second while waiting.
    pub fn idle(&mut self) {
        let now = Instant::now();
        let is_paused = self.is_paused();
        let silence = &self.agent.silence;
        let is_excused = self.agent.config.allowed_silence().is_none() && silence.is_usual(now);
        let length = Millis(silence.length(now).as_millis() as u64);
        if !is_paused
            && !is_excused
            && let Some(event) = self.monitor.wait(length)
        {
            self.agent.publish(&[event], self.baseline, None);
            self.agent.interrupt_lesson();
        }
        self.attend(now);
    }

    /// Whether the baseline or the settings have changed since this monitor was made.
    pub fn is_stale(&self) -> bool {
        self.agent.is_stale
    }

    /// Also starts the timers again, once a pause is over.
    fn is_paused(&mut self) -> bool {
        let is_paused = self.agent.pause.is_some();
        if self.was_paused && !is_paused {
            self.monitor.restart_timers();
            self.monitor.take_over(self.agent.frames, []);
        }
        self.was_paused = is_paused;
        is_paused
    }

    fn judge(&mut self, seen: &Observation, frame: Option<&Frame>) -> Events {
        let agent = &mut *self.agent;
        let events = self.monitor.observe(seen);
        if !events.is_empty() {
            let is_raised = events.iter().any(|event| event.change == Change::Raised);
            let wanted = frame.filter(|_| is_raised && agent.config.evidence.is_some());
            agent.publish(
                &events,
                self.baseline,
                wanted.and_then(|frame| agent.copier.copy(frame)),
            );
        }
        let is_faulty = agent.incidents.camera_fault().is_some();
        if agent.lesson.is_some() {
            agent.learn(seen, is_faulty);
        } else if agent.config.state_dir.is_some() {
            // Without a state folder there is no socket, and so no `accept`.
            agent.recent.push(agent.frames, seen, is_faulty, || agent.incidents.trouble_since());
            if !is_faulty && !agent.incidents.is_open(Alert::SceneDrift) {
                agent.shelf.usage.note(self.monitor.normals_in_use());
            }
        }
        events
    }

    /// Does what is due between two frames.
    fn attend(&mut self, now: Instant) {
        if self.agent.pause.and_then(|pause| pause.until).is_some_and(|until| now >= until) {
            self.agent.set_pause(None);
        }
        while !self.is_stale()
            && let Ok(command) = self.agent.inbox.try_recv()
        {
            match command {
                Command::Status(reply) => self.send_status(reply),
                other => self.agent.obey(other),
            }
            self.is_paused();
        }
        if now >= self.agent.meter.due {
            self.send_telemetry(now);
        }
    }

    pub(super) fn send_telemetry(&mut self, now: Instant) {
        let interval = self.agent.config.telemetry_interval();
        if interval.is_some() && self.agent.config.mqtt.url.is_some() {
            self.agent.post.send(Note::Telemetry(self.telemetry(now)));
        }
        self.agent.meter.due = now + interval.unwrap_or(FIRST_TELEMETRY);
        self.agent.meter.began = (now, self.agent.frames);
    }

    fn telemetry(&self, now: Instant) -> Telemetry {
        let Agent { frames, meter, incidents, .. } = &*self.agent;
        let (began, first_frame) = meter.began;
        let mut telemetry = Telemetry::new(&self.monitor.readings());
        telemetry.set("frames", *frames as f64);
        telemetry.set("fps", (frames - first_frame) as f64 / (now - began).as_secs_f64());
        telemetry.set("dropped_frames", meter.dropped as f64);
        telemetry.set("mode", self.agent.activity().mode as u8);
        telemetry.set("active_alerts", incidents.open().count() as f64);
        telemetry
    }

    fn send_status(&self, reply: Sender<Status>) {
        let agent = &*self.agent;
        let telemetry = self.telemetry(Instant::now());
        let score = |alert| Some((alert, *telemetry.0.get(&Telemetry::score_name(alert))?));
        let scores = Alert::ALL.into_iter().filter_map(score).collect();
        let (device, frames, notes) = (agent.device.clone(), agent.frames, agent.notes.clone());
        let (has_broker, baseline_file) =
            (agent.config.mqtt.url.is_some(), agent.shelf.current_path());
        let lesson = agent.lesson.as_ref();
        let (progress, learning) = (lesson.map(Lesson::progress), lesson.map(Lesson::summary));
        let resumes_in = agent.pause.and_then(|pause| pause.left()).map(|left| left.as_secs());
        let complete = move |tray: &Tray| Status {
            state: crate::message::StateMessage { learning, ..tray.state() },
            device,
            frames,
            scores,
            telemetry: tray.completed(telemetry),
            connected: has_broker.then_some(tray.connected),
            baseline_file,
            progress,
            resumes_in,
            notes,
        };
        agent.post.send(Note::Status(Box::new(complete), reply));
    }
}
