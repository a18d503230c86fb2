//! Payloads in postcard, for radio and satellite links.
//!
//! The first byte is `0x80` plus the version. No UTF-8 text begins so, which tells these payloads
//! from JSON. The device's name is in the topic, and sentences are left to the reader.

use std::time::{Duration, UNIX_EPOCH};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::wording::{Account, advice};
use super::{
    EventMessage, Learning, Mode, PAYLOAD_VERSION, Payload, Stamp, StateMessage, Telemetry,
    Unreadable,
};
use crate::monitor::{Alert, Change, Severity};

const MARK: u8 = 0x80;

/// Whether a payload is compact, of any version, rather than JSON.
pub(super) fn is_compact(payload: &[u8]) -> bool {
    payload.first().is_some_and(|first| first & 0xc0 == MARK)
}

impl Payload for EventMessage {
    /// At most 32 bytes, while `boot` and `seq` are under 2³² and `frame` is under 2⁴².
    fn to_compact(&self) -> Vec<u8> {
        encode(&Event::new(self))
    }

    /// The message is the alert's advice.
    fn from_compact(payload: &[u8], device: &str) -> Result<Self, Unreadable> {
        Ok(decode::<Event>(payload)?.message(device))
    }
}

impl Payload for StateMessage {
    /// About a dozen bytes, and an event's worth for each open incident.
    fn to_compact(&self) -> Vec<u8> {
        encode(&State {
            mode: self.mode,
            boot: self.boot,
            seq: self.seq,
            baseline: self.baseline.as_ref().and_then(|id| u32::from_str_radix(id, 16).ok()),
            learning: self.learning,
            active: self.active.iter().map(Event::new).collect(),
            problems: self.problems.clone(),
        })
    }

    fn from_compact(payload: &[u8], device: &str) -> Result<Self, Unreadable> {
        let state: State = decode(payload)?;
        Ok(Self {
            v: PAYLOAD_VERSION,
            mode: state.mode,
            active: state.active.iter().map(|event| event.message(device)).collect(),
            baseline: state.baseline.map(|id| format!("{id:08x}")),
            learning: state.learning,
            problems: state.problems,
            boot: state.boot,
            seq: state.seq,
        })
    }
}

impl Payload for Telemetry {
    /// At most 64 bytes: a bit for each figure that is present, then those figures as whole steps.
    fn to_compact(&self) -> Vec<u8> {
        let (mut present, mut values) = (0_u32, Vec::new());
        for (index, (name, steps, bytes)) in figures().enumerate() {
            if let Some(value) = self.0.get(&name) {
                present |= 1 << index;
                values.push(((value * steps).round() as u64).min((1 << (7 * bytes)) - 1));
            }
        }
        encode(&(present, values))
    }

    fn from_compact(payload: &[u8], _device: &str) -> Result<Self, Unreadable> {
        let (present, values): (u32, Vec<u64>) = decode(payload)?;
        if present.count_ones() as usize != values.len() {
            return Err(Unreadable::Malformed);
        }
        let mut telemetry = Self::default();
        telemetry.set("v", PAYLOAD_VERSION);
        let sent = figures().enumerate().filter(|(index, _)| present >> index & 1 == 1);
        for ((_, (name, steps, _)), value) in sent.zip(values) {
            telemetry.set(&name, value as f64 / steps);
        }
        Ok(telemetry)
    }
}

/// Each figure in the order of its bit: its name, its steps to the unit, and its most bytes.
fn figures() -> impl Iterator<Item = (String, f64, u32)> {
    const OTHERS: [(&str, f64, u32); 15] = [
        ("wasserstein_distance", 1e4, 3),
        ("mmd_score", 1e4, 2),
        ("entropy", 1e3, 2),
        ("confidence", 1e3, 2),
        ("estimated_accuracy", 1e3, 2),
        ("estimated_accuracy_low", 1e3, 2),
        ("estimated_accuracy_high", 1e3, 2),
        ("fps", 1e2, 3),
        ("frames", 1.0, 6),
        ("dropped_frames", 1.0, 6),
        ("outbox_depth", 1.0, 3),
        ("shed_events", 1.0, 3),
        ("shed_telemetry", 1.0, 3),
        ("mode", 1.0, 1),
        ("active_alerts", 1.0, 1),
    ];
    let scores = Alert::ALL.into_iter().map(|alert| (Telemetry::score_name(alert), 20.0, 1));
    scores.chain(OTHERS.into_iter().map(|(name, steps, bytes)| (name.to_owned(), steps, bytes)))
}

#[derive(Serialize, Deserialize)]
struct State {
    mode: Mode,
    boot: u64,
    seq: u64,
    baseline: Option<u32>,
    learning: Option<Learning>,
    active: Vec<Event>,
    problems: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Event {
    alert: Alert,
    boot: u64,
    seq: u64,
    frame: u64,
    /// Unix seconds, or 0 while the clock is unset.
    #[serde(with = "postcard::fixint::le")]
    time: u32,
    raised: Option<Raised>,
}

#[derive(Serialize, Deserialize)]
struct Raised {
    severity: Severity,
    /// `frame - since_frame`.
    held: u16,
    score_hundredths: u16,
    /// The cause's position among the alerts, or 255.
    cause: u8,
    /// Or 255.
    accuracy_percent: u8,
}

impl Event {
    fn new(event: &EventMessage) -> Self {
        let account = &event.account;
        let held = event.frame.saturating_sub(account.since_frame.unwrap_or(event.frame));
        let raised = (event.event == Change::Raised).then(|| Raised {
            severity: event.severity.unwrap_or(Severity::Warning),
            held: held.try_into().unwrap_or(u16::MAX),
            score_hundredths: ((account.score.unwrap_or(0.0) * 100.0).round() as u16).min(16_383),
            cause: account.cause.map_or(u8::MAX, |cause| cause as u8),
            accuracy_percent: (account.estimated_accuracy)
                .map_or(u8::MAX, |accuracy| (accuracy * 100.0).round() as u8),
        });
        Self {
            alert: event.alert,
            boot: event.stamp.boot,
            seq: event.stamp.seq,
            frame: event.frame,
            time: event.stamp.unix_seconds().and_then(|time| time.try_into().ok()).unwrap_or(0),
            raised,
        }
    }

    fn message(&self, device: &str) -> EventMessage {
        let account = self.raised.as_ref().map(|raised| Account {
            since_frame: Some(self.frame.saturating_sub(raised.held.into())),
            message: advice(self.alert).to_owned(),
            score: Some(f32::from(raised.score_hundredths) / 100.0),
            threshold: Some(1.0),
            cause: Alert::ALL.get(usize::from(raised.cause)).copied(),
            estimated_accuracy: (raised.accuracy_percent <= 100)
                .then(|| f32::from(raised.accuracy_percent) / 100.0),
            ..Account::default()
        });
        let time = UNIX_EPOCH + Duration::from_secs(self.time.into());
        EventMessage {
            v: PAYLOAD_VERSION,
            event: if self.raised.is_some() { Change::Raised } else { Change::Cleared },
            alert: self.alert,
            severity: self.raised.as_ref().map(|raised| raised.severity),
            frame: self.frame,
            account: account.unwrap_or_default(),
            stamp: Stamp {
                device: device.to_owned(),
                boot: self.boot,
                seq: self.seq,
                time: (self.time > 0).then(|| humantime::format_rfc3339_seconds(time).to_string()),
            },
        }
    }
}

fn encode(body: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(body, vec![MARK | PAYLOAD_VERSION]).expect("a Vec never fills")
}

fn decode<T: DeserializeOwned>(payload: &[u8]) -> Result<T, Unreadable> {
    if !is_compact(payload) {
        return Err(Unreadable::Malformed);
    }
    Unreadable::check_version(f64::from(payload[0] - MARK))?;
    match postcard::take_from_bytes(&payload[1..]) {
        Ok((body, [])) => Ok(body),
        _ => Err(Unreadable::Malformed),
    }
}
