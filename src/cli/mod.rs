//! Arguments and printing.

#[cfg(feature = "analysis")]
mod audit;
mod baseline;
#[cfg(feature = "analysis")]
mod comparison;
mod ctl;
mod deferred;
#[cfg(feature = "demo")]
mod demo;
mod doctor;
#[cfg(feature = "analysis")]
mod drift;
#[cfg(feature = "fleet")]
mod fleet;
mod inspect;
#[cfg(feature = "manual")]
mod manual;
#[cfg(feature = "analysis")]
mod ood;
#[cfg(feature = "analysis")]
mod rehearse;
mod run;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use serde::Serialize;
use tracing::Level;

use deferred::Deferred;

/// Tells you, without labels, when a camera broke, its scene changed or its model got worse.
#[derive(Parser)]
#[command(name = "lenswatch", version)]
#[command(
    after_help = "Exit codes: 0 nothing found, 1 something found, 2 an error. `run` exits 0 whatever it raised."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log more to stderr
    #[arg(short, long, global = true, display_order = 900)]
    verbose: bool,
    /// Log only warnings and errors
    #[arg(short, long, global = true, display_order = 900, conflicts_with = "verbose")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a rendered production line from end to end, with nothing to install
    #[cfg(feature = "demo")]
    Demo(Deferred<demo::Args>),
    /// Record what normal is
    Baseline(Deferred<baseline::Args>),
    /// Watch a camera and its model, and raise alerts
    Run(Deferred<run::Args>),
    /// Inject faults into your own footage, to see what a baseline catches
    #[cfg(feature = "analysis")]
    Rehearse(Deferred<rehearse::Args>),
    /// Test whether a batch has shifted
    #[cfg(feature = "analysis")]
    Drift(Deferred<drift::Args>),
    /// Find the samples that are unlike the reference
    #[cfg(feature = "analysis")]
    Ood(Deferred<ood::Args>),
    /// Find dark, blurred and broken images
    #[cfg(feature = "analysis")]
    Audit(Deferred<audit::Args>),
    /// Show an image's fingerprint, or what a baseline holds
    Inspect(Deferred<inspect::Args>),
    /// Talk to a running agent
    Ctl(Deferred<ctl::Args>),
    /// Check the configuration, camera, model and broker
    Doctor(Deferred<doctor::Args>),
    /// Serve all devices on one page, and /metrics
    #[cfg(feature = "fleet")]
    Fleet(Deferred<fleet::Args>),
    /// Write the man pages and shell completions into a folder
    #[cfg(feature = "manual")]
    #[command(hide = true)]
    Manual(manual::Args),
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Clean,
    Found,
}

impl Outcome {
    fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Clean }
    }
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    crate::source::hide_camera_url();
    let cli = Cli::parse();
    let level = match (cli.verbose, cli.quiet) {
        (true, _) => Level::DEBUG,
        (_, true) => Level::WARN,
        #[cfg(feature = "demo")]
        _ if matches!(cli.command, Command::Demo(_)) => Level::WARN,
        _ => Level::INFO,
    };
    start_logging(level);
    match dispatch(cli.command) {
        Ok(Outcome::Clean) => ExitCode::SUCCESS,
        Ok(Outcome::Found) => ExitCode::from(1),
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // `eprintln!` would panic on a full disk.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn dispatch(command: Command) -> Result<Outcome> {
    match command {
        #[cfg(feature = "demo")]
        Command::Demo(args) => demo::run(*args.0),
        Command::Baseline(args) => baseline::run(*args.0),
        Command::Run(args) => run::run(*args.0),
        #[cfg(feature = "analysis")]
        Command::Rehearse(args) => rehearse::run(*args.0),
        #[cfg(feature = "analysis")]
        Command::Drift(args) => drift::run(*args.0),
        #[cfg(feature = "analysis")]
        Command::Ood(args) => ood::run(*args.0),
        #[cfg(feature = "analysis")]
        Command::Audit(args) => audit::run(*args.0),
        Command::Inspect(args) => inspect::run(*args.0),
        Command::Ctl(args) => ctl::run(*args.0),
        Command::Doctor(args) => doctor::run(*args.0),
        #[cfg(feature = "fleet")]
        Command::Fleet(args) => fleet::run(*args.0),
        #[cfg(feature = "manual")]
        Command::Manual(args) => manual::run(args),
    }
}

/// Only our own logs: a dependency's may quote a packet, and with it a password.
fn start_logging(level: Level) {
    use tracing_subscriber::{filter::Targets, fmt, prelude::*};
    let lines =
        fmt::layer().with_writer(io::stderr).with_ansi(false).with_target(false).without_time();
    let ours = Targets::new().with_target("lenswatch", level);
    tracing_subscriber::registry().with(lines).with(ours).init();
}

/// As in `lenswatch … | head`, which is no error.
fn reader_left(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}

/// Prints a result to stdout: one line of JSON for programs, or text for people.
fn print(json: bool, result: &(impl Serialize + std::fmt::Display)) -> Result<()> {
    let text = if json { serde_json::to_string(result)? } else { result.to_string() };
    Ok(writeln!(io::stdout(), "{}", text.trim_end())?)
}
