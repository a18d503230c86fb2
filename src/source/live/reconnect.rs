//! Opens a camera again whenever it fails, ends or falls silent.

use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};
use tracing::{info, warn};

use crate::source::input::PATIENCE;
use crate::source::{Progress, Sample, Source};

const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// Frames for this long count as a recovery, which resets the delay.
const STABLE: Duration = Duration::from_secs(30);
/// A camera may hang without any error.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub(in crate::source) struct Reconnecting<S, F> {
    name: String,
    /// Whether a failure is final. The first frame ends that.
    fail_fast: bool,
    open: F,
    source: Option<S>,
    /// When the source was opened, or will be.
    opening: Instant,
    last_frame: Option<Instant>,
    /// Since the last recovery.
    failures: u32,
    failure_is_logged: bool,
}

impl<S: Source, F: FnMut() -> Result<S> + Send> Reconnecting<S, F> {
    /// The first opening's error is always passed on: it is likely a mistake in the set-up.
    pub fn new(name: String, fail_fast: bool, mut open: F) -> Result<Self> {
        let (source, opening) = (Some(open()?), Instant::now());
        Ok(Self {
            name,
            fail_fast,
            open,
            source,
            opening,
            last_frame: None,
            failures: 0,
            failure_is_logged: false,
        })
    }

    fn try_read(&mut self, sample: &mut Sample) -> Result<Progress> {
        let Some(source) = &mut self.source else {
            match self.opening.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(PATIENCE)),
                None => self.source = Some((self.open)()?),
            }
            return Ok(Progress::Idle);
        };
        let progress = source.read(sample)?;
        match progress {
            Progress::Ready => self.note_frame(),
            Progress::End => return Err(anyhow!("the stream ended")),
            Progress::Idle
                if self.last_frame.unwrap_or(self.opening).elapsed() > LONGEST_SILENCE =>
            {
                return Err(anyhow!("no frame came for {} s", LONGEST_SILENCE.as_secs()));
            }
            Progress::Idle => {}
        }
        Ok(progress)
    }

    fn note_frame(&mut self) {
        (self.last_frame, self.fail_fast) = (Some(Instant::now()), false);
        if std::mem::take(&mut self.failure_is_logged) {
            info!("{} is back", self.name);
        }
        if self.opening.elapsed() > STABLE {
            self.failures = 0;
        }
    }

    fn back_off(&mut self, why: &Error) {
        let delay =
            FIRST_DELAY.saturating_mul(2u32.saturating_pow(self.failures)).min(LONGEST_DELAY);
        (self.source, self.last_frame) = (None, None);
        self.opening = Instant::now() + delay.mul_f32(1.0 - fastrand::f32() / 4.0);
        self.failures = self.failures.saturating_add(1);
        if self.failures.is_power_of_two() {
            warn!("cannot read {} (attempt {}; will try again): {why:#}", self.name, self.failures);
            self.failure_is_logged = true;
        }
    }
}

impl<S: Source, F: FnMut() -> Result<S> + Send> Source for Reconnecting<S, F> {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        self.try_read(sample).or_else(|why| {
            if self.fail_fast {
                return Err(why);
            }
            self.back_off(&why);
            Ok(Progress::Idle)
        })
    }
}
