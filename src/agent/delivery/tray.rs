//! What waits to be published. The courier fills it and the link empties it; since its lock is
//! held during writes to disk, the frame path never touches it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use super::outbox::Outbox;
use crate::message::{Learning, Mode, PAYLOAD_VERSION, StateMessage, Telemetry};

/// The part of the state that the watching thread knows.
#[derive(Clone, Debug, PartialEq)]
pub struct Activity {
    pub mode: Mode,
    pub baseline: Option<String>,
    pub learning: Option<Learning>,
}

pub struct Tray {
    pub outbox: Outbox,
    pub activity: Activity,
    /// What hinders the agent, by subject.
    pub problems: BTreeMap<&'static str, String>,
    pub connected: bool,
    sent_state: Option<StateMessage>,
    telemetry: Option<Telemetry>,
    shed_telemetry: u32,
}

pub struct SharedTray {
    tray: Mutex<Tray>,
    /// Wakes the link.
    pub changed: Notify,
}

impl SharedTray {
    pub fn new(outbox: Outbox, activity: Activity) -> Self {
        let tray = Tray {
            outbox,
            activity,
            problems: BTreeMap::new(),
            connected: false,
            sent_state: None,
            telemetry: None,
            shed_telemetry: 0,
        };
        Self { tray: Mutex::new(tray), changed: Notify::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Tray> {
        self.tray.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tray {
    pub fn state(&self) -> StateMessage {
        let Activity { mode, baseline, learning } = self.activity.clone();
        let (boot, seq) = self.outbox.latest();
        let active = self.outbox.open_incidents().to_vec();
        let problems = self.outbox.problems().chain(self.problems.values().cloned()).collect();
        StateMessage { v: PAYLOAD_VERSION, mode, active, baseline, learning, problems, boot, seq }
    }

    /// The state, unless this connection has had it.
    pub fn unsent_state(&mut self) -> Option<StateMessage> {
        let state = Some(self.state());
        (state != self.sent_state).then(|| {
            self.sent_state.clone_from(&state);
            state
        })?
    }

    pub fn forget_sent_state(&mut self) {
        self.sent_state = None;
    }

    /// Only the newest is kept: receivers stamp telemetry with the time at which it arrives.
    pub fn put_telemetry(&mut self, telemetry: Telemetry) {
        self.shed_telemetry += u32::from(self.telemetry.replace(telemetry).is_some());
    }

    pub fn take_telemetry(&mut self) -> Option<Telemetry> {
        self.telemetry.take().map(|telemetry| self.completed(telemetry))
    }

    /// Adds the figures about delivery.
    pub fn completed(&self, mut telemetry: Telemetry) -> Telemetry {
        telemetry.set("outbox_depth", self.outbox.depth() as f64);
        telemetry.set("shed_events", self.outbox.shed() as f64);
        telemetry.set("shed_telemetry", self.shed_telemetry);
        telemetry
    }
}
