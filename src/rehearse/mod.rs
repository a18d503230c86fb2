//! Injects faults into healthy footage, to show what a baseline can see.

mod fault;
mod report;

use anyhow::{Result, bail, ensure};
use image::RgbImage;
use rayon::prelude::*;

use crate::baseline::Baseline;
use crate::calibrate::Reservoir;
use crate::feed::{Feed, Step, progress_bar};
use crate::frame::{Fingerprint, Frame, Layout, PixelFormat, Scanner};
use crate::monitor::{Alert, Change, Hold, Millis, Monitor, Observation, Settings};
use fault::{FAULTS, Fault};
pub use report::Report;
use report::{Catch, FalseIncident, Outcome};

/// Faults go into two to four short clips from across the footage, played in a loop.
const CLIP_FRAMES: usize = 6;
const MOST_CLIPS: usize = 4;
const CLIP_SPACING: Millis = Millis(300);

/// What every trial shares.
struct Stage<'a> {
    baseline: &'a Baseline<'a>,
    settings: &'a Settings,
    pictures: Vec<(RgbImage, Option<String>)>,
    /// From one frame to the next, if the footage has time.
    interval: Option<Millis>,
}

/// Plays the footage as it is, then with each fault at rising strength.
pub fn rehearse(feed: &mut Feed, baseline: &Baseline, settings: &Settings) -> Result<Report> {
    ensure!(
        baseline.features.is_some(),
        "the baseline has no pictures in it; record one from frames"
    );
    ensure!(
        !feed.is_live(),
        "rehearse needs footage that ends; record a clip from the camera first"
    );
    let mut stage = Stage { baseline, settings, pictures: Vec::new(), interval: None };
    let (frames, false_incidents) = stage.play_untouched(feed)?;
    let progress = progress_bar("Injecting faults", Some(FAULTS.len() as u64));
    let faults = FAULTS
        .par_iter()
        .map(|fault| stage.outcome(fault))
        .inspect(|_| progress.inc(1))
        .collect::<Result<_>>()?;
    Ok(Report { frames, false_incidents, faults })
}

impl Stage<'_> {
    /// Also keeps the clips.
    fn play_untouched(&mut self, feed: &mut Feed) -> Result<(u64, Vec<FalseIncident>)> {
        let mut memory = vec![0.0; Monitor::memory_len(self.baseline)];
        let mut monitor = Monitor::new(self.baseline, self.settings.clone(), &mut memory)?;
        let (mut clips, mut incidents) = (Reservoir::new(CLIP_FRAMES, MOST_CLIPS), Vec::new());
        let (progress, mut next_kept, mut span) = (feed.progress("Playing"), Millis(0), None);
        loop {
            let item = match feed.next()? {
                Step::Item(item) => item,
                Step::Idle => continue,
                Step::End => break,
            };
            let (seen, Some(frame)) = (item.observation, item.frame) else {
                bail!("rehearse needs a SOURCE of frames")
            };
            for event in
                monitor.observe(&seen).iter().filter(|event| event.change == Change::Raised)
            {
                ensure!(
                    event.alert != Alert::InputMismatch,
                    "the footage is not of the baseline's frame size or model; `lenswatch inspect` shows those"
                );
                incidents.push(FalseIncident { alert: event.alert, frame: event.frame });
            }
            if seen.time.is_none_or(|time| time >= next_kept) {
                next_kept = Millis(seen.time.unwrap_or_default().0.saturating_add(CLIP_SPACING.0));
                let picture = || {
                    RgbImage::from_raw(
                        frame.layout().width(),
                        frame.layout().height(),
                        frame.to_rgb(),
                    )
                };
                clips.push(|| (picture().unwrap_or_default(), seen.context.map(str::to_owned)));
            }
            span = seen.time;
            progress.inc(1);
        }
        self.pictures = clips.into_items().collect();
        ensure!(
            self.pictures.len() >= CLIP_FRAMES,
            "the footage is too short; give at least {CLIP_FRAMES} frames and 2 seconds"
        );
        self.interval = span.map(|span| Millis((span.0 / (monitor.frames() - 1)).max(1)));
        Ok((monitor.frames(), incidents))
    }

    fn outcome(&self, fault: &Fault) -> Result<Outcome> {
        let is_fixed = self
            .baseline
            .normals
            .iter()
            .any(|normal| normal.camera.as_ref().is_some_and(|camera| camera.fixed));
        let watched =
            self.settings[fault.alert].enabled && (is_fixed || fault.alert != Alert::Moved);
        let mut outcome =
            Outcome { fault: fault.alert, watched, unit: fault.unit, mildest_caught: None };
        for &strength in fault.strengths.iter().filter(|_| watched) {
            let trials = self
                .pictures
                .chunks_exact(CLIP_FRAMES)
                .map(|clip| self.trial(clip, fault, strength).transpose());
            if let Some(catches) = trials.collect::<Option<Result<Vec<_>>>>() {
                outcome.mildest_caught =
                    catches?.into_iter().max_by_key(|catch| catch.delay_frames);
                break;
            }
        }
        Ok(outcome)
    }

    /// One healthy pass of a clip, then faulty ones until a camera alert or the end of patience.
    fn trial(
        &self,
        clip: &[(RgbImage, Option<String>)],
        fault: &Fault,
        strength: f32,
    ) -> Result<Option<Catch>> {
        let (mut scanner, mut rng) =
            (Scanner::new(&self.baseline.origin.ignore), fastrand::Rng::with_seed(1));
        let mut scan = |picture: &RgbImage| -> Result<Fingerprint> {
            let layout = Layout::new(picture.width(), picture.height(), PixelFormat::Rgb24)?;
            Ok(scanner.scan(&Frame::new(layout, picture)?))
        };
        let healthy = clip.iter().map(|(picture, _)| scan(picture)).collect::<Result<Vec<_>>>()?;
        let faulty = match fault.inject {
            Some(inject) => clip
                .iter()
                .map(|(picture, _)| scan(&inject(picture, strength, &mut rng)))
                .collect::<Result<_>>()?,
            None => healthy[CLIP_FRAMES - 1..].to_vec(),
        };
        let mut memory = vec![0.0; Monitor::memory_len(self.baseline)];
        let mut monitor = Monitor::new(self.baseline, self.settings.clone(), &mut memory)?;
        for (fingerprint, frame) in
            healthy.iter().chain(faulty.iter().cycle().take(self.patience(fault.alert))).zip(0..)
        {
            let time = self.interval.map(|interval| Millis(interval.0.saturating_mul(frame)));
            let seen = Observation {
                time,
                fingerprint: Some(fingerprint),
                context: clip[0].1.as_deref(),
                ..Observation::default()
            };
            let events = monitor.observe(&seen);
            // A few stills in a loop may repeat, which is no catch of another fault.
            let counts = |alert: Alert| {
                alert.is_camera_fault() && (alert == Alert::Frozen) == fault.inject.is_none()
            };
            if let Some(event) =
                events.iter().find(|event| event.change == Change::Raised && counts(event.alert))
            {
                let delay_frames = (frame + 1).saturating_sub(CLIP_FRAMES as u64);
                let delay_seconds =
                    self.interval.map(|interval| interval.0 as f64 * delay_frames as f64 / 1000.0);
                return Ok(Some(Catch {
                    strength,
                    raised: event.alert,
                    delay_frames,
                    delay_seconds,
                }));
            }
        }
        Ok(None)
    }

    /// Three holds and a minute more, in frames.
    fn patience(&self, alert: Alert) -> usize {
        let interval = self.interval.unwrap_or(crate::monitor::ASSUMED_FRAME).0;
        let hold = match self.settings[alert].hold {
            Hold::Time(time) => (time.0 / interval).max(8),
            Hold::Frames(frames) => frames.into(),
        };
        (3 * hold + 60_000 / interval) as usize
    }
}
