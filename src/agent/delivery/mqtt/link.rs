//! A thread that stays connected to the broker for as long as the agent runs.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Backoff, MqttOptions, session};
use crate::agent::config::Config;
use crate::agent::delivery::tray::SharedTray;
use crate::integrations::Integrations;
use crate::message::Encoding;

/// The wait between tries while the last events are being delivered.
const HURRIED_WAIT: Duration = Duration::from_millis(500);

/// Where messages go, and in what form.
pub struct Route {
    pub(super) options: MqttOptions,
    pub(super) device: String,
    pub(super) encoding: Encoding,
    pub(super) integrations: Integrations,
    /// False once a subscribed topic has brought a message too long to read.
    pub(super) may_subscribe: bool,
}

impl Route {
    /// `None` without a broker. It refuses settings with which no connection could be tried.
    pub fn new(config: &Config, device: &str) -> Result<Option<Self>> {
        if config.mqtt.url.is_none() {
            return Ok(None);
        }
        config.mqtt.client_options(device)?;
        let (home_assistant, thin_edge) =
            (config.home_assistant.as_ref(), config.thin_edge.as_ref());
        Ok(Some(Self {
            options: config.mqtt.clone(),
            device: device.to_owned(),
            encoding: config.payload.unwrap_or_default(),
            integrations: Integrations::new(device, home_assistant, thin_edge)?,
            may_subscribe: true,
        }))
    }
}

/// Holds the time that is left for delivery, once the link is to close.
pub(super) type Closing = watch::Receiver<Option<Duration>>;

pub struct Link {
    closing: watch::Sender<Option<Duration>>,
    thread: JoinHandle<()>,
}

impl Link {
    pub fn start(route: Route, tray: Arc<SharedTray>) -> Result<Self> {
        let (closing, receiver) = watch::channel(None);
        let runtime = super::runtime()?;
        let thread = thread::Builder::new().name("mqtt".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    () = stay_connected(route, &tray, receiver.clone()) => {}
                    () = run_out_of_time(receiver) => {}
                }
            });
            tray.lock().connected = false;
            // A name lookup that hangs is not waited for.
            runtime.shutdown_background();
        })?;
        Ok(Self { closing, thread })
    }

    /// Delivers what it can within `grace`, says `offline` and disconnects.
    pub fn close(self, grace: Duration) {
        self.closing.send_replace(Some(grace));
        self.thread.join().ok();
    }
}

async fn run_out_of_time(mut closing: Closing) {
    let grace = closing.wait_for(Option::is_some).await.ok().and_then(|grace| *grace);
    sleep(grace.unwrap_or_default()).await;
}

async fn stay_connected(mut route: Route, tray: &SharedTray, mut closing: Closing) {
    let mut backoff = Backoff::new(route.options.broker());
    while let Err(error) = session::run(&mut route, tray, closing.clone(), &mut backoff).await {
        tray.lock().connected = false;
        let wait = backoff.failed(&format_args!("{error:#}"));
        let hurried = closing.borrow_and_update().is_some();
        if !hurried {
            tokio::select! {
                () = sleep(wait) => {}
                _ = closing.changed() => {}
            }
        }
        if closing.borrow().is_some() && tray.lock().outbox.depth() == 0 {
            return;
        }
        if hurried {
            sleep(HURRIED_WAIT).await;
        }
    }
}
