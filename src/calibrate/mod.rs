//! Observations become a baseline.

mod assemble;
mod camera;
pub mod model;
mod plan;
mod recorder;
mod reservoir;
mod store;

pub use assemble::{Calibrated, Notes, Recipe};
pub(crate) use recorder::Place;
pub use recorder::Recorder;
pub(crate) use reservoir::Reservoir;
pub use store::{StoredBaseline, write_atomically};
