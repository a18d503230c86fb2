//! How long to wait before connecting again, and what to log meanwhile.

use std::fmt::Display;
use std::time::{Duration, Instant};

use tracing::{info, warn};

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A broker that is only restarting is back within a few tries, so those stay close together.
const EARLY_TRIES: u32 = 20;
const LONGEST_EARLY_WAIT: Duration = Duration::from_secs(8);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A connection that lasts so long ends an outage.
const STABLE: Duration = Duration::from_secs(60);
/// So many brief connections suggest that another client has our id.
const SUSPICIOUS_DROPS: u32 = 3;

/// Capped exponential back-off with jitter. It logs each outage ever more rarely.
pub struct Backoff {
    broker: String,
    failures: u32,
    brief_connections: u32,
    connected_at: Option<Instant>,
}

impl Backoff {
    /// `broker` names it in the log.
    pub fn new(broker: String) -> Self {
        Self { broker, failures: 0, brief_connections: 0, connected_at: None }
    }

    /// The broker has accepted a connection.
    pub fn connected(&mut self) {
        self.connected_at = Some(Instant::now());
        if self.brief_connections < SUSPICIOUS_DROPS {
            info!("connected to the broker {}", self.broker);
        }
    }

    /// A connection failed or ended. Returns how long to wait.
    pub fn failed(&mut self, error: &dyn Display) -> Duration {
        let lasted = self.connected_at.take().map(|since| since.elapsed());
        let wait = self.next_wait(lasted);
        if self.failures.is_power_of_two() {
            warn!("no connection to the broker {} (try {}): {error}", self.broker, self.failures);
        }
        if lasted.is_some() && self.brief_connections == SUSPICIOUS_DROPS {
            warn!(
                "the broker keeps dropping this client soon after it connects; \
                 check for a duplicate client id or --device name"
            );
        }
        wait
    }

    fn next_wait(&mut self, lasted: Option<Duration>) -> Duration {
        match lasted {
            Some(lasted) if lasted >= STABLE => (self.failures, self.brief_connections) = (0, 0),
            Some(_) => self.brief_connections += 1,
            None => {}
        }
        let cap = if self.failures < EARLY_TRIES { LONGEST_EARLY_WAIT } else { LONGEST_WAIT };
        let wait = (FIRST_WAIT * (1 << self.failures.min(8))).min(cap);
        self.failures += 1;
        wait.mul_f32(0.5 + fastrand::f32() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_grow_to_a_cap_and_only_a_stable_connection_resets_them() {
        let mut backoff = Backoff::new(String::new());
        let waits: Vec<_> = (0..100).map(|_| backoff.next_wait(None)).collect();
        assert!(waits[0] <= FIRST_WAIT && waits[4] >= LONGEST_EARLY_WAIT / 2);
        assert!(waits[..20].iter().all(|wait| *wait <= LONGEST_EARLY_WAIT));
        assert!(waits[20..].iter().all(|wait| (LONGEST_WAIT / 2..=LONGEST_WAIT).contains(wait)));
        assert!(waits[20..].iter().any(|wait| *wait != waits[20]), "there is no jitter");
        assert!(backoff.next_wait(Some(Duration::from_secs(1))) >= LONGEST_WAIT / 2);
        assert!(backoff.next_wait(Some(STABLE)) <= FIRST_WAIT);
    }
}
