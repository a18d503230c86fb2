//! Watching an object detector.

use fastrand::Rng;
use lenswatch::monitor::Alert;

use crate::common::road::{DAY, HOUR, road};
use crate::common::{Scene, scaled};
use crate::world::*;

/// Frames of which `share` have one box, with a score in `low..low + 0.1`.
fn boxes(rng: &mut Rng, share: f32, low: f32, count: usize) -> Vec<Said> {
    (0..count)
        .map(|_| Said::found((rng.f32() < share).then(|| (0, low + 0.1 * rng.f32()))))
        .collect()
}

#[test]
fn a_detector_that_stops_finding_anything_has_got_worse() {
    let rng = &mut Rng::with_seed(1);
    let baseline = learn(boxes(rng, 0.3, 0.8, 2000), 10.0);
    let frames = [0.3, 0.0, 0.3].map(|share| boxes(rng, share, 0.8, 2000));
    let events = watch(&baseline, frames.concat(), 10.0);
    assert_eq!(story(&events), ["+model_degraded", "-model_degraded"]);
    assert!((2000..3000).contains(&events[0].frame) && (4000..4100).contains(&events[1].frame));
}

#[test]
fn silence_is_normal_where_the_reference_was_mostly_silent() {
    let rng = &mut Rng::with_seed(2);
    for share in [0.02, 0.0] {
        let baseline = learn(boxes(rng, share, 0.8, 2000), 10.0);
        assert_quiet(&watch(&baseline, boxes(rng, 0.0, 0.8, 2000), 10.0));
    }
}

#[test]
fn lower_scores_are_a_worse_model_with_both_levels_and_no_claim_of_accuracy() {
    let rng = &mut Rng::with_seed(3);
    let baseline = learn(boxes(rng, 0.9, 0.8, 2000), 10.0);
    let frames = [boxes(rng, 0.9, 0.8, 500), boxes(rng, 0.6, 0.5, 500)].concat();
    let events = watch(&baseline, frames, 10.0);
    let account = &only(&events, Alert::ModelDegraded).account;
    assert!(account.message.contains("is 5") && account.message.contains("normally 85 %"));
    assert_eq!(account.estimated_accuracy, None);
}

#[test]
fn a_worse_model_under_the_same_picture_says_that_the_picture_is_unchanged() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::new(1));
    let rng = &mut Rng::with_seed(6);
    let mut call = |command: &str, low: f32| {
        let line = |said: &Said| serde_json::to_string(&said.detections).unwrap() + "\n";
        let lines = String::from_iter(boxes(rng, 1.0, low, 300).iter().map(line));
        call(folder.path(), command, "--detections", &lines, &scene.frames(300))
    };
    call("baseline -o site.lwb", 0.8);
    let events = call("run --baseline site.lwb", 0.5);
    assert_eq!((events.len(), events[0]["alert"].as_str()), (2, Some("model_degraded")));
    assert!(events[0]["message"].as_str().unwrap().contains("The picture is unchanged."));
}

#[test]
fn a_silence_counts_from_the_start_of_the_camera_fault_that_causes_it() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::new(1));
    let (one, none) = (r#"[{"class":0,"score":0.9}]"#, "[]");
    let call = |command: &str, lines: &[&str], frames: &[u8]| {
        call(folder.path(), command, "--detections", &lines.join("\n"), frames)
    };
    call("baseline -o site.lwb", &[[one; 50], [none; 50]].concat().repeat(3), &scene.frames(300));
    let events = call("run --baseline site.lwb", &[none; 110], &scaled(&scene.frames(110), 0.03));
    assert_eq!(events[1]["alert"], "model_degraded", "{events:?}");
    assert_eq!(events[1]["cause"], "too_dark");
}

#[test]
fn slightly_lower_scores_raise_nothing() {
    let rng = &mut Rng::with_seed(4);
    let baseline = learn(boxes(rng, 0.9, 0.8, 2000), 10.0);
    assert_quiet(&watch(&baseline, boxes(rng, 0.9, 0.77, 20_000), 10.0));
}

#[test]
fn other_traffic_is_a_label_shift() {
    let rng = &mut Rng::with_seed(5);
    let baseline = learn(boxes(rng, 0.5, 0.8, 2000), 10.0);
    let crowd = (0..500).map(|_| Said::found((0..30).map(|_| (0, 0.8 + 0.1 * rng.f32()))));
    let events = watch(&baseline, crowd, 10.0);
    assert!(only(&events, Alert::LabelShift).account.message.contains("objects a frame"));
    let strangers = (0..500).map(|_| Said::found(rng.bool().then_some((7, 0.6))));
    let events = watch(&baseline, strangers, 10.0);
    assert!(only(&events, Alert::LabelShift).account.message.contains("class 1 or above"));
}

#[test]
fn lower_scores_are_caught_in_changing_traffic() {
    let mut road = road(9);
    let baseline = learn(road.by_ref().take(7 * DAY).map(Said::found), 1.0);
    let weaken = |(class, score)| (class, score - 0.3);
    let weakened = road.skip(10 * HOUR).take(HOUR);
    let weakened = weakened.map(|found| Said::found(found.into_iter().map(weaken)));
    only(&watch(&baseline, weakened, 1.0), Alert::ModelDegraded);
}
