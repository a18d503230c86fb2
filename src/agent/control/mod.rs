//! Talking to a running agent: one JSON line each way over a socket in its state folder.

mod client;
mod server;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use client::{ask, find_agent};
pub(super) use server::Server;

use crate::message::{StateMessage, Telemetry};
use crate::monitor::Alert;

const SOCKET: &str = "control.sock";

/// What to ask of an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase", deny_unknown_fields)]
pub enum Request {
    /// Only say how it stands.
    Status,
    /// Raise and learn nothing.
    Pause {
        /// For so long, or else until `Resume`.
        seconds: Option<f64>,
    },
    /// End a pause.
    Resume,
    /// Make what was lately seen a further normal.
    Accept {
        /// Even during a camera fault.
        #[serde(default)]
        force: bool,
    },
    /// Learn the baseline anew.
    Relearn {
        /// Keep the camera's part.
        #[serde(default)]
        model_only: bool,
        /// From so much observed time.
        seconds: Option<f64>,
        /// Or from so many frames. With neither, from `--learn` or as much as the baseline had.
        frames: Option<u32>,
    },
    /// Restore the previous baseline, or abandon a `Relearn`.
    Rollback,
}

/// An agent's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    /// Whether the request was carried out.
    pub ok: bool,
    /// What was done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Why it was not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// How the agent stands afterwards.
    #[serde(flatten)]
    pub status: Status,
}

/// How an agent stands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    /// As it is published.
    #[serde(flatten)]
    pub state: StateMessage,
    /// The device's name.
    pub device: String,
    /// Observations since the start.
    pub frames: u64,
    /// Each alert's latest score. The threshold is 1.
    pub scores: BTreeMap<Alert, f64>,
    /// As it is published.
    pub telemetry: Telemetry,
    /// Whether the broker is reached, if there is one.
    pub connected: Option<bool>,
    /// Where the baseline in use is kept.
    pub baseline_file: Option<PathBuf>,
    /// How much of the learning is done, from 0 to 1.
    pub progress: Option<f64>,
    /// The seconds left of a pause that ends by itself.
    pub resumes_in: Option<u64>,
    /// What the last change of the baseline had to say.
    pub notes: Vec<String>,
}
