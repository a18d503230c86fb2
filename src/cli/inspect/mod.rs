//! `lenswatch inspect`.

mod contents;
mod events;
mod picture;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Outcome, print};
use crate::baseline::MAGIC;
use crate::calibrate::StoredBaseline;
use crate::feed::FeedOptions;
use crate::frame::{Matrix, Range};
use crate::source::RawFormat;

#[derive(clap::Args)]
pub struct Args {
    /// A baseline, an image, a video (its first frame), or events captured from the firmware
    #[arg(value_name = "FILE")]
    file: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// The firmware's baseline, which supplies the names of classes for its events
    #[arg(short, long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Read a bare frame of this size and format, such as 640x480:nv12
    #[arg(long, value_name = "WxH:FORMAT")]
    raw: Option<RawFormat>,
    /// Bytes from one row of a raw frame to the next
    #[arg(long, value_name = "BYTES")]
    stride: Option<usize>,
    /// The codes that a YUV frame uses for black and white
    #[arg(long, ignore_case = true)]
    range: Option<Range>,
    /// How a YUV frame relates to RGB
    #[arg(long, ignore_case = true)]
    matrix: Option<Matrix>,
}

pub fn run(Args { file, json, baseline, raw, stride, range, matrix }: Args) -> Result<Outcome> {
    let path = Path::new(&file);
    let start = if raw.is_none() && path.is_file() { read_start(path)? } else { Vec::new() };
    if start.starts_with(&MAGIC) || path.extension().is_some_and(|ending| ending == "lwb") {
        print(json, &contents::Contents::of(&StoredBaseline::load(path)?))?;
    } else if events::are_events(&start) {
        let stored = baseline.as_deref().map(StoredBaseline::load).transpose()?;
        let baseline = stored.as_ref().map(StoredBaseline::view).unwrap_or_default();
        events::print_all(path, &baseline, json)?;
    } else {
        let options =
            FeedOptions { raw, stride, range, matrix, fail_fast: true, ..FeedOptions::default() };
        print(json, &picture::Picture::first_of(file, &options)?)?;
    }
    Ok(Outcome::Clean)
}

fn read_start(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut start));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(start)
}
