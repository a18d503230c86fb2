//! A rendered camera with its baseline, and a way to play spells of footage to a monitor.

use lenswatch::calibrate::{Calibrated, Recipe, Recorder, StoredBaseline};
use lenswatch::frame::{Fingerprint, Frame, Layout, PixelFormat, Region, Scanner};
use lenswatch::monitor::{Alert, Change, Event, Millis, Monitor, Observation, Settings};

use crate::common::Scene;
use crate::pictures::Picture;

pub const FPS: usize = 5;

pub struct Camera {
    scene: Scene,
    scanner: Scanner,
}

impl Camera {
    pub fn new(seed: u64) -> Self {
        Self::with(Scene::new(seed), &[])
    }

    pub fn with(scene: Scene, ignore: &[Region]) -> Self {
        Self { scene, scanner: Scanner::new(ignore) }
    }

    pub fn picture(&mut self) -> Picture {
        Picture::from_raw(self.scene.width as u32, self.scene.height as u32, self.scene.frame())
            .unwrap()
    }

    pub fn scan(&mut self, picture: &Picture) -> Fingerprint {
        let layout = Layout::new(picture.width(), picture.height(), PixelFormat::Rgb24).unwrap();
        self.scanner.scan(&Frame::new(layout, picture).unwrap())
    }

    /// So many seconds, with each picture changed.
    pub fn film(
        &mut self,
        seconds: usize,
        mut change: impl FnMut(Picture) -> Picture,
    ) -> Vec<Fingerprint> {
        let mut frame = |_| {
            let picture = change(self.picture());
            self.scan(&picture)
        };
        (0..seconds * FPS).map(&mut frame).collect()
    }

    pub fn healthy(&mut self, seconds: usize) -> Vec<Fingerprint> {
        self.film(seconds, |picture| picture)
    }

    /// A baseline from the next minute.
    pub fn baseline(&mut self) -> StoredBaseline {
        calibrate(&self.healthy(60)).baseline
    }

    /// 5 s healthy, 15 s changed, 15 s healthy.
    pub fn incident(&mut self, change: impl FnMut(Picture) -> Picture) -> Vec<Fingerprint> {
        [self.healthy(5), self.film(15, change), self.healthy(15)].concat()
    }
}

pub fn timed(frames: &[Fingerprint], interval: u64) -> impl Iterator<Item = Observation<'_>> {
    frames.iter().zip(0..).map(move |(fingerprint, index)| Observation {
        time: Some(Millis(index * interval)),
        fingerprint: Some(fingerprint),
        ..Observation::default()
    })
}

pub fn observations(frames: &[Fingerprint]) -> impl Iterator<Item = Observation<'_>> {
    timed(frames, 1000 / FPS as u64)
}

pub fn record<'a>(seen: impl Iterator<Item = Observation<'a>>) -> Recorder {
    let mut recorder = Recorder::default();
    seen.for_each(|seen| recorder.push(&seen, None).unwrap());
    recorder
}

pub fn calibrate(frames: &[Fingerprint]) -> Calibrated {
    record(observations(frames)).calibrate(&Recipe::default()).unwrap()
}

pub fn events<'a>(
    baseline: &StoredBaseline,
    settings: Settings,
    seen: impl Iterator<Item = Observation<'a>>,
) -> Vec<Event> {
    let baseline = baseline.view();
    let mut memory = vec![0.0; Monitor::memory_len(&baseline)];
    let mut monitor = Monitor::new(&baseline, settings, &mut memory).unwrap();
    seen.flat_map(|seen| monitor.observe(&seen)).collect()
}

pub fn play(baseline: &StoredBaseline, frames: &[Fingerprint]) -> Vec<Event> {
    events(baseline, Settings::default(), observations(frames))
}

/// Such as `+too_dark -too_dark`.
pub fn story(events: &[Event]) -> String {
    let word = |event: &Event| {
        format!("{}{}", if event.change == Change::Raised { '+' } else { '-' }, event.alert)
    };
    events.iter().map(word).collect::<Vec<_>>().join(" ")
}

pub fn once(alert: Alert) -> String {
    format!("+{alert} -{alert}")
}
