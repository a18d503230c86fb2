//! The TOML file.

use std::fs;

use crate::common;
use crate::site::{PIPE, Site, WATCH, names};

fn refusal(text: &str) -> String {
    let site = Site::empty();
    site.configure(text);
    common::refusal(&mut site.command("run --config run.toml"), b"")
}

#[test]
fn a_misspelt_key_is_refused_with_the_nearest_right_one() {
    for (text, nearest) in [
        ("basline = 'a'", "`baseline`"),
        ("state-dir = 'a'", "`state_dir`"),
        ("FPS = 3", "`fps`"),
        ("username = 'a'", "`mqtt.username`"),
        ("[mqtt]\npasword_file = 'a'", "`password_file`"),
        ("[alerts.too_drak]", "`too_dark`"),
        ("[alerts.frozen]\nhodl = 3", "`hold`"),
        ("[homeassistant]", "`home_assistant`"),
        ("[mavlink]\nadress = 'a'", "`address`"),
        ("preset = 'outdoors'", "`outdoor`"),
    ] {
        let message = refusal(text);
        assert!(
            message.contains("run.toml") && message.contains(&format!("did you mean {nearest}")),
            "{message}"
        );
    }
}

#[test]
fn a_bad_value_is_refused_with_its_cause() {
    for (text, cause) in [
        ("fps = 'fast'", "`fps`"),
        ("device = 'a/b'", "topic"),
        ("learn = 'a while'", "such as 90s"),
        ("state_dir = '~/state'", "whole path"),
        ("[mqtt]\ntelemetry = '5s'", "above the first [table]"),
        ("alerts.frozen.severity = 'high'", "use one of"),
        ("budget = 0", "above 0"),
        ("ignore = ['1,2']", "1,2"),
        ("alerts.signal_loss.hold = '3 frames'", "give a time"),
        ("[thin_edge]", "need a broker"),
        ("mqtt = { url = 'mqtt://127.0.0.1', keep_alive = '1ms' }", "from 1s"),
        ("source = '-'", "--learn"),
    ] {
        let message = refusal(text);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_broken_line_is_named_but_not_quoted() {
    for text in [
        "\nsource = 'rtsp://ann:secret@camera",
        "\nmqtt.password = 'secret'",
        "\nmqtt = 'ann:secret@broker'",
    ] {
        assert!(!refusal(text).contains("secret"));
    }
    assert!(refusal("\nsource = 'rtsp").contains("line 2"));
}

#[test]
fn flags_override_the_file_whose_paths_count_from_its_own_folder() {
    let mut site = Site::new("[alerts.too_dark]\nhold = '7 frames'\nseverity = 'critical'");
    let (frames, mut command) = (site.dark(40), common::lenswatch());
    command.args(["run", "--device", "other", "--config"]).arg(site.path("run.toml"));
    let event = &common::json_lines(&mut command, &frames)[0];
    assert!(
        event["device"] == "other" && event["severity"] == "critical" && event["frame"] == 6,
        "{event}"
    );
    assert!(site.path("state/outbox").exists());
}

#[test]
fn a_file_saved_on_windows_is_read() {
    let mut site = Site::new("");
    let text = format!("\u{feff}{PIPE}{WATCH}").replace('\n', "\r\n");
    let frames = site.incident();
    for bytes in
        [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        fs::write(site.path("run.toml"), bytes).unwrap();
        assert_eq!(names(&site.replay(&frames)), ["raised too_dark", "cleared too_dark"]);
    }
}

#[test]
fn the_outdoor_preset_waits_minutes() {
    let mut site = Site::new("preset = 'outdoor'");
    let frames = site.incident();
    assert!(names(&site.replay(&frames)).is_empty());
}

#[test]
fn the_manuals_sample_is_a_sound_configuration() {
    let site = Site::empty();
    let sample = include_str!("../../docs/agent.md").split("```toml").nth(1).unwrap();
    site.configure(sample.split("```").next().unwrap());
    let report = &common::json_lines(&mut site.command("doctor -c run.toml --config-only"), b"")[0];
    assert_eq!(report["checks"][0]["result"], "ok", "{report}");
}
