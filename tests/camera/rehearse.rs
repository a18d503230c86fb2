//! `lenswatch rehearse`.

use crate::common::{Scene, json_lines, lenswatch, output, refusal, scaled};
use crate::site::Camera;

fn rehearse(folder: &tempfile::TempDir, raw: &str) -> std::process::Command {
    let baseline = folder.path().join("site.lwb");
    Camera::new(1).baseline().save(&baseline).unwrap();
    let mut command = lenswatch();
    command.args(["rehearse", "-", "--raw", raw, "--fps", "5", "--baseline"]).arg(baseline);
    command
}

#[test]
fn finds_the_mildest_strength_of_each_fault() {
    let (folder, footage) = (tempfile::tempdir().unwrap(), Scene::new(1).frames(100));
    let report = &json_lines(&mut rehearse(&folder, "160x120:rgb24"), &footage)[0];
    assert_eq!(report["false_incidents"].as_array().unwrap().len(), 0);
    let faults = report["faults"].as_array().unwrap();
    assert_eq!(faults.len(), 9);
    for fault in faults {
        assert_eq!(fault["mildest_caught"]["raised"], fault["fault"], "{fault}");
    }
    assert_eq!(faults[0]["mildest_caught"]["strength"], 50.0);
    assert_eq!(faults[0]["mildest_caught"]["delay_seconds"], 4.0);
}

#[test]
fn reports_what_the_untouched_footage_raises() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::new(1));
    let footage = [scene.frames(60), scaled(&scene.frames(40), 0.2)].concat();
    let done = output(&mut rehearse(&folder, "160x120:rgb24"), &footage);
    assert_eq!(done.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&done.stdout).contains("too_dark at frame 79"));
}

#[test]
fn refuses_footage_of_another_size() {
    let folder = tempfile::tempdir().unwrap();
    let message =
        refusal(&mut rehearse(&folder, "80x60:rgb24"), &Scene::sized(1, 80, 60).frames(30));
    assert!(message.contains("frame size"), "{message}");
}
