//! What is known of one device.

use std::time::Duration;

use serde::Serialize;

use super::history::History;
use super::incidents::Incidents;
use super::registry::Verdict;
use super::{Moment, clipped};
use crate::message::{EventMessage, Learning, Mode, StateMessage, Telemetry};
use crate::monitor::{Alert, Severity};

const MOST_PROBLEMS: usize = 4;
pub const OFFLINE: &str = "offline";
pub const AGENT_PROBLEM: &str = "agent_problem";

/// A valid message from a device.
pub enum Report {
    Event(Box<EventMessage>),
    State(StateMessage),
    Status { online: bool },
    Telemetry(Telemetry),
}

#[derive(Default)]
pub struct Device {
    /// The name in lower case with its numbers padded, so that gate-2 comes before gate-10.
    pub sort_key: Box<str>,
    pub mode: Option<Mode>,
    pub baseline: Option<Box<str>>,
    pub learning: Option<Learning>,
    pub incidents: Incidents,
    pub history: History,
    /// When its last live message came, in Unix seconds.
    pub last_seen: Option<u64>,
    /// Whether what we hold may differ from what the broker retains.
    pub in_doubt: bool,
    problems: Vec<Box<str>>,
    link: Link,
}

#[derive(Clone, Copy, Default)]
enum Link {
    /// It has sent no status, as behind a gateway that relays only events.
    #[default]
    Unheard,
    Up,
    /// Since when, if that was not before the server started.
    Down(Option<Moment>),
}

/// A reason to look at a device.
#[derive(Serialize)]
pub struct Trouble<'a> {
    /// An alert's name, [`OFFLINE`] or [`AGENT_PROBLEM`].
    pub alert: &'static str,
    pub severity: Severity,
    pub message: &'a str,
    pub since: Option<u64>,
    /// Another of the device's open alerts that explains it.
    pub cause: Option<Alert>,
    /// Whether it is part of a fleet-wide incident.
    pub widespread: bool,
}

/// A device in one word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Condition {
    Alerting,
    Offline,
    Learning,
    Paused,
    /// Its state has not arrived.
    Unknown,
    Healthy,
}

impl Condition {
    pub const ALL: [Self; 6] =
        [Self::Alerting, Self::Offline, Self::Learning, Self::Paused, Self::Unknown, Self::Healthy];

    pub fn name(self) -> &'static str {
        ["alerting", OFFLINE, "learning", "paused", "unknown", "healthy"][self as usize]
    }
}

impl Device {
    pub fn new(name: &str) -> Self {
        let name = name.to_lowercase();
        let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        let padded = runs.map(String::from_utf8_lossy).map(|run| {
            let width = if run.starts_with(|c: char| c.is_ascii_digit()) { 8 } else { 0 };
            format!("{run:0>width$}")
        });
        Self { sort_key: padded.collect::<String>().into(), ..Self::default() }
    }

    /// `retained` marks the broker's stored copy, which says nothing of when the device spoke.
    pub fn take(&mut self, report: &Report, retained: bool, now: Moment) -> Verdict {
        let verdict = match report {
            Report::Event(event) => self.incidents.take_event(event, now.unix),
            Report::State(state) => self.take_state(state, retained, now),
            Report::Status { online } => {
                self.take_status(*online, retained, now);
                Verdict::Accepted
            }
            Report::Telemetry(telemetry) => {
                self.take_telemetry(telemetry, retained, now);
                Verdict::Accepted
            }
        };
        if !retained && !matches!(report, Report::Status { online: false }) {
            self.last_seen = Some(now.unix);
        }
        verdict
    }

    fn take_status(&mut self, online: bool, retained: bool, now: Moment) {
        self.in_doubt |= retained && self.mode.is_none();
        match self.link {
            _ if online => self.link = Link::Up,
            Link::Unheard if retained => self.link = Link::Down(None),
            Link::Unheard | Link::Up => self.link = Link::Down(Some(now)),
            Link::Down(_) => {}
        }
    }

    fn take_state(&mut self, state: &StateMessage, retained: bool, now: Moment) -> Verdict {
        let verdict = self.incidents.take_state(state, retained, now.unix);
        self.in_doubt = verdict == Verdict::Late;
        if verdict == Verdict::Accepted {
            self.mode = Some(state.mode);
            self.baseline = state.baseline.as_deref().map(clipped);
            self.learning = state.learning;
            self.problems =
                state.problems.iter().take(MOST_PROBLEMS).map(|it| clipped(it)).collect();
        }
        verdict
    }

    fn take_telemetry(&mut self, telemetry: &Telemetry, retained: bool, now: Moment) {
        if !retained && !self.is_connected() {
            self.link = Link::Up;
        }
        self.history.take(telemetry, now.unix);
        let open = self.incidents.open().count() as f64;
        let disagrees = self.history.figure("active_alerts").is_some_and(|count| count != open);
        self.in_doubt |= disagrees || self.mode.is_none();
    }

    /// A broker that restarted has no will to send for a device that died meanwhile, so one that
    /// was online must say so again.
    pub fn doubt(&mut self, now: Moment) {
        self.in_doubt = true;
        if matches!(self.link, Link::Up) {
            self.link = Link::Down(Some(now));
        }
    }

    pub fn is_connected(&self) -> bool {
        !matches!(self.link, Link::Down(_))
    }

    fn is_offline(&self, now: Moment, grace: Duration) -> bool {
        let Link::Down(since) = self.link else { return false };
        since.is_none_or(|since| now.instant.duration_since(since.instant) >= grace)
    }

    pub fn condition(&self, now: Moment, grace: Duration) -> Condition {
        match self.mode {
            _ if self.is_offline(now, grace) => Condition::Offline,
            _ if self.incidents.open().next().is_some() || !self.problems.is_empty() => {
                Condition::Alerting
            }
            Some(Mode::Learning) => Condition::Learning,
            Some(Mode::Paused) => Condition::Paused,
            Some(Mode::Watching) => Condition::Healthy,
            None => Condition::Unknown,
        }
    }

    pub fn troubles(&self, now: Moment, grace: Duration) -> Vec<Trouble<'_>> {
        let trouble = |alert, severity, message, since| Trouble {
            alert,
            severity,
            message,
            since,
            cause: None,
            widespread: false,
        };
        let mut troubles = Vec::new();
        if let Link::Down(since) = self.link
            && self.is_offline(now, grace)
        {
            let message = "The agent is not connected. Check the device's power and network.";
            troubles.push(trouble(OFFLINE, Severity::Major, message, since.map(|at| at.unix)));
        }
        troubles.extend(self.incidents.open().map(|it| Trouble {
            cause: it.cause.filter(|&cause| {
                self.incidents.open().any(|open| open.alert == cause && open.cause.is_none())
            }),
            ..trouble(it.alert.name(), it.severity, &it.message, it.is_dated.then_some(it.since))
        }));
        let problems = self.problems.iter();
        troubles.extend(problems.map(|text| trouble(AGENT_PROBLEM, Severity::Minor, text, None)));
        troubles
    }
}
