//! The baseline in use, and those that `rollback` can restore.
//!
//! The user's file is never overwritten. Baselines that the agent makes are kept in the state
//! folder, and `history.json` lists them; replacing that one file is what changes the baseline.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::usage::Usage;
use crate::agent::config::Config;
use crate::agent::folder;
use crate::calibrate::StoredBaseline;

/// How many of the agent's own baselines are kept, the one in use included.
const MOST_KEPT: usize = 5;
const HISTORY: &str = "history.json";
const OWN_PREFIX: &str = "baseline-";

#[derive(Clone, Default)]
pub struct Shelf {
    folder: Option<PathBuf>,
    configured_path: Option<PathBuf>,
    configured: Option<Arc<StoredBaseline>>,
    /// Made from the configured one, oldest first.
    own: Vec<Arc<StoredBaseline>>,
    /// Whether the agent itself learned the configured one.
    learned_here: bool,
    pub usage: Usage,
}

#[derive(Default, Serialize, Deserialize)]
struct History {
    v: u8,
    configured: Option<String>,
    own: Vec<String>,
    learned_here: bool,
    least_used: Vec<usize>,
}

/// A baseline's id, as payloads give it.
pub fn id(baseline: &StoredBaseline) -> String {
    format!("{:08x}", baseline.view().id)
}

impl Shelf {
    /// A configured file that has changed since the history was written takes the history's place.
    pub fn load(config: &Config) -> Result<Self> {
        let mut shelf = Self { folder: config.state_dir.clone(), ..Self::default() };
        if let Some(path) = &config.baseline {
            let is_to_be_learned = config.learn.is_some() && !path.try_exists().unwrap_or(true);
            shelf.configured_path = Some(path.clone());
            if !is_to_be_learned {
                shelf.configured = Some(Arc::new(StoredBaseline::load(path)?));
            }
        }
        if let Some(folder) = &config.state_dir {
            shelf.restore(folder).with_context(|| {
                format!(
                    "cannot restore the baseline (delete {} to start over)",
                    folder.join(HISTORY).display()
                )
            })?;
        }
        ensure!(
            shelf.current().is_some() || config.learn.is_some(),
            "there is no baseline; give --baseline FILE, or --learn DURATION to record one, or a --config that does"
        );
        Ok(shelf)
    }

    fn restore(&mut self, folder: &Path) -> Result<()> {
        let Some(bytes) = folder::read(&folder.join(HISTORY))? else { return Ok(()) };
        let history: History = serde_json::from_slice(&bytes)?;
        ensure!(history.v == 1, "its format is v{}, but this build reads v1", history.v);
        if history.configured != self.configured.as_deref().map(id) {
            if !history.own.is_empty() {
                warn!(
                    "the configured baseline has changed, so it replaces what was accepted or learned here"
                );
            }
            return Ok(());
        }
        let load = |id: &String| StoredBaseline::load(&own_path(folder, id)).map(Arc::new);
        if let Some((current, earlier)) = history.own.split_last() {
            self.own = earlier.iter().flat_map(load).chain([load(current)?]).collect();
        }
        self.learned_here = history.learned_here;
        self.usage = Usage::new(history.least_used);
        Ok(())
    }

    pub fn current(&self) -> Option<&Arc<StoredBaseline>> {
        self.own.last().or(self.configured.as_ref())
    }

    pub fn current_id(&self) -> Option<String> {
        self.current().map(|baseline| id(baseline))
    }

    pub fn current_path(&self) -> Option<PathBuf> {
        match self.own.last() {
            Some(own) => Some(own_path(self.folder.as_ref()?, &id(own))),
            None => self.configured.as_ref().and(self.configured_path.clone()),
        }
    }

    pub fn configured_id(&self) -> Option<String> {
        self.configured.as_deref().map(id)
    }

    /// The configured baseline, if it was made from a model's outputs alone, and elsewhere.
    pub fn desk(&self) -> Option<&Arc<StoredBaseline>> {
        let has_no_picture = |baseline: &&Arc<StoredBaseline>| baseline.view().features.is_none();
        self.configured.as_ref().filter(has_no_picture).filter(|_| !self.learned_here)
    }

    /// Whether `--learn` has anything to do.
    pub fn needs_learning(&self) -> bool {
        self.own.is_empty() && (self.configured.is_none() || self.desk().is_some())
    }

    /// Makes `baseline` the one in use. The first is written to the configured file, if it can be.
    pub fn push(&mut self, baseline: StoredBaseline, usage: Usage) {
        self.usage = usage;
        let vacant =
            self.configured_path.as_ref().filter(|path| self.current().is_none() && !path.exists());
        match vacant.map(|path| baseline.save(path)) {
            Some(Ok(())) => (self.configured, self.learned_here) = (Some(Arc::new(baseline)), true),
            failure => {
                if let Some(Err(error)) = failure {
                    warn!("{error:#}");
                }
                self.own.push(Arc::new(baseline));
                self.own.drain(..self.own.len().saturating_sub(MOST_KEPT));
            }
        }
    }

    /// Goes back to the baseline before this one.
    pub fn pop(&mut self) -> Result<()> {
        let count = self.own.len() + usize::from(self.configured.is_some());
        ensure!(count > 1, "there is no earlier baseline to go back to");
        self.own.pop();
        self.usage = Usage::default();
        Ok(())
    }

    /// Writes the baselines, then the history that names them, then deletes those that it does not.
    pub fn save(&self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        let own: Vec<_> = self.own.iter().map(|baseline| id(baseline)).collect();
        let paths: Vec<_> = own.iter().map(|id| own_path(folder, id)).collect();
        for (baseline, path) in self.own.iter().zip(&paths) {
            if folder::read(path)?.as_deref() != Some(baseline.bytes()) {
                baseline.save(path)?;
            }
        }
        let history = History {
            v: 1,
            configured: self.configured_id(),
            own,
            learned_here: self.learned_here,
            least_used: self.usage.least_used().to_vec(),
        };
        folder::write(&folder.join(HISTORY), Some(&serde_json::to_vec(&history)?))?;
        let files = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let unlisted =
            files.filter(|path| is_own(path) && !paths.contains(path) && !self.is_configured(path));
        unlisted.into_iter().try_for_each(|path| folder::write(&path, None))
    }

    fn is_configured(&self, path: &Path) -> bool {
        self.configured_path
            .as_ref()
            .is_some_and(|configured| configured.file_name() == path.file_name())
    }
}

fn own_path(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!("{OWN_PREFIX}{id}.own.lwb"))
}

fn is_own(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.is_some_and(|name| name.starts_with(OWN_PREFIX) && name.ends_with(".own.lwb"))
}
