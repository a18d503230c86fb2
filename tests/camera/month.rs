//! Thirty simulated days of autocorrelated observations at each of three sites, then each fault.
//!
//! The results stand in `month.txt`, so that a change shows in the diff. To write them anew, run
//! this test with `UPDATE=1`.

use std::f32::consts::TAU;
use std::fmt::Write;

use image::imageops;
use lenswatch::calibrate::{Recipe, Recorder};
use lenswatch::frame::Fingerprint;
use lenswatch::monitor::{Alert, Change, Millis, Monitor, Observation, Settings};

use crate::pictures::*;
use crate::site::Camera;

const INTERVAL: u64 = 15;
const DAY: u64 = 86_400 / INTERVAL;

/// How a site's light wanders. Deviations are in stops, and the memory is in seconds.
struct Site {
    name: &'static str,
    daily_swing: f32,
    light: f32,
    tint: f32,
    memory: f32,
    learning_days: u64,
}

const SITES: [Site; 3] = [
    Site {
        name: "workshop",
        daily_swing: 0.0,
        light: 0.08,
        tint: 0.02,
        memory: 600.0,
        learning_days: 1,
    },
    Site {
        name: "skylight",
        daily_swing: 0.0,
        light: 0.25,
        tint: 0.06,
        memory: 1800.0,
        learning_days: 3,
    },
    Site {
        name: "yard",
        daily_swing: 2.5,
        light: 0.15,
        tint: 0.05,
        memory: 1200.0,
        learning_days: 3,
    },
];

/// Rendering a month would take too long, so fingerprints of rendered frames are relit instead.
struct Weather<'a> {
    site: &'a Site,
    rng: fastrand::Rng,
    /// Light, red, blue and fine detail: each a first-order autoregression with a deviation of 1.
    state: [f32; 4],
    frame: u64,
}

impl Weather<'_> {
    /// `exposure` multiplies the light, before the sensor clips it.
    fn next(&mut self, footage: &[Fingerprint], exposure: f32) -> (Fingerprint, Option<Millis>) {
        let kept = libm::expf(-(INTERVAL as f32) / self.site.memory);
        for state in &mut self.state {
            *state = kept * *state + (self.rng.f32() - 0.5) * (12.0 * (1.0 - kept * kept)).sqrt();
        }
        let night =
            (0.5 + 1.5 * libm::cosf(TAU * (self.frame % DAY) as f32 / DAY as f32)).clamp(0.0, 1.0);
        let gain = exposure
            * libm::exp2f(self.site.light * self.state[0] - self.site.daily_swing * night - 0.4);
        let tints =
            [self.state[1], 0.0, self.state[2]].map(|state| libm::exp2f(self.site.tint * state));
        let mut fingerprint = footage[self.rng.usize(..footage.len())].clone();
        for cell in &mut fingerprint.cells {
            cell.iter_mut().zip(tints).for_each(|(moments, tint)| {
                *moments = moments.map(|moment| (moment * gain * tint).min(1.0))
            });
        }
        let levels: [u8; 256] =
            std::array::from_fn(|level| (level as f32 * gain + 0.5).max(1.0) as u8);
        fingerprint
            .sketch
            .as_flattened_mut()
            .iter_mut()
            .for_each(|point| *point = levels[usize::from(*point)]);
        let (power, focus) = (gain * gain, libm::exp2f(0.1 * self.state[3]));
        for tile in fingerprint.tiles.as_flattened_mut() {
            tile.slope = tile.slope.map(|slope| slope * power);
            tile.bend = tile.bend.map(|bend| bend * power * focus);
            tile.grain *= power;
        }
        self.frame += 1;
        (fingerprint, Some(Millis::seconds(self.frame * INTERVAL)))
    }
}

fn simulate(site: &Site, seed: u64) -> (usize, String) {
    let mut camera = Camera::new(seed);
    let healthy = camera.healthy(16);
    let mut weather =
        Weather { site, rng: fastrand::Rng::with_seed(seed), state: [0.0; 4], frame: 0 };
    let mut recorder = Recorder::default();
    for _ in 0..site.learning_days * DAY {
        let (fingerprint, time) = weather.next(&healthy, 1.0);
        recorder
            .push(
                &Observation { time, fingerprint: Some(&fingerprint), ..Observation::default() },
                None,
            )
            .unwrap();
    }
    let stored = recorder.calibrate(&Recipe::default()).unwrap().baseline;
    let baseline = stored.view();
    let mut monitor = Monitor::new(&baseline, Settings::default(), &mut []).unwrap();
    let mut play = |footage: &[Fingerprint], exposure: f32, frames: u64| -> Vec<(Alert, u64)> {
        let raised = |frame: u64| {
            let (fingerprint, time) = weather.next(footage, exposure);
            let events = monitor.observe(&Observation {
                time,
                fingerprint: Some(&fingerprint),
                ..Observation::default()
            });
            events
                .into_iter()
                .filter(|event| event.change == Change::Raised)
                .map(move |event| (event.alert, frame))
        };
        (1..=frames).flat_map(raised).collect()
    };

    let false_incidents = play(&healthy, 1.0, 30 * DAY + DAY / 2).len();
    let mut table = format!(
        "{}: {} normal(s), {false_incidents} false incident(s) in 30 days\n",
        site.name,
        baseline.normals.len()
    );
    let faults = [
        ("blur of 1.5 pixels", camera.film(4, |picture| imageops::blur(&picture, 1.5))),
        ("70 % haze", camera.film(4, graded([0.3; 3], 120.0))),
        ("noise of 50 levels", camera.film(4, noisy(50.0))),
        ("35 % of green lost", camera.film(4, graded([1.0, 0.65, 1.0], 0.0))),
        ("half covered", camera.film(4, left_covered(0.5))),
        ("a pan of 8 %", camera.film(4, shifted([13, 0]))),
    ];
    let exposures = [("5 % of the light", &healthy, 0.05), ("4 times the light", &healthy, 4.0)];
    for (fault, footage, exposure) in
        exposures.into_iter().chain(faults.iter().map(|(fault, footage)| (*fault, footage, 1.0)))
    {
        let raised = play(footage, exposure, 30)
            .iter()
            .map(|(alert, frame)| format!("{alert} after {frame} frames"))
            .collect::<Vec<_>>();
        writeln!(
            table,
            "  {fault:<20}{}",
            if raised.is_empty() { "missed".to_owned() } else { raised.join(", ") }
        )
        .unwrap();
        play(&healthy, 1.0, 30);
    }
    (false_incidents, table)
}

#[test]
fn a_month_keeps_the_budget_of_one_false_incident() {
    let (counts, tables): (Vec<_>, String) =
        SITES.iter().zip(1..).map(|(site, seed)| simulate(site, seed)).unzip();
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/camera/month.txt"), &tables)
            .unwrap();
    }
    assert!(counts.iter().all(|&count| count <= 1), "{tables}");
    assert_eq!(tables, include_str!("month.txt"));
}
