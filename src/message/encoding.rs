//! Writes a payload as JSON or in the compact form, and reads either.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::PAYLOAD_VERSION;
use super::compact::is_compact;

/// How payloads are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    /// Readable by any tool
    #[default]
    Json,
    /// An event in 32 bytes and telemetry in 64, for radio and satellite links
    Compact,
}

/// Why a payload could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// It is cut short, damaged, or another program's.
    #[error("it is not a lenswatch payload")]
    Malformed,
    /// It has this version, which is later than ours.
    #[error("it is payload v{0}, but this build reads up to v{PAYLOAD_VERSION}; upgrade lenswatch")]
    Newer(u32),
}

impl Unreadable {
    pub(super) fn check_version(version: f64) -> Result<(), Self> {
        match version as u32 {
            0 => Err(Self::Malformed),
            newer if newer > PAYLOAD_VERSION.into() => Err(Self::Newer(newer)),
            _ => Ok(()),
        }
    }
}

/// An event, a state or telemetry.
pub trait Payload: Serialize + DeserializeOwned {
    /// The bytes to publish.
    fn encode(&self, encoding: Encoding) -> Vec<u8> {
        match encoding {
            Encoding::Json => serde_json::to_vec(self).expect("a payload's keys are all text"),
            Encoding::Compact => self.to_compact(),
        }
    }

    /// Reads either encoding. `device` is the name in the topic.
    fn decode(payload: &[u8], device: &str) -> Result<Self, Unreadable> {
        if is_compact(payload) { Self::from_compact(payload, device) } else { from_json(payload) }
    }

    /// The compact form, which leaves out sentences and some precision.
    fn to_compact(&self) -> Vec<u8>;

    /// Reads the compact form alone.
    fn from_compact(payload: &[u8], device: &str) -> Result<Self, Unreadable>;
}

/// The version is read first, since a later one may have another shape.
fn from_json<T: DeserializeOwned>(payload: &[u8]) -> Result<T, Unreadable> {
    #[derive(Deserialize)]
    struct Versioned {
        v: f64,
    }
    let Versioned { v } = serde_json::from_slice(payload).map_err(|_| Unreadable::Malformed)?;
    Unreadable::check_version(v)?;
    serde_json::from_slice(payload).map_err(|_| Unreadable::Malformed)
}
