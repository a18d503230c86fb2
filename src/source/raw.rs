//! Frames of one layout, one after another with nothing between them.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::input::Input;
use super::{Progress, Sample, Source};
use crate::frame::{FrameError, Layout};

/// A width and a height, written `WxH`.
pub(crate) fn parse_size(text: &str) -> Option<[u32; 2]> {
    let (width, height) = text.split_once(['x', 'X', '×'])?;
    Some([width.trim().parse().ok()?, height.trim().parse().ok()?])
}

/// The value of `--raw`: `WxH:FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RawFormat(pub Layout);

impl FromStr for RawFormat {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = || {
            let (size, format) = text.split_once(':')?;
            Some((parse_size(size)?, format.trim()))
        };
        let ([width, height], format) =
            parts().context("write WxH:FORMAT, such as 640x480:rgb24")?;
        let format = format.parse().map_err(|unknown| anyhow!("{format}: {unknown}"))?;
        Ok(Self(Layout::new(width, height, format)?))
    }
}

impl TryFrom<String> for RawFormat {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for RawFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}:{}", self.0.width(), self.0.height(), self.0.format())
    }
}

impl From<RawFormat> for String {
    fn from(format: RawFormat) -> Self {
        format.to_string()
    }
}

pub(super) struct RawFrames {
    input: Input,
    layout: Layout,
    length: Option<u64>,
    frames: u64,
}

impl RawFrames {
    /// A file that does not hold a whole number of frames is refused: its layout is another.
    pub fn new(input: Input, layout: Layout) -> Result<Self> {
        let frame = layout.byte_len() as u64;
        let size = input.size().unwrap_or(0);
        ensure!(
            size.is_multiple_of(frame),
            "it has {size} bytes, which is not a whole number of {} frames of {frame} bytes; \
             check --raw and --stride, or pipe in a file that was cut short",
            RawFormat(layout)
        );
        Ok(Self { length: input.size().map(|size| size / frame), input, layout, frames: 0 })
    }
}

impl Source for RawFrames {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        self.input.renew_patience();
        let progress = read_frame(&mut self.input, self.layout, sample)?;
        self.frames += u64::from(progress == Progress::Ready);
        if progress == Progress::End && self.input.partial() > 0 {
            let (expected, actual) = (self.layout.byte_len(), self.input.partial());
            let cut = FrameError::Length { expected, actual };
            ensure!(self.frames > 0, "{cut}; check --raw and --stride");
            warn!("left out the last frame: {cut}; if it was not cut short, check --raw");
        }
        Ok(progress)
    }

    fn length(&self) -> Option<u64> {
        self.length
    }
}

/// Goes on reading one frame into `sample`.
pub(super) fn read_frame(
    input: &mut Input,
    layout: Layout,
    sample: &mut Sample,
) -> Result<Progress> {
    sample.layout = Some(layout);
    if sample.pixels.len() != layout.byte_len() {
        // Unlike `resize`, this touches no page before its bytes arrive.
        sample.pixels = vec![0; layout.byte_len()];
    }
    Ok(input.fill(&mut sample.pixels)?)
}
