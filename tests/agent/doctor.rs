//! `lenswatch doctor`.

use std::fs;

use serde_json::Value;

use crate::common;
use crate::mock::{Manner, Mock};
use crate::site::Site;

/// Each failure as `check: message`.
fn failures(site: &Site, flags: &str, frames: &[u8]) -> Vec<String> {
    let output =
        common::output(&mut site.command(&format!("doctor -c run.toml --json {flags}")), frames);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed =
        report["checks"].as_array().unwrap().iter().filter(|check| check["result"] == "failed");
    let describe =
        |check: &Value| format!("{}: {}", check["check"].as_str().unwrap(), check["message"]);
    let failures: Vec<_> = failed.map(describe).collect();
    assert_eq!(output.status.code(), Some(i32::from(!failures.is_empty())));
    failures
}

#[test]
fn a_sound_set_up_passes_and_is_left_as_it_was() {
    let mock = Mock::start(Manner::Polite);
    let mut site = Site::new(&mock.setting());
    let frames = site.healthy(30);
    assert_eq!(failures(&site, "", &frames), [""; 0]);
    let seen = mock.seen();
    assert!(seen.messages.is_empty() && seen.logins[0].last_will.is_none());
    assert_ne!(seen.logins[0].client_id, "lenswatch-gate");
    assert!(!site.path("state").exists());
}

#[test]
fn each_fault_is_found_and_named() {
    let refusing = Mock::start(Manner::RefusesTheLogin);
    let mut site = Site::new("");
    let (healthy, dark) = (site.healthy(30), site.dark(30));
    fs::write(site.path("junk"), "junk").unwrap();
    for (flags, frames, check, cause) in [
        ("--budget 0", &healthy, "configuration", "above 0"),
        ("--baseline junk", &healthy, "baseline", "junk"),
        ("--model junk", &healthy, "model", "junk"),
        ("missing.y4m", &healthy, "source", "missing.y4m"),
        ("", &dark, "source", "too_dark"),
        ("--raw 120x160:rgb24", &healthy, "source", "120x160"),
        ("--state-dir junk/state", &healthy, "state folder", "junk"),
        (
            &format!("--mqtt mqtt://127.0.0.1:{}", refusing.port),
            &healthy,
            "broker",
            "--mqtt-username",
        ),
    ] {
        let found = failures(&site, flags, frames);
        assert!(
            found.len() == 1 && found[0].starts_with(check) && found[0].contains(cause),
            "{flags}: {found:?}"
        );
    }
}

#[test]
fn the_configuration_can_be_checked_alone() {
    let mock = Mock::start(Manner::Polite);
    let site = Site::new(&mock.setting());
    assert!(failures(&site, "--config-only --baseline missing.lwb", b"").is_empty());
    assert!(mock.seen().connections.is_empty());
}

#[test]
fn a_running_agent_is_asked_about_its_camera() {
    let mut site = Site::new("");
    let mut agent = site.start();
    agent.show(&site.healthy(10));
    assert_eq!(failures(&site, "", b""), [""; 0]);
    agent.show(&site.dark(40));
    assert!(failures(&site, "", b"")[0].contains("too_dark"));
}
