//! What the user says about the input.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::frame::{Layout, Matrix, Range};
use crate::model::ModelOptions;
use crate::source::RawFormat;

/// From one frame in eleven days to a million a second.
const FPS_LIMITS: std::ops::RangeInclusive<f64> = 1e-6..=1e6;

/// How to read a SOURCE, and where the model's outputs come from.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Input")]
pub struct FeedOptions {
    /// Read bare frames of this size and format, such as 640x480:rgb24
    ///
    /// FORMAT is one of ffmpeg's names, which give the order of bytes in memory: rgb24, bgr24,
    /// rgb0, bgr0, rgba, bgra, gray, gray16le, nv12, nv21, yuv420p, yuv422p, yuv444p, yuyv422 or
    /// uyvy422. A V4L2 camera is asked for this size and format.
    #[arg(long, value_name = "WxH:FORMAT")]
    pub raw: Option<RawFormat>,
    /// Bytes from one row of a raw frame to the next, where rows are padded
    #[arg(long, value_name = "BYTES")]
    pub stride: Option<usize>,
    /// The codes that YUV frames use for black and white [default: as the source says, or limited]
    #[arg(long, alias = "yuv-range", ignore_case = true)]
    pub range: Option<Range>,
    /// How YUV frames relate to RGB [default: as the source says, or bt601]
    #[arg(long, alias = "yuv-matrix", ignore_case = true)]
    pub matrix: Option<Matrix>,
    /// Frames a second of a source without timestamps, such as 30, 0.5 or 1/900
    #[arg(long, value_name = "N", value_parser = rate)]
    pub fps: Option<f64>,
    /// Time a pipe by the clock, and drop frames sooner than stall its producer
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub live: Option<bool>,
    /// Whether a camera that fails before its first frame is an error, and not tried again.
    #[arg(skip)]
    #[serde(skip)]
    pub fail_fast: bool,
    /// Outputs that were computed elsewhere.
    #[command(flatten)]
    pub outputs: OutputFiles,
    /// A model to run here.
    #[command(flatten)]
    pub model: ModelOptions,
}

/// Files with one row for each frame.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Model outputs computed elsewhere, one row a frame")]
pub struct OutputFiles {
    /// N×C class scores before the softmax (.npy or .csv); SOURCE may then be left out
    #[arg(long, value_name = "FILE")]
    pub logits: Option<PathBuf>,
    /// N×C class scores after the softmax
    #[arg(long, value_name = "FILE")]
    pub probabilities: Option<PathBuf>,
    /// N×D inputs of the model's last linear layer
    #[arg(long, value_name = "FILE")]
    pub embeddings: Option<PathBuf>,
    /// N×C variances of the logits, from a model trained with a VBLL head
    #[arg(long, value_name = "FILE")]
    pub variances: Option<PathBuf>,
    /// JSON Lines, one frame a line: [{"class":0,"score":0.9,"box":[x,y,w,h]}], or []
    #[arg(long, value_name = "FILE")]
    #[allow(rustdoc::broken_intra_doc_links)]
    pub detections: Option<PathBuf>,
    /// N true classes, by index or name; or `folders`, to take each image's folder as its class
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
}

impl FeedOptions {
    /// Refuses options that are out of range or contradict each other. It opens no file.
    pub fn check(&self) -> Result<()> {
        if let Some(fps) = self.fps {
            ensure!(FPS_LIMITS.contains(&fps), "--fps {fps} is outside 0.000001 to 1000000");
        }
        self.raw_layout()?;
        let OutputFiles { logits, probabilities, embeddings, variances, detections, .. } =
            &self.outputs;
        let given = [&self.model.model, logits, probabilities, detections].into_iter().flatten();
        ensure!(
            given.count() <= 1,
            "give only one of --model, --logits, --probabilities and --detections"
        );
        ensure!(variances.is_none() || logits.is_some(), "--variances needs the --logits too");
        ensure!(
            embeddings.is_none() || self.model.model.is_none() && detections.is_none(),
            "--embeddings goes with --logits or --probabilities, not with --model or --detections"
        );
        Ok(())
    }

    pub(super) fn raw_layout(&self) -> Result<Option<Layout>> {
        let Some(stride) = self.stride else { return Ok(self.raw.map(|raw| raw.0)) };
        let raw = self.raw.context("--stride describes raw frames; add --raw WxH:FORMAT")?;
        Ok(Some(raw.0.with_stride(stride)?))
    }
}

impl OutputFiles {
    pub(super) fn labels_are_folders(&self) -> bool {
        self.labels.as_ref().is_some_and(|labels| labels.as_os_str() == "folders")
    }
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let (frames, seconds) = text.split_once('/').unwrap_or((text, "1"));
    match (frames.trim().parse::<f64>(), seconds.trim().parse::<f64>()) {
        (Ok(frames), Ok(seconds)) => Ok(frames / seconds),
        _ => Err("give a number or a fraction, such as 30, 0.5 or 30000/1001"),
    }
}
