//! Each physical fault, in several guises, gets its one name.

use image::imageops;
use lenswatch::message::wording::account;
use lenswatch::monitor::Alert::{self, *};
use lenswatch::monitor::{Preset, Settings};

use crate::common::Scene;
use crate::pictures::*;
use crate::site::*;

type Change = Box<dyn FnMut(Picture) -> Picture>;

fn assert_named(alert: Alert, guises: Vec<(&str, Change)>) {
    let mut camera = Camera::new(alert as u64 + 10);
    let baseline = camera.baseline();
    for (guise, change) in guises {
        let events = play(&baseline, &camera.incident(change));
        assert_eq!(story(&events), once(alert), "{guise}");
        assert!(
            (5 * FPS as u64..15 * FPS as u64).contains(&events[0].frame),
            "{guise}: {events:?}"
        );
    }
}

#[test]
fn darkness_is_too_dark() {
    let mut grain = noisy(5.0);
    assert_named(
        TooDark,
        vec![
            ("a failed lamp", Box::new(lit(0.35))),
            ("with the gain turned up", Box::new(move |picture| grain(lit(0.2)(picture)))),
            ("a lens cap, which also repeats itself", Box::new(lit(0.0))),
        ],
    );
}

#[test]
fn glare_is_too_bright() {
    assert_named(
        TooBright,
        vec![("overexposed", Box::new(lit(2.5))), ("all white", Box::new(graded([1.0; 3], 255.0)))],
    );
}

#[test]
fn any_blur_is_too_blurry() {
    let mut sensor = noisy(3.0);
    assert_named(
        TooBlurry,
        vec![
            ("slight", Box::new(|picture| imageops::blur(&picture, 1.0))),
            (
                "heavy, under sensor noise",
                Box::new(move |picture| sensor(imageops::blur(&picture, 3.0))),
            ),
            ("sideways", Box::new(smeared([1, 0], 7))),
            ("upright", Box::new(smeared([0, 1], 7))),
            ("diagonal", Box::new(smeared([1, 1], 5))),
        ],
    );
}

#[test]
fn haze_is_low_contrast() {
    assert_named(
        LowContrast,
        vec![
            ("fog", Box::new(graded([0.3; 3], 140.0))),
            ("flat", Box::new(graded([0.3; 3], 80.0))),
        ],
    );
}

#[test]
fn any_noise_is_noisy() {
    let (mut specks, mut bands) = (fastrand::Rng::with_seed(1), fastrand::Rng::with_seed(2));
    let speckled = move |picture| {
        painted(picture, |_, color| {
            if specks.u8(..10) == 0 { [255.0 * specks.f32().round(); 3] } else { color }
        })
    };
    let banded = move |picture| {
        let offsets = [0; 120].map(|_| 140.0 * bands.f32() - 70.0);
        painted(picture, |[_, y], color| {
            color.map(|value| value + offsets[(y * 120.0 + 0.5) as usize])
        })
    };
    assert_named(
        Noisy,
        vec![
            ("white", Box::new(noisy(45.0))),
            ("specks", Box::new(speckled)),
            ("bands", Box::new(banded)),
        ],
    );
}

#[test]
fn a_cast_of_any_hue_is_a_color_shift() {
    let casts = [
        [1.0, 0.75, 1.0],
        [0.75, 1.0, 0.75],
        [1.2, 1.0, 0.7],
        [0.7, 1.0, 1.2],
        [0.6, 1.0, 1.0],
        [1.0, 1.0, 0.6],
    ];
    assert_named(
        ColorShift,
        casts.map(|gains| ("cast", Box::new(graded(gains, 0.0)) as Change)).into(),
    );
}

#[test]
fn any_cover_is_obstructed() {
    let weave = |[x, y]: [f32; 2]| [110.0 + 25.0 * (x * 47.0).sin() * (y * 31.0).sin(); 3];
    assert_named(
        Obstructed,
        vec![
            ("a third", Box::new(left_covered(0.33))),
            ("three quarters", Box::new(left_covered(0.75))),
            ("all", Box::new(left_covered(1.0))),
            (
                "a soft thumb",
                Box::new(covered(|[x, y]| 4.0 - 5.0 * x.hypot(y), |_| [120.0, 70.0, 55.0])),
            ),
            ("woven", Box::new(covered(|[_, y]| 50.0 * (y - 0.45), weave))),
        ],
    );
}

#[test]
fn a_knock_is_moved() {
    let mut elsewhere = Scene::new(99);
    assert_named(
        Moved,
        vec![
            ("a pan", Box::new(shifted([10, 0]))),
            ("a tilt", Box::new(shifted([0, -12]))),
            ("upside down", Box::new(|picture| imageops::rotate180(&picture))),
            (
                "another place",
                Box::new(move |_| Picture::from_raw(160, 120, elsewhere.frame()).unwrap()),
            ),
        ],
    );
}

#[test]
fn harmless_changes_raise_nothing() {
    let mut camera = Camera::new(1);
    let baseline = camera.baseline();
    let changes: [Change; 5] = [
        Box::new(lit(0.75)),
        Box::new(lit(1.2)),
        Box::new(graded([1.05, 1.0, 0.95], 0.0)),
        Box::new(shifted([1, -1])),
        Box::new(noisy(2.0)),
    ];
    for change in changes {
        assert_eq!(story(&play(&baseline, &camera.incident(change))), "");
    }
}

#[test]
fn a_passer_by_is_ignored_and_a_lasting_cover_stays_raised_and_is_located() {
    let mut camera = Camera::new(2);
    let baseline = camera.baseline();
    let passing =
        [camera.healthy(5), camera.film(1, left_covered(0.75)), camera.healthy(10)].concat();
    assert_eq!(story(&play(&baseline, &passing)), "");
    let events = play(&baseline, &[camera.healthy(5), camera.film(60, left_covered(0.5))].concat());
    assert_eq!(story(&events), "+obstructed");
    let account = account(&events[0], &baseline.view());
    assert_eq!(account.region.as_deref(), Some("left"));
    assert_eq!(
        account.message,
        "About 50 % of the picture is hidden, at the left. Clear the camera's view."
    );
}

#[test]
fn a_repeated_frame_is_frozen_even_under_a_running_clock() {
    let clock = |picture, tick: usize| {
        painted(
            picture,
            |[x, y], color| if x < 0.9 && y < 0.05 { [(tick * 37 % 255) as f32; 3] } else { color },
        )
    };
    for (ignore, width) in [(&[][..], 0.0), (&[], 0.25), (&["0,0,90,6".parse().unwrap()], 0.9)] {
        let mut camera = Camera::with(Scene::new(3), ignore);
        let (baseline, stuck, mut tick) = (camera.baseline(), camera.picture(), 0);
        let frozen = camera.incident(|_| {
            tick += 1;
            let mut picture = stuck.clone();
            imageops::replace(
                &mut picture,
                &imageops::crop_imm(&clock(stuck.clone(), tick), 0, 0, (160.0 * width) as u32, 120)
                    .to_image(),
                0,
                0,
            );
            picture
        });
        assert_eq!(story(&play(&baseline, &frozen)), once(Frozen), "a clock {width} wide");
    }
}

#[test]
fn a_still_scene_with_sensor_noise_is_not_frozen() {
    let mut camera = Camera::new(4);
    let (baseline, still, mut sensor) = (camera.baseline(), camera.picture(), noisy(1.0));
    assert_eq!(story(&play(&baseline, &camera.film(60, |_| sensor(still.clone())))), "");
}

#[test]
fn a_fault_that_creeps_in_over_an_hour_never_becomes_normal() {
    let mut camera = Camera::new(5);
    let (baseline, mut haze) = (camera.baseline(), 0.0);
    let frames = camera.film(120, |picture| {
        haze += 0.8 / 600.0;
        graded([1.0 - haze; 3], 150.0 * haze)(picture)
    });
    assert_eq!(
        story(&events(&baseline, Settings::default(), timed(&frames, 6_000))),
        "+low_contrast"
    );
}

#[test]
fn faults_are_named_at_any_size_and_rate_and_in_grey() {
    let mut camera = Camera::with(Scene::sized(6, 3840, 2160), &[]);
    let pictures = [0; 3].map(|_| camera.picture());
    let healthy = pictures.each_ref().map(|picture| camera.scan(picture));
    let blurred = [0, 1].map(|index| camera.scan(&imageops::fast_blur(&pictures[index], 24.0)));
    let repeated =
        |frames: &[_], count| frames.iter().cloned().cycle().take(count).collect::<Vec<_>>();
    let baseline = calibrate(&repeated(&healthy, 60)).baseline;
    for (interval, count) in [(8, 1000), (3_600_000, 16)] {
        let frames =
            [repeated(&healthy, count), repeated(&blurred, count), repeated(&healthy, 2 * count)]
                .concat();
        assert_eq!(
            story(&events(&baseline, Settings::default(), timed(&frames, interval))),
            once(TooBlurry)
        );
    }

    let mut camera = Camera::new(6);
    let (baseline, mut cover) = (calibrate(&camera.film(60, infrared)).baseline, left_covered(0.5));
    let frames =
        [camera.film(5, infrared), camera.film(10, |picture| infrared(cover(picture)))].concat();
    assert_eq!(story(&play(&baseline, &frames)), "+obstructed");
}

#[test]
fn a_new_scene_on_a_vehicle_is_drift_and_says_where() {
    let baseline = Camera::new(7).baseline();
    let frames = Camera::new(8).healthy(80);
    let events = events(&baseline, Settings::new(Preset::Vehicle), timed(&frames, 1_000));
    assert_eq!(story(&events), "+scene_drift");
    let account = account(&events[0], &baseline.view());
    assert_eq!(account.top_drift_features.len(), 3);
    assert!(
        account.wasserstein_distance.unwrap() > 0.02 && account.mmd_score.unwrap() > 0.3,
        "{account:?}"
    );
}

#[test]
fn frequent_strange_frames_are_outliers_and_rare_ones_are_not() {
    let mut camera = Camera::new(9);
    let (baseline, strange) = (camera.baseline(), Camera::new(19).healthy(1));
    let healthy = camera.healthy(120);
    for (every, expected) in [(20, "+outliers"), (200, "")] {
        let mut frames = healthy.clone();
        frames.iter_mut().step_by(every).for_each(|frame| *frame = strange[0].clone());
        assert_eq!(story(&play(&baseline, &frames)), expected);
    }
}
