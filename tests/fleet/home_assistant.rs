//! What Home Assistant is told.

use lenswatch::integrations::{HomeAssistantConfig, Integrations, Publication, Update};
use serde_json::{Value, json};

use crate::samples::{raised, state, telemetry};

fn started(device: &str) -> (Integrations, Vec<Publication>) {
    let mut integrations = Integrations::new(device, Some(&Default::default()), None).unwrap();
    let first = integrations.update(Update::State(&state(&[], 0)));
    (integrations, first)
}

fn pairs(messages: &[Publication]) -> Vec<(&str, &str)> {
    messages.iter().map(|message| (&*message.topic, &*message.payload)).collect()
}

#[test]
fn each_alert_is_a_problem_sensor_of_one_device() {
    let (_, first) = started("cam1");
    let topic = "homeassistant/binary_sensor/lenswatch_cam1/too_blurry/config";
    let config = first.iter().find(|message| message.topic == topic).unwrap();
    let config: Value = serde_json::from_str(&config.payload).unwrap();
    assert_eq!(config["device_class"], "problem");
    assert_eq!(config["unique_id"], "lenswatch_cam1_too_blurry");
    assert_eq!(config["device"]["identifiers"], json!(["lenswatch_cam1"]));
    assert_eq!(config["availability_topic"], "lenswatch/cam1/status");
    assert!(pairs(&first).contains(&(config["state_topic"].as_str().unwrap(), "OFF")));
    assert_eq!(first.iter().filter(|it| it.topic.contains("/binary_sensor/")).count(), 15);
}

#[test]
fn only_changes_are_sent() {
    let (mut integrations, _) = started("cam1");
    let mut long = raised("frozen", 1);
    long.account.message = "é".repeat(400);
    let changes = integrations.update(Update::State(&state(&[long], 1)));
    assert_eq!(pairs(&changes)[0], ("lenswatch/cam1/entities/frozen", "ON"));
    assert!(changes.len() == 2 && changes[1].payload.starts_with("Frozen: é"));
    assert!(changes[1].payload.chars().count() <= 255);

    let figures = integrations.update(Update::Telemetry(&telemetry(json!({"confidence": 0.8123}))));
    assert_eq!(pairs(&figures)[1..], [("lenswatch/cam1/entities/confidence", "81.2")]);
    let gone = integrations.update(Update::Telemetry(&telemetry(json!({}))));
    assert_eq!(pairs(&gone), [("lenswatch/cam1/entities/confidence", "None")]);
}

#[test]
fn all_is_sent_again_and_retained_on_each_connect_and_birth() {
    let (mut integrations, first) = started("cam1");
    assert_eq!(integrations.subscriptions(), ["homeassistant/status"]);
    let status = |payload| Update::Received { topic: "homeassistant/status", payload };
    for update in [Update::Connected, status(b"online")] {
        let again = integrations.update(update);
        assert!(first.iter().all(|message| again.contains(message)));
        assert!(pairs(&again).contains(&("lenswatch/cam1/status", "online")));
        assert!(again.iter().all(|message| message.retain));
    }
    assert_eq!(integrations.update(status(b"offline")), []);
}

#[test]
fn any_name_gives_a_valid_id_of_its_own() {
    let id = |name| started(name).1[0].topic.split('/').nth(2).unwrap().to_owned();
    let ids = ["Tür 1", "Tör 1", "T_r_1"].map(id);
    assert!(ids.iter().all(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
    assert!(ids[0] != ids[1] && ids[0] != ids[2]);
}

#[test]
fn a_prefix_with_a_wildcard_is_refused() {
    let config = HomeAssistantConfig { prefix: "home/#".into() };
    let error = Integrations::new("cam1", Some(&config), None).err().unwrap();
    assert!(error.to_string().contains("home_assistant.prefix"));
}
