//! Batch analysis: has a batch shifted, which samples are strange, and which images are broken.
#![allow(dead_code)]

mod batch;
mod dependence;
mod drift;
mod model;
mod numeric;
mod univariate;

pub use batch::{Batch, FeatureKind, Features, Reference};
pub use drift::{DriftOptions, Test};
pub use univariate::{Correction, Univariate};
