//! Batch analysis: has a batch shifted, which samples are strange, and which images are broken.
//!
//! ```
//! use lenswatch::analysis::{Batch, DriftOptions, Reference, drift};
//! use ndarray::Array2;
//!
//! let mut rng = fastrand::Rng::with_seed(1);
//! let mut table = |rows, shift| Array2::from_shape_fn((rows, 4), |_| rng.f32() + shift);
//! let reference = Batch::from_table(table(500, 0.0), None)?;
//! let query = Batch::from_table(table(100, 0.3), None)?;
//!
//! let result = drift(Reference::Batch(&reference), &query, &DriftOptions::default())?;
//! assert!(result.is_drifted, "{}", result.reading);
//! # anyhow::Ok(())
//! ```
//!
//! `examples/detect.rs` fits a baseline to a folder of images, saves it, loads it and detects.

mod audit;
mod autoencoder;
mod batch;
mod columns;
mod cuts;
mod drift;
mod features;
mod model;
mod neighbours;
mod ood;
mod pair;
mod panels;
mod pictures;
mod points;
mod read;
mod report;
mod timing;
mod trees;
mod univariate;
mod words;

pub use audit::{Audit, AuditOptions, AuditedImage, Problem, Quality, audit};
pub use autoencoder::{Architecture, AutoencoderOptions, Fusion};
pub use batch::{Batch, Reference};
pub use drift::{
    ChunkResult, ChunkRule, Drift, DriftOptions, FeatureResult, Shift, Test, TestResult, drift,
};
pub use features::FeatureKind;
pub use neighbours::{KnnOptions, Metric};
pub use ood::{Method, Ood, OodOptions, SampleResult, ood};
pub use read::ReadOptions;
pub use report::Report;
pub use trees::TreeOptions;
pub use univariate::{Correction, Univariate};
use words::{count, figure, listed, percent, printable, word};

/// How strange each sample is.
struct Scores {
    /// Of samples of the reference, each scored as a new one would be.
    reference: Vec<f32>,
    /// How many independent samples those are worth.
    effective: f64,
    query: Vec<f32>,
}
