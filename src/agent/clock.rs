//! The wall clock, which only labels events. Every duration is measured on the monotonic one.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// From the start of 2026 to the start of 2200. A board without a battery boots before that.
const PLAUSIBLE_SECONDS: std::ops::Range<u64> = 1_767_225_600..7_258_118_400;

/// The time since 1970, unless the clock is plainly unset.
pub(super) fn since_epoch(time: SystemTime) -> Option<Duration> {
    let elapsed = time.duration_since(UNIX_EPOCH).ok()?;
    PLAUSIBLE_SECONDS.contains(&elapsed.as_secs()).then_some(elapsed)
}

/// RFC 3339 in UTC, unless the clock is plainly unset.
pub(super) fn label(time: SystemTime) -> Option<String> {
    since_epoch(time).map(|_| humantime::format_rfc3339_seconds(time).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unset_clock_gives_no_time() {
        let at = |seconds| label(UNIX_EPOCH + Duration::from_secs(seconds));
        assert_eq!(at(0), None);
        assert_eq!(at(1_000_000_000_000), None);
        assert_eq!(label(UNIX_EPOCH - Duration::from_secs(600)), None);
        assert_eq!(at(1_798_880_400).unwrap(), "2027-01-02T09:00:00Z");
    }
}
