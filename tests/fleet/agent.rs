//! The integrations and the fleet, from a running agent.

use std::io::Write;
use std::net::SocketAddr;
use std::process::Stdio;

use serde_json::{Map, Value};
use tempfile::TempDir;

use crate::common::{Scene, lenswatch, output, scaled};
use crate::harness::{Client, Fleet, Process, broker, eventually, free_address, mosquitto, until};
use crate::mavlink::GroundStation;

const DISCOVERY: &str = "homeassistant/binary_sensor/lenswatch_cam/too_dark/config";
const SENSOR: &str = "lenswatch/cam/entities/too_dark";
const STATUS: &str = "lenswatch/cam/status";
const ALARM: &str = "te/device/main///a/lenswatch_cam_too_dark";

/// An agent named `cam`, whose frames come from the test.
struct Camera {
    process: Process,
    scene: Scene,
    _folder: TempDir,
}

impl Camera {
    fn start(broker: SocketAddr, config: &str) -> Self {
        let (folder, mut scene) = (TempDir::new().unwrap(), Scene::new(1));
        let raw = scene.raw();
        let command = |verb| {
            let mut command = lenswatch();
            command.current_dir(&folder).args([verb, "-", "--raw", &raw, "--fps", "5"]);
            command
        };
        assert!(
            output(command("baseline").args(["-o", "site.lwb"]), &scene.frames(400))
                .status
                .success()
        );
        std::fs::write(folder.path().join("agent.toml"), config).unwrap();
        let mut run = command("run");
        run.args(["--baseline", "site.lwb", "--config", "agent.toml", "--state-dir", "state"]);
        run.args(["--device", "cam", "--telemetry", "1s", "--mqtt", &format!("mqtt://{broker}")]);
        let process =
            Process::start(run.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()));
        Self { process, scene, _folder: folder }
    }

    /// A minute of frames at this brightness.
    fn show(&mut self, gain: f32) {
        let frames = scaled(&self.scene.frames(300), gain);
        self.process.0.stdin.as_mut().unwrap().write_all(&frames).unwrap();
    }
}

#[track_caller]
fn until_holds(client: &Client, topic: &str, payload: &str) {
    until(|| client.latest(topic).as_deref() == Some(payload));
}

#[test]
fn the_fleet_follows_an_agent_that_sends_compact_payloads() {
    let broker = broker();
    let (fleet, wire) = (Fleet::start(broker, &[]), Client::subscribed(broker, "lenswatch/#"));
    let mut camera = Camera::start(broker, "payload = 'compact'");
    let is_dark = |device: &Value| {
        device["troubles"].as_array().into_iter().flatten().any(|it| it["alert"] == "too_dark")
    };
    camera.show(0.1);
    fleet.device_when("cam", |it| is_dark(it) && it["scores"]["too_dark"].as_f64() > Some(1.0));
    camera.show(1.0);
    fleet.device_when("cam", |it| !is_dark(it) && it["incidents"][0].is_object());
    for (topic, limit) in [("lenswatch/cam/events", 32), ("lenswatch/cam/telemetry", 64)] {
        assert!(eventually(|| wire.messages(topic).pop()).payload.len() <= limit);
    }
}

#[test]
fn telemetry_is_flat_numbers_on_the_topic_that_telegraf_reads() {
    let config: toml::Table = include_str!("../../deploy/telegraf.conf").parse().unwrap();
    let consumer = &config["inputs"]["mqtt_consumer"][0];
    assert_eq!(consumer["data_format"].as_str(), Some("json"));
    let broker = broker();
    let telegraf = Client::subscribed(broker, consumer["topics"][0].as_str().unwrap());
    let mut camera = Camera::start(broker, "");
    camera.show(1.0);
    let payload = eventually(|| telegraf.latest("lenswatch/cam/telemetry"));
    let figures: Map<String, Value> = serde_json::from_str(&payload).unwrap();
    assert!(figures.values().all(Value::is_number), "{payload}");
    assert!(figures.contains_key("mode") && figures.contains_key("active_alerts"), "{payload}");
    assert_eq!(telegraf.latest(STATUS), None);
}

#[test]
fn a_ground_station_hears_a_fault() {
    let station = GroundStation::new();
    let mut camera =
        Camera::start(broker(), &format!("[mavlink]\naddress = '{}'", station.address()));
    camera.show(0.1);
    until(|| station.text().starts_with("Too dark: "));
    camera.show(1.0);
    until(|| station.text() == "Too dark: cleared");
}

#[test]
#[ignore = "needs mosquitto"]
fn home_assistant_finds_everything_after_its_own_restart_or_the_brokers() {
    let address = free_address();
    let first = mosquitto(address);
    let mut camera = Camera::start(address, "[home_assistant]");
    camera.show(0.1);
    let finds_everything = || {
        let assistant = Client::subscribed(address, "#");
        until_holds(&assistant, SENSOR, "ON");
        until_holds(&assistant, STATUS, "online");
        eventually(|| assistant.latest(DISCOVERY));
        assistant
    };
    finds_everything();
    drop(first);
    let _second = mosquitto(address);
    finds_everything();

    let assistant = finds_everything();
    for topic in [DISCOVERY, SENSOR, STATUS] {
        assert!(assistant.messages(topic)[0].retain, "{topic}");
        assistant.publish(topic, true, "lost");
    }
    assistant.publish("homeassistant/status", false, "online");
    until(|| [DISCOVERY, SENSOR, STATUS].iter().all(|it| assistant.latest(it).unwrap() != "lost"));
    drop(camera);
    until_holds(&assistant, STATUS, "offline");
}

#[test]
#[ignore = "needs mosquitto"]
fn a_thin_edge_alarm_is_retained_until_the_fault_has_gone() {
    let address = free_address();
    let _broker = mosquitto(address);
    let mapper = Client::subscribed(address, "te/#");
    let retained_alarm = || {
        let newcomer = Client::subscribed(address, ALARM);
        // Its acknowledgement comes after whatever is retained.
        newcomer.publish("marker", false, "");
        newcomer.latest(ALARM)
    };
    let raise = |camera: &mut Camera| {
        camera.show(0.1);
        until(|| mapper.latest(ALARM).is_some_and(|alarm| alarm.contains("Too dark")));
        assert!(retained_alarm().is_some());
    };
    let clear = |camera: &mut Camera| {
        camera.show(1.0);
        until_holds(&mapper, ALARM, "");
        assert_eq!(retained_alarm(), None);
    };
    let mut camera = Camera::start(address, "[thin_edge]");
    raise(&mut camera);
    clear(&mut camera);
    raise(&mut camera);
    drop(camera);
    clear(&mut Camera::start(address, "[thin_edge]"));
    eventually(|| mapper.latest("te/device/main///m/lenswatch_cam"));
}
