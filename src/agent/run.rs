//! The agent as a program: a feed, signals and systemd.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tracing::{info, warn};

use super::config::{Config, Invocation};
use super::learning::lesson::Purpose;
use super::service::{self, Service};
use super::state::Input;
use super::{Agent, Listener, Summary, Watch, learning};
use crate::baseline::model::OTHER_CLASSES;
use crate::calibrate::StoredBaseline;
use crate::feed::{Feed, Step};
use crate::frame::Region;

/// Why one monitor's work ended.
#[derive(PartialEq)]
enum Ending {
    Stale,
    Done,
}

/// Watches until the source ends, a signal comes or `stop` is set. SIGHUP loads `invocation` again.
pub(crate) fn run(
    config: Config,
    invocation: &Invocation,
    listener: Listener,
    stop: Arc<AtomicBool>,
) -> Result<Summary> {
    let mut service = Service::start(stop)?;
    let mut agent = Agent::start(config, listener)?;
    let outcome = follow_feed(&mut agent, &mut service, invocation);
    service::stopping();
    let summary = agent.finish();
    outcome.map(|()| summary)
}

pub(super) fn open_feed(
    config: &Config,
    ignore: &[Region],
    baseline: Option<&StoredBaseline>,
) -> Result<Feed> {
    Feed::open(
        config.source.as_slice(),
        &config.feed,
        ignore,
        baseline.map(StoredBaseline::view).as_ref(),
    )
}

fn follow_feed(agent: &mut Agent, service: &mut Service, invocation: &Invocation) -> Result<()> {
    let config = &agent.config;
    let mut feed = open_feed(config, &agent.ignored(), agent.shelf.current().map(Arc::as_ref))?;
    let is_app = config.source.as_deref().is_some_and(|source| source.starts_with("unix:"));
    agent.input = Input {
        is_live: feed.is_live(),
        has_outputs: feed.has_outputs() || is_app,
        interval: config.feed.fps.map(|fps| Duration::from_secs_f64(1.0 / fps)),
        model: feed.model_recipe(),
    };
    if let Some(folder) = &config.state_dir {
        info!("{} keeps its state in {}", agent.device, folder.display());
    }
    warn_of_unused(agent, feed.has_outputs());
    service::ready();
    agent.silence.restart(Instant::now());
    while agent.watch(|watch| follow(watch, &mut feed, service, invocation))? == Ending::Stale {
        feed.set_ignore(&agent.ignored());
        let rebased = feed.rebase(agent.shelf.current().map(|baseline| baseline.view()).as_ref());
        agent.post.report("model", rebased.context("the model does not suit the new baseline"));
        agent.input.model = feed.model_recipe();
    }
    Ok(())
}

/// Says where the user may believe that more is watched, or left out, than is.
fn warn_of_unused(agent: &Agent, is_given_outputs: bool) {
    let Some(baseline) = agent.shelf.current().filter(|_| agent.lesson.is_none()) else { return };
    let baseline = baseline.view();
    if baseline.model.is_some() && !agent.input.has_outputs {
        warn!("the model is not watched, since it is not given; add --model or its outputs");
    }
    if baseline.model.is_none() && is_given_outputs {
        warn!("the model is not watched, since the baseline was recorded without it");
    }
    let asked = agent.config.regions().unwrap_or_default();
    if asked.iter().any(|region| !baseline.origin.ignore.contains(region)) {
        warn!("--ignore takes effect only in a new baseline; record one with it, or relearn");
    }
}

fn follow(
    watch: &mut Watch,
    feed: &mut Feed,
    service: &mut Service,
    invocation: &Invocation,
) -> Result<Ending> {
    let mut may_change_classes =
        watch.agent.lesson.as_ref().is_some_and(|lesson| lesson.purpose != Purpose::First);
    while !service.should_stop() {
        if watch.is_stale() {
            return Ok(Ending::Stale);
        }
        match feed.next()? {
            Step::Item(item) => {
                if let Some(lesson) = &watch.agent.lesson {
                    learning::check_goal(lesson.goal, item.observation.time.is_some())?;
                }
                watch.observe(&item.observation, item.frame.as_ref());
                // A model that is being relearned need not have the old one's classes.
                let model_id = item.observation.model_id.filter(|_| may_change_classes);
                if model_id.is_some_and(|id| id.starts_with(OTHER_CLASSES)) {
                    may_change_classes = false;
                    feed.rebase(None)?;
                }
            }
            Step::Idle => watch.idle(),
            Step::End => break,
        }
        let agent = &mut *watch.agent;
        agent.meter.dropped = feed.dropped() + feed.skipped();
        // An app names its classes only once it has connected.
        if agent.lesson.is_some() && agent.input.model.class_names != feed.class_names() {
            agent.input.model = feed.model_recipe();
        }
        if !agent.is_changing && service.should_reload() {
            agent.reload(invocation);
        }
        service.still_alive();
    }
    watch.send_telemetry(Instant::now());
    Ok(Ending::Done)
}
