//! `lenswatch fleet` between a broker and HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use lenswatch::message::Encoding::Compact;
use lenswatch::message::Payload;
use serde_json::json;

use crate::common::{lenswatch, refusal};
use crate::harness::{Client, Fleet, PATIENCE, broker, free_address, get, mosquitto, request};
use crate::samples::{cleared, raised, state, telemetry};

#[test]
fn the_view_comes_back_from_retained_messages() {
    let broker = broker();
    let devices = Client::new(broker);
    let mut blurred = raised("too_blurry", 1);
    blurred.stamp.time = Some("2020-01-01T00:00:00Z".into());
    devices.send("gate-3/state", &state(&[blurred], 1));
    devices.send("gate-4/state", &state(&[], 0));
    devices.publish("lenswatch/gate-5/status", true, "offline");

    let overview = Fleet::start(broker, &[]).overview_when(|fleet| fleet["total"] == 3);
    let listed = overview["devices"].as_array().unwrap().iter();
    let conditions = Vec::from_iter(listed.map(|device| &device["condition"]));
    assert_eq!(conditions, ["alerting", "offline", "healthy"]);
    assert_eq!(overview["devices"][0]["troubles"][0]["since"], 1_577_836_800);
}

#[test]
fn a_replaced_device_whose_count_starts_again_is_believed() {
    let broker = broker();
    let (fleet, devices) = (Fleet::start(broker, &[]), Client::new(broker));
    devices.send("gate-3/state", &state(&[raised("frozen", 900)], 900));
    fleet.device_when("gate-3", |device| device["condition"] == "alerting");
    devices.send("gate-3/state", &state(&[], 0));
    fleet.device_when("gate-3", |device| device["condition"] == "healthy");
}

#[test]
fn compact_payloads_are_read() {
    let broker = broker();
    let (fleet, devices) = (Fleet::start(broker, &[]), Client::new(broker));
    let figures = telemetry(json!({"estimated_accuracy": 0.81, "score_frozen": 2.5}));
    devices.publish("lenswatch/buoy/state", true, state(&[], 0).encode(Compact));
    devices.publish("lenswatch/buoy/events", false, raised("frozen", 1).encode(Compact));
    devices.publish("lenswatch/buoy/telemetry", false, figures.encode(Compact));
    let buoy = fleet.device_when("buoy", |it| {
        it["mode"] == "watching"
            && it["estimated_accuracy"] == 0.81
            && it["condition"] == "alerting"
    });
    assert_eq!(buoy["troubles"][0]["message"], "Restart the camera or its stream.");
    assert_eq!(buoy["plots"]["scores"]["frozen"], json!([2.5]));
}

#[test]
fn bad_messages_are_counted_and_the_next_one_arrives() {
    let broker = broker();
    let devices = Client::new(broker);
    // Over rumqttc's default limit and the agent's, and retained, so that it comes on each connect.
    devices.publish("lenswatch/huge/state", true, vec![b' '; 500_000]);
    let fleet = Fleet::start(broker, &[]);
    devices.publish(&format!("lenswatch/{}/status", "n".repeat(300)), false, "online");
    for malformed in [&b"{\"v\":1,"[..], b"\xff\xfe", b"{\"v\":1}", b"\x81\x63", &[b'['; 60_000]] {
        devices.publish("lenswatch/bad/events", false, malformed);
    }
    devices.publish("lenswatch/later/state", false, r#"{"v":2,"mode":{}}"#);
    devices.publish("lenswatch/later/events", false, *b"\x82");
    let mut long = raised("too_dark", 1);
    long.account.message = "x".repeat(11 << 10);
    devices.send("good/events", &long);
    devices.send("good/events", &cleared("too_dark", 2));

    let counts = json!({
        "accepted": 2, "repeated": 0, "late": 0, "malformed": 5, "oversized": 2, "newer_version": 2,
    });
    assert_eq!(fleet.overview_when(|fleet| fleet["messages"] == counts)["total"], 1);
    let metrics = get(fleet.address, "/metrics").unwrap();
    assert!(metrics.contains("lenswatch_messages_total{outcome=\"malformed\"} 5\n"), "{metrics}");
}

#[test]
fn names_stay_text_in_metric_labels() {
    let broker = broker();
    let fleet = Fleet::start(broker, &[]);
    Client::new(broker).send("a\"} 1\nforged{b=\"\\/state", &state(&[], 0));
    fleet.overview_when(|fleet| fleet["total"] == 1);
    let metrics = get(fleet.address, "/metrics").unwrap();
    assert!(
        metrics.contains(r#"lenswatch_device_up{device="a\"} 1\nforged{b=\"\\"} 1"#),
        "{metrics}"
    );
    assert!(!metrics.contains("\nforged"));
}

#[test]
fn it_only_reads_and_only_under_its_own_names() {
    let fleet = Fleet::start(broker(), &["--allow-host", "cameras.example"]);
    let answer = |head: &str| request(fleet.address, head).unwrap();
    assert_eq!(answer("GET / HTTP/1.0\r\nHost: localhost:9470").0, 200);
    assert_eq!(answer("GET / HTTP/1.0\r\nHost: Cameras.example").0, 200);
    assert_eq!(answer("GET /metrics HTTP/1.0\r\nHost: rebound.example").0, 403);
    assert_eq!(answer("DELETE /api/fleet HTTP/1.0").0, 405);
    assert_eq!(answer("GET /api/device?name=nobody HTTP/1.0").0, 404);
    let (status, message) = answer("GET /api/fleet?alert=blurry HTTP/1.0");
    assert!(status == 400 && message.contains("too_blurry"), "{message}");
}

#[test]
fn stalled_clients_hold_up_no_other() {
    let fleet = Fleet::start(broker(), &[]);
    let stall = |_| {
        let mut stream = TcpStream::connect(fleet.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(b"POST / HTTP/1.1\r\nContent-Length: 99999\r\n\r\n").unwrap();
        stream.read_exact(&mut [0]).unwrap();
        stream
    };
    let _stalled = Vec::from_iter((0..20).map(stall));
    assert_eq!(fleet.json("/api/fleet")["total"], 0);
}

#[test]
fn bad_settings_are_refused_with_their_fix() {
    assert!(
        refusal(lenswatch().args(["fleet", "--listen", "127.0.0.1:0"]), b"").contains("--mqtt")
    );
    let taken = broker().to_string();
    let flags = ["fleet", "--mqtt", &format!("mqtt://{taken}"), "--listen", &taken];
    assert!(refusal(lenswatch().args(flags), b"").contains("give --listen a free"));
}

#[test]
#[ignore = "needs mosquitto"]
fn it_waits_for_the_broker_and_outlives_its_restart() {
    let address = free_address();
    let fleet = Fleet::unconnected(address, &["--offline-after", "1s"]);
    assert_eq!(fleet.json("/api/fleet")["broker"]["connected"], false);
    let first = mosquitto(address);
    Client::new(address).publish("lenswatch/dead/status", true, "online");
    fleet.overview_when(|fleet| fleet["total"] == 1);
    drop(first);
    fleet.overview_when(|fleet| fleet["broker"]["connected"] == false);

    let _second = mosquitto(address);
    let devices = Client::new(address);
    devices.publish("lenswatch/huge/state", true, vec![b' '; 8 << 20]);
    devices.send("new/state", &state(&[raised("frozen", 1)], 1));
    fleet.device_when("new", |device| device["condition"] == "alerting");
    fleet.device_when("dead", |device| device["condition"] == "offline");
    fleet.overview_when(|fleet| fleet["messages"]["oversized"] == 1);
}
