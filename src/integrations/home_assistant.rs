//! Home Assistant's MQTT discovery: a device with a problem sensor for each alert.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Publication, Update, check_topic, identifier, open_incident, sentence, title};
use crate::message::{StateMessage, Telemetry, Topic};
use crate::monitor::Alert;

/// Home Assistant refuses a longer state.
const LONGEST_STATE: usize = 255;

/// The figures that become sensors: the name in telemetry, the title, the unit and its factor.
const FIGURES: [(&str, &str, &str, f64); 3] = [
    ("estimated_accuracy", "Estimated accuracy", "%", 100.0),
    ("confidence", "Confidence", "%", 100.0),
    ("fps", "Frame rate", "fps", 1.0),
];

/// The `[home_assistant]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeAssistantConfig {
    /// Home Assistant's discovery prefix.
    pub prefix: String,
}

impl Default for HomeAssistantConfig {
    fn default() -> Self {
        Self { prefix: "homeassistant".into() }
    }
}

pub(super) struct HomeAssistant {
    prefix: String,
    device: String,
    /// What the broker should hold, by topic. Only changes are sent, as links are metered.
    discovery: BTreeMap<String, String>,
    values: BTreeMap<String, String>,
}

impl HomeAssistant {
    pub fn new(config: &HomeAssistantConfig, device: &str) -> Result<Self> {
        check_topic("home_assistant.prefix", &config.prefix)?;
        Ok(Self {
            prefix: config.prefix.trim_end_matches('/').to_owned(),
            device: device.to_owned(),
            discovery: BTreeMap::new(),
            values: BTreeMap::new(),
        })
    }

    pub fn birth_topic(&self) -> String {
        format!("{}/status", self.prefix)
    }

    pub fn update(&mut self, update: Update) -> Vec<Publication> {
        match update {
            Update::Connected => self.everything(),
            Update::Received { topic, payload: b"online" } if topic == self.birth_topic() => {
                self.everything()
            }
            Update::State(state) => self.show_state(state),
            Update::Telemetry(telemetry) => self.show_figures(telemetry),
            Update::Received { .. } | Update::Stopping => Vec::new(),
        }
    }

    fn everything(&self) -> Vec<Publication> {
        let held = self.discovery.iter().chain(&self.values);
        let online = Publication::retained(Topic::Status.of(&self.device), "online");
        held.map(|(topic, text)| Publication::retained(topic.clone(), text))
            .chain([online])
            .collect()
    }

    fn show_state(&mut self, state: &StateMessage) -> Vec<Publication> {
        let mut changes = Vec::new();
        for alert in Alert::ALL {
            let entity = json!({"name": title(alert), "device_class": "problem"});
            let value = if open_incident(state, alert).is_some() { "ON" } else { "OFF" };
            changes.extend(self.show("binary_sensor", alert.name(), entity, value.into()));
        }
        let gravest = state.active.iter().max_by_key(|event| event.severity);
        let mut message = gravest.map_or("OK".into(), sentence);
        message.truncate(message.floor_char_boundary(LONGEST_STATE));
        changes.extend(self.show("sensor", "message", json!({"name": "Message"}), message));
        let mode = state.mode.name().into();
        changes.extend(self.show("sensor", "mode", json!({"name": "Mode"}), mode));
        changes
    }

    fn show_figures(&mut self, telemetry: &Telemetry) -> Vec<Publication> {
        let mut changes = Vec::new();
        for (key, name, unit, factor) in FIGURES {
            let value = match telemetry.0.get(key) {
                Some(value) => ((value * factor * 10.0).round() / 10.0).to_string(),
                // Home Assistant's word for unknown.
                None if self.values.contains_key(&self.value_topic(key)) => "None".into(),
                None => continue,
            };
            let entity =
                json!({"name": name, "unit_of_measurement": unit, "state_class": "measurement"});
            changes.extend(self.show("sensor", key, entity, value));
        }
        changes
    }

    /// Announces an entity the first time, and gives its value if that has changed.
    fn show(
        &mut self,
        kind: &str,
        key: &str,
        mut entity: Value,
        value: String,
    ) -> Vec<Publication> {
        let id = identifier(&self.device);
        entity["unique_id"] = format!("{id}_{key}").into();
        entity["state_topic"] = self.value_topic(key).into();
        entity["availability_topic"] = Topic::Status.of(&self.device).into();
        entity["device"] = json!({
            "identifiers": [id],
            "name": self.device,
            "model": "lenswatch",
            "sw_version": env!("CARGO_PKG_VERSION"),
        });
        let config_topic = format!("{}/{kind}/{id}/{key}/config", self.prefix);
        let value_topic = self.value_topic(key);
        let announcement = change(&mut self.discovery, config_topic, entity.to_string());
        announcement.into_iter().chain(change(&mut self.values, value_topic, value)).collect()
    }

    fn value_topic(&self, key: &str) -> String {
        format!("lenswatch/{}/entities/{key}", self.device)
    }
}

fn change(held: &mut BTreeMap<String, String>, topic: String, text: String) -> Option<Publication> {
    let before = held.insert(topic.clone(), text.clone());
    (before.as_ref() != Some(&text)).then(|| Publication::retained(topic, text))
}
