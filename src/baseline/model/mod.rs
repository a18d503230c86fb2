//! The model's part of a baseline.

mod preprocessing;

use serde::{Deserialize, Serialize};

pub use preprocessing::{Channels, Head, Preprocessing, Resize, TensorName};

/// What all normals share about the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelTables<'a> {
    /// The name that the app gave its model, or the checksum of the ONNX file.
    pub model_id: Option<&'a str>,
    /// How frames were prepared for `--model`.
    pub preprocessing: Option<Preprocessing>,
    /// The names of the classes, one a line, or empty.
    pub class_names: &'a str,
}

/// How the model behaves in one normal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelNormal<'a> {
    pub(crate) class_mix: &'a [u8],
}

impl ModelTables<'_> {
    pub(super) fn is_consistent(&self) -> bool {
        true
    }
}

impl ModelNormal<'_> {
    pub(super) fn fits(&self, _tables: &ModelTables) -> bool {
        true
    }
}
