//! `lenswatch fleet`.

use anyhow::Result;

use super::Outcome;
use crate::agent::MqttOptions;
use crate::fleet::{self, FleetOptions};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: FleetOptions,
    #[command(flatten)]
    mqtt: MqttOptions,
}

pub fn run(args: Args) -> Result<Outcome> {
    fleet::serve(args.mqtt, args.options, |address| println!("The fleet is at http://{address}/"))?;
    Ok(Outcome::Clean)
}
