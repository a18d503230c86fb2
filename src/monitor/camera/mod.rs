//! Watches the picture.

use serde::{Deserialize, Serialize};

/// The figures behind an alert about the picture.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum CameraDetail {
    /// A measure as a share of its normal value.
    Share(f32),
}
