//! The matrices that a batch offers to the tests.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use ndarray::{Array2, ArrayView2};

use super::Batch;
use crate::frame::{FEATURES, Feature};
use crate::outputs::Outputs;

/// What the columns of a matrix are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FeatureKind {
    /// The 54 colour moments of each frame
    Fingerprints,
    /// The input of the model's last layer
    Embeddings,
    /// The columns of a table
    Table,
    /// The pixels of each frame, downscaled
    Pixels,
}

impl FeatureKind {
    /// What features are ranked by: W1, which for a table's columns, each in its own unit, is
    /// taken in standard deviations.
    pub(super) fn size_of_move(self, distance: f64, effect: f64) -> f64 {
        if self == Self::Table { effect } else { distance }
    }

    /// Whether its values are levels of light from 0 to 1.
    pub(super) fn is_of_pictures(self) -> bool {
        matches!(self, Self::Fingerprints | Self::Pixels)
    }
}

/// A matrix in row-major order, with a row for each sample.
#[derive(Clone, Debug)]
pub(super) struct Features {
    pub kind: FeatureKind,
    pub names: Option<Vec<String>>,
    pub values: Array2<f32>,
}

impl Features {
    pub fn of_moments(rows: impl Iterator<Item = [f32; FEATURES]>) -> Self {
        let names = (0..FEATURES as u8).map(|index| Feature(index).to_string()).collect();
        let values = Array2::from(rows.collect::<Vec<_>>());
        Self { kind: FeatureKind::Fingerprints, names: Some(names), values }
    }
}

impl Batch {
    /// Whether the batch has features of a kind.
    pub(super) fn offers(&self, kind: FeatureKind) -> bool {
        match kind {
            FeatureKind::Fingerprints => !self.fingerprints.is_empty(),
            FeatureKind::Embeddings => (0..self.len()).any(|row| self.embedding(row).is_some()),
            FeatureKind::Table => self.table.is_some(),
            FeatureKind::Pixels => self.pictures.len() == self.len() && !self.is_empty(),
        }
    }

    pub(super) fn features(&self, kind: FeatureKind) -> Result<Cow<'_, Features>> {
        let values = match kind {
            FeatureKind::Table => {
                return self.table.as_ref().map(Cow::Borrowed).context("it is no table");
            }
            FeatureKind::Fingerprints => {
                ensure!(self.offers(kind), "it has no frames");
                let rows = self.fingerprints.iter().map(|fingerprint| fingerprint.moments());
                return Ok(Cow::Owned(Features::of_moments(rows)));
            }
            FeatureKind::Pixels => self
                .pictures
                .matrix()
                .filter(|_| self.offers(kind))
                .context("it has no pictures")?,
            FeatureKind::Embeddings => self.embeddings()?,
        };
        Ok(Cow::Owned(Features { kind, names: None, values }))
    }

    fn embedding(&self, row: usize) -> Option<&[f32]> {
        match self.outputs(row)? {
            Outputs::Classes(classes) => classes.embedding,
            Outputs::Detections(_) => None,
        }
    }

    fn embeddings(&self) -> Result<Array2<f32>> {
        let first = (0..self.len()).find_map(|row| self.embedding(row));
        let width = first.context("it has no embeddings; give --embeddings or --model")?.len();
        let mut values = Array2::from_elem((self.len(), width), f32::NAN);
        for (index, mut row) in values.rows_mut().into_iter().enumerate() {
            let Some(embedding) = self.embedding(index) else { continue };
            ensure!(embedding.len() == width, "its embeddings differ in length");
            row.assign(&ndarray::aview1(embedding));
        }
        Ok(values)
    }
}

/// The rows of a row-major matrix that has columns.
pub(super) fn rows(matrix: ArrayView2<'_, f32>) -> std::slice::ChunksExact<'_, f32> {
    matrix.to_slice().expect("matrices are row-major").chunks_exact(matrix.ncols())
}
