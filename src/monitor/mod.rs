//! The state machine: observations go in, events come out.
//!
//! It has no clock, file or socket, so a replay, a test, a Linux board and a microcontroller all
//! give the same events.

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
