//! Everything that `run` takes, from flags and from one TOML file.

mod file;
mod rules;
mod span;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

pub use rules::AlertOptions;
pub use span::{Span, duration};

use super::{MqttOptions, device, folder};
use crate::feed::FeedOptions;
use crate::frame::{MAX_REGIONS, Region};
use crate::integrations::{HomeAssistantConfig, MavlinkConfig, ThinEdgeConfig};
use crate::message::Encoding;
use crate::monitor::{Alert, Preset, Settings};
use crate::source;

const MOST_OUTBOX_EVENTS: usize = 100_000;

/// The agent's configuration. It has no `Debug`, since URLs may hold passwords.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    /// A camera, rtsp:// URL, video, folder, unix:PATH for your app, or - for stdin
    pub source: Option<String>,
    /// What normal is, from `lenswatch baseline`. With --learn it is written if it is missing
    #[arg(short, long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// With no baseline yet, learn one from so much footage (2h, 7d, 500frames), then watch
    #[arg(long, value_name = "DURATION")]
    pub learn: Option<Span>,
    /// Hold times that suit the site [default: indoor]
    #[arg(long, ignore_case = true)]
    pub preset: Option<Preset>,
    /// False incidents a month to aim for when learning [default: the baseline's, or 1]
    #[arg(long, value_name = "N")]
    pub budget: Option<f32>,
    /// A part of the picture to leave out when learning, in percent; may be repeated
    #[arg(long, value_name = "X,Y,W,H")]
    pub ignore: Vec<String>,
    /// This camera's name in topics and events [default: the host's name and a stable digest]
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
    /// The folder for the outbox, learned baselines and the socket of `lenswatch ctl`
    /// [default: $STATE_DIRECTORY, or with --mqtt ~/.local/state/lenswatch/DEVICE]
    #[arg(long, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// Keep the frame that raised each incident in this folder. It is never published
    #[arg(long, value_name = "DIR")]
    pub evidence: Option<PathBuf>,
    /// The most frames in that folder; the oldest are deleted [default: 100]
    #[arg(long, value_name = "N")]
    pub evidence_frames: Option<usize>,

    /// The broker.
    #[command(flatten)]
    pub mqtt: MqttOptions,
    /// How payloads are written [default: json]
    #[arg(long, value_name = "FORM", ignore_case = true, help_heading = "MQTT")]
    pub payload: Option<Encoding>,
    /// How often telemetry is published, or 0 for never [default: 5m]
    #[arg(long, value_name = "DURATION", help_heading = "MQTT")]
    pub telemetry: Option<Span>,
    /// The most events kept while the broker is away; the oldest are shed [default: 2000]
    #[arg(long, value_name = "N", help_heading = "MQTT")]
    pub outbox_events: Option<usize>,

    /// How the source and the model are read.
    #[command(flatten)]
    pub feed: FeedOptions,

    /// Changes to the preset's rules.
    #[arg(skip)]
    pub alerts: BTreeMap<Alert, AlertOptions>,
    /// Home Assistant discovery.
    #[arg(skip)]
    pub home_assistant: Option<HomeAssistantConfig>,
    /// thin-edge.io alarms and measurements.
    #[arg(skip)]
    pub thin_edge: Option<ThinEdgeConfig>,
    /// MAVLink status text.
    #[arg(skip)]
    pub mavlink: Option<MavlinkConfig>,
}

/// The command line's part of the configuration, from which the whole is loaded and reloaded.
#[derive(Clone, clap::Args)]
pub(crate) struct Invocation {
    /// A TOML file with any of these settings, and the rules for each alert. Flags override it
    #[arg(short, long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: Config,
}

impl Invocation {
    /// Reads the file, lays the flags over it, and fills in the device's name and state folder.
    pub fn load(&self) -> Result<Config> {
        let mut config = match &self.config {
            Some(path) => file::load(path, &self.flags)?,
            None => self.flags.clone(),
        };
        config.check()?;
        if config.state_dir.is_none() {
            let from_systemd = std::env::var_os("STATE_DIRECTORY");
            config.state_dir = from_systemd.and_then(|all| std::env::split_paths(&all).next());
        }
        let device = config.device();
        if config.state_dir.is_none() && config.mqtt.url.is_some() {
            config.state_dir = Some(folder::default_for(&device)?);
        }
        Ok(Config { device: Some(device), ..config })
    }
}

impl Config {
    /// Refuses values that contradict each other or are out of range.
    pub(super) fn check(&self) -> Result<()> {
        self.device.as_deref().map(device::check).transpose()?;
        self.regions()?;
        self.feed.check()?;
        ensure!(!self.learn.is_some_and(Span::is_zero), "--learn is 0; give a duration such as 2h");
        if let Some(budget) = self.budget {
            ensure!(
                budget > 0.0 && budget.is_finite(),
                "--budget is {budget}, but must be above 0"
            );
        }
        let events = self.outbox_events();
        ensure!(
            (1..=MOST_OUTBOX_EVENTS).contains(&events),
            "--outbox-events is {events}, but must be from 1 to {MOST_OUTBOX_EVENTS}"
        );
        ensure!(self.evidence_frames() > 0, "--evidence-frames is 0; leave out --evidence instead");
        if let Some(frames @ Span::Frames(_)) = self.telemetry {
            bail!("--telemetry is {frames}, but must be a time such as 5m");
        }
        if let Some(frames @ Span::Frames(_)) = self.allowed_silence() {
            bail!("the hold of signal_loss is {frames}, but a silence has no frames; give a time");
        }
        let needs_broker = self.home_assistant.is_some() || self.thin_edge.is_some();
        ensure!(
            !needs_broker || self.mqtt.url.is_some(),
            "[home_assistant] and [thin_edge] need a broker; set `url` under [mqtt]"
        );
        Ok(())
    }

    /// The name that was given, or else the default.
    pub(super) fn device(&self) -> String {
        self.device.clone().unwrap_or_else(|| device::default_name(&self.camera()))
    }

    /// What tells this camera from the host's others, and is least likely to change.
    fn camera(&self) -> String {
        let whole = |path: &Path| {
            let path = std::path::absolute(path).unwrap_or_default();
            path.components().collect::<PathBuf>().display().to_string()
        };
        let source = self.source.as_deref().filter(|source| *source != "-");
        match (&self.state_dir, source) {
            (Some(folder), _) => whole(folder),
            (None, Some(source)) if source.contains("://") => source::identity(source),
            (None, Some(source)) => whole(Path::new(source.trim_start_matches("unix:"))),
            (None, None) => self.baseline.as_deref().map(whole).unwrap_or_default(),
        }
    }

    pub(super) fn settings(&self) -> Settings {
        let mut settings = Settings::new(self.preset.unwrap_or_default());
        for (&alert, options) in &self.alerts {
            settings[alert] = options.applied_to(settings[alert]);
        }
        settings
    }

    /// The hold of `signal_loss`, if the user has set one.
    pub(super) fn allowed_silence(&self) -> Option<Span> {
        self.alerts.get(&Alert::SignalLoss)?.hold
    }

    pub(super) fn regions(&self) -> Result<Vec<Region>> {
        ensure!(self.ignore.len() <= MAX_REGIONS, "at most {MAX_REGIONS} regions can be ignored");
        let parse = |text: &String| text.parse().with_context(|| format!("cannot ignore {text:?}"));
        self.ignore.iter().map(parse).collect()
    }

    pub(super) fn telemetry_interval(&self) -> Option<Duration> {
        match self.telemetry {
            Some(Span::Time(interval)) => Some(interval).filter(|interval| !interval.is_zero()),
            _ => Some(Duration::from_secs(300)),
        }
    }

    pub(super) fn outbox_events(&self) -> usize {
        self.outbox_events.unwrap_or(2000)
    }

    pub(super) fn evidence_frames(&self) -> usize {
        self.evidence_frames.unwrap_or(100)
    }
}
