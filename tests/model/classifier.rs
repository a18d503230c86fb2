//! Watching a classifier.

use fastrand::Rng;
use lenswatch::monitor::{Alert, Monitor, Settings};

use crate::world::*;

#[test]
fn a_healthy_model_raises_nothing() {
    let mut model = Classifier::new(10, 1);
    let baseline = learn(model.any(3000), 10.0);
    assert_quiet(&watch(&baseline, (0..200).flat_map(|_| model.any(1000)), 10.0));
}

#[test]
fn a_spell_of_harm_is_one_incident_with_an_estimate_of_accuracy() {
    let mut model = Classifier::new(10, 2);
    let baseline = learn(model.any(3000), 10.0);
    let frames = [model.any(1000), model.hazy(5000), model.any(1000)].concat();
    let events = watch(&baseline, frames, 10.0);
    assert_eq!(story(&events), ["+model_degraded", "-model_degraded"]);
    assert!((1000..1100).contains(&events[0].frame) && (6000..6100).contains(&events[1].frame));
    assert!((950..1010).contains(&events[0].account.since_frame.unwrap()));
    let [low, high] = events[0].account.estimated_accuracy_interval.unwrap();
    let estimate = events[0].account.estimated_accuracy.unwrap();
    assert!(low < estimate && estimate < high && estimate < 0.9, "{low} {estimate} {high}");
}

#[test]
fn a_step_in_confidence_is_raised_once_and_cleared_once() {
    let mut rng = Rng::with_seed(3);
    let mut near = |level: f32| -> Vec<Said> {
        let said = |_| {
            let top = (level + 0.05 * gaussian(&mut rng)).min(0.99);
            let scores = [vec![top], vec![(1.0 - top) / 4.0; 4]].concat();
            Said { scores, are_probabilities: true, ..Said::default() }
        };
        (0..1000).map(said).collect()
    };
    let baseline = learn(near(0.8), 10.0);
    let events = watch(&baseline, [near(0.8), near(0.4), near(0.8)].concat(), 10.0);
    assert_eq!(story(&events), ["+model_degraded", "-model_degraded"]);
    assert!(events[1].frame > 2000, "the faulty level became the normal");
    assert_eq!(events[0].account.estimated_accuracy, None, "there were no labels");
}

/// Logits whose margin is `x[t] = 0.98 x[t-1] + N(0, 1)`, scaled, around `level`.
fn wandering(seed: u64, level: f32) -> impl Iterator<Item = Said> {
    let (mut rng, mut x) = (Rng::with_seed(seed), 0.0);
    std::iter::repeat_with(move || {
        x = 0.98 * x + gaussian(&mut rng);
        Said { scores: vec![level + 0.2 * x, 0.0], ..Said::default() }
    })
}

#[test]
fn a_reference_of_dependent_frames_keeps_its_budget_and_says_that_it_is_short() {
    for seed in 0..8 {
        let calibrated = calibrate(wandering(seed, 6.0).take(1800), 30.0);
        let baseline = &calibrated.baseline;
        assert!(calibrated.notes.warnings.iter().any(|warning| warning.contains("short")));
        assert_quiet(&watch(baseline, wandering(seed, 6.0).take(1800), 30.0));
        assert_quiet(&watch(baseline, wandering(seed + 100, 6.0).take(100_000), 30.0));
        let events = watch(baseline, wandering(seed + 200, 1.5).take(1500), 30.0);
        assert_eq!(events[0].alert, Alert::ModelDegraded);
    }
}

#[test]
fn a_higher_frame_rate_is_not_more_evidence() {
    let baseline = learn(wandering(1, 4.0).step_by(60).take(2000), 0.5);
    assert_quiet(&watch(&baseline, wandering(2, 4.0).take(200_000), 30.0));
}

#[test]
fn video_is_not_judged_as_if_it_were_the_stills_of_its_reference() {
    let mut model = Classifier::new(3, 4);
    let baseline = learn(model.of(&[1], 3000), 0.0);
    model.inertia = 0.97;
    assert_quiet(&watch(&baseline, model.of(&[1], 50_000), 30.0));
}

#[test]
fn a_burst_of_real_defects_is_a_label_shift_and_names_the_class() {
    // The reference holds many of the defect, a few, or none.
    for good in [[9, 1], [299, 1], [1, 0]] {
        let mut model = Classifier::new(2, 5);
        model.clarity = 6.0;
        let baseline = learn(model.of(&good, 3000), 10.0);
        let frames = [model.of(&good, 500), model.of(&[1, 4], 1000), model.of(&good, 1000)];
        let events = watch(&baseline, frames.concat(), 10.0);
        assert_eq!(story(&events), ["+label_shift", "-label_shift"], "{good:?}");
        assert!(events[0].account.classes.contains(&"class 1".to_owned()));
    }
}

#[test]
fn a_run_of_a_harder_class_is_not_a_worse_model() {
    let mut model = Classifier::new(3, 6);
    let mut see = |class: usize| {
        model.clarity = [7.0, 7.0, 4.0][class];
        model.see(class)
    };
    let baseline = learn(Vec::from_iter((0..3000).map(|frame| see(frame % 3))), 10.0);
    only(&watch(&baseline, (0..5000).map(|_| see(2)), 10.0), Alert::LabelShift);
}

#[test]
fn one_rare_class_in_place_of_another_raises_nothing() {
    let mut model = Classifier::new(3, 7);
    model.clarity = 6.0;
    let baseline = learn(model.of(&[99, 1, 0], 1000), 10.0);
    assert_quiet(&watch(&baseline, model.of(&[99, 0, 1], 50_000), 10.0));
}

#[test]
fn strange_embeddings_under_unchanged_confidence_are_outliers() {
    let mut model = Classifier::new(4, 8);
    model.clarity = 7.0;
    let baseline = learn(model.any(2000), 10.0);
    model.novelty = 4.0;
    let strange = model.any(500);
    model.novelty = 0.0;
    let events = watch(&baseline, [model.any(200), strange, model.any(500)].concat(), 10.0);
    assert_eq!(story(&events), ["+outliers", "-outliers"]);
}

#[test]
fn accuracy_is_not_estimated_where_the_model_is_sure_of_strange_input() {
    let mut model = Classifier::new(4, 13);
    model.clarity = 7.0;
    let baseline = learn(model.any(2000), 10.0);
    let view = baseline.view();
    let mut memory = vec![0.0; Monitor::memory_len(&view)];
    let mut monitor = Monitor::new(&view, Settings::default(), &mut memory).unwrap();
    let [usual, strange] = [0.0, 4.0].map(|novelty| {
        model.novelty = novelty;
        model.any(300).iter().for_each(|said| drop(monitor.observe(&said.observation(0, 0.0))));
        monitor.readings().model.accuracy
    });
    assert!(usual.unwrap().low > 0.95 && strange.is_none(), "{usual:?} {strange:?}");
}

#[test]
fn every_form_of_output_shows_harm() {
    let forms: [fn(Said) -> Said; 5] = [
        |said| Said { embedding: Vec::new(), ..said },
        |said| Said { embedding: Vec::new(), ..said }.with_softmax(),
        |said| Said { scores: vec![said.scores[1] - said.scores[0]], ..said },
        |said| Said { scores: softmax(&said.scores)[1..].into(), are_probabilities: true, ..said },
        |said| Said { variances: vec![0.5, 2.0], embedding: Vec::new(), ..said },
    ];
    for form in forms {
        let mut model = Classifier::new(2, 9);
        let baseline = learn(model.any(2000).into_iter().map(form), 10.0);
        let frames = [model.any(3000), model.hazy(300)].concat();
        let events = watch(&baseline, frames.into_iter().map(form), 10.0);
        assert!(only(&events, Alert::ModelDegraded).frame >= 3000);
    }
}

#[test]
fn a_models_own_variances_are_evidence() {
    let mut model = Classifier::new(3, 10);
    let mut with = |variance: f32, count| -> Vec<_> {
        let own = |said| Said { variances: vec![variance; 3], ..said };
        model.any(count).into_iter().map(own).collect()
    };
    let baseline = learn(with(1.0, 2000), 10.0);
    let view = baseline.view();
    let mut memory = vec![0.0; Monitor::memory_len(&view)];
    let mut monitor = Monitor::new(&view, Settings::default(), &mut memory).unwrap();
    let mut score_after = |frames: Vec<Said>| {
        frames.iter().for_each(|said| drop(monitor.observe(&said.observation(0, 0.0))));
        monitor.readings().scores[Alert::ModelDegraded as usize]
    };
    assert!(score_after(with(1.0, 500)) < 0.5);
    assert!(score_after(with(1000.0, 500)) >= 1.0);
}

#[test]
fn a_thousand_classes_with_a_wide_embedding_are_watched() {
    let mut model = Classifier::new(1000, 11);
    model.clarity = 6.0;
    let baseline = learn(model.any(2000), 10.0);
    let events = watch(&baseline, [model.any(1500), model.hazy(200)].concat(), 10.0);
    assert!(only(&events, Alert::ModelDegraded).frame >= 1500);
}

#[test]
fn stills_that_come_class_by_class_are_not_taken_for_video() {
    let mut model = Classifier::new(5, 12);
    let mut sorted = model.any(2000);
    sorted.sort_by_key(|said| said.label);
    let baseline = learn(sorted, 0.0);
    assert_quiet(&watch(&baseline, model.any(5000), 10.0));
    assert!(only(&watch(&baseline, model.of(&[1], 500), 10.0), Alert::LabelShift).frame < 100);
}

#[test]
fn a_reference_of_one_frame_or_of_one_value_works() {
    let said = |top: f32| Said { scores: vec![top, 0.0, 0.0], ..Said::default() };
    for count in [1, 500] {
        let baseline = learn(vec![said(6.0); count], 10.0);
        assert_quiet(&watch(&baseline, vec![said(6.0); 1000], 10.0));
        only(&watch(&baseline, vec![said(0.5); 1000], 10.0), Alert::ModelDegraded);
    }
}

#[test]
fn mild_harm_is_found_sooner_where_the_embeddings_lean_and_a_lean_alone_is_none() {
    let mut model = Classifier::new(10, 21);
    let baseline = learn(model.any(6000), 10.0);
    let mut delays = |novelty: f32, clarity: f32| {
        (model.novelty, model.clarity) = (novelty, clarity);
        Vec::from_iter((0..21).map(|_| {
            let events = watch(&baseline, model.any(2000), 10.0);
            events.iter().find(|event| event.alert == Alert::ModelDegraded).map(|event| event.frame)
        }))
    };
    let median = |mut delays: Vec<Option<u64>>| *delays.select_nth_unstable(10).1;
    let [plain, leaning] = [0.0, 0.35].map(|novelty| median(delays(novelty, 3.05)).unwrap());
    assert!(2 * leaning < plain, "{leaning} against {plain} frames");
    let harmless = delays(0.35, 3.5).into_iter().flatten().count();
    assert!(harmless <= 2, "{harmless} of 21");
}
