//! A pause, which outlives a restart: a line that is stopped for the night is still stopped.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{clock, folder};

#[derive(Clone, Copy)]
pub(super) struct Pause {
    /// `None` for a pause until `resume`.
    pub until: Option<Instant>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    seconds: Option<u32>,
    /// In Unix seconds, if the clock was set.
    began: Option<u64>,
}

impl Saved {
    /// A clock that is unset or has gone back cannot make it longer than was asked.
    fn left(&self, now: SystemTime) -> Option<Duration> {
        let now = clock::since_epoch(now).map(|now| now.as_secs());
        let passed = now.zip(self.began).map_or(0, |(now, began)| now.saturating_sub(began));
        self.seconds.map(|seconds| Duration::from_secs(u64::from(seconds).saturating_sub(passed)))
    }
}

impl Pause {
    pub fn lasting(length: Option<Duration>) -> Self {
        Self { until: length.map(|length| Instant::now() + length) }
    }

    /// A file that cannot be read is no pause: when in doubt, the agent watches.
    pub fn load(state_dir: &Path) -> Option<Self> {
        let saved: Saved = serde_json::from_slice(&folder::read(&path(state_dir)).ok()??).ok()?;
        Some(Self::lasting(saved.left(SystemTime::now())))
    }

    /// Records a pause, or that there is none.
    pub fn save(pause: Option<Self>, state_dir: &Path) -> Result<()> {
        let saved = pause.map(|pause| Saved {
            seconds: pause.left().map(|left| left.as_secs() as u32),
            began: clock::since_epoch(SystemTime::now()).map(|now| now.as_secs()),
        });
        let bytes = saved.as_ref().map(serde_json::to_vec).transpose()?;
        folder::write(&path(state_dir), bytes.as_deref())
    }

    pub fn left(&self) -> Option<Duration> {
        self.until.map(|until| until.saturating_duration_since(Instant::now()))
    }
}

fn path(state_dir: &Path) -> PathBuf {
    state_dir.join("pause.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_jumps_never_lengthens_a_pause() {
        const BEGAN: u64 = 1_800_000_000;
        let saved = Saved { seconds: Some(3600), began: Some(BEGAN) };
        let left =
            |now| saved.left(SystemTime::UNIX_EPOCH + Duration::from_secs(now)).unwrap().as_secs();
        assert_eq!([0, BEGAN - 600, BEGAN + 600, BEGAN + 7200].map(left), [3600, 3600, 3000, 0]);
    }
}
