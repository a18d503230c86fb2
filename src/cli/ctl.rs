//! `lenswatch ctl`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::run::Line;
use super::{Outcome, print};
use crate::agent::config::{Span, duration};
use crate::agent::control::{self, Reply, Request, Status};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// The agent's state folder [default: that of the one running agent]
    #[arg(long, value_name = "DIR", global = true)]
    state_dir: Option<PathBuf>,
    /// Print the agent's answer as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Clone, Copy, clap::Subcommand)]
enum Action {
    /// Show the active alerts, the scores and the progress of learning
    Status,
    /// Raise and learn nothing, as while a line is stopped
    Pause {
        /// Resume after so long, such as 30m or 10h [default: not until `resume`]
        #[arg(value_parser = duration)]
        duration: Option<Duration>,
    },
    /// End a pause
    Resume,
    /// Make what the camera has lately seen a further normal, and clear the alert
    Accept {
        /// Accept it even though a camera fault is active
        #[arg(long)]
        force: bool,
    },
    /// Learn the baseline anew, for a replaced camera or an updated model
    Relearn {
        /// From so much footage, such as 2h or 500frames [default: the agent's --learn, or as
        /// much as the baseline had]
        duration: Option<Span>,
        /// Learn only the model's part, while camera alerts carry on
        #[arg(long)]
        model_only: bool,
        /// Return when learning has ended, and print its report
        #[arg(long)]
        wait: bool,
    },
    /// Restore the previous baseline, or abandon a `relearn` that is under way
    Rollback,
}

impl From<Action> for Request {
    fn from(action: Action) -> Self {
        match action {
            Action::Status => Self::Status,
            Action::Pause { duration } => {
                Self::Pause { seconds: duration.map(|it| it.as_secs_f64()) }
            }
            Action::Resume => Self::Resume,
            Action::Accept { force } => Self::Accept { force },
            Action::Relearn { duration, model_only, .. } => {
                let (seconds, frames) = match duration {
                    Some(Span::Time(time)) => (Some(time.as_secs_f64()), None),
                    Some(Span::Frames(frames)) => (None, Some(frames)),
                    None => (None, None),
                };
                Self::Relearn { model_only, seconds, frames }
            }
            Action::Rollback => Self::Rollback,
        }
    }
}

pub fn run(Args { action, state_dir, json }: Args) -> Result<Outcome> {
    let state_dir = state_dir.map_or_else(control::find_agent, Ok)?;
    let mut reply = control::ask(&state_dir, &action.into())?;
    if let Some(error) = reply.error {
        bail!(error);
    }
    if let Action::Relearn { wait: true, .. } = action {
        tracing::info!("{}", reply.message.unwrap_or_default());
        reply = wait_for_learning(&state_dir)?;
    }
    print(json, &Answer { reply, has_notes: matches!(action, Action::Accept { .. }) })?;
    Ok(Outcome::Clean)
}

fn wait_for_learning(state_dir: &Path) -> Result<Reply> {
    loop {
        let reply = control::ask(state_dir, &Request::Status)?;
        if reply.status.progress.is_none() {
            return Ok(reply);
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

#[derive(Serialize)]
struct Answer {
    #[serde(flatten)]
    reply: Reply,
    /// Whether the agent's notes are about this request.
    #[serde(skip)]
    has_notes: bool,
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Reply { message, status, .. } = &self.reply;
        let Some(message) = message else { return write_status(f, status) };
        let notes = status.notes.iter().filter(|_| self.has_notes);
        [message].into_iter().chain(notes).try_for_each(|line| writeln!(f, "{line}"))
    }
}

fn write_status(f: &mut fmt::Formatter<'_>, status: &Status) -> fmt::Result {
    let Status { state, telemetry, .. } = status;
    let figure = |name: &str| telemetry.0.get(name).copied();
    let time = |seconds| Span::Time(Duration::from_secs(seconds));
    let mut row = |name: &str, value: String| writeln!(f, "{name:9} {value}");
    row("device", status.device.clone())?;
    let left = status.resumes_in.map(|seconds| format!(" for another {}", time(seconds)));
    row("mode", state.mode.name().to_owned() + &left.unwrap_or_default())?;
    if let Some((progress, learning)) = status.progress.zip(state.learning) {
        row(
            "learned",
            format!("{:.0} %, from {}", (progress * 100.0).floor(), time(learning.seconds)),
        )?;
    }
    if let Some(id) = &state.baseline {
        let file = status.baseline_file.as_ref().map(|path| format!(" in {}", path.display()));
        row("baseline", id.clone() + &file.unwrap_or_default())?;
    }
    let [fps, dropped, waiting] =
        ["fps", "dropped_frames", "outbox_depth"].map(|name| figure(name).unwrap_or(0.0));
    row("frames", format!("{} ({fps:.1} a second, {dropped} dropped)", status.frames))?;
    if let Some(connected) = status.connected {
        let link = if connected { "connected" } else { "NOT CONNECTED" };
        row("broker", format!("{link}, {waiting} events waiting"))?;
    }
    if let Some(accuracy) = figure("estimated_accuracy") {
        row("accuracy", format!("{:.1} % (estimated)", accuracy * 100.0))?;
    }
    state.problems.iter().try_for_each(|problem| row("PROBLEM", problem.clone()))?;
    if state.active.is_empty() {
        row("active", "none".into())?;
    }
    state.active.iter().try_for_each(|event| row("active", Line(event).to_string()))?;
    status.notes.iter().try_for_each(|note| row("note", note.clone()))?;
    writeln!(f, "\nScores (the threshold is 1)")?;
    status.scores.iter().try_for_each(|(alert, score)| writeln!(f, "  {alert:15} {score:5.2}"))
}
