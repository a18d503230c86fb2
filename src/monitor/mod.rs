//! Judges observations against a baseline, and raises and clears incidents.
//!
//! The caller supplies the time and the memory, so the same input gives the same events anywhere.

mod alert;
pub mod camera;
mod event;
mod incident;
mod machine;
pub mod model;
mod settings;

pub use alert::{Alert, Severity};
pub(crate) use event::Findings;
pub use event::{Change, Detail, Event, Events, Millis, Observation};
#[cfg(feature = "agent")]
pub(crate) use incident::ASSUMED_FRAME;
pub use machine::{MemoryTooSmall, Monitor, Readings};
pub use settings::{Hold, Preset, Rule, Settings};
