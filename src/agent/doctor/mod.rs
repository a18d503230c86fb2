//! Tries each thing that the agent needs, and says what to fix.

mod report;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};

pub use report::Report;

use super::config::{Config, Invocation};
use super::control::{self, Request, Status};
use super::delivery::courier::Outlets;
use super::delivery::outbox::Outbox;
use super::learning::shelf::Shelf;
use super::{clock, delivery::mqtt, learning, run};
use crate::baseline::Baseline;
use crate::feed::{Feed, Step};
use crate::message::wording;
use crate::model::Model;
use crate::monitor::{Alert, Hold, Monitor};

/// A camera may take some frames to set its exposure, so a fault must hold for half of these.
const TRIAL_FRAMES: u32 = 30;
const TRIAL_TIME: Duration = Duration::from_secs(10);
/// Room for a full outbox, a checkpoint and the baselines, each while it is being replaced.
const ROOM_BYTES: u64 = 32 << 20;

/// With `config_only`, it touches no camera, model, broker or state folder.
pub(crate) fn examine(invocation: &Invocation, config_only: bool) -> Report {
    let mut report = Report::default();
    let config = invocation.load().and_then(|config| {
        Outlets::new(&config, &config.device())?;
        Ok(config)
    });
    let describe = |config: &Config| format!("the device is {}", config.device());
    let Some(config) = report.take("configuration", config, describe).filter(|_| !config_only)
    else {
        return report;
    };
    let shelf =
        report.take("baseline", Shelf::load(&config), describe_baseline).unwrap_or_default();
    let running =
        config.state_dir.as_deref().and_then(|dir| control::ask(dir, &Request::Status).ok());
    let has_model = examine_model(&mut report, &config, &shelf);
    match running {
        // It holds the camera or the socket, and must not be disturbed.
        Some(reply) => report.add("source", judge_running(&reply.status)),
        None if has_model => report.add("source", try_source(&config, &shelf)),
        None => report.skip("source", "it is tried once the model loads"),
    }
    match &config.state_dir {
        Some(folder) => report.add("state folder", try_state_folder(folder)),
        None => report
            .skip("state folder", "there is none, so nothing persists and `ctl` cannot be used"),
    }
    let time = clock::label(SystemTime::now());
    report.add(
        "clock",
        time.context("it is unset, so events carry no time and TLS fails; turn on NTP"),
    );
    match config.mqtt.url {
        Some(_) => report.add("broker", try_broker(&config)),
        None => report.skip("broker", "there is none, so events are only printed"),
    }
    report
}

fn describe_baseline(shelf: &Shelf) -> String {
    let Some((baseline, path)) = shelf.current().zip(shelf.current_path()) else {
        return "there is none yet, and one will be learned".into();
    };
    let Baseline { id, origin, normals, .. } = baseline.view();
    format!(
        "{id:08x} in {} (frames: {}, normals: {})",
        path.display(),
        origin.frames,
        normals.len()
    )
}

/// Returns whether the source can be tried.
fn examine_model(report: &mut Report, config: &Config, shelf: &Shelf) -> bool {
    if config.feed.model.model.is_none() {
        report.skip("model", "none is run here");
        return true;
    }
    let tables = shelf.current().and_then(|baseline| baseline.view().model);
    let loaded =
        Model::load(&config.feed.model, tables.and_then(|tables| tables.preprocessing).as_ref());
    report.take("model", loaded, |_| "it loads and runs".into()).is_some()
}

fn judge_running(status: &Status) -> Result<String> {
    let alerts = status.state.active.iter().filter(|event| is_about_setup(event.alert));
    let alerts = alerts.map(|event| format!("{}: {}", event.alert, event.account.message));
    let troubles: Vec<_> = alerts.chain(status.state.problems.iter().cloned()).collect();
    ensure!(troubles.is_empty(), "the running agent reports {}", troubles.join("; "));
    Ok(format!("the running agent has seen {} frames", status.frames))
}

fn is_about_setup(alert: Alert) -> bool {
    alert.is_camera_fault() || matches!(alert, Alert::SignalLoss | Alert::InputMismatch)
}

fn try_source(config: &Config, shelf: &Shelf) -> Result<String> {
    let stored = shelf.current().map(Arc::as_ref);
    let mut feed = run::open_feed(config, &learning::ignored(config, shelf, None), stored)?;
    let baseline = stored.map(|stored| stored.view()).unwrap_or_default();
    let trial = Trial::of(&mut feed, config, &baseline)?;
    ensure!(
        trial.frames > 0,
        "no frame came within {TRIAL_TIME:?}. {}",
        wording::advice(Alert::SignalLoss)
    );
    if let Some(goal) = config.learn.filter(|_| shelf.needs_learning()) {
        learning::check_goal(goal, trial.is_timed)?;
    }
    if let Some((alert, message)) = trial.troubles.first() {
        bail!("{alert}: {message}");
    }
    let size =
        trial.size.map(|[width, height]| format!(" of {width}x{height}")).unwrap_or_default();
    let outputs = if trial.has_outputs { "with" } else { "without" };
    Ok(format!("read {} frames{size}, {outputs} model outputs", trial.frames))
}

/// What a few frames show.
#[derive(Default)]
struct Trial {
    frames: u32,
    size: Option<[u32; 2]>,
    has_outputs: bool,
    is_timed: bool,
    troubles: Vec<(Alert, String)>,
}

impl Trial {
    fn of(feed: &mut Feed, config: &Config, baseline: &Baseline) -> Result<Self> {
        let mut settings = config.settings();
        for alert in Alert::ALL.into_iter().filter(|&alert| alert.is_camera_fault()) {
            settings[alert].hold = Hold::Frames(TRIAL_FRAMES / 2);
        }
        let mut memory = vec![0.0; Monitor::memory_len(baseline)];
        let mut monitor = Monitor::new(baseline, settings, &mut memory)?;
        let (mut trial, began) = (Self::default(), Instant::now());
        while trial.frames < TRIAL_FRAMES && began.elapsed() < TRIAL_TIME {
            let seen = match feed.next()? {
                Step::Item(item) => item.observation,
                Step::Idle => continue,
                Step::End => break,
            };
            trial.frames += 1;
            trial.size = seen.fingerprint.map(|fingerprint| fingerprint.size).or(trial.size);
            trial.has_outputs |= seen.outputs.is_some();
            trial.is_timed = seen.time.is_some();
            for event in monitor.observe(&seen).iter().filter(|event| is_about_setup(event.alert)) {
                trial.troubles.push((event.alert, wording::account(event, baseline).message));
            }
        }
        trial.troubles.retain(|(alert, _)| monitor.active().any(|active| active == *alert));
        Ok(trial)
    }
}

/// A folder that is not there yet is not made, since it would belong to whoever runs the doctor.
fn try_state_folder(path: &Path) -> Result<String> {
    let whole = std::path::absolute(path)?;
    let nearest = whole.ancestors().find(|folder| folder.exists()).unwrap_or(path);
    tempfile::tempfile_in(nearest)
        .and_then(|mut file| file.write_all(b"probe").and_then(|()| file.sync_all()))
        .with_context(|| {
            format!("cannot write in {}; check its owner and its disk", nearest.display())
        })?;
    let disk = rustix::fs::statvfs(nearest)?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize);
    ensure!(
        free >= ROOM_BYTES,
        "{} has only {} KiB free; make room for 32 MiB",
        path.display(),
        free >> 10
    );
    Ok(format!(
        "{} is writable, and its outbox holds {} event(s)",
        path.display(),
        Outbox::open(path)?.depth()
    ))
}

fn try_broker(config: &Config) -> Result<String> {
    let broker = config.mqtt.broker();
    mqtt::probe(&config.mqtt).with_context(|| format!("cannot log in at {broker}"))?;
    Ok(format!("{broker} accepts the login"))
}
