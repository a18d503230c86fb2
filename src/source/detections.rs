//! A detector's boxes in JSON Lines, one frame a line.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::open_text;
use crate::outputs::{Detection, MAX_CLASSES};

const MAX_LINE_BYTES: u64 = 4 << 20;
const EXAMPLE: &str = r#"[{"class":0,"score":0.9,"box":[x,y,w,h]}]"#;

pub(crate) struct Detections {
    text: BufReader<Box<dyn Read + Send>>,
    line: Vec<u8>,
    number: u64,
}

/// A box as scripts write it. Classes that were taken from a tensor are floats.
#[derive(Deserialize)]
struct Written {
    class: f32,
    #[serde(alias = "confidence")]
    score: f32,
    #[serde(rename = "box", alias = "bbox")]
    bounds: Option<[f32; 4]>,
}

impl Detections {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { text: BufReader::new(Box::new(open_text(path)?)), line: Vec::new(), number: 0 })
    }

    /// The next frame's boxes, or `None` at the end. Empty lines are no frames.
    pub fn read(&mut self) -> Result<Option<Vec<Detection>>> {
        loop {
            self.line.clear();
            self.number += 1;
            let length = (&mut self.text).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
            ensure!(
                length < MAX_LINE_BYTES as usize,
                "line {} is past the limit of 4 MiB",
                self.number
            );
            if length == 0 {
                return Ok(None);
            } else if !self.line.trim_ascii().is_empty() {
                let context = || format!("line {} is not [] or like {EXAMPLE}", self.number);
                return parse(&self.line).map(Some).with_context(context);
            }
        }
    }
}

fn parse(line: &[u8]) -> Result<Vec<Detection>> {
    let boxes: Vec<Written> = serde_json::from_slice(line.trim_ascii_end())
        .map_err(|error| anyhow::anyhow!(error.to_string().replace("line 1 ", "")))?;
    let check = |Written { class, score, bounds }| {
        ensure!((0.0..=1.0).contains(&score), "the score {score} is not from 0 to 1");
        detection(class, score, bounds.unwrap_or_default())
    };
    boxes.into_iter().map(check).collect()
}

/// Refuses a class that is no index.
pub(super) fn detection(class: f32, score: f32, bounds: [f32; 4]) -> Result<Detection> {
    let is_index = class.fract() == 0.0 && (0.0..MAX_CLASSES as f32).contains(&class);
    ensure!(is_index, "the class {class} is not a whole number from 0 to {}", MAX_CLASSES - 1);
    Ok(Detection { class: class as u32, score, bounds })
}
