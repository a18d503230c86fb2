//! `lenswatch run`.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde::Serialize;

use super::{Outcome, print, reader_left};
use crate::agent::{self, Invocation};
use crate::message::EventMessage;

#[derive(clap::Args)]
pub struct Args {
    /// Print each event as its MQTT payload, on a line of its own
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    invocation: Invocation,
}

pub fn run(Args { json, invocation }: Args) -> Result<Outcome> {
    let config = invocation.load()?;
    let stop = Arc::new(AtomicBool::new(false));
    // With a broker, the alerts have somewhere to go even when nobody reads stdout.
    let stop_with_reader = config.mqtt.url.is_none().then(|| stop.clone());
    let listener = move |event: &EventMessage| {
        if print(json, &Line(event)).is_err_and(|error| reader_left(&error)) {
            stop_with_reader.iter().for_each(|stop| stop.store(true, Ordering::Relaxed));
        }
    };
    print(json, &agent::run(config, &invocation, Box::new(listener), stop)?)?;
    Ok(Outcome::Clean)
}

/// An event on one line.
#[derive(Serialize)]
pub(super) struct Line<'a>(pub &'a EventMessage);

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}  {}", self.0.stamp.time.as_deref().unwrap_or("(clock unset)"), self.0)
    }
}
