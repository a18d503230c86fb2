//! `lenswatch baseline`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tracing::{info, warn};

use super::Outcome;
use crate::agent::{config, stop_on_signals};
use crate::calibrate::model::{D3mOptions, ModelRecipe};
use crate::calibrate::{Calibrated, Notes, Recipe, Recorder, StoredBaseline};
use crate::feed::{Feed, FeedOptions, Step};
use crate::frame::Region;

#[derive(clap::Args)]
pub struct Args {
    /// Healthy footage: folders, images, videos, .y4m, .npy, /dev/videoN, rtsp://…, unix:PATH, or -
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// Where to write the baseline
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Keep what the output file holds, and add this footage as further normals
    #[arg(long)]
    extend: bool,
    /// False incidents a month to aim for [default: 1]
    #[arg(long, value_name = "N", value_parser = budget)]
    budget: Option<f32>,
    /// Leave out a part of the picture, such as a clock, in percent: 0,0,40,8. May be repeated
    #[arg(long, value_name = "X,Y,W,H", conflicts_with = "extend")]
    ignore: Vec<Region>,
    /// Stop after so much footage, such as 10m. On a live source Ctrl-C also stops and writes
    #[arg(long, value_name = "DURATION", value_parser = config::duration)]
    duration: Option<Duration>,
    /// Overwrite the output file even if it is no baseline that this build can read
    #[arg(long, conflicts_with = "extend")]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    feed: FeedOptions,
    #[command(flatten)]
    d3m: D3mOptions,
}

#[derive(Serialize)]
struct Report {
    file: String,
    id: String,
    bytes: usize,
    frames: u64,
    seconds: f64,
    skipped: u64,
    dropped: u64,
    #[serde(flatten)]
    notes: Notes,
}

pub fn run(args: Args) -> Result<Outcome> {
    let stored = args.extend.then(|| StoredBaseline::load(&args.output)).transpose()?;
    check_output(&args.output, args.force)?;
    let old = stored.as_ref().map(StoredBaseline::view);
    let ignore = old.as_ref().map_or(args.ignore, |old| old.origin.ignore.to_vec());

    let options = FeedOptions { fail_fast: true, ..args.feed };
    let mut feed = Feed::open(&args.sources, &options, &ignore, old.as_ref())?;
    let recorder = record(&mut feed, args.duration)?;
    let budget = args.budget.or(old.as_ref().map(|old| old.origin.budget));
    let model = ModelRecipe { d3m: args.d3m, ..feed.model_recipe() };
    let recipe = Recipe { budget: budget.unwrap_or(Recipe::default().budget), ignore, model };
    let Calibrated { baseline, notes } = match &old {
        Some(old) => recorder.extend(old, &Vec::from_iter(0..old.normals.len()), &recipe)?,
        None => recorder.calibrate(&recipe)?,
    };
    baseline.save(&args.output)?;

    notes.warnings.iter().for_each(|warning| warn!("{warning}"));
    let report = Report {
        file: args.output.display().to_string(),
        id: format!("{:08x}", baseline.view().id),
        bytes: baseline.bytes().len(),
        frames: recorder.frames(),
        seconds: recorder.observed().0 as f64 / 1000.0,
        skipped: feed.skipped(),
        dropped: feed.dropped(),
        notes,
    };
    super::print(args.json, &report)?;
    Ok(Outcome::Clean)
}

/// Fails now, and not after an hour of recording.
fn check_output(path: &Path, force: bool) -> Result<()> {
    let name = path.display();
    if let Ok(file) = path.metadata() {
        ensure!(file.is_file(), "{name} is not a file; give -o the name of one");
        if !force && let Err(error) = StoredBaseline::load(path) {
            let why = error.root_cause();
            anyhow::bail!("{name} is left as it is, unless you add --force: {why}");
        }
    }
    let absolute = std::path::absolute(path)?;
    let probe = tempfile::tempfile_in(absolute.parent().unwrap_or(&absolute));
    probe.map(drop).with_context(|| format!("cannot write {name}"))
}

fn record(feed: &mut Feed, duration: Option<Duration>) -> Result<Recorder> {
    let stop = Arc::new(AtomicBool::new(false));
    if feed.is_live() {
        stop_on_signals(&stop)?;
        info!("recording; Ctrl-C stops and writes the baseline");
    }
    let bar = feed.progress("Recording");
    let mut recorder = Recorder::default();
    while !stop.load(Ordering::Relaxed) {
        let item = match feed.next()? {
            Step::Item(item) => item,
            Step::Idle => continue,
            Step::End => break,
        };
        if item.starts_source {
            recorder.interrupt();
        }
        recorder.push(&item.observation, item.label)?;
        bar.inc(1);
        if let Some(duration) = duration {
            ensure!(item.observation.time.is_some(), "--duration needs a time; add --fps");
            if Duration::from_millis(recorder.observed().0) >= duration {
                break;
            }
        }
    }
    Ok(recorder)
}

fn budget(text: &str) -> Result<f32, &'static str> {
    let budget = text.parse().ok().filter(|&budget: &f32| budget > 0.0 && budget.is_finite());
    budget.ok_or("give a number above 0, such as 1 or 0.25")
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, id, bytes, frames, .. } = self;
        write!(f, "Wrote {file} (id {id}, {bytes} bytes) from {frames} frames")?;
        if self.seconds >= 1.0 {
            write!(
                f,
                " over {}",
                humantime::format_duration(Duration::from_secs(self.seconds as u64))
            )?;
        }
        writeln!(f, ".")?;
        if self.skipped > 0 {
            writeln!(f, "Unreadable files that were skipped: {}.", self.skipped)?;
        }
        if self.dropped > 0 {
            writeln!(f, "Frames that came too fast and were dropped: {}.", self.dropped)?;
        }
        self.notes.learned.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}
