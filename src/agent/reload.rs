//! Reading the configuration and the baseline again, on SIGHUP.

use anyhow::{Context, Result};
use tracing::{info, warn};

use super::config::{Config, Invocation};
use super::delivery::courier::{Note, Outlets};
use super::learning::lesson::Purpose;
use super::learning::shelf::Shelf;
use super::{Agent, Command, learning, service};

/// Each refusal on this subject is logged, since each answers a signal.
pub(super) const SUBJECT: &str = "reload";

/// A configuration and all that it names, found to be sound.
pub(super) struct Reloaded {
    config: Config,
    shelf: Shelf,
    outlets: Outlets,
}

impl Agent {
    pub(super) fn reload(&mut self, invocation: &Invocation) {
        self.is_changing = true;
        service::reloading();
        let (invocation, old, inbox) =
            (invocation.clone(), self.config.clone(), self.to_inbox.clone());
        self.worker
            .run(move || drop(inbox.send(Command::Reloaded(Box::new(read(&invocation, old))))));
    }

    pub(super) fn adopt_reload(&mut self, reloaded: Result<Reloaded>) {
        self.is_changing = false;
        let outcome = reloaded.map(|reloaded| self.apply(reloaded));
        self.post.report(SUBJECT, outcome.context("the reload failed, so the old settings stay"));
        service::ready();
    }

    fn apply(&mut self, Reloaded { config, shelf, outlets }: Reloaded) {
        // A log rotation may send SIGHUP daily, and should not cost the monitor its evidence.
        let is_new_baseline = shelf.configured_id() != self.shelf.configured_id();
        self.is_stale |= config.settings() != self.config.settings();
        self.config = config;
        self.meter.hasten(&self.config);
        self.post.send(Note::Outlets(Box::new(outlets)));
        if is_new_baseline {
            self.shelf = shelf;
            self.set_lesson(learning::lesson_at_start(&self.config, &self.shelf));
        } else if let (Some(lesson), Some(goal)) = (&mut self.lesson, self.config.learn)
            && lesson.purpose == Purpose::First
        {
            lesson.goal = goal;
        }
        self.announce();
        info!(
            "reloaded; the baseline is {}",
            self.shelf.current_id().as_deref().unwrap_or("being learned")
        );
    }
}

fn read(invocation: &Invocation, old: Config) -> Result<Reloaded> {
    let new = invocation.load()?;
    if (&new.source, &new.feed, &new.state_dir) != (&old.source, &old.feed, &old.state_dir)
        || new.device != old.device
    {
        warn!("a change of the source, the model, the device or the state folder takes a restart");
    }
    let Config { source, feed, device, state_dir, .. } = old;
    let config = Config { source, feed, device, state_dir, ..new };
    Ok(Reloaded {
        shelf: Shelf::load(&config)?,
        outlets: Outlets::new(&config, &config.device())?,
        config,
    })
}
