//! One simulated agent: it plays its part, and publishes as a real one does.

use std::time::{Duration, UNIX_EPOCH};

use super::story::{Fault, Part};
use crate::message::wording::{Account, advice};
use crate::message::{
    Encoding, EventMessage, Learning, Mode, PAYLOAD_VERSION, Payload, Stamp, StateMessage,
    Telemetry, Topic,
};
use crate::monitor::{Alert, Change, Settings};

const FPS: i64 = 15;
/// The agents have been running for so many seconds when the page opens.
const UPTIME: i64 = 4 * 86_400;
/// A fault's score rises over so many seconds, and falls over as many.
const RAMP: i64 = 12;

pub struct Camera {
    part: Part,
    state: StateMessage,
    /// The Unix time of second 0.
    epoch: u64,
    /// What it last said on `status`.
    online: Option<bool>,
    accuracy: f64,
    scores: [f64; Alert::COUNT],
    rng: fastrand::Rng,
}

impl Camera {
    pub fn new(part: Part, epoch: u64, mut rng: fastrand::Rng) -> Self {
        let is_learning = part.mode == Mode::Learning;
        let state = StateMessage {
            v: PAYLOAD_VERSION,
            mode: part.mode,
            active: Vec::new(),
            baseline: (!is_learning).then(|| format!("{:08x}", rng.u32(..))),
            learning: is_learning.then_some(Learning { seconds: 53_000, of_seconds: 86_400 }),
            problems: Vec::new(),
            boot: 1,
            seq: 0,
        };
        let accuracy = 0.91 + 0.06 * rng.f64();
        Self { part, state, epoch, online: None, accuracy, scores: [0.2; Alert::COUNT], rng }
    }

    pub fn name(&self) -> &str {
        &self.part.name
    }

    /// Makes it send its status and state again, as on a new connection.
    pub fn reconnect(&mut self) {
        self.online = None;
    }

    /// What it publishes in one second.
    pub fn step(&mut self, second: i64, reports: bool) -> Vec<(Topic, Vec<u8>)> {
        let online = self.part.absence.is_none_or(|spell| spell.began(second).is_none());
        let link_changed = self.online.replace(online) != Some(online);
        let events = self.events(second);
        let mut messages =
            Vec::from_iter(events.iter().map(|it| (Topic::Events, it.encode(Encoding::Json))));
        if link_changed || !events.is_empty() {
            messages.push((Topic::State, self.state.encode(Encoding::Json)));
        }
        if link_changed {
            messages.push((Topic::Status, if online { "online" } else { "offline" }.into()));
        }
        if online && reports {
            messages.push((Topic::Telemetry, self.telemetry(second).encode(Encoding::Json)));
        }
        messages
    }

    fn events(&mut self, second: i64) -> Vec<EventMessage> {
        let mut events = Vec::new();
        for fault in &self.part.faults {
            let began = fault.spell.began(second);
            if began.is_some() != self.state.active.iter().any(|it| it.alert == fault.alert) {
                self.state.seq += 1;
                let event = self.event(fault, began, second);
                self.state.active.retain(|open| open.alert != fault.alert);
                self.state.active.extend(began.map(|_| event.clone()));
                events.push(event);
            }
        }
        events
    }

    fn event(&self, fault: &Fault, began: Option<i64>, second: i64) -> EventMessage {
        let second = began.unwrap_or(second);
        let time = UNIX_EPOCH + Duration::from_secs(self.epoch.saturating_add_signed(second));
        let account = began.map(|_| Account {
            since_frame: Some(frame(second - RAMP / 2)),
            message: format!("{} {}", fault.finding, advice(fault.alert)),
            score: Some(2.4),
            threshold: Some(1.0),
            cause: fault.cause,
            ..Account::default()
        });
        EventMessage {
            v: PAYLOAD_VERSION,
            event: if began.is_some() { Change::Raised } else { Change::Cleared },
            alert: fault.alert,
            severity: began.map(|_| Settings::default()[fault.alert].severity),
            frame: frame(second),
            account: account.unwrap_or_default(),
            stamp: Stamp {
                device: self.part.name.clone(),
                boot: self.state.boot,
                seq: self.state.seq,
                time: Some(humantime::format_rfc3339_seconds(time).to_string()),
            },
        }
    }

    fn telemetry(&mut self, second: i64) -> Telemetry {
        let mut telemetry = Telemetry::default();
        let counts = [
            ("v", PAYLOAD_VERSION.into()),
            ("fps", FPS as f64),
            ("frames", frame(second) as f64),
            ("dropped_frames", 0.0),
            ("outbox_depth", 0.0),
            ("shed_events", 0.0),
            ("shed_telemetry", 0.0),
            ("mode", f64::from(self.state.mode as u8)),
            ("active_alerts", self.state.active.len() as f64),
        ];
        counts.into_iter().for_each(|(name, value)| telemetry.set(name, value));
        if self.state.mode != Mode::Watching {
            return telemetry;
        }
        for alert in Alert::ALL {
            let wander = &mut self.scores[alert as usize];
            *wander += 0.3 * (0.45 * self.rng.f64() - *wander);
            telemetry
                .set(&Telemetry::score_name(alert), *wander + 2.2 * self.strength(alert, second));
        }
        let harm = self.strength(Alert::ModelDegraded, second)
            + 0.2 * self.strength(Alert::LowContrast, second);
        let accuracy = self.accuracy - 0.23 * harm + 0.012 * (self.rng.f64() - 0.5);
        let figures = [
            ("estimated_accuracy", accuracy),
            ("estimated_accuracy_low", accuracy - 0.02 - 0.04 * harm),
            ("estimated_accuracy_high", accuracy + 0.02 + 0.04 * harm),
            ("confidence", accuracy + 0.01 + 0.08 * harm),
            ("entropy", 2.5 * (1.0 - accuracy)),
            ("wasserstein_distance", 0.01 + 0.01 * self.rng.f64()),
            ("mmd_score", 0.01 * self.rng.f64()),
        ];
        figures.into_iter().for_each(|(name, value)| telemetry.set(name, value));
        telemetry
    }

    /// From 0 to 1, passing a half as the fault begins and ends.
    fn strength(&self, alert: Alert, second: i64) -> f64 {
        let Some(fault) = self.part.faults.iter().find(|fault| fault.alert == alert) else {
            return 0.0;
        };
        let around = second - RAMP / 2..second + RAMP / 2;
        around.filter(|&second| fault.spell.began(second).is_some()).count() as f64 / RAMP as f64
    }
}

fn frame(second: i64) -> u64 {
    ((UPTIME + second) * FPS) as u64
}
