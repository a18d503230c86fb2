//! What the agent publishes and the fleet reads.

mod compact;
mod encoding;
mod payload;
pub mod wording;

pub use encoding::{Encoding, Payload, Unreadable};
pub use payload::{
    EventMessage, Learning, Mode, PAYLOAD_VERSION, Stamp, StateMessage, Telemetry, Topic,
};
