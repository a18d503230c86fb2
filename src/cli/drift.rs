//! `lenswatch drift`.

use anyhow::Result;
use tracing::warn;

use super::Outcome;
use super::comparison::{Feeds, Inputs};
use crate::analysis::{self, DriftOptions, FeatureKind, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    options: DriftOptions,
    #[command(flatten)]
    feed: Feeds,
}

pub fn run(Args { inputs, options, feed }: Args) -> Result<Outcome> {
    options.validate()?;
    inputs.compare(feed, options.features == Some(FeatureKind::Pixels), |reference, query| {
        let result = analysis::drift(reference, query, &options)?;
        result.warnings.iter().for_each(|warning| warn!("{warning}"));
        inputs.write_report(|| Report::of_drift(reference, query, &result, &options))?;
        super::print(inputs.json, &result)?;
        Ok(Outcome::found_if(result.is_drifted))
    })
}
