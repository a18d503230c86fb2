//! What a baseline learns, and what it says of its reference.

use lenswatch::baseline::MAX_NORMALS;
use lenswatch::calibrate::{Recipe, StoredBaseline};
use lenswatch::frame::Fingerprint;
use lenswatch::monitor::{Alert, Observation, Settings};
use lenswatch::outputs::{Classes, Outputs, Scale};

use crate::pictures::*;
use crate::site::*;

fn extended(
    baseline: &StoredBaseline,
    frames: &[Fingerprint],
    least_used: &[usize],
) -> StoredBaseline {
    record(observations(frames))
        .extend(&baseline.view(), least_used, &Recipe::default())
        .unwrap()
        .baseline
}

#[test]
fn the_switch_to_infrared_is_no_alert_and_a_cover_at_night_still_is() {
    let mut camera = Camera::new(1);
    let mut day_and_night = || {
        [
            camera.healthy(60),
            camera.film(1, lit(9.0))[..3].to_vec(),
            camera.film(60, infrared),
            camera.healthy(5),
        ]
        .concat()
    };
    let baseline = calibrate(&day_and_night()).baseline;
    assert_eq!(baseline.view().normals.len(), 2);
    assert_eq!(story(&play(&baseline, &day_and_night())), "");
    let mut cover = left_covered(0.6);
    let night =
        [camera.film(5, infrared), camera.film(10, |picture| infrared(cover(picture)))].concat();
    assert_eq!(story(&play(&baseline, &night)), "+obstructed");
}

#[test]
fn dusk_between_two_normals_is_no_alert_but_a_lamp_that_fails_to_that_level_is() {
    let mut camera = Camera::new(2);
    let baseline = extended(&camera.baseline(), &camera.film(60, lit(0.1)), &[]);
    let mut gain = 1.0;
    let dusk = camera.film(120, |picture| {
        gain *= 0.1f32.powf(1.0 / 600.0);
        lit(gain)(picture)
    });
    assert_eq!(story(&play(&baseline, &dusk)), "");
    assert_eq!(story(&play(&baseline, &camera.incident(lit(0.4)))), once(Alert::TooDark));
}

#[test]
fn a_few_faulty_frames_in_the_reference_do_not_blind_the_monitor() {
    let mut camera = Camera::new(3);
    let stuck = camera.picture();
    let spells = [
        camera.film(12, lit(0.1)),
        camera.film(6, smeared([1, 1], 5)),
        camera.film(6, left_covered(0.5)),
        camera.film(12, |_| stuck.clone()),
    ];
    let reference: Vec<_> =
        spells.into_iter().flat_map(|spell| [camera.healthy(25), spell].concat()).collect();
    let calibrated = calibrate(&reference);
    let warnings = calibrated.notes.warnings.join("\n");
    assert!(
        ["(too_dark)", "(too_blurry)", "(obstructed)", "froze"]
            .iter()
            .all(|word| warnings.contains(word)),
        "{warnings}"
    );
    let told = |frames: Vec<Fingerprint>| story(&play(&calibrated.baseline, &frames));
    assert_eq!(told(camera.incident(lit(0.2))), once(Alert::TooDark));
    assert_eq!(told(camera.incident(smeared([1, 1], 5))), once(Alert::TooBlurry));
    assert_eq!(told(camera.incident(left_covered(0.5))), once(Alert::Obstructed));
    assert_eq!(told(camera.incident(|_| stuck.clone())), once(Alert::Frozen));
}

#[test]
fn what_keeps_coming_back_in_the_reference_is_normal() {
    let mut camera = Camera::new(4);
    let reference: Vec<_> = (0..4)
        .flat_map(|_| [camera.healthy(40), camera.film(8, left_covered(0.4))].concat())
        .collect();
    assert_eq!(
        story(&play(&calibrate(&reference).baseline, &camera.incident(left_covered(0.4)))),
        ""
    );
}

#[test]
fn a_slowly_wandering_light_is_silent_on_replay_and_on_a_fresh_seed() {
    let wander = |seed, seconds| {
        let (mut rng, mut state) = (fastrand::Rng::with_seed(seed), 0.0);
        Camera::new(5).film(seconds, |picture| {
            state = 0.98 * state + (rng.f32() - 0.5) * 12f32.sqrt();
            lit((0.02 * state).exp())(picture)
        })
    };
    let reference = wander(1, 360);
    let baseline = calibrate(&reference).baseline;
    assert_eq!(story(&play(&baseline, &reference)), "");
    assert_eq!(story(&play(&baseline, &wander(2, 360))), "");
}

#[test]
fn a_short_reference_is_called_short_and_a_long_one_is_not() {
    let is_short = |frames: &[Fingerprint]| {
        calibrate(frames).notes.warnings.iter().any(|warning| warning.contains("too short"))
    };
    let mut frames = Camera::new(6).healthy(200);
    assert!(is_short(&frames[..40]));
    fastrand::Rng::with_seed(1).shuffle(&mut frames);
    assert!(!is_short(&frames));
}

#[test]
fn one_flat_frame_makes_a_baseline_with_finite_scores() {
    let mut camera = Camera::new(7);
    let baseline = calibrate(&camera.film(1, graded([0.0; 3], 90.0))[..1]).baseline;
    let events = play(&baseline, &camera.healthy(20));
    assert!(!events.is_empty() && events.iter().all(|event| event.score.is_finite()), "{events:?}");
}

#[test]
fn a_full_baseline_keeps_its_size_and_drops_the_least_used_normal() {
    let mut baseline = Camera::new(0).baseline();
    for seed in 1..MAX_NORMALS as u64 {
        baseline = extended(&baseline, &Camera::new(seed).healthy(20), &[]);
    }
    assert_eq!(baseline.view().normals.len(), MAX_NORMALS);
    assert!(baseline.bytes().len() < 34 * 1024, "{}", baseline.bytes().len());
    let baseline = extended(&baseline, &Camera::new(50).healthy(20), &[3, 0]);
    let told = |seed| story(&play(&baseline, &Camera::new(seed).healthy(12)));
    assert_eq!([told(0), told(50), told(3)], ["", "", "+moved"]);
}

#[test]
fn a_context_selects_its_own_normal() {
    let footage = [1, 2].map(|seed| Camera::new(seed).healthy(30));
    let named = |index: usize, name| {
        observations(&footage[index]).map(move |seen| Observation { context: Some(name), ..seen })
    };
    let baseline = record(named(0, "bottles").chain(named(1, "cans")))
        .calibrate(&Recipe::default())
        .unwrap()
        .baseline;
    let told = |index, name| story(&events(&baseline, Settings::default(), named(index, name)));
    assert_eq!([told(0, "bottles"), told(1, "cans"), told(0, "cans")], ["", "", "+moved"]);
}

#[test]
fn stills_whose_class_goes_with_their_light_raise_no_label_shift() {
    let mut camera = Camera::new(8);
    let kinds = [(camera.healthy(4), [4.0, 0.0]), (camera.film(4, lit(0.3)), [0.0, 4.0])];
    let stills = |seed| {
        let (mut rng, kinds) = (fastrand::Rng::with_seed(seed), &kinds);
        (0..1500).map(move |index| {
            let (frames, scores) = &kinds[rng.usize(..2)];
            let classes =
                Classes { scores, scale: Scale::Logits, embedding: None, variances: None };
            Observation {
                fingerprint: Some(&frames[index % 20]),
                outputs: Some(Outputs::Classes(classes)),
                ..Observation::default()
            }
        })
    };
    let recorder = record(stills(1));
    let first = recorder.calibrate(&Recipe::default()).unwrap().baseline;
    let relearned = recorder.replace_model(&first.view(), &Recipe::default()).unwrap().baseline;
    for baseline in [first, relearned] {
        assert_eq!(story(&events(&baseline, Settings::default(), stills(2))), "");
    }
}
