//! Has a batch shifted?

mod evidence;
mod options;

pub(super) use evidence::Evidence;
pub use evidence::FeatureResult;
pub use options::{DriftOptions, Test};
