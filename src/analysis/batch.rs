//! Samples held in memory.

use std::ops::Range;

use anyhow::{Result, ensure};
use ndarray::Array2;

use crate::baseline::Baseline;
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
    pub(super) recipe: crate::calibrate::model::ModelRecipe,
}

/// A matrix with a row for each sample, and its columns' names.
#[derive(Clone, Debug)]
pub struct Features {
    pub(super) kind: FeatureKind,
    pub(super) names: Vec<String>,
    pub(super) values: Array2<f32>,
}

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
}

/// Where in a batch's `values` or `detections` one sample's outputs lie.
#[derive(Clone, Debug)]
enum StoredOutputs {
    Classes { scale: Scale, scores: Range<usize>, more: [Option<Range<usize>>; 2] },
    Detections(Range<usize>),
}

impl Batch {
    /// Adds the next sample.
    pub fn push(&mut self, seen: &Observation, label: Option<u32>) -> Result<()> {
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

    /// Whether a model said anything of any sample.
    pub(super) fn has_outputs(&self) -> bool {
        self.outputs.iter().any(Option::is_some)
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
