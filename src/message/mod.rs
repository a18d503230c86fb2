//! What the agent publishes and the fleet reads.

pub mod compact;
mod payload;
pub mod wording;

pub use payload::{
    EventMessage, Learning, Mode, PAYLOAD_VERSION, Stamp, StateMessage, Telemetry, Topic,
};
