//! What the user says about a model.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::baseline::model::{Channels, Head, Resize};
use crate::outputs::MAX_CLASSES;
use crate::source::parse_size;

/// The longest list of class names, in bytes.
const MAX_NAMES_BYTES: u64 = 1 << 20;

/// A model and its preprocessing. What is left out comes from the baseline, then the defaults.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// Run this ONNX classifier or detector on each frame
    #[arg(long, value_name = "FILE.onnx")]
    pub model: Option<PathBuf>,
    /// Subtracted from each channel, on a scale of 0 to 1 [default: 0,0,0]
    #[arg(long, value_name = "R,G,B", value_parser = per_channel, allow_hyphen_values = true)]
    pub mean: Option<[f32; 3]>,
    /// Then divides each channel; 0.003921569 feeds 0 to 255 [default: 1,1,1]
    #[arg(long, value_name = "R,G,B", value_parser = per_channel)]
    pub std: Option<[f32; 3]>,
    /// The order in which the model takes its channels [default: rgb]
    #[arg(long, value_name = "ORDER", ignore_case = true)]
    pub channels: Option<Channels>,
    /// The model's input size, where its file leaves that open
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub input_size: Option<[u32; 2]>,
    /// How a frame is fitted to the model's input [default: stretch]
    #[arg(long, value_name = "HOW", ignore_case = true)]
    pub resize: Option<Resize>,
    /// The tensor to take as the embedding, or `none` [default: the last linear layer's input]
    #[arg(long, value_name = "NAME")]
    pub embedding_node: Option<String>,
    /// What the model's output holds [default: told from the graph]
    #[arg(long, value_name = "LAYOUT", ignore_case = true)]
    pub head: Option<Head>,
    /// Drop a detector's boxes under this score [default: 0.25, or 0.65 for a grid]
    #[arg(long, value_name = "SCORE")]
    pub min_score: Option<f32>,
    /// A text file with the name of each class, one a line, in the model's order
    #[arg(long, value_name = "FILE")]
    pub class_names: Option<PathBuf>,
}

impl ModelOptions {
    /// The preprocessing for a model whose input has this size.
    #[cfg(feature = "model")]
    pub(super) fn preprocessing(
        &self,
        size: [u32; 2],
        stored: Option<&crate::baseline::model::Preprocessing>,
    ) -> Result<crate::baseline::model::Preprocessing> {
        let [width, height] = size;
        ensure!(
            self.input_size.is_none_or(|asked| asked == size),
            "its input is fixed at {width}x{height}; leave out --input-size"
        );
        let mean = self.mean.or(stored.map(|stored| stored.mean)).unwrap_or([0.0; 3]);
        ensure!(
            mean.iter().all(|mean| mean.abs() <= 1.0),
            "--mean is {mean:?}, but it is on a scale of 0 to 1; divide it and --std by 255"
        );
        let std = self.std.or(stored.map(|stored| stored.std)).unwrap_or([1.0; 3]);
        ensure!(
            std.iter().all(|std| (1e-6..=2.0).contains(std)),
            "--std is {std:?}, but it must be above 0 and on a scale of 0 to 1"
        );
        let head = self.head.or(stored.and_then(|stored| stored.head));
        let usual_score = if head == Some(Head::Grid) { 0.65 } else { 0.25 };
        let min_score = self.min_score.or(stored.map(|stored| stored.min_score));
        let min_score = min_score.unwrap_or(usual_score);
        ensure!((0.0..=1.0).contains(&min_score), "--min-score is {min_score}, outside 0 to 1");
        let embedding = self.embedding_node.as_deref().map(TryInto::try_into).transpose();
        let embedding = embedding.ok().context("--embedding-node is longer than 128 bytes")?;
        Ok(crate::baseline::model::Preprocessing {
            mean,
            std,
            channels: self.channels.or(stored.map(|stored| stored.channels)).unwrap_or_default(),
            size,
            resize: self.resize.or(stored.map(|stored| stored.resize)).unwrap_or_default(),
            embedding: embedding.or_else(|| stored?.embedding.clone()),
            head,
            min_score,
        })
    }

    /// The names in `--class-names`, or none. They also serve outputs that come from elsewhere.
    pub fn read_class_names(&self) -> Result<Vec<String>> {
        let Some(path) = &self.class_names else { return Ok(Vec::new()) };
        read_names(path).with_context(|| format!("cannot read class names from {}", path.display()))
    }
}

fn read_names(path: &Path) -> Result<Vec<String>> {
    let mut text = String::new();
    crate::source::open_text(path)?.take(MAX_NAMES_BYTES + 1).read_to_string(&mut text)?;
    let lines = text.split(['\r', '\n']).map(str::trim);
    let names: Vec<_> = lines.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    ensure!(
        text.len() as u64 <= MAX_NAMES_BYTES && names.len() <= MAX_CLASSES,
        "it is past the limit of {MAX_CLASSES} names and 1 MiB"
    );
    ensure!(!names.is_empty(), "it is empty; write one name a line");
    Ok(names)
}

fn per_channel(text: &str) -> Result<[f32; 3], &'static str> {
    let parts = text.trim_matches(['[', ']', '(', ')']).split([',', ' ']);
    let numbers: Result<Vec<f32>, _> =
        parts.filter(|part| !part.is_empty()).map(str::parse).collect();
    match numbers.as_deref() {
        Ok(&[all]) => Ok([all; 3]),
        Ok(&[red, green, blue]) => Ok([red, green, blue]),
        _ => Err("give one number or three, such as 0.485,0.456,0.406"),
    }
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let square = || text.trim().parse().ok().map(|side| [side; 2]);
    parse_size(text).or_else(square).ok_or("give the width and height in pixels, such as 224x224")
}
