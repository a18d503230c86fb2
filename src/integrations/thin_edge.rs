//! thin-edge.io's alarms, measurements and service health.

use anyhow::{Result, ensure};
use rumqttc::QoS;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Publication, Update, check_topic, identifier, open_incident, sentence};
use crate::message::{EventMessage, Mode, StateMessage, Telemetry};
use crate::monitor::Alert;

/// The `[thin_edge]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ThinEdgeConfig {
    /// thin-edge.io's `mqtt.topic_root`.
    pub root: String,
    /// `main`, or the id of a child device.
    pub device: String,
}

impl Default for ThinEdgeConfig {
    fn default() -> Self {
        Self { root: "te".into(), device: "main".into() }
    }
}

pub(super) struct ThinEdge {
    /// Such as `te/device/main`.
    entity: String,
    /// Keeps apart the cameras of one device.
    id: String,
    /// Each alarm's payload: empty when clear, and `None` while an earlier run's alarm may stand.
    alarms: [Option<String>; Alert::COUNT],
    paused: bool,
}

impl ThinEdge {
    pub fn new(config: &ThinEdgeConfig, device: &str) -> Result<Self> {
        check_topic("thin_edge.root", &config.root)?;
        check_topic("thin_edge.device", &config.device)?;
        ensure!(
            !config.device.contains('/'),
            "thin_edge.device is {:?}; give only the id, such as \"main\"",
            config.device
        );
        Ok(Self {
            entity: format!("{}/device/{}", config.root, config.device),
            id: identifier(device),
            alarms: Default::default(),
            paused: false,
        })
    }

    pub fn check_topics(&self) -> [String; 2] {
        let Self { entity, id, .. } = self;
        [format!("{entity}/service/{id}/cmd/health/check"), format!("{entity}///cmd/health/check")]
    }

    pub fn update(&mut self, update: Update) -> Vec<Publication> {
        match update {
            Update::Connected => {
                let alarms = Alert::ALL.into_iter().filter_map(|alert| self.alarm(alert));
                alarms.chain([self.health("up")]).collect()
            }
            Update::State(state) => self.follow(state),
            Update::Telemetry(telemetry) => {
                let mut messages = self.clear_stale(telemetry);
                messages.push(self.measurement(telemetry));
                messages
            }
            Update::Received { topic, .. } if self.check_topics().iter().any(|it| it == topic) => {
                vec![self.health("up")]
            }
            Update::Received { .. } => Vec::new(),
            Update::Stopping => vec![self.health("down")],
        }
    }

    fn follow(&mut self, state: &StateMessage) -> Vec<Publication> {
        self.paused = state.mode == Mode::Paused;
        let change = |alert| match open_incident(state, alert) {
            Some(event) => self.set(alert, alarm_payload(event)),
            None if self.alarms[alert as usize].is_some() => self.set(alert, String::new()),
            None => None,
        };
        Alert::ALL.into_iter().filter_map(change).collect()
    }

    /// An earlier run's alarm goes only when frames have been seen without its fault.
    fn clear_stale(&mut self, telemetry: &Telemetry) -> Vec<Publication> {
        let figure = |name: &str| telemetry.0.get(name).copied().unwrap_or(0.0);
        if self.paused || figure("frames") == 0.0 {
            return Vec::new();
        }
        let clear = |alert| {
            let healthy = figure(&Telemetry::score_name(alert)) <= 1.0;
            let stale = healthy && self.alarms[alert as usize].is_none();
            stale.then(|| self.set(alert, String::new()))?
        };
        Alert::ALL.into_iter().filter_map(clear).collect()
    }

    fn set(&mut self, alert: Alert, payload: String) -> Option<Publication> {
        let before = self.alarms[alert as usize].replace(payload);
        (before != self.alarms[alert as usize]).then(|| self.alarm(alert))?
    }

    fn alarm(&self, alert: Alert) -> Option<Publication> {
        let topic = format!("{}///a/{}_{alert}", self.entity, self.id);
        let payload = self.alarms[alert as usize].as_ref()?;
        Some(Publication { qos: QoS::ExactlyOnce, ..Publication::retained(topic, payload) })
    }

    fn measurement(&self, telemetry: &Telemetry) -> Publication {
        let mut figures = telemetry.clone();
        figures.0.remove("v");
        let topic = format!("{}///m/{}", self.entity, self.id);
        let payload = json!({ self.id.replace('-', "_"): figures }).to_string();
        Publication { topic, payload, qos: QoS::AtMostOnce, retain: false }
    }

    fn health(&self, status: &str) -> Publication {
        let topic = format!("{}/service/{}/status/health", self.entity, self.id);
        Publication::retained(topic, json!({"status": status, "pid": std::process::id()}))
    }
}

fn alarm_payload(event: &EventMessage) -> String {
    let mut alarm = json!({"text": sentence(event), "severity": event.severity});
    if let Some(time) = event.stamp.unix_seconds() {
        alarm["time"] = time.into();
    }
    alarm.to_string()
}
