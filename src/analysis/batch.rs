//! Samples held in memory.

use std::ops::Range;

use anyhow::{Result, ensure};
use ndarray::{Array2, Axis};

use super::features::{FeatureKind, Features};
use super::pictures::Pictures;
use crate::baseline::Baseline;
use crate::calibrate::model::ModelRecipe;
use crate::calibrate::{Calibrated, Recipe, Recorder};
use crate::frame::Fingerprint;
use crate::monitor::Observation;
use crate::outputs::{Classes, Detection, Outputs, Scale};

/// What a batch is compared with.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// The samples themselves, at full precision. It supports every test.
    Batch(&'a Batch),
    /// A baseline's summary of them.
    Baseline(&'a Baseline<'a>),
}

impl Reference<'_> {
    /// How many samples it holds or was made from.
    pub(super) fn len(self) -> u64 {
        match self {
            Self::Batch(batch) => batch.len as u64,
            Self::Baseline(baseline) => baseline.origin.frames,
        }
    }

    /// What went wrong in reading it and a query.
    pub(super) fn warnings(self, query: &Batch) -> Vec<String> {
        let own = match self {
            Self::Batch(batch) => batch.warnings.clone(),
            Self::Baseline(baseline) => {
                let mut sizes = query.fingerprints.iter().map(|fingerprint| fingerprint.size);
                let other = baseline
                    .origin
                    .frame_size
                    .and_then(|usual| Some((usual, sizes.find(|&size| size != usual)?)));
                Vec::from_iter(other.map(|([a, b], [c, d])| {
                    format!("The baseline was made from frames of {a}x{b}, and these are {c}x{d}.")
                }))
            }
        };
        [own, query.warnings.clone()].concat()
    }
}

/// Samples in their order: frames or a table, a model's outputs, or both.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    len: usize,
    pub(super) table: Option<Features>,
    pub(super) fingerprints: Vec<Fingerprint>,
    outputs: Vec<Option<StoredOutputs>>,
    values: Vec<f32>,
    detections: Vec<Detection>,
    /// The true classes: one a sample, or none.
    pub(super) labels: Vec<u32>,
    pub(super) model_id: Option<String>,
    /// What the model's classes are called and how its input was prepared.
    pub(super) recipe: ModelRecipe,
    /// The file of each sample, up to the last that is a file.
    pub(super) names: Vec<Option<String>>,
    pub(super) pictures: Pictures,
    /// What went wrong in reading it, as sentences.
    pub(super) warnings: Vec<String>,
}

/// Where in a batch's `values` or `detections` one sample's outputs lie.
#[derive(Clone, Debug)]
enum StoredOutputs {
    Classes { scale: Scale, scores: Range<usize>, more: [Option<Range<usize>>; 2] },
    Detections(Range<usize>),
}

impl Batch {
    /// A table with a row for each sample. NaN and infinities count as missing. Two tables are
    /// matched by their columns' `names`, or by position if either has none.
    pub fn from_table(values: Array2<f32>, names: Option<Vec<String>>) -> Result<Self> {
        let (len, columns) = values.dim();
        let named = names.as_ref().map_or(columns, Vec::len);
        ensure!(named == columns, "the table has {columns} columns but {named} names");
        let values = if values.is_standard_layout() {
            values
        } else {
            values.as_standard_layout().into_owned()
        };
        let table = Some(Features { kind: FeatureKind::Table, names, values });
        Ok(Self { len, table, outputs: vec![None; len], ..Self::default() })
    }

    /// Adds the next sample.
    pub fn push(&mut self, seen: &Observation, label: Option<u32>) -> Result<()> {
        let framed = if seen.fingerprint.is_some() { self.len } else { 0 };
        ensure!(self.fingerprints.len() == framed, "give a frame for every sample, or for none");
        ensure!(self.table.is_none(), "a table takes no further samples");
        let expected = if label.is_some() { self.len } else { 0 };
        ensure!(self.labels.len() == expected, "give a label for every sample, or for none");
        self.labels.extend(label);
        self.fingerprints.extend(seen.fingerprint.cloned());
        let stored = seen.outputs.map(|outputs| self.store(outputs));
        self.outputs.push(stored);
        if self.model_id.is_none() {
            self.model_id = seen.model_id.map(str::to_owned);
        }
        self.len += 1;
        Ok(())
    }

    /// How many samples it holds.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it holds no sample.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Fits a baseline to these samples. The batch supplies what it knows of its model.
    pub fn calibrate(&self, recipe: &Recipe) -> Result<Calibrated> {
        ensure!(
            self.table.is_none() || self.has_outputs(),
            "a baseline holds no table; compare with the table itself, as the reference"
        );
        let mut recorder = Recorder::default();
        for row in 0..self.len {
            recorder.push(&self.observation(row), self.labels.get(row).copied())?;
        }
        let model = ModelRecipe { d3m: recipe.model.d3m.clone(), ..self.recipe.clone() };
        recorder.calibrate(&Recipe { model, ..recipe.clone() })
    }

    /// The name of a sample's file, if it has one of its own.
    pub(super) fn name(&self, row: usize) -> Option<&str> {
        self.names.get(row)?.as_deref()
    }

    /// Some of the samples, without their names.
    pub(super) fn select(&self, rows: &[usize]) -> Result<Self> {
        let pictures = self.pictures.select(rows);
        let mut part = Self { recipe: self.recipe.clone(), pictures, ..Self::default() };
        for &row in rows {
            part.push(&self.observation(row), self.labels.get(row).copied())?;
        }
        part.table = self.table.as_ref().map(|table| Features {
            kind: table.kind,
            names: table.names.clone(),
            values: table.values.select(Axis(0), rows),
        });
        Ok(part)
    }

    /// What the model said of one sample.
    pub(super) fn outputs(&self, row: usize) -> Option<Outputs<'_>> {
        Some(match self.outputs.get(row)?.clone()? {
            StoredOutputs::Detections(range) => Outputs::Detections(&self.detections[range]),
            StoredOutputs::Classes { scale, scores, more } => {
                let [embedding, variances] = more.map(|range| Some(&self.values[range?]));
                Outputs::Classes(Classes {
                    scores: &self.values[scores],
                    scale,
                    embedding,
                    variances,
                })
            }
        })
    }

    /// Whether a model gave scores or detections for any sample.
    pub(super) fn has_outputs(&self) -> bool {
        let is_only_embedding = |stored: &StoredOutputs| matches!(stored, StoredOutputs::Classes { scores, .. } if scores.is_empty());
        !self.outputs.iter().flatten().all(is_only_embedding)
    }

    /// One sample, as the monitor and the recorder take it.
    pub(super) fn observation(&self, row: usize) -> Observation<'_> {
        Observation {
            fingerprint: self.fingerprints.get(row),
            outputs: self.outputs(row),
            model_id: self.model_id.as_deref(),
            ..Observation::default()
        }
    }

    fn store(&mut self, outputs: Outputs) -> StoredOutputs {
        match outputs {
            Outputs::Detections(found) => {
                StoredOutputs::Detections(append(&mut self.detections, found))
            }
            Outputs::Classes(classes) => StoredOutputs::Classes {
                scale: classes.scale,
                scores: append(&mut self.values, classes.scores),
                more: [classes.embedding, classes.variances]
                    .map(|values| Some(append(&mut self.values, values?))),
            },
        }
    }
}

fn append<T: Copy>(store: &mut Vec<T>, items: &[T]) -> Range<usize> {
    store.extend_from_slice(items);
    store.len() - items.len()..store.len()
}
