//! `lenswatch doctor`.

use anyhow::Result;

use super::{Outcome, print};
use crate::agent::{Invocation, doctor};

#[derive(clap::Args)]
#[command(
    after_help = "Give it the same arguments as `lenswatch run`, and run it as the same user."
)]
pub struct Args {
    /// Check the configuration alone, with no camera, model or broker
    #[arg(long)]
    config_only: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    invocation: Invocation,
}

pub fn run(args: Args) -> Result<Outcome> {
    let report = doctor::examine(&args.invocation, args.config_only);
    print(args.json, &report)?;
    Ok(Outcome::found_if(report.has_failures()))
}
