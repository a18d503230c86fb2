//! Signals, and systemd's readiness and watchdog. Without systemd the notices go nowhere.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

pub(super) struct Service {
    stop: Arc<AtomicBool>,
    reload: Arc<AtomicBool>,
    /// The time between pings of the watchdog, and the last one.
    watchdog: Option<(Duration, Instant)>,
}

impl Service {
    /// Sets `stop` on SIGTERM and SIGINT.
    pub fn start(stop: Arc<AtomicBool>) -> io::Result<Self> {
        let reload = Arc::default();
        stop_on_signals(&stop)?;
        flag::register(SIGHUP, Arc::clone(&reload))?;
        let watchdog = sd_notify::watchdog_enabled().map(|limit| (limit / 3, Instant::now()));
        Ok(Self { stop, reload, watchdog })
    }

    pub fn should_stop(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// True once for each SIGHUP.
    pub fn should_reload(&self) -> bool {
        self.reload.load(Ordering::Relaxed) && self.reload.swap(false, Ordering::Relaxed)
    }

    /// The watching thread calls this itself, so that the watchdog notices if it hangs.
    pub fn still_alive(&mut self) {
        if let Some((interval, last)) = &mut self.watchdog
            && last.elapsed() >= *interval
        {
            *last = Instant::now();
            notify(&[NotifyState::Watchdog]);
        }
    }
}

/// Sets `stop` on SIGTERM and SIGINT. A second signal does no more than the first, since `timeout`
/// sends each twice: to the process, and to its group.
pub(crate) fn stop_on_signals(stop: &Arc<AtomicBool>) -> io::Result<()> {
    flag::register(SIGTERM, stop.clone())?;
    flag::register(SIGINT, stop.clone()).map(drop)
}

pub(super) fn ready() {
    notify(&[NotifyState::Ready]);
}

/// `Type=notify-reload` wants the time with it.
pub(super) fn reloading() {
    if let Ok(now) = NotifyState::monotonic_usec_now() {
        notify(&[NotifyState::Reloading, now]);
    }
}

pub(super) fn stopping() {
    notify(&[NotifyState::Stopping]);
}

fn notify(states: &[NotifyState]) {
    sd_notify::notify(states).ok();
}
