//! Watches the picture.
//!
//! A picture is healthy if it fits any one normal. If it fits none, the nearest normal's symptoms
//! name one cause.

mod cause;
mod compare;
mod cover;
mod diagnosis;
mod look;
mod measure;
mod recent;
mod relief;
mod stillness;
mod strangeness;
mod watcher;

use serde::{Deserialize, Serialize};

pub(super) use diagnosis::ALERTS;
#[cfg(feature = "analysis")]
pub(crate) use look::PEDESTAL;
pub use measure::{Measure, Measures};
pub use recent::Drift;
pub(crate) use watcher::{CameraWatcher, Moment};
#[cfg(feature = "agent")]
pub(crate) use {
    compare::{Comparison, Match, squared_distance},
    diagnosis::Diagnosis,
    look::Look,
    relief::products,
    stillness::{Run, Stillness},
    strangeness::Strangeness,
};

/// The figures behind an alert about the picture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum CameraDetail {
    /// There is next to nothing to see.
    #[default]
    Blank,
    /// A measure is `change` from its usual value, in its own unit.
    #[allow(missing_docs)]
    Change { measure: Measure, change: f32 },
    /// The tiles that are hidden: a bit each, eight to a row, from the top left.
    Patch(u64),
    /// The picture has not changed for so many frames.
    Repeated(u32),
    /// How the colour moments differ from the reference's.
    Drift(Drift),
    /// About so many strange spells have lately begun.
    Spells(f32),
}
