//! `lenswatch rehearse`.

use std::path::PathBuf;

use anyhow::Result;

use super::Outcome;
use crate::calibrate::StoredBaseline;
use crate::feed::{Feed, FeedOptions};
use crate::monitor::{Preset, Settings};
use crate::rehearse::rehearse;

#[derive(clap::Args)]
pub struct Args {
    /// Healthy footage from the same camera, best not the footage that the baseline was made from
    source: String,
    /// The baseline to try
    #[arg(short, long, value_name = "FILE")]
    baseline: PathBuf,
    /// The holds that the agent will run with
    #[arg(long, value_enum, default_value_t)]
    preset: Preset,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    feed: FeedOptions,
}

pub fn run(args: Args) -> Result<Outcome> {
    let stored = StoredBaseline::load(&args.baseline)?;
    let baseline = stored.view();
    let mut feed =
        Feed::open(&[args.source], &args.feed, &baseline.origin.ignore, Some(&baseline))?;
    let report = rehearse(&mut feed, &baseline, &Settings::new(args.preset))?;
    super::print(args.json, &report)?;
    Ok(Outcome::found_if(report.found_something()))
}
