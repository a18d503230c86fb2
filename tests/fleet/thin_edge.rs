//! What thin-edge.io is told.

use lenswatch::integrations::{Integrations, Publication, ThinEdgeConfig, Update};
use rumqttc::QoS;
use serde_json::{Value, json};

use crate::samples::{raised, state, telemetry};

const BLUR: &str = "te/device/main///a/lenswatch_gate-3_too_blurry";

fn started() -> Integrations {
    Integrations::new("gate-3", None, Some(&Default::default())).unwrap()
}

fn parsed(message: &Publication) -> Value {
    serde_json::from_str(&message.payload).unwrap()
}

#[test]
fn raise_and_clear_are_retained_on_one_topic() {
    let mut integrations = started();
    let mut event = raised("too_blurry", 1);
    event.stamp.time = Some("2027-01-02T09:00:00Z".into());
    let [raise] = integrations.update(Update::State(&state(&[event], 1))).try_into().unwrap();
    let text = "Too blurry: Sharpness is 12 % of normal. Clean or refocus the lens.";
    assert_eq!(parsed(&raise), json!({"text": text, "severity": "major", "time": 1_798_880_400}));
    assert_eq!((&*raise.topic, raise.qos, raise.retain), (BLUR, QoS::ExactlyOnce, true));
    assert!(integrations.update(Update::Connected).contains(&raise));

    let clear = Publication { payload: String::new(), ..raise };
    assert_eq!(integrations.update(Update::State(&state(&[], 2))), std::slice::from_ref(&clear));
    assert!(integrations.update(Update::Connected).contains(&clear));
}

#[test]
fn an_earlier_runs_alarm_is_cleared_once_health_is_confirmed() {
    let mut integrations = started();
    let mut clears = |update: Update| integrations.update(update).iter().any(|it| it.topic == BLUR);
    let seen = |frames, score| telemetry(json!({"frames": frames, "score_too_blurry": score}));
    assert!(!clears(Update::State(&state(&[], 0))) && !clears(Update::Connected));
    assert!(!clears(Update::Telemetry(&seen(0, 0.0))));
    assert!(!clears(Update::Telemetry(&seen(50, 3.0))));
    assert!(clears(Update::Telemetry(&seen(99, 0.2))));
    assert!(!clears(Update::Telemetry(&seen(150, 0.2))));
}

#[test]
fn a_measurement_is_one_group_of_plain_numbers() {
    let mut figures = telemetry(json!({"fps": 15}));
    figures.set("entropy", f64::NAN);
    figures.set("mmd_score", f64::MIN_POSITIVE / 2.0);
    let [measurement] = started().update(Update::Telemetry(&figures)).try_into().unwrap();
    assert_eq!(
        (&*measurement.topic, measurement.retain),
        ("te/device/main///m/lenswatch_gate-3", false)
    );
    assert_eq!(parsed(&measurement), json!({"lenswatch_gate_3": {"fps": 15, "mmd_score": 0}}));
}

#[test]
fn a_child_device_answers_health_checks_and_says_when_it_stops() {
    let config = ThinEdgeConfig { device: "cam".into(), ..Default::default() };
    let mut integrations = Integrations::new("gate-3", None, Some(&config)).unwrap();
    let service = "te/device/cam/service/lenswatch_gate-3";
    let checks = [format!("{service}/cmd/health/check"), "te/device/cam///cmd/health/check".into()];
    assert_eq!(integrations.subscriptions(), checks);
    let check = |topic| (Update::Received { topic, payload: b"" }, "up");
    for (update, status) in [check(&checks[0]), check(&checks[1]), (Update::Stopping, "down")] {
        let [health] = integrations.update(update).try_into().unwrap();
        assert_eq!(health.topic, format!("{service}/status/health"));
        assert!(health.retain && parsed(&health)["status"] == status);
    }
}
