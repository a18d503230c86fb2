//! The run loop, its configuration, the outbox and MQTT.
//!
//! The watching thread owns the [`Agent`] and never waits for a disk or a network. It posts events
//! to the courier, which writes the outbox; the link empties that into the broker; the worker
//! calibrates and saves; and the control socket's requests reach it through an inbox.

mod actions;
mod clock;
pub mod config;
pub mod control;
mod delivery;
mod device;
pub(crate) mod doctor;
mod folder;
mod incidents;
mod learning;
mod pause;
mod reload;
mod run;
mod service;
mod silence;
mod state;
mod watch;
mod worker;

pub use config::Config;
pub(crate) use config::Invocation;
pub use delivery::courier::Listener;
pub use delivery::mqtt::MqttOptions;
#[cfg(feature = "fleet")]
pub(crate) use delivery::mqtt::{Backoff, explain as explain_connection_error};
pub use delivery::outbox::format as outbox_format;
pub(crate) use run::run;
pub(crate) use service::stop_on_signals;
use state::Command;
pub use state::{Agent, Summary};
pub use watch::Watch;
