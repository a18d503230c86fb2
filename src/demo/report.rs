//! What the demo tells, as text or JSON.

use std::fmt;
use std::io::{self, IsTerminal};
use std::net::SocketAddr;

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::story::FPS;
use crate::agent::Summary;
use crate::message::{EventMessage, PAYLOAD_VERSION};
use crate::monitor::Change;

/// One line of JSON, or a few of text.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Report {
    Story {
        v: u8,
        #[serde(flatten)]
        entry: Entry,
    },
    /// As the subscriber received it.
    Event(Box<EventMessage>),
    Summary(Summary),
}

/// What only the demo can know.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Entry {
    Baseline { frames: u64, bytes: usize, broker: SocketAddr, topic: String },
    Spell { spell: &'static str, title: &'static str, frame: u64 },
    Accuracy { spell: &'static str, frames: u64, events: usize, true_accuracy: f32 },
}

impl From<Entry> for Report {
    fn from(entry: Entry) -> Self {
        Self::Story { v: PAYLOAD_VERSION, entry }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Story { entry, .. } => entry.fmt(f),
            Self::Event(event) => write_event(f, event),
            Self::Summary(summary) => write!(
                f,
                "\n{summary}\n\n\
                 Now with your own camera:\n  \
                 lenswatch baseline healthy.mp4 -o site.lwb\n  \
                 lenswatch run /dev/video0 --baseline site.lwb --mqtt mqtt://localhost"
            ),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Baseline { frames, bytes, broker, topic } => write!(
                f,
                "A camera photographs {FPS} flanges a second on a rendered belt, and an ONNX model\n\
                 sorts out the cracked, chipped and rusty ones. lenswatch has learned what is\n\
                 normal from {} healthy minutes ({:.0} KiB). From here on it gets no labels.\n\n\
                 Alerts are shown as they arrive on {topic} at {broker}.",
                frames / FPS / 60,
                *bytes as f32 / 1024.0,
            ),
            Self::Spell { title, frame, .. } => {
                let bold = on_terminal(Style::new().bold());
                write!(f, "\n{bold}{}  {title}{bold:#}", clock(*frame))
            }
            Self::Accuracy { events, true_accuracy, .. } => {
                let quiet = if *events == 0 { "No alert. " } else { "" };
                write!(f, "      {quiet}The model's true accuracy: {:.0} %", true_accuracy * 100.0)
            }
        }
    }
}

fn write_event(f: &mut fmt::Formatter<'_>, event: &EventMessage) -> fmt::Result {
    let (change, color) = match event.event {
        Change::Raised => ("RAISED ", AnsiColor::Red),
        Change::Cleared => ("cleared", AnsiColor::Green),
    };
    let color = on_terminal(color.on_default());
    write!(f, "{}    {color}{change} {}{color:#}", clock(event.frame), event.alert)?;
    if let Some(cause) = event.account.cause {
        write!(f, ", caused by {cause}")?;
    }
    let mut sentences = event.account.message.split_inclusive(". ");
    sentences.try_for_each(|sentence| write!(f, "\n{:16}{}", "", sentence.trim_end()))
}

/// The line's own time, in minutes and seconds.
fn clock(frame: u64) -> String {
    format!("{}:{:02}", frame / FPS / 60, frame / FPS % 60)
}

fn on_terminal(style: Style) -> Style {
    let declined = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    if io::stdout().is_terminal() && !declined { style } else { Style::new() }
}
