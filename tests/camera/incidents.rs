//! Holds, and the start and end of incidents.

use lenswatch::baseline::Baseline;
use lenswatch::frame::PixelFormat;
use lenswatch::monitor::{
    Alert, Detail, Hold, Millis, Monitor, Observation, Preset, Settings, Severity,
};

use crate::common::Scene;
use crate::pictures::*;
use crate::site::*;

#[test]
fn a_step_gives_one_raise_and_one_clear_however_long_it_lasts() {
    let mut camera = Camera::new(1);
    let baseline = camera.baseline();
    let events = play(
        &baseline,
        &[camera.healthy(20), camera.film(200, lit(0.4)), camera.healthy(20)].concat(),
    );
    assert_eq!(story(&events), once(Alert::TooDark));
    assert_eq!((events[0].since_frame, events[0].frame), (100, 119));
}

#[test]
fn a_fault_that_flaps_is_one_incident() {
    let mut camera = Camera::new(2);
    let baseline = camera.baseline();
    let flapping = [3, 5, 8, 4, 12, 2, 20]
        .into_iter()
        .flat_map(|calm| [camera.film(5, lit(0.2)), camera.healthy(calm)].concat());
    let frames = [flapping.collect(), camera.healthy(100)].concat();
    assert_eq!(story(&play(&baseline, &frames)), once(Alert::TooDark));
}

#[test]
fn a_higher_frame_rate_raises_no_sooner() {
    let mut camera = Camera::new(3);
    let (baseline, dark) = (camera.baseline(), camera.film(100, lit(0.2)));
    for interval in [10, 100, 500] {
        let raised = events(&baseline, Settings::default(), timed(&dark, interval))[0].frame;
        assert!((4_000..=4_000 + interval).contains(&(raised * interval)), "{interval}: {raised}");
    }
}

#[test]
fn each_alert_has_its_own_switch_hold_and_severity() {
    let mut camera = Camera::new(4);
    let (baseline, frames) = (camera.baseline(), camera.incident(lit(0.2)));
    let played = |settings| events(&baseline, settings, observations(&frames));
    assert_eq!(story(&played(Settings::new(Preset::Outdoor))), "");
    let mut settings = Settings::default();
    (settings[Alert::TooDark].hold, settings[Alert::TooDark].severity) =
        (Hold::Frames(2), Severity::Minor);
    let first = played(settings.clone())[0];
    assert_eq!((first.frame, first.severity), (26, Severity::Minor));
    settings[Alert::TooDark].enabled = false;
    assert_eq!(story(&played(settings)), "");
}

#[test]
fn another_size_or_a_change_of_format_is_a_mismatch_and_no_fault() {
    let mut camera = Camera::new(5);
    let baseline = camera.baseline();
    let larger = Camera::with(Scene::sized(5, 320, 240), &[]).healthy(10);
    let events = play(&baseline, &[larger, camera.healthy(5)].concat());
    assert_eq!(story(&events), once(Alert::InputMismatch));
    assert_eq!(events[0].detail, Detail::FrameSize { expected: [160, 120], actual: [320, 240] });

    let mut frames = camera.healthy(10);
    frames[20..].iter_mut().for_each(|frame| frame.format = PixelFormat::Nv12);
    let mut settings = Settings::default();
    assert_eq!(story(&play(&baseline, &frames)), "");
    settings.expects_one_format = true;
    assert_eq!(
        story(&crate::site::events(&baseline, settings, observations(&frames))),
        "+input_mismatch"
    );
}

#[test]
fn without_a_baseline_only_gross_faults_are_raised() {
    let mut camera = Camera::new(6);
    let (empty, stuck) = (Baseline::default(), camera.picture());
    let frames = [
        camera.film(10, lit(0.3)),
        camera.film(10, lit(0.02)),
        camera.healthy(10),
        camera.film(40, |_| stuck.clone()),
    ]
    .concat();
    let mut monitor = Monitor::new(&empty, Settings::default(), &mut []).unwrap();
    let events: Vec<_> = observations(&frames).flat_map(|seen| monitor.observe(&seen)).collect();
    assert_eq!(story(&events), "+too_dark -too_dark +frozen");
}

#[test]
fn silence_and_missing_outputs_are_each_a_loss_of_signal() {
    let empty = Baseline::default();
    let mut settings = Settings::default();
    settings.expects_outputs = true;
    let mut monitor = Monitor::new(&empty, settings, &mut []).unwrap();
    assert_eq!(monitor.wait(Millis::seconds(9)), None);
    assert_eq!(
        monitor.wait(Millis::seconds(11)).unwrap().detail,
        Detail::Silence(Millis::seconds(11))
    );
    assert_eq!(monitor.wait(Millis::seconds(12)), None);
    let bare =
        |second| Observation { time: Some(Millis::seconds(second)), ..Observation::default() };
    let events: Vec<_> = (0..60).flat_map(|second| monitor.observe(&bare(second))).collect();
    assert_eq!(story(&events), "-signal_loss +signal_loss");
    assert_eq!(events[1].detail, Detail::NoOutputs);
}

#[test]
fn an_incident_that_is_taken_over_is_carried_on_or_cleared() {
    let mut camera = Camera::new(7);
    let stored = camera.baseline();
    let baseline = stored.view();
    for (frames, expected) in [(camera.film(20, lit(0.2)), ""), (camera.healthy(20), "-too_dark")] {
        let mut monitor = Monitor::new(&baseline, Settings::default(), &mut []).unwrap();
        monitor.take_over(500, [Alert::TooDark]);
        let events: Vec<_> =
            observations(&frames).flat_map(|seen| monitor.observe(&seen)).collect();
        assert_eq!(story(&events), expected);
    }
}
