//! `baseline` and `inspect`.

use std::process::Stdio;
use std::time::{Duration, Instant};

use lenswatch::monitor::{Alert, Change, Detail, Event, Millis, Severity};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::common::{Scene, json_lines, lenswatch, output, refusal};
use crate::files::{DEADLINE, Folder, assert_says, png};
use crate::sidecar::App;

fn record(file: &str, scene: u64, more: &[&str]) -> Value {
    let mut scene = Scene::new(scene);
    let args = ["baseline", "-", "--raw", &scene.raw(), "--fps", "10", "-o", file];
    json_lines(lenswatch().args(args).args(more), &scene.frames(120)).remove(0)
}

fn inspect(file: &str) -> Vec<Value> {
    json_lines(lenswatch().args(["inspect", file]), b"")
}

#[test]
fn a_short_reference_warns_and_is_written() {
    let folder = Folder::new();
    let file = folder.path("a.lwb");
    let report = record(&file, 1, &["--duration", "2S", "--budget", "0.5", "--ignore", "0,0,40,8"]);
    assert_eq!(report["frames"], 21);
    assert!(!report["warnings"].as_array().unwrap().is_empty());
    let held = inspect(&file).remove(0);
    assert_eq!([&held["id"], &held["bytes"]], [&report["id"], &report["bytes"]]);
    assert_eq!(
        [&held["frame_size"], &held["ignore"], &held["budget"]],
        [&json!([160, 120]), &json!(["0,0,40,8"]), &json!(0.5)]
    );
    assert!((0.1..0.9).contains(&held["normals"][0]["brightness"].as_f64().unwrap()));
    let text = output(lenswatch().args(["inspect", &file]), b"").stdout;
    assert_says(&String::from_utf8_lossy(&text), &["160x120", "0,0,40,8", "Normal 1", "  view"]);
}

#[test]
fn extending_keeps_the_old_normals_and_ignored_regions() {
    let folder = Folder::new();
    let file = folder.path("a.lwb");
    record(&file, 1, &["--ignore", "0,0,40,8"]);
    let before = inspect(&file)[0]["normals"].as_array().unwrap().len();
    record(&file, 2, &["--extend"]);
    let held = inspect(&file).remove(0);
    assert!(held["normals"].as_array().unwrap().len() > before);
    assert_eq!(held["ignore"], json!(["0,0,40,8"]));
}

#[test]
fn a_file_that_is_no_sound_baseline_is_overwritten_only_by_force() {
    let folder = Folder::new();
    let file = folder.path("a.lwb");
    record(&file, 1, &[]);
    let sound = std::fs::read(&file).unwrap();
    let newer = [&sound[..4], &999u16.to_le_bytes(), &sound[6..]].concat();
    let image = folder.write("a.png", png(1, 1, &[0; 3]));
    for (content, cause) in [
        (&newer[..], "v999"),
        (&sound[..sound.len() / 2], "damaged"),
        (&[0; 64], "not a lenswatch baseline"),
    ] {
        folder.write("a.lwb", content);
        assert_says(
            &refusal(lenswatch().args(["baseline", &image, "-o", &file]), b""),
            &[cause, "--force"],
        );
        assert_says(&refusal(lenswatch().args(["inspect", &file]), b""), &[cause]);
        assert_eq!(std::fs::read(&file).unwrap(), content);
    }
    record(&file, 1, &["--force"]);
    assert_eq!(std::fs::read(&file).unwrap(), sound);
}

#[test]
fn an_interrupt_ends_a_live_recording_and_writes_it() {
    let folder = Folder::new();
    let args = ["baseline", &format!("unix:{}", folder.path("s")), "-o", &folder.path("a.lwb")];
    let mut recording =
        lenswatch().args(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let start = Instant::now();
    let app = std::iter::repeat_with(|| {
        assert!(start.elapsed() < DEADLINE);
        std::thread::sleep(Duration::from_millis(10));
        App::connect(&folder)
    });
    let app = app.flatten().next().unwrap();
    for frame in Scene::new(1).frame().chunks(64).take(30) {
        app.send_frame(frame);
        app.await_acknowledgement();
    }
    kill_process(Pid::from_child(&recording), Signal::INT).unwrap();
    assert!(recording.wait().unwrap().success());
    assert_eq!(inspect(&folder.path("a.lwb"))[0]["frames"], 30);
}

#[test]
fn an_image_shows_its_size_and_moments() {
    let folder = Folder::new();
    let shown = inspect(
        &folder.write("a.png", png(6, 3, &[[255, 51, 0], [255, 51, 255]].concat().repeat(9))),
    )
    .remove(0);
    assert_eq!(
        shown,
        json!({"width": 6, "height": 3, "fingerprint": ([1.0, 0.0, 0.2, 0.0, 0.5, 0.5].repeat(9))})
    );
}

#[test]
fn firmware_events_are_worded_even_from_a_capture_that_starts_midway() {
    let raised = Event {
        change: Change::Raised,
        alert: Alert::SignalLoss,
        severity: Severity::Critical,
        frame: 412,
        since_frame: 400,
        score: 2.0,
        cause: None,
        detail: Detail::Silence(Millis(12_000)),
    };
    let [first, second] = [raised, Event { change: Change::Cleared, ..raised }]
        .map(|event| postcard::to_stdvec_cobs(&event).unwrap());
    let folder = Folder::new();
    let events =
        inspect(&folder.write("capture.bin", [&first[9..], &first, &second, &first[..4]].concat()));
    assert_eq!(Vec::from_iter(events.iter().map(|event| &event["event"])), ["raised", "cleared"]);
    assert_says(events[0]["message"].as_str().unwrap(), &["12"]);
}

#[test]
fn a_refused_address_does_not_show_its_password() {
    let addresses = [
        "http://admin:hunter2@127.0.0.1/a",
        "rtsp://admin:hun/ter2@127.0.0.1/a",
        "rtsp://127.0.0.1/a?password=hun@ter2",
    ];
    for address in addresses {
        let message = refusal(lenswatch().args(["inspect", address]), b"");
        assert!(!message.contains("hun") && !message.contains("ter2"), "{message}");
    }
}
