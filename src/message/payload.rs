//! The JSON payloads and their topics.

use std::collections::BTreeMap;
use std::fmt;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize, Serializer};

use super::wording;
use crate::baseline::Baseline;
use crate::monitor::{Alert, Change, Event, Readings, Severity};

/// The `v` of every payload.
pub const PAYLOAD_VERSION: u8 = 1;

/// A topic under `lenswatch/<device>/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Each [`EventMessage`], in order.
    Events,
    /// The [`StateMessage`], retained.
    State,
    /// `online` or `offline`, retained.
    Status,
    /// [`Telemetry`] at intervals.
    Telemetry,
}

impl Topic {
    /// Every topic.
    pub const ALL: [Self; 4] = [Self::Events, Self::State, Self::Status, Self::Telemetry];

    /// Its last level.
    pub fn name(self) -> &'static str {
        ["events", "state", "status", "telemetry"][self as usize]
    }

    /// The whole topic.
    pub fn of(self, device: &str) -> String {
        format!("lenswatch/{device}/{}", self.name())
    }

    /// The device and the kind of a whole topic.
    pub fn parse(topic: &str) -> Option<(&str, Self)> {
        let (device, name) = topic.strip_prefix("lenswatch/")?.split_once('/')?;
        Some((device, Self::ALL.into_iter().find(|topic| topic.name() == name)?))
    }
}

/// Who sent an event, and when.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    /// The device's name.
    pub device: String,
    /// With `seq`, it identifies the event and only ever grows.
    pub boot: u64,
    /// Counts the events of one boot.
    pub seq: u64,
    /// RFC 3339 in UTC, or null while the clock is plainly unset.
    pub time: Option<String>,
}

impl Stamp {
    /// The time in Unix seconds, if it has one.
    pub fn unix_seconds(&self) -> Option<u64> {
        let time = humantime::parse_rfc3339(self.time.as_ref()?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
    }
}

/// A raised or cleared event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EventMessage {
    /// [`PAYLOAD_VERSION`].
    pub v: u8,
    /// Whether the incident begins or ends.
    pub event: Change,
    /// What it is about.
    pub alert: Alert,
    /// Only on a raised event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// The frame that decided it, from 0 at each start.
    pub frame: u64,
    /// Only on a raised event.
    #[serde(flatten)]
    pub account: wording::Account,
    /// Who sent it, and when.
    #[serde(flatten)]
    pub stamp: Stamp,
}

impl EventMessage {
    /// Puts an event into words. `baseline` supplies the names of classes.
    pub fn new(event: &Event, baseline: &Baseline, stamp: Stamp) -> Self {
        let raised = event.change == Change::Raised;
        Self {
            v: PAYLOAD_VERSION,
            event: event.change,
            alert: event.alert,
            severity: raised.then_some(event.severity),
            frame: event.frame,
            account: if raised { wording::account(event, baseline) } else { Default::default() },
            stamp,
        }
    }
}

/// One line, without the time.
impl fmt::Display for EventMessage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { alert, frame, account, .. } = self;
        match self.severity {
            Some(severity) => {
                write!(f, "frame {frame}  RAISED {alert} ({severity}): {}", account.message)
            }
            None => write!(f, "frame {frame}  cleared {alert}"),
        }
    }
}

/// What the agent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Recording a baseline, or a part of one.
    Learning,
    /// Comparing with the baseline.
    Watching,
    /// Raising and learning nothing.
    Paused,
}

impl Mode {
    /// The name in payloads.
    pub fn name(self) -> &'static str {
        ["learning", "watching", "paused"][self as usize]
    }
}

/// How far learning has come, in observed time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Learning {
    /// So far.
    pub seconds: u64,
    /// In all. For a goal in frames it is an estimate.
    pub of_seconds: u64,
}

/// The retained state of a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateMessage {
    /// [`PAYLOAD_VERSION`].
    pub v: u8,
    /// What the agent is doing.
    pub mode: Mode,
    /// Each open incident's raised event.
    pub active: Vec<EventMessage>,
    /// The baseline's id, in eight hex digits.
    pub baseline: Option<String>,
    /// Only while it learns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learning: Option<Learning>,
    /// What hinders the agent itself, such as a full disk.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// Of the latest event that this state takes in, so that a late event cannot undo it.
    pub boot: u64,
    /// Of that same event.
    pub seq: u64,
}

/// Flat numbers by name. A figure that does not apply is left out.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Telemetry(pub BTreeMap<String, f64>);

impl Telemetry {
    /// The monitor's figures. The agent adds its own with [`Telemetry::set`]: `frames`, `fps`,
    /// `dropped_frames`, `outbox_depth`, `shed_events`, `shed_telemetry`, `mode`, `active_alerts`.
    pub fn new(readings: &Readings) -> Self {
        let mut telemetry = Self::default();
        telemetry.set("v", PAYLOAD_VERSION);
        for (alert, score) in Alert::ALL.into_iter().zip(readings.scores) {
            telemetry.set(&Self::score_name(alert), score);
        }
        let accuracy = readings.model.accuracy;
        let figures = [
            ("wasserstein_distance", readings.wasserstein),
            ("mmd_score", readings.mmd),
            ("entropy", readings.model.entropy),
            ("confidence", readings.model.confidence),
            ("estimated_accuracy", accuracy.map(|estimate| estimate.value)),
            ("estimated_accuracy_low", accuracy.map(|estimate| estimate.low)),
            ("estimated_accuracy_high", accuracy.map(|estimate| estimate.high)),
        ];
        for (name, value) in figures {
            telemetry.set(name, value.unwrap_or(f32::NAN));
        }
        telemetry
    }

    /// The name of an alert's score.
    pub fn score_name(alert: Alert) -> String {
        format!("score_{alert}")
    }

    /// Rounds to four decimals, as links are metered. A value that is not finite is left out.
    pub fn set(&mut self, name: &str, value: impl Into<f64>) {
        let value = (value.into() * 1e4).round() / 1e4;
        if value.is_finite() {
            self.0.insert(name.to_owned(), value);
        }
    }
}

/// Whole numbers are written without `.0`, so that `v` and the counters read as integers.
impl Serialize for Telemetry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, &value)| {
            let whole = value as i64;
            (
                name,
                if whole as f64 == value { whole.into() } else { serde_json::Value::from(value) },
            )
        }))
    }
}
