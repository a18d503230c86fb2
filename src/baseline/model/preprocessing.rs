//! How `--model` was run, so that later commands run it the same way.

use serde::{Deserialize, Serialize};

/// The name of a tensor in an ONNX graph.
pub type TensorName = heapless::String<128>;

/// How a frame becomes a model's input, and how its output is read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    /// Subtracted from R, G and B, on a scale of 0 to 1.
    pub mean: [f32; 3],
    /// Then divides them.
    pub std: [f32; 3],
    /// The order in which the model takes them.
    pub channels: Channels,
    /// The width and height of the model's input.
    pub size: [u32; 2],
    /// How a frame is brought to that size.
    pub resize: Resize,
    /// The tensor that the user named as the embedding.
    pub embedding: Option<TensorName>,
    /// The layout that the user named for the output.
    pub head: Option<Head>,
    /// A detector's boxes under this score are dropped.
    pub min_score: f32,
}

/// The order of a model's colour channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Channels {
    /// Red first
    #[default]
    Rgb,
    /// Blue first, as from OpenCV
    Bgr,
}

/// How a frame of another shape is fitted to the model's input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Resize {
    /// The whole frame, with its proportions changed
    #[default]
    Stretch,
    /// The largest centred part that has the input's proportions
    Crop,
    /// The whole frame, between grey bars
    Letterbox,
}

/// What a model's output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// A classifier's scores before the softmax or sigmoid
    Logits,
    /// A classifier's scores after it
    Probabilities,
    /// For each box: centre, size, objectness, then class scores (YOLOv5 and v7)
    Yolov5,
    /// For each box: centre, size, then class scores (YOLOv8, v9 and 11)
    Yolov8,
    /// For each final box: two corners, score and class (YOLOv10, or an export with NMS)
    Boxes,
    /// A grid of objectness, raw box and class probabilities (FastestDet)
    Grid,
}
