//! Observations become a baseline.

pub mod model;
mod recorder;
mod reservoir;
mod store;

pub(crate) use recorder::Place;
pub use recorder::{Calibrated, Notes, Recipe, Recorder};
pub use reservoir::Reservoir;
pub use store::{StoredBaseline, write_atomically};
