//! Outputs that cannot be compared with the baseline, and damaged baselines.

use lenswatch::calibrate::{Recipe, Recorder, StoredBaseline};
use lenswatch::monitor::Alert;

use crate::common::{Scene, scaled};
use crate::world::*;

#[test]
fn a_wrong_set_up_is_named_and_is_never_drift() {
    let mut model = Classifier::new(4, 1);
    let named = |said| Said { model_id: Some("v1"), ..said };
    let baseline = learn(model.any(1000).into_iter().map(named), 10.0);
    type Mistake = fn(Said) -> Said;
    let mistakes: [(Mistake, &str); 8] = [
        (
            |said| Said { are_probabilities: false, ..said.with_softmax() },
            "look like probabilities",
        ),
        (|said| Said { are_probabilities: true, ..said }, "outside 0 to 1"),
        (|said| Said { model_id: Some("v2"), ..said }, "another model"),
        (|said| Said { model_id: Some("classes:snow"), ..said }, "other classes"),
        (|said| Said { scores: vec![1.0; 5], ..said }, "5 scores"),
        (|said| Said { embedding: Vec::new(), ..said }, "embedding has 0"),
        (|said| Said { scores: vec![f32::NAN; 4], ..said }, "NaN"),
        (|_| Said::found([]), "a detector's"),
    ];
    for (mistake, cause) in mistakes {
        let wrong = model.hazy(500).into_iter().map(mistake).collect();
        let events = watch(&baseline, [model.any(100), wrong, model.any(100)].concat(), 10.0);
        assert_eq!(story(&events), ["+input_mismatch", "-input_mismatch"], "{cause}");
        assert!(events[0].account.message.contains(cause), "{}", events[0].account.message);
    }
}

#[test]
fn a_wrong_model_stays_wrong_while_a_camera_fault_begins() {
    let (folder, mut scene) = (tempfile::tempdir().unwrap(), Scene::new(1));
    let call = |command: &str, row: &str, frames: &[u8]| {
        call(folder.path(), command, "--logits", &row.repeat(200), frames)
    };
    call("baseline -o site.lwb", "5,-2\n", &scene.frames(200));
    let frames = [scene.frames(100), scaled(&scene.frames(100), 0.03)].concat();
    let events = call("run -b site.lwb", "5,-2,3\n", &frames);
    let alerts = Vec::from_iter(events.iter().filter_map(|event| event["alert"].as_str()));
    assert_eq!(alerts, ["input_mismatch", "too_dark"]);
}

#[test]
fn a_sigmoids_probability_passed_as_its_logit_is_named() {
    let mut model = Classifier::new(2, 2);
    let single = |said: Said| Said { scores: vec![said.scores[1] - said.scores[0]], ..said };
    let baseline = learn(model.any(1000).into_iter().map(single), 10.0);
    let wrong = |said: Said| Said { scores: softmax(&said.scores)[1..].into(), ..said };
    only(&watch(&baseline, model.any(500).into_iter().map(wrong), 10.0), Alert::InputMismatch);
}

#[test]
fn probabilities_may_stand_in_for_the_logits_of_the_reference() {
    let mut model = Classifier::new(4, 3);
    let baseline = learn(model.any(2000), 10.0);
    assert_quiet(&watch(&baseline, model.any(5000).into_iter().map(Said::with_softmax), 10.0));
}

#[test]
fn a_stray_nan_is_skipped_and_counted() {
    let mut frames = Classifier::new(4, 4).any(1000);
    frames[10].scores[0] = f32::NAN;
    frames[500].embedding[3] = f32::INFINITY;
    let calibrated = calibrate(&frames, 10.0);
    assert!(calibrated.notes.warnings.iter().any(|warning| warning.contains("2 of 1000")));
    assert_quiet(&watch(&calibrated.baseline, frames, 10.0));
}

#[test]
fn a_reference_that_makes_no_sense_is_refused_with_the_cause() {
    let refusal = |frames: &[Said]| {
        let mut recorder = Recorder::default();
        let pushed =
            frames.iter().try_for_each(|one| recorder.push(&one.observation(0, 0.0), one.label));
        format!("{:#}", pushed.and_then(|()| recorder.calibrate(&Recipe::default())).unwrap_err())
    };
    let good = Classifier::new(4, 5).see(0);
    let mislabelled = Said { are_probabilities: false, ..good.clone().with_softmax() };
    let named = |id| Said { model_id: Some(id), ..good.clone() };
    for (frames, cause) in [
        (vec![mislabelled; 10], "--probabilities"),
        (vec![Said { scores: vec![f32::NAN; 4], ..good.clone() }], "NaN"),
        (vec![Said { scores: vec![0.0; 4097], ..good.clone() }], "4096"),
        (vec![Said { embedding: vec![0.0; 4097], ..good.clone() }], "4096"),
        (vec![Said { label: Some(4), ..good.clone() }], "0 to 3"),
        (vec![Said::found([(u32::MAX, 0.5)])], "4096"),
        (vec![Said::found([(0, 85.0)])], "0 to 1"),
        (vec![named("a"), named("b")], "model changed"),
    ] {
        assert!(refusal(&frames).contains(cause), "{}", refusal(&frames));
    }
}

#[test]
fn no_baseline_that_parses_makes_the_monitor_panic() {
    let mut model = Classifier::new(3, 6);
    let boxes =
        Vec::from_iter((0..100).map(|at| Said::found((0..at % 3).map(|class| (class, 0.7)))));
    let (mut rng, mut parsed) = (fastrand::Rng::with_seed(6), 0);
    for frames in [model.any(100), boxes] {
        let sound = learn(&frames, 10.0);
        for _ in 0..1500 {
            let mut bytes = sound.bytes().to_vec();
            for _ in 0..rng.usize(1..12) {
                let at = rng.usize(10..bytes.len());
                bytes[at] = [0, 0x7f, 0xff, rng.u8(..)][rng.usize(..4)];
            }
            let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&bytes[10..]);
            bytes[6..10].copy_from_slice(&checksum.to_le_bytes());
            if let Ok(altered) = StoredBaseline::new(bytes) {
                watch(&altered, &frames, 10.0);
                parsed += 1;
            }
        }
    }
    assert!(parsed > 500, "only {parsed} parsed");
}
