//! How long nothing has arrived, and whether that is long for this stream.

use std::time::{Duration, Instant};

/// A stream may miss a few frames before its signal counts as lost.
const INTERVALS_ALLOWED: u32 = 4;

pub(super) struct Silence {
    since: Instant,
    /// The frame interval that the stream is known to have.
    pub expected: Duration,
    last_gaps: [Duration; 3],
}

impl Silence {
    pub fn new(now: Instant) -> Self {
        Self { since: now, expected: Duration::ZERO, last_gaps: Default::default() }
    }

    pub fn frame_arrived(&mut self, now: Instant) {
        self.last_gaps = [self.last_gaps[1], self.last_gaps[2], self.length(now)];
        self.restart(now);
    }

    pub fn restart(&mut self, now: Instant) {
        self.since = now;
    }

    pub fn length(&self, now: Instant) -> Duration {
        now.saturating_duration_since(self.since)
    }

    /// Only a pace that several frames have kept counts, so an outage excuses no later one.
    pub fn is_usual(&self, now: Instant) -> bool {
        let observed = self.last_gaps.into_iter().min().unwrap_or_default();
        self.length(now) <= self.expected.max(observed).saturating_mul(INTERVALS_ALLOWED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowance_follows_a_slow_stream_but_not_an_outage() {
        let start = Instant::now();
        let minute = |minutes: u64| start + Duration::from_secs(60 * minutes);
        let after = |arrivals: &[u64]| {
            let mut silence = Silence::new(start);
            arrivals.iter().for_each(|&at| silence.frame_arrived(minute(at)));
            silence
        };
        let slow = after(&[15, 30, 45]);
        assert!(slow.is_usual(minute(90)) && !slow.is_usual(minute(110)));
        assert!(!after(&[0, 0, 600]).is_usual(minute(601)));
    }
}
