//! Payloads as an agent sends them.

use lenswatch::message::{EventMessage, Mode, StateMessage, Telemetry};
use serde_json::{Value, from_value, json};

/// An event of boot 7. It has no time, so the fleet dates it by its arrival.
pub fn raised(alert: &str, seq: u64) -> EventMessage {
    from_value(json!({
        "v": 1, "event": "raised", "alert": alert, "severity": "major", "frame": 412,
        "since_frame": 371, "message": "Sharpness is 12 % of normal. Clean or refocus the lens.",
        "score": 3.1, "threshold": 1.0, "device": "gate-3", "boot": 7, "seq": seq, "time": null,
    }))
    .unwrap()
}

pub fn cleared(alert: &str, seq: u64) -> EventMessage {
    from_value(json!({
        "v": 1, "event": "cleared", "alert": alert, "frame": 980,
        "device": "gate-3", "boot": 7, "seq": seq, "time": null,
    }))
    .unwrap()
}

pub fn state(active: &[EventMessage], seq: u64) -> StateMessage {
    StateMessage {
        v: 1,
        mode: Mode::Watching,
        active: active.to_vec(),
        baseline: Some("00c0ffee".into()),
        learning: None,
        problems: Vec::new(),
        boot: 7,
        seq,
    }
}

pub fn telemetry(mut figures: Value) -> Telemetry {
    figures["v"] = 1.into();
    from_value(figures).unwrap()
}
