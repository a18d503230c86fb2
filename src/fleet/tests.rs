//! Messages in, the view out, with the order and the clock in the test's hands.

use std::time::Duration;

use serde_json::{Value, json};

use super::registry::Registry;
use super::view::{Query, View};
use super::{FleetOptions, Moment};

const NOON: u64 = 1_800_000_000;

struct Bench {
    registry: Registry,
    now: Moment,
}

impl Bench {
    fn new() -> Self {
        let registry = Registry::new(FleetOptions { max_devices: 100, ..Default::default() });
        Self { registry, now: Moment { unix: NOON, ..Moment::now() } }
    }

    fn wait(&mut self, seconds: u64) {
        self.now.unix += seconds;
        self.now.instant += Duration::from_secs(seconds);
    }

    fn send(&mut self, topic: &str, payload: impl ToString) {
        self.take(topic, payload, false);
    }

    fn take(&mut self, topic: &str, payload: impl ToString, retained: bool) {
        let topic = format!("lenswatch/{topic}");
        self.registry.take(&topic, payload.to_string().as_bytes(), retained, self.now);
    }

    fn overview(&self, query: &str) -> Value {
        View::new(&self.registry, self.now).overview(&Query::parse(query).unwrap())
    }

    fn device(&self, name: &str) -> Value {
        View::new(&self.registry, self.now).detail(name).unwrap()
    }

    fn names(&self, query: &str) -> Value {
        column(&self.overview(query)["devices"], "name")
    }

    fn alerts(&self, name: &str) -> Value {
        column(&self.device(name)["troubles"], "alert")
    }
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn event(change: &str, alert: &str, seq: u64) -> Value {
    json!({"v": 1, "event": change, "alert": alert, "severity": "major", "frame": 1,
           "message": "Wipe it.", "device": "", "boot": 7, "seq": seq, "time": null})
}

fn with(mut message: Value, key: &str, value: impl Into<Value>) -> Value {
    message[key] = value.into();
    message
}

fn state(active: &[Value], seq: u64) -> Value {
    json!({"v": 1, "mode": "watching", "active": active, "baseline": null, "boot": 7, "seq": seq})
}

#[test]
fn repeated_and_late_messages_are_counted_and_reopen_nothing() {
    let mut bench = Bench::new();
    let raised = event("raised", "too_dark", 1);
    bench.send("a/events", &raised);
    bench.send("a/events", &raised);
    bench.send("a/events", event("cleared", "too_dark", 2));
    bench.send("a/state", state(std::slice::from_ref(&raised), 1));
    assert_eq!(bench.alerts("a"), json!([]));
    bench.send("a/state", state(&[], 2));
    bench.send("a/events", &raised);
    bench.send("a/state", state(&[raised], 1));
    assert_eq!(bench.alerts("a"), json!([]));
    assert_eq!(column(&bench.device("a")["incidents"], "alert"), json!(["too_dark"]));
    let messages = &bench.overview("")["messages"];
    assert_eq!([&messages["accepted"], &messages["repeated"], &messages["late"]], [4, 1, 2]);
}

#[test]
fn a_backlog_behind_the_state_fills_in_the_past() {
    let mut bench = Bench::new();
    let at = |event, time: &str| with(event, "time", format!("2027-01-15T{time}:00Z"));
    let open = at(event("raised", "too_dark", 3), "07:30");
    bench.send("a/state", state(std::slice::from_ref(&open), 3));
    bench.send("a/events", at(event("raised", "too_dark", 1), "06:00"));
    bench.send("a/events", at(event("cleared", "too_dark", 2), "06:10"));
    bench.send("a/events", open);
    let incidents = &bench.device("a")["incidents"];
    assert_eq!(column(incidents, "since"), json!([NOON - 1800, NOON - 7200]));
    assert_eq!(column(incidents, "until"), json!([null, NOON - 6600]));
}

#[test]
fn a_device_that_counts_from_the_start_again_is_still_heard() {
    let mut bench = Bench::new();
    bench.send("a/events", event("cleared", "frozen", 900));
    bench.send("a/state", state(&[], 900));
    bench.send("a/state", state(&[], 0));
    assert_eq!(bench.registry.take_doubted(9), ["a".into()]);
    bench.take("a/state", state(&[], 0), true);
    bench.send("a/events", event("raised", "frozen", 1));
    assert_eq!(bench.alerts("a"), json!(["frozen"]));
}

#[test]
fn telemetry_that_disagrees_with_the_state_has_it_fetched_again() {
    let mut bench = Bench::new();
    bench.send("a/state", state(&[], 0));
    bench.send("a/telemetry", json!({"v": 1, "active_alerts": 0}));
    assert_eq!(bench.registry.take_doubted(9), []);
    bench.send("a/telemetry", json!({"v": 1, "active_alerts": 1}));
    assert_eq!(bench.registry.take_doubted(9), ["a".into()]);
}

#[test]
fn a_state_that_the_broker_dropped_is_fetched_and_the_operator_is_told() {
    let mut bench = Bench::new();
    bench.take("a/status", "online", true);
    bench.take("b/status", "online", true);
    bench.take("a/state", state(&[], 0), true);
    assert_eq!(bench.registry.take_doubted(9), ["b".into()]);
    bench.registry.is_asking = true;
    assert_eq!(bench.overview("")["incomplete"], false);
    bench.take("b/state", state(&[], 0), true);
    assert_eq!(bench.overview("")["incomplete"], true);
}

#[test]
fn a_short_dropout_is_not_yet_offline() {
    let mut bench = Bench::new();
    bench.send("a/state", state(&[], 0));
    for (gone, condition) in [(119, "healthy"), (119, "healthy"), (120, "offline")] {
        bench.send("a/status", "online");
        bench.send("a/status", "offline");
        bench.wait(gone);
        assert_eq!(bench.device("a")["condition"], condition);
    }
    assert_eq!(bench.device("a")["troubles"][0]["since"], NOON + 238);
}

#[test]
fn a_device_that_does_not_return_to_a_restarted_broker_goes_offline() {
    let mut bench = Bench::new();
    bench.send("back/status", "online");
    bench.send("dead/status", "online");
    bench.send("relayed/telemetry", json!({"v": 1}));
    bench.registry.connected(bench.now);
    bench.send("back/status", "online");
    bench.wait(120);
    assert_eq!(bench.names("condition=offline"), json!(["dead"]));
}

#[test]
fn the_gravest_come_first_and_the_rest_in_natural_order() {
    let mut bench = Bench::new();
    for name in ["gate-10", "Gate-9", "gate-2"] {
        bench.send(&format!("{name}/state"), state(&[], 0));
    }
    bench.send("x/events", with(event("raised", "outliers", 1), "severity", "warning"));
    bench.send("y/events", event("raised", "too_blurry", 1));
    bench.send("z/events", with(event("raised", "frozen", 1), "severity", "critical"));
    assert_eq!(bench.names(""), json!(["z", "y", "x", "gate-2", "Gate-9", "gate-10"]));
    assert_eq!(bench.names("offset=2&limit=2"), json!(["x", "gate-2"]));
    assert_eq!(bench.names("search=GATE+9"), json!(["Gate-9"]));
    assert_eq!(bench.names("search=wipe+blurry"), json!(["y"]));
    assert_eq!(bench.names("alert=frozen"), json!(["z"]));
}

#[test]
fn one_alert_on_many_devices_within_minutes_is_one_incident() {
    let mut bench = Bench::new();
    let fog = event("raised", "low_contrast", 1);
    bench.send("dirty/events", &fog);
    bench.wait(3600);
    for index in 0..5 {
        assert_eq!(bench.overview("")["widespread"], json!([]));
        bench.send(&format!("yard-{index}/events"), &fog);
        let harm = with(event("raised", "model_degraded", 2), "cause", "low_contrast");
        bench.send(&format!("yard-{index}/events"), harm);
        bench.wait(60);
    }
    bench.send("yard-1/events", event("raised", "frozen", 3));
    let widespread = &bench.overview("")["widespread"];
    assert_eq!(column(widespread, "alert"), json!(["low_contrast"]));
    assert_eq!(widespread[0]["devices"], 5);
    assert_eq!(bench.names("fold=true"), json!(["yard-1", "dirty"]));
}

#[test]
fn old_incidents_without_a_time_do_not_look_fleet_wide_after_a_restart() {
    let mut bench = Bench::new();
    for index in 0..9 {
        bench.take(&format!("{index}/state"), state(&[event("raised", "noisy", 1)], 1), true);
    }
    assert_eq!(bench.overview("")["widespread"], json!([]));
    assert_eq!(column(&bench.device("0")["troubles"], "since"), json!([null]));
}

#[test]
fn a_flood_of_names_neither_grows_memory_nor_hides_an_alert() {
    let mut bench = Bench::new();
    bench.send("real/state", state(&[event("raised", "frozen", 1)], 1));
    for index in 0..5000 {
        bench.wait(1);
        bench.send(&format!("junk-{index}/state"), state(&[], 0));
        assert!(bench.registry.devices.len() <= 100);
    }
    bench.send("new/events", event("raised", "moved", 1));
    assert_eq!(bench.names("condition=alerting"), json!(["new", "real"]));
    let overview = bench.overview("");
    assert_eq!(overview["forgotten"], 5002 - overview["total"].as_u64().unwrap());
}

#[test]
fn one_device_takes_bounded_memory() {
    let mut bench = Bench::new();
    for seq in 0..1000 {
        bench.send("a/events", with(event("raised", "noisy", seq), "message", "é".repeat(9000)));
        bench.send("a/telemetry", json!({"v": 1, "score_noisy": 1e300, format!("x{seq}"): 1}));
    }
    let device = bench.device("a");
    assert_eq!(device["incidents"].as_array().unwrap().len(), 11);
    assert_eq!(device["plots"]["time"].as_array().unwrap().len(), 144);
    assert!(device.to_string().len() < 30_000);
}

#[test]
fn deleting_its_retained_messages_retires_a_device() {
    let mut bench = Bench::new();
    bench.take("a/status", "offline", true);
    assert_eq!(bench.device("a")["condition"], "offline");
    bench.send("a/status", "");
    bench.send("a/state", "");
    assert_eq!(bench.overview("")["total"], 0);
}
