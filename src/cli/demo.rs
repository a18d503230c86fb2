//! `lenswatch demo`.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Outcome;
use crate::demo::{self, Condition, Line};
use crate::fleet;

#[derive(clap::Args)]
pub struct Args {
    /// Another seed puts other parts on the belt
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print one JSON object a line
    #[arg(long, conflicts_with_all = ["fleet", "render"])]
    json: bool,
    /// Instead, serve the fleet's page for a few dozen simulated devices, until Ctrl-C
    #[arg(long, conflicts_with_all = ["seed", "render"])]
    fleet: bool,
    /// Where to serve that page
    #[arg(long, value_name = "ADDRESS", default_value = fleet::DEFAULT_LISTEN, requires = "fleet")]
    listen: SocketAddr,
    /// Only write the camera's frames to stdout, for other commands to read with `--raw 160x120:rgb24`
    #[arg(long, value_name = "CONDITION", help_heading = "Footage")]
    render: Option<Condition>,
    /// How many frames to render
    #[arg(
        long,
        value_name = "N",
        default_value_t = 600,
        requires = "render",
        help_heading = "Footage"
    )]
    frames: u32,
    /// Write each rendered frame's true class to this file, one a line
    #[arg(long, value_name = "FILE", requires = "render", help_heading = "Footage")]
    labels: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Outcome> {
    match args.render {
        Some(condition) => render(&args, condition)?,
        None if args.fleet => fleet::demonstrate(demo::start_broker()?, args.listen, |address| {
            println!("The simulated fleet is at http://{address}/ until Ctrl-C.");
        })?,
        None => demo::play(args.seed, |report| super::print(args.json, report))?,
    }
    Ok(Outcome::Clean)
}

fn render(args: &Args, condition: Condition) -> Result<()> {
    let mut stdout = io::stdout().lock();
    ensure!(!stdout.is_terminal(), "--render writes raw pixels; send them to a file or a pipe");
    let (mut line, mut labels) = (Line::new(args.seed), String::new());
    for _ in 0..args.frames {
        let (frame, class) = line.next(condition);
        stdout.write_all(frame.bytes())?;
        labels += &format!("{class}\n");
    }
    if let Some(path) = &args.labels {
        std::fs::write(path, labels).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(stdout.flush()?)
}
