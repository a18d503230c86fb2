//! All devices on one page, as JSON and as Prometheus metrics.
//!
//! The server only listens to the broker. What it knows lives in memory, and comes back from the
//! retained messages after a restart.

mod device;
mod history;
mod http;
mod incidents;
mod metrics;
mod registry;
mod simulation;
mod subscriber;
#[cfg(test)]
mod tests;
mod view;
mod widespread;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::Result;

use crate::agent::MqttOptions;
use crate::agent::config::duration;
use registry::Registry;
pub use simulation::{Simulation, demonstrate};

/// Where the page is served unless the user says otherwise.
pub const DEFAULT_LISTEN: &str = "127.0.0.1:9470";

/// How the fleet is judged and shown.
#[derive(Clone, Debug, clap::Parser)]
#[command(about = None, long_about = None)]
pub struct FleetOptions {
    /// Where to serve the page. It has no login, so beyond loopback put a proxy in front
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_LISTEN)]
    pub listen: String,
    /// A host name under which a proxy passes requests on to a loopback address; may be repeated
    #[arg(long, value_name = "NAME")]
    pub allow_host: Vec<String>,
    /// How long a device may be gone before it counts as offline
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    pub offline_after: Duration,
    /// The same alert on so many devices is one fleet-wide incident [default: 5, or 1 device in 200]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..))]
    pub widespread_devices: Option<u32>,
    /// How close together those alerts must begin
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = duration)]
    pub widespread_within: Duration,
    /// The most devices to keep in memory; past it, the healthy and longest silent are forgotten
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    pub max_devices: u32,
}

impl Default for FleetOptions {
    fn default() -> Self {
        clap::Parser::parse_from(["fleet"])
    }
}

/// Follows the broker and serves the page until the process ends. `ready` is told the address.
pub fn serve(
    mqtt: MqttOptions,
    options: FleetOptions,
    ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    serve_registry(Registry::new(options), mqtt, ready)
}

fn serve_registry(
    registry: Registry,
    mqtt: MqttOptions,
    ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    let server = http::Server::bind(&registry.options)?;
    let shared = Shared(Arc::new(Mutex::new(registry)));
    subscriber::start(mqtt, shared.clone())?;
    ready(server.address);
    server.run(shared)
}

/// The registry, between the subscriber that writes it and the requests that read it.
#[derive(Clone)]
struct Shared(Arc<Mutex<Registry>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Registry> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A time on both clocks: the wall clock labels, and the monotonic one measures.
#[derive(Clone, Copy)]
struct Moment {
    unix: u64,
    instant: Instant,
}

impl Moment {
    fn now() -> Self {
        let unix = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        Self { unix, instant: Instant::now() }
    }
}

/// A device's text, cut to a length that bounds the memory that it can take.
fn clipped(text: &str) -> Box<str> {
    const LONGEST_TEXT: usize = 300;
    match text.floor_char_boundary(LONGEST_TEXT) {
        end if end < text.len() => format!("{}…", &text[..end]).into(),
        _ => text.into(),
    }
}
