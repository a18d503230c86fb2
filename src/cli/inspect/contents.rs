//! What a baseline holds.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

use crate::baseline::model::{ModelTables, Preprocessing};
use crate::baseline::{Normal, VERSION};
use crate::calibrate::StoredBaseline;
use crate::frame::{COLUMNS, FEATURES, ROWS};
use crate::outputs::Signature;

#[derive(Serialize)]
pub(super) struct Contents {
    id: String,
    version: u16,
    bytes: usize,
    frames: u64,
    seconds: u64,
    frame_size: Option<[u32; 2]>,
    ignore: Vec<String>,
    budget: f32,
    features: Option<Features>,
    model: Option<Model>,
    normals: Vec<NormalSummary>,
}

#[derive(Serialize)]
struct Features {
    bytes: usize,
    rows: usize,
    effective_frames: f32,
    median_distance: f32,
}

#[derive(Serialize)]
struct Model {
    bytes: usize,
    model_id: Option<String>,
    kind: &'static str,
    classes: u16,
    class_names: Vec<String>,
    embedding: u32,
    /// Where D3M's logit variances come from.
    variances: &'static str,
    preprocessing: Option<Preprocessing>,
    tau: f32,
    draws: u32,
    rounds: u32,
    accuracy: Option<f32>,
}

#[derive(Serialize)]
struct NormalSummary {
    context: Option<String>,
    frames: u64,
    camera_bytes: Option<usize>,
    fixed_view: Option<bool>,
    /// From 0 to 1.
    brightness: Option<f32>,
    model_bytes: Option<usize>,
    confidence: Option<f32>,
}

fn bytes_of(part: &impl Serialize) -> usize {
    postcard::to_stdvec(part).map_or(0, |bytes| bytes.len())
}

impl Contents {
    pub fn of(stored: &StoredBaseline) -> Self {
        let baseline = stored.view();
        let origin = &baseline.origin;
        Self {
            id: format!("{:08x}", baseline.id),
            version: VERSION,
            bytes: stored.bytes().len(),
            frames: origin.frames,
            seconds: origin.millis / 1000,
            frame_size: origin.frame_size,
            ignore: origin.ignore.iter().map(ToString::to_string).collect(),
            budget: origin.budget,
            features: baseline.features.as_ref().map(|features| Features {
                bytes: bytes_of(features),
                rows: features.rows().len(),
                effective_frames: features.effective_frames,
                median_distance: features.median_distance,
            }),
            model: baseline.model.as_ref().map(Model::of),
            normals: baseline.normals.iter().map(NormalSummary::of).collect(),
        }
    }
}

impl Model {
    fn of(tables: &ModelTables) -> Self {
        let (kind, embedding, has_variances) = match tables.signature {
            Signature::Classifier { embedding, has_variances, .. } => {
                ("classifier", embedding, has_variances)
            }
            Signature::Detector => ("detector", 0, false),
        };
        Self {
            bytes: bytes_of(tables),
            model_id: tables.model_id.map(str::to_owned),
            kind,
            classes: tables.classes,
            class_names: tables.class_names.lines().map(str::to_owned).collect(),
            embedding,
            variances: match (has_variances, tables.head.is_some()) {
                (true, _) => "the model's own",
                (_, true) => "a fitted VBLL head",
                _ => "none",
            },
            preprocessing: tables.preprocessing.clone(),
            tau: tables.tau,
            draws: tables.draws,
            rounds: tables.rounds,
            accuracy: tables.accuracy.map(|accuracy| accuracy.reference),
        }
    }
}

impl NormalSummary {
    fn of(normal: &Normal) -> Self {
        Self {
            context: normal.context.map(str::to_owned),
            frames: normal.frames,
            camera_bytes: normal.camera.as_ref().map(bytes_of),
            fixed_view: normal.camera.as_ref().map(|camera| camera.fixed),
            brightness: normal.camera.as_ref().map(|camera| camera.brightness()),
            model_bytes: normal.model.as_ref().map(bytes_of),
            confidence: normal.model.as_ref().map(|model| model.confidence()),
        }
    }
}

/// A line of the listing. Names come from the file, and must not steer the terminal.
fn row(f: &mut fmt::Formatter<'_>, label: &str, text: fmt::Arguments) -> fmt::Result {
    writeln!(f, "{label:16}{}", text.to_string().replace(char::is_control, "\u{fffd}"))
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, version, bytes, frames, budget, .. } = self;
        row(f, "Baseline", format_args!("{id}, format v{version}, {bytes} bytes"))?;
        row(f, "Frames", format_args!("{frames}"))?;
        if self.seconds > 0 {
            row(
                f,
                "Time",
                format_args!("{}", humantime::format_duration(Duration::from_secs(self.seconds))),
            )?;
        }
        if let Some([width, height]) = self.frame_size {
            row(f, "Frame size", format_args!("{width}x{height}"))?;
        }
        if !self.ignore.is_empty() {
            row(f, "Ignores", format_args!("{} (X,Y,W,H in percent)", self.ignore.join(" and ")))?;
        }
        row(f, "False incidents", format_args!("{budget} a month, as a budget"))?;
        if let Some(Features { bytes, rows, effective_frames: worth, .. }) = &self.features {
            row(
                f,
                "Colour moments",
                format_args!("{FEATURES} for each of {rows} frames, {bytes} bytes"),
            )?;
            row(f, "", format_args!("the reference is worth {worth:.0} independent frames"))?;
        }
        self.model.iter().try_for_each(|model| write!(f, "\n{model}"))?;
        for (normal, number) in self.normals.iter().zip(1..) {
            writeln!(f)?;
            row(f, &format!("Normal {number}"), format_args!("from {} frames", normal.frames))?;
            normal.fmt(f)?;
        }
        Ok(())
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, classes, bytes, tau, draws, rounds, .. } = self;
        row(f, "Model", format_args!("a {kind} of {classes} classes, {bytes} bytes"))?;
        if let Some(id) = &self.model_id {
            row(f, "  id", format_args!("{id}"))?;
        }
        if !self.class_names.is_empty() {
            let shown = &self.class_names[..self.class_names.len().min(20)];
            let more =
                if shown.len() < self.class_names.len() { ", … (all with --json)" } else { "" };
            row(f, "  classes", format_args!("{}{more}", shown.join(", ")))?;
        }
        if let Some(Preprocessing { size: [width, height], channels, resize, mean, std, .. }) =
            &self.preprocessing
        {
            let how = format!("{channels:?}, {resize:?}").to_lowercase();
            row(f, "  input", format_args!("{width}x{height}, {how}, mean {mean:?}, std {std:?}"))?;
        }
        if self.embedding > 0 {
            row(f, "  embedding", format_args!("{} wide", self.embedding))?;
        }
        row(
            f,
            "  D3M",
            format_args!(
                "tau {tau}, {draws} draws, {rounds} rounds; variances: {}",
                self.variances
            ),
        )?;
        match self.accuracy {
            Some(accuracy) => row(
                f,
                "  accuracy",
                format_args!("{:.1} % on the reference's labels", 100.0 * accuracy),
            ),
            None => {
                row(f, "  accuracy", format_args!("not estimated: the reference had no labels"))
            }
        }
    }
}

impl fmt::Display for NormalSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(context) = &self.context {
            row(f, "  context", format_args!("{context}"))?;
        }
        if let Some(bytes) = self.camera_bytes {
            row(
                f,
                "  camera",
                format_args!(
                    "limits, and sketches of at most {COLUMNS}x{ROWS} points, {bytes} bytes"
                ),
            )?;
        }
        if let Some((is_fixed, brightness)) = self.fixed_view.zip(self.brightness) {
            let view = if is_fixed { "fixed" } else { "changing, so `moved` is never raised" };
            row(f, "  view", format_args!("{view}"))?;
            row(f, "  brightness", format_args!("{:.0} %", 100.0 * brightness))?;
        }
        if let Some((bytes, confidence)) = self.model_bytes.zip(self.confidence) {
            row(
                f,
                "  model",
                format_args!(
                    "class mix, levels, D3M table and any embedding prototypes, {bytes} bytes"
                ),
            )?;
            row(f, "  confidence", format_args!("{:.1} % on average", 100.0 * confidence))?;
        }
        Ok(())
    }
}
