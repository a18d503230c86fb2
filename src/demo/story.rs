//! What happens on the line, and the whole product at work on it.

use std::net::SocketAddr;

use anyhow::{Context, Result};

use super::line::{CLASSES, Condition, Line};
use super::report::{Entry, Report};
use super::start_broker;
use super::subscriber::Subscriber;
use crate::agent::{Agent, Config, MqttOptions, Watch};
use crate::calibrate::model::ModelRecipe;
use crate::calibrate::{Recipe, Recorder, StoredBaseline};
use crate::frame::Scanner;
use crate::message::Topic;
use crate::model::{Model, ModelOptions};
use crate::monitor::{Millis, Observation};
use crate::outputs::Outputs;

pub const FPS: u64 = 10;
const DEVICE: &str = "line-1";
const MODEL: &[u8] = include_bytes!("../../models/flanges.onnx");
const REFERENCE_SECONDS: u64 = 300;

struct Spell {
    name: &'static str,
    title: &'static str,
    condition: Condition,
    seconds: u64,
}

const STORY: [Spell; 6] = {
    use Condition::*;
    const fn spell(
        name: &'static str,
        condition: Condition,
        seconds: u64,
        title: &'static str,
    ) -> Spell {
        Spell { name, title, condition, seconds }
    }
    [
        spell("healthy", Healthy, 60, "All is well"),
        spell("sunlit", Sunlit, 60, "The sun comes through a skylight: other light, but no harm"),
        spell("dark", Dark, 30, "The sun goes in, and the lamps fail"),
        spell("relit", Healthy, 60, "The lamps come back"),
        spell("smeared", Smeared, 30, "A greasy glove brushes the lens"),
        spell("cleaned", Healthy, 60, "Someone wipes it clean"),
    ]
};

/// Records a baseline, then plays the story, and tells each thing as it happens.
pub fn play(seed: u64, mut tell: impl FnMut(&Report) -> Result<()>) -> Result<()> {
    let mut station = Station::new(seed)?;
    let baseline = station.record_baseline()?;
    let broker = start_broker()?;
    let topic = Topic::Events.of(DEVICE);
    let mut subscriber = Subscriber::new(broker, &topic)?;
    let mut agent = start_agent(&baseline, broker)?;
    let (frames, bytes) = (REFERENCE_SECONDS * FPS, baseline.bytes().len());
    tell(&Entry::Baseline { frames, bytes, broker, topic }.into())?;
    agent.watch(|watch| {
        STORY.iter().try_for_each(|spell| {
            play_spell(spell, &mut station, watch, &mut subscriber, &mut tell)
        })
    })?;
    tell(&Report::Summary(agent.finish()))
}

fn start_agent(baseline: &StoredBaseline, broker: SocketAddr) -> Result<Agent> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let path = folder.path().join("line.lwb");
    baseline.save(&path)?;
    let mqtt = MqttOptions { url: Some(format!("mqtt://{broker}")), ..MqttOptions::default() };
    let config =
        Config { device: Some(DEVICE.into()), baseline: Some(path), mqtt, ..Config::default() };
    Agent::start(config, Box::new(|_| {}))
}

fn play_spell(
    spell: &Spell,
    station: &mut Station,
    watch: &mut Watch,
    subscriber: &mut Subscriber,
    tell: &mut impl FnMut(&Report) -> Result<()>,
) -> Result<()> {
    let &Spell { name, title, condition, seconds } = spell;
    tell(&Entry::Spell { spell: name, title, frame: station.frames }.into())?;
    let (frames, mut right, mut events) = (seconds * FPS, 0, 0);
    for _ in 0..frames {
        let published = station.inspect(condition, |seen, class| {
            right += u32::from(verdict(seen) == Some(class));
            Ok(watch.observe(seen, None).len())
        })?;
        for _ in 0..published {
            tell(&Report::Event(Box::new(subscriber.receive()?)))?;
        }
        events += published;
    }
    let true_accuracy = right as f32 / frames as f32;
    tell(&Entry::Accuracy { spell: name, frames, events, true_accuracy }.into())
}

/// The class that the model chose.
fn verdict(seen: &Observation) -> Option<u32> {
    let Some(Outputs::Classes(classes)) = seen.outputs else { return None };
    (0..).zip(classes.scores).max_by(|a, b| a.1.total_cmp(b.1)).map(|(class, _)| class)
}

/// The line, with the camera's scanner and the model.
struct Station {
    line: Line,
    scanner: Scanner,
    model: Model,
    model_id: String,
    frames: u64,
}

impl Station {
    fn new(seed: u64) -> Result<Self> {
        let model = Model::from_bytes(MODEL, &ModelOptions::default(), None)?;
        let model_id = model.id().to_owned();
        Ok(Self { line: Line::new(seed), scanner: Scanner::new(&[]), model, model_id, frames: 0 })
    }

    /// Hands `judge` what is seen of the next part, and its true class.
    fn inspect<T>(
        &mut self,
        condition: Condition,
        judge: impl FnOnce(&Observation, u32) -> Result<T>,
    ) -> Result<T> {
        let (frame, class) = self.line.next(condition);
        let seen = Observation {
            time: Some(Millis(self.frames * 1000 / FPS)),
            fingerprint: Some(&self.scanner.scan(&frame)),
            outputs: Some(self.model.run(&frame)?),
            model_id: Some(&self.model_id),
            context: None,
        };
        self.frames += 1;
        judge(&seen, class)
    }

    /// With labels, from which accuracy can later be estimated. Frames then count from 0 again.
    fn record_baseline(&mut self) -> Result<StoredBaseline> {
        let mut recorder = Recorder::default();
        for _ in 0..REFERENCE_SECONDS * FPS {
            self.inspect(Condition::Healthy, |seen, class| recorder.push(seen, Some(class)))?;
        }
        self.frames = 0;
        let model = ModelRecipe {
            preprocessing: Some(self.model.preprocessing().clone()),
            class_names: CLASSES.map(String::from).into(),
            ..ModelRecipe::default()
        };
        Ok(recorder.calibrate(&Recipe { model, ..Recipe::default() })?.baseline)
    }
}
