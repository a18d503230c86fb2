//! `lenswatch audit`.

use anyhow::Result;

use super::Outcome;
use crate::analysis::{AuditOptions, audit};
use crate::feed::FeedOptions;
use crate::source::RawFormat;

#[derive(clap::Args)]
pub struct Args {
    /// Folders, images, videos, .y4m, .npy frames, or -
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<String>,
    /// Read bare frames of this size and format, such as 640x480:rgb24
    #[arg(long, value_name = "WxH:FORMAT")]
    raw: Option<RawFormat>,
    /// Bytes from one row of a raw frame to the next, where rows are padded
    #[arg(long, value_name = "BYTES")]
    stride: Option<usize>,
    /// Print every image, with its measures, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: AuditOptions,
}

pub fn run(Args { sources, raw, stride, json, options }: Args) -> Result<Outcome> {
    let result = audit(&sources, &FeedOptions { raw, stride, ..FeedOptions::default() }, &options)?;
    super::print(json, &result)?;
    Ok(Outcome::found_if(result.problem_n > 0))
}
