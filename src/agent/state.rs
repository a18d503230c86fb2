//! The agent: all that lasts from its start to its end.

use std::fmt;
use std::fs::File;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use serde::Serialize;

use super::config::Config;
use super::control::{Request, Server, Status};
use super::delivery::courier::{self, Listener, Note, Outlets, Post};
use super::delivery::evidence::{Copier, Picture};
use super::delivery::outbox::Outbox;
use super::delivery::tray::{Activity, SharedTray};
use super::incidents::Incidents;
use super::learning::lesson::Lesson;
use super::learning::recent::Recent;
use super::learning::shelf::Shelf;
use super::learning::{self, Changed};
use super::pause::Pause;
use super::reload::Reloaded;
use super::silence::Silence;
use super::worker::Worker;
use super::{clock, folder};
use crate::baseline::Baseline;
use crate::calibrate::model::ModelRecipe;
use crate::message::{EventMessage, Mode, PAYLOAD_VERSION, Stamp};
use crate::monitor::{Alert, Change, Detail, Event};

/// Where the outcome of a request goes.
pub(super) type Answer = Sender<Result<String>>;

/// What other threads send to the watching one.
pub(super) enum Command {
    Status(Sender<Status>),
    Act(Request, Answer),
    Changed(Box<Changed>),
    Reloaded(Box<Result<Reloaded>>),
}

/// What the agent knows of its input.
#[derive(Clone, Default)]
pub(super) struct Input {
    /// Whether frames would be lost while the agent waits.
    pub is_live: bool,
    /// Whether model outputs should come.
    pub has_outputs: bool,
    /// The frame interval that the user gave.
    pub interval: Option<Duration>,
    pub model: ModelRecipe,
}

/// Watches one camera: see [`Agent::watch`].
pub struct Agent {
    pub(super) config: Config,
    pub(super) device: String,
    pub(super) input: Input,
    pub(super) shelf: Shelf,
    pub(super) lesson: Option<Lesson>,
    pub(super) pause: Option<Pause>,
    pub(super) incidents: Incidents,
    pub(super) recent: Recent,
    pub(super) silence: Silence,
    pub(super) meter: super::watch::Meter,
    pub(super) copier: Copier,
    pub(super) frames: u64,
    /// Whether the last observation had a time, and whether any has had a picture.
    pub(super) is_timed: bool,
    pub(super) has_seen_picture: bool,
    /// Whether the worker is changing the baseline or the configuration.
    pub(super) is_changing: bool,
    /// Whether the monitor must be made anew.
    pub(super) is_stale: bool,
    /// What the last change of the baseline had to say.
    pub(super) notes: Vec<String>,
    pub(super) post: Post,
    pub(super) worker: Worker,
    pub(super) inbox: Receiver<Command>,
    pub(super) to_inbox: Sender<Command>,
    usage_at_start: Vec<usize>,
    courier: JoinHandle<()>,
    server: Option<Server>,
    _claim: Option<File>,
}

/// The last line of a run.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    v: u8,
    event: &'static str,
    /// Observations since the start.
    pub frames: u64,
    /// The incidents that are still open.
    pub active: Vec<Alert>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let active: Vec<_> = self.active.iter().map(|alert| alert.name()).collect();
        match active.as_slice() {
            [] => write!(f, "{} frames; no alert is active.", self.frames),
            names => write!(f, "{} frames; still active: {}.", self.frames, names.join(", ")),
        }
    }
}

impl Agent {
    /// Takes up what an earlier run left in the state folder, if there is one, and begins to
    /// connect to the broker. It handles no signal and opens no source.
    pub fn start(config: Config, listener: Listener) -> Result<Self> {
        config.check()?;
        let device = config.device();
        let outlets = Outlets::new(&config, &device)?;
        let state_dir = config.state_dir.as_deref();
        let claim = state_dir.map(folder::claim).transpose()?.flatten();
        let shelf = Shelf::load(&config)?;
        let lesson = learning::lesson_at_start(&config, &shelf);
        let pause = state_dir.and_then(Pause::load);
        let outbox = state_dir.map(Outbox::open).transpose()?.unwrap_or_default();
        let incidents =
            Incidents::inherited(outbox.open_incidents().iter().map(|event| event.alert));
        let tray = SharedTray::new(outbox, activity(&shelf, lesson.as_ref(), pause));
        let (post, courier) = courier::start(tray, outlets, listener)?;
        let (to_inbox, inbox) = mpsc::channel();
        let server = state_dir.map(|folder| Server::start(folder, to_inbox.clone())).transpose();
        let server = server.map_err(|error| post.report("control", Err(error))).unwrap_or_default();
        Ok(Self {
            device,
            input: Input { has_outputs: true, ..Input::default() },
            usage_at_start: shelf.usage.least_used().to_vec(),
            shelf,
            lesson,
            pause,
            incidents,
            recent: Recent::default(),
            silence: Silence::new(Instant::now()),
            meter: super::watch::Meter::new(&config),
            copier: Copier::default(),
            frames: 0,
            is_timed: true,
            has_seen_picture: false,
            is_changing: false,
            is_stale: false,
            notes: Vec::new(),
            post,
            worker: Worker::start()?,
            inbox,
            to_inbox,
            config,
            courier,
            server,
            _claim: claim,
        })
    }

    /// Saves what has been learned, and gives the outbox up to five seconds to drain.
    pub fn finish(mut self) -> Summary {
        self.server = None;
        self.await_change();
        self.leave_lesson();
        if self.shelf.usage.least_used() != self.usage_at_start {
            let shelf = self.shelf.clone();
            self.save("baseline", move |_| shelf.save());
        }
        self.worker.finish();
        self.post.send(Note::Stop);
        self.courier.join().ok();
        let active = self.incidents.open().collect();
        Summary { v: PAYLOAD_VERSION, event: "summary", frames: self.frames, active }
    }

    pub(super) fn activity(&self) -> Activity {
        activity(&self.shelf, self.lesson.as_ref(), self.pause)
    }

    /// Publishes the mode, the baseline and the progress of learning.
    pub(super) fn announce(&self) {
        self.post.send(Note::Activity(self.activity()));
    }

    pub(super) fn publish(
        &mut self,
        events: &[Event],
        baseline: &Baseline,
        picture: Option<Picture>,
    ) {
        let time = clock::label(SystemTime::now());
        let stamp = Stamp { device: self.device.clone(), time, ..Stamp::default() };
        for event in events {
            self.incidents.note(event);
            if event.change == Change::Raised && event.alert.is_camera_fault() {
                self.recent.mark_faulty_since(event.since_frame);
            }
        }
        let messages = events.iter().map(|event| EventMessage::new(event, baseline, stamp.clone()));
        self.post.send(Note::Events(messages.collect(), picture));
    }

    /// Clears incidents without waiting for frames to decide.
    pub(super) fn close_incidents(&mut self, which: impl Fn(Alert) -> bool) {
        let settings = self.config.settings();
        let cleared = |alert| Event {
            change: Change::Cleared,
            alert,
            severity: settings[alert].severity,
            frame: self.frames,
            since_frame: self.frames,
            score: 0.0,
            cause: None,
            detail: Detail::None,
        };
        let events: Vec<_> =
            self.incidents.open().filter(|&alert| which(alert)).map(cleared).collect();
        if !events.is_empty() {
            self.publish(&events, &Baseline::default(), None);
            self.is_stale = true;
        }
    }

    /// Has the worker write to the state folder, if there is one. A failure becomes a problem.
    pub(super) fn save(
        &self,
        subject: &'static str,
        write: impl FnOnce(&std::path::Path) -> Result<()> + Send + 'static,
    ) {
        if let Some(folder) = self.config.state_dir.clone() {
            let post = self.post.clone();
            self.worker.run(move || post.report(subject, write(&folder)));
        }
    }
}

fn activity(shelf: &Shelf, lesson: Option<&Lesson>, pause: Option<Pause>) -> Activity {
    let mode = match (pause, lesson) {
        (Some(_), _) => Mode::Paused,
        (None, Some(_)) => Mode::Learning,
        (None, None) => Mode::Watching,
    };
    Activity { mode, baseline: shelf.current_id(), learning: lesson.map(Lesson::summary) }
}
