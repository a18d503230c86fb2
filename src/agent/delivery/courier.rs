//! The thread that takes events off the frame path: to the disk, then to the user and the link.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use tracing::{error, warn};

use super::evidence::{Evidence, Picture};
use super::mqtt::{Link, Route};
use super::tray::{Activity, SharedTray};
use crate::agent::config::Config;
use crate::agent::control::Status;
use crate::integrations::Mavlink;
use crate::message::{EventMessage, Telemetry};

/// Only with so many notes outstanding, as when nobody reads stdout, does the watching wait.
const MOST_NOTES: usize = 512;
/// How long the outbox may take to drain at the end.
const DRAIN: Duration = Duration::from_secs(5);
/// How often a disk that has refused a write is tried again.
const DISK_RETRY: Duration = Duration::from_secs(60);

/// Is given each event once it is safe in the outbox.
pub type Listener = Box<dyn FnMut(&EventMessage) + Send>;

pub enum Note {
    /// The events of one frame, not yet numbered, and that frame if it is wanted as evidence.
    Events(Vec<EventMessage>, Option<Picture>),
    Activity(Activity),
    Telemetry(Telemetry),
    /// A problem on a subject, or its end.
    Problem(&'static str, Option<String>),
    /// Answered in turn, so that the status takes in every earlier note.
    Status(Box<dyn FnOnce(&super::tray::Tray) -> Status + Send>, Sender<Status>),
    Outlets(Box<Outlets>),
    Stop,
}

/// Where events go besides the outbox and the listener.
pub struct Outlets {
    /// Equal for two configurations that need no new connection.
    route_settings: String,
    route: Option<Route>,
    capacity: usize,
    mavlink: Option<Mavlink>,
    evidence: Option<Evidence>,
}

impl Outlets {
    pub fn new(config: &Config, device: &str) -> Result<Self> {
        let settings = (&config.mqtt, config.payload, &config.home_assistant, &config.thin_edge);
        if config.mqtt.exposes_password() {
            warn!("the MQTT password crosses the network unencrypted; use mqtts://");
        }
        Ok(Self {
            route_settings: serde_json::to_string(&settings)?,
            route: Route::new(config, device)?,
            capacity: config.outbox_events(),
            mavlink: config.mavlink.as_ref().map(Mavlink::start).transpose()?,
            evidence: config
                .evidence
                .clone()
                .map(|dir| Evidence::new(dir, config.evidence_frames())),
        })
    }
}

/// Hands notes to the courier.
#[derive(Clone)]
pub struct Post(SyncSender<Note>);

impl Post {
    pub fn send(&self, note: Note) {
        // To watch on without it would be to lose every alert in silence.
        self.0.send(note).expect("the courier has stopped");
    }

    /// Keeps `subject` among the state's problems for as long as it fails.
    pub fn report(&self, subject: &'static str, outcome: Result<()>) {
        self.send(Note::Problem(subject, outcome.err().map(|error| format!("{error:#}"))));
    }
}

pub fn start(
    tray: SharedTray,
    outlets: Outlets,
    listener: Listener,
) -> Result<(Post, JoinHandle<()>)> {
    let (sender, notes) = mpsc::sync_channel(MOST_NOTES);
    let thread = thread::Builder::new().name("courier".into()).spawn(move || {
        tray.lock().outbox.start(SystemTime::now());
        let mut courier = Courier { tray: Arc::new(tray), listener, outlets: None, link: None };
        courier.switch(outlets);
        courier.work(&notes);
        courier.close_link(DRAIN);
    })?;
    Ok((Post(sender), thread))
}

struct Courier {
    tray: Arc<SharedTray>,
    listener: Listener,
    outlets: Option<Outlets>,
    link: Option<Link>,
}

impl Courier {
    fn work(&mut self, notes: &Receiver<Note>) {
        let mut retried = Instant::now();
        loop {
            match notes.recv_timeout(DISK_RETRY) {
                Ok(Note::Events(events, picture)) => self.deliver(events, picture),
                Ok(Note::Activity(activity)) => self.tray.lock().activity = activity,
                Ok(Note::Telemetry(telemetry)) if self.link.is_some() => {
                    self.tray.lock().put_telemetry(telemetry);
                }
                Ok(Note::Problem(subject, problem)) => self.note_problem(subject, problem),
                Ok(Note::Status(complete, reply)) => drop(reply.send(complete(&self.tray.lock()))),
                Ok(Note::Outlets(outlets)) => self.switch(*outlets),
                Ok(Note::Telemetry(_)) | Err(RecvTimeoutError::Timeout) => {}
                Ok(Note::Stop) | Err(RecvTimeoutError::Disconnected) => break,
            }
            if retried.elapsed() >= DISK_RETRY {
                self.tray.lock().outbox.retry();
                retried = Instant::now();
            }
            self.announce();
        }
        self.tray.lock().outbox.retry();
    }

    fn deliver(&mut self, mut events: Vec<EventMessage>, picture: Option<Picture>) {
        self.tray.lock().outbox.push(&mut events);
        self.announce();
        events.iter().for_each(&mut self.listener);
        let evidence = self.outlets.as_ref().and_then(|outlets| outlets.evidence.as_ref());
        if let (Some(evidence), Some(picture)) = (evidence, picture) {
            let problem = evidence.keep(&events, &picture).err();
            self.note_problem("evidence", problem.map(|error| format!("{error:#}")));
        }
    }

    fn announce(&self) {
        self.tray.changed.notify_one();
        if let Some(mavlink) = self.outlets.as_ref().and_then(|outlets| outlets.mavlink.as_ref()) {
            mavlink.show(&self.tray.lock().state());
        }
    }

    fn note_problem(&self, subject: &'static str, problem: Option<String>) {
        let problems = &mut self.tray.lock().problems;
        let before = problems.remove(subject);
        if let Some(problem) = problem {
            if before.is_none() || subject == crate::agent::reload::SUBJECT {
                warn!("{problem}");
            }
            problems.insert(subject, problem);
        }
    }

    fn switch(&mut self, mut outlets: Outlets) {
        self.tray.lock().outbox.set_capacity(outlets.route.as_ref().map(|_| outlets.capacity));
        if self.outlets.as_ref().is_none_or(|old| old.route_settings != outlets.route_settings) {
            self.close_link(Duration::from_secs(1));
            let link = outlets.route.take().map(|route| Link::start(route, self.tray.clone()));
            self.link =
                link.and_then(|link| link.inspect_err(|error| error!("no MQTT: {error}")).ok());
        }
        self.outlets = Some(outlets);
        self.announce();
    }

    fn close_link(&mut self, grace: Duration) {
        let Some(link) = self.link.take() else { return };
        link.close(grace);
        let depth = self.tray.lock().outbox.depth();
        if depth > 0 {
            warn!("the outbox keeps {depth} event(s) for the next connection");
        }
    }
}
