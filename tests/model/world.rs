//! Simulated models, and a way to learn and watch their outputs.

use std::borrow::Borrow;
use std::path::Path;

use fastrand::Rng;
use lenswatch::calibrate::{Calibrated, Recipe, Recorder, StoredBaseline};
use lenswatch::message::{EventMessage, Stamp};
use lenswatch::monitor::{Alert, Change, Millis, Monitor, Observation, Settings};
use lenswatch::outputs::{Classes, Detection, Outputs, Scale};
pub use lenswatch::stats::numeric::gaussian;
use serde_json::Value;

use crate::common::{json_lines, lenswatch};

/// What a model said of one frame.
#[derive(Clone, Default)]
pub struct Said {
    pub scores: Vec<f32>,
    pub are_probabilities: bool,
    pub embedding: Vec<f32>,
    pub variances: Vec<f32>,
    pub detections: Option<Vec<Detection>>,
    pub label: Option<u32>,
    pub model_id: Option<&'static str>,
}

impl Said {
    pub fn found(detections: impl IntoIterator<Item = (u32, f32)>) -> Self {
        let detection = |(class, score)| Detection { class, score, bounds: [0.0; 4] };
        Self {
            detections: Some(detections.into_iter().map(detection).collect()),
            ..Self::default()
        }
    }

    pub fn with_softmax(self) -> Self {
        Self { scores: softmax(&self.scores), are_probabilities: true, ..self }
    }

    pub fn observation(&self, frame: usize, fps: f64) -> Observation<'_> {
        let classes = Classes {
            scores: &self.scores,
            scale: if self.are_probabilities { Scale::Probabilities } else { Scale::Logits },
            embedding: Some(&self.embedding[..]).filter(|values| !values.is_empty()),
            variances: Some(&self.variances[..]).filter(|values| !values.is_empty()),
        };
        Observation {
            time: (fps > 0.0).then(|| Millis((1000.0 * frame as f64 / fps) as u64)),
            outputs: Some(
                self.detections.as_deref().map_or(Outputs::Classes(classes), Outputs::Detections),
            ),
            model_id: self.model_id,
            ..Observation::default()
        }
    }
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    let top = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - top).exp()).sum();
    logits.iter().map(|logit| (logit - top).exp() / total).collect()
}

/// A classifier whose embedding is noise around a centre for each class.
pub struct Classifier {
    pub rng: Rng,
    /// How far each class's centre lies from the origin, in standard deviations of the noise.
    pub clarity: f32,
    /// The correlation of the noise from one frame to the next.
    pub inertia: f32,
    /// Added to the dimensions that no logit reads.
    pub novelty: f32,
    pub classes: usize,
    noise: Vec<f32>,
}

impl Classifier {
    pub fn new(classes: usize, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let noise = (0..classes + 8).map(|_| gaussian(&mut rng)).collect();
        Self { rng, clarity: 3.5, inertia: 0.0, novelty: 0.0, classes, noise }
    }

    pub fn see(&mut self, class: usize) -> Said {
        let fresh = (1.0 - self.inertia * self.inertia).sqrt();
        for noise in &mut self.noise {
            *noise = self.inertia * *noise + fresh * gaussian(&mut self.rng);
        }
        let mut embedding = self.noise.clone();
        embedding[class] += self.clarity;
        embedding[self.classes..].iter_mut().for_each(|value| *value += self.novelty);
        let scores = embedding[..self.classes].iter().map(|value| 3.5 * value).collect();
        Said { scores, embedding, label: Some(class as u32), ..Said::default() }
    }

    /// Frames of every class alike.
    pub fn any(&mut self, count: usize) -> Vec<Said> {
        self.of(&vec![1; self.classes], count)
    }

    /// Frames of classes in these proportions.
    pub fn of(&mut self, mix: &[usize], count: usize) -> Vec<Said> {
        let lots: Vec<_> = mix.iter().enumerate().flat_map(|(class, &n)| vec![class; n]).collect();
        let mut next = |_| {
            let class = lots[self.rng.usize(..lots.len())];
            self.see(class)
        };
        (0..count).map(&mut next).collect()
    }

    /// Frames on which the model is much less accurate.
    pub fn hazy(&mut self, count: usize) -> Vec<Said> {
        self.clarity /= 2.0;
        let frames = self.any(count);
        self.clarity *= 2.0;
        frames
    }
}

/// With `fps` 0, the frames have no time.
pub fn record(frames: impl IntoIterator<Item = impl Borrow<Said>>, fps: f64) -> Recorder {
    let mut recorder = Recorder::default();
    for (frame, said) in frames.into_iter().enumerate() {
        recorder.push(&said.borrow().observation(frame, fps), said.borrow().label).unwrap();
    }
    recorder
}

pub fn calibrate(frames: impl IntoIterator<Item = impl Borrow<Said>>, fps: f64) -> Calibrated {
    record(frames, fps).calibrate(&Recipe::default()).unwrap()
}

pub fn learn(frames: impl IntoIterator<Item = impl Borrow<Said>>, fps: f64) -> StoredBaseline {
    calibrate(frames, fps).baseline
}

pub fn watch(
    baseline: &StoredBaseline,
    frames: impl IntoIterator<Item = impl Borrow<Said>>,
    fps: f64,
) -> Vec<EventMessage> {
    let baseline = baseline.view();
    let mut memory = vec![0.0; Monitor::memory_len(&baseline)];
    let mut monitor = Monitor::new(&baseline, Settings::default(), &mut memory).unwrap();
    let mut messages = Vec::new();
    for (frame, said) in frames.into_iter().enumerate() {
        for event in monitor.observe(&said.borrow().observation(frame, fps)) {
            messages.push(EventMessage::new(&event, &baseline, Stamp::default()));
        }
    }
    messages
}

/// What a command prints for a `Scene`'s frames, with `rows` as the file of the `outputs` option.
pub fn call(folder: &Path, command: &str, outputs: &str, rows: &str, frames: &[u8]) -> Vec<Value> {
    std::fs::write(folder.join("rows"), rows).unwrap();
    let words = format!("{command} - --raw 160x120:rgb24 --fps 10 {outputs} rows");
    json_lines(lenswatch().current_dir(folder).args(words.split(' ')), frames)
}

/// Each event as `+alert` or `-alert`.
pub fn story(events: &[EventMessage]) -> Vec<String> {
    let sign = |event: &EventMessage| if event.event == Change::Raised { '+' } else { '-' };
    events.iter().map(|event| format!("{}{}", sign(event), event.alert)).collect()
}

pub fn tell(events: &[EventMessage]) -> String {
    events.iter().map(|e| format!("{} {} {}\n", e.frame, e.alert, e.account.message)).collect()
}

#[track_caller]
pub fn assert_quiet(events: &[EventMessage]) {
    assert!(events.is_empty(), "{}", tell(events));
}

/// The one event, which must raise `alert`.
#[track_caller]
pub fn only(events: &[EventMessage], alert: Alert) -> &EventMessage {
    assert_eq!(story(events), [format!("+{alert}")], "{}", tell(events));
    &events[0]
}
