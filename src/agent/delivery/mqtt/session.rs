//! One connection to the broker. Each message is acknowledged before the next is sent, which keeps
//! their order with any broker.

use std::time::Duration;

use anyhow::{Context, Result};
use rumqttc::mqttbytes::Error::PayloadSizeLimitExceeded;
use rumqttc::{
    AsyncClient, ConnectionError, Event, EventLoop, LastWill, Outgoing, Packet, Publish, QoS,
    StateError,
};
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;
use tracing::warn;

use super::link::{Closing, Route};
use super::{Backoff, explain, options};
use crate::agent::delivery::tray::SharedTray;
use crate::integrations::Update;
use crate::message::{Payload, Topic};

/// For a connection or an acknowledgement: enough for a satellite link.
const PATIENCE: Duration = Duration::from_secs(30);
/// Messages on subscribed topics that may wait for an answer. More are dropped.
const MOST_TRIGGERS: usize = 4;

/// Returns `Ok` when the link has closed as asked.
pub(super) async fn run(
    route: &mut Route,
    tray: &SharedTray,
    closing: Closing,
    backoff: &mut Backoff,
) -> Result<()> {
    let mut options = route.options.client_options(&format!("lenswatch-{}", route.device))?;
    let status = Topic::Status.of(&route.device);
    options.set_last_will(LastWill::new(status, "offline", QoS::AtLeastOnce, true));
    let (client, mut event_loop) = options::client(options, PATIENCE);
    event_loop.poll().await.map_err(explain)?;
    backoff.connected();
    tray.lock().connected = true;

    let acknowledged = Notify::new();
    let (trigger, triggers) = mpsc::channel(MOST_TRIGGERS);
    let mut session = Session { route, tray, client, acknowledged: &acknowledged };
    let ended = tokio::select! {
        biased;
        Err(error) = session.talk(triggers, closing) => return Err(error),
        ended = listen(&mut event_loop, &acknowledged, trigger) => ended,
    };
    if let Err(ConnectionError::MqttState(StateError::Deserialization(PayloadSizeLimitExceeded(
        size,
    )))) = &ended
    {
        // If it is retained, it would end every connection.
        warn!("a subscribed topic carries a message of {size} bytes, so it is no longer read");
        route.may_subscribe = false;
    }
    ended.map_err(explain)
}

/// Drives the connection. `poll` must not be cancelled midway, so this is a future of its own.
async fn listen(
    event_loop: &mut EventLoop,
    acknowledged: &Notify,
    triggers: mpsc::Sender<Publish>,
) -> Result<(), ConnectionError> {
    loop {
        match event_loop.poll().await? {
            Event::Incoming(Packet::PubAck(_) | Packet::PubComp(_)) => acknowledged.notify_one(),
            Event::Incoming(Packet::Publish(message)) => drop(triggers.try_send(message)),
            Event::Outgoing(Outgoing::Disconnect) => return Ok(()),
            _ => {}
        }
    }
}

struct Session<'a> {
    route: &'a mut Route,
    tray: &'a SharedTray,
    client: AsyncClient,
    acknowledged: &'a Notify,
}

impl Session<'_> {
    async fn talk(
        &mut self,
        mut triggers: mpsc::Receiver<Publish>,
        mut closing: Closing,
    ) -> Result<()> {
        self.greet().await?;
        loop {
            let last_round = closing.borrow_and_update().is_some();
            self.send_events().await?;
            self.send_state().await?;
            self.send_telemetry().await?;
            if last_round {
                return self.take_leave().await;
            }
            tokio::select! {
                () = self.tray.changed.notified() => {}
                _ = closing.changed() => {}
                Some(Publish { topic, payload, .. }) = triggers.recv() => {
                    self.integrate(Update::Received { topic: &topic, payload: &payload }).await?;
                }
            }
        }
    }

    /// The broker may have forgotten everything. The state goes ahead of any backlog.
    async fn greet(&mut self) -> Result<()> {
        self.send(Topic::Status, b"online".into()).await?;
        if self.route.may_subscribe {
            for topic in self.route.integrations.subscriptions() {
                self.client.subscribe(topic, QoS::AtMostOnce).await?;
            }
        }
        self.tray.lock().forget_sent_state();
        self.send_state().await?;
        self.integrate(Update::Connected).await
    }

    /// A clean disconnect discards the last will, so its message is sent by hand.
    async fn take_leave(&mut self) -> Result<()> {
        self.integrate(Update::Stopping).await?;
        self.send(Topic::Status, b"offline".into()).await?;
        Ok(self.client.disconnect().await?)
    }

    async fn send_events(&mut self) -> Result<()> {
        loop {
            let Some(event) = self.tray.lock().outbox.oldest() else { return Ok(()) };
            self.send(Topic::Events, event.encode(self.route.encoding)).await?;
            self.tray.lock().outbox.acknowledge(&event);
        }
    }

    async fn send_state(&mut self) -> Result<()> {
        let Some(state) = self.tray.lock().unsent_state() else { return Ok(()) };
        self.send(Topic::State, state.encode(self.route.encoding)).await?;
        self.integrate(Update::State(&state)).await
    }

    async fn send_telemetry(&mut self) -> Result<()> {
        let Some(telemetry) = self.tray.lock().take_telemetry() else { return Ok(()) };
        self.send(Topic::Telemetry, telemetry.encode(self.route.encoding)).await?;
        self.integrate(Update::Telemetry(&telemetry)).await
    }

    async fn integrate(&mut self, update: Update<'_>) -> Result<()> {
        for message in self.route.integrations.update(update) {
            self.publish(message.topic, message.payload.into(), message.qos, message.retain)
                .await?;
        }
        Ok(())
    }

    async fn send(&self, topic: Topic, payload: Vec<u8>) -> Result<()> {
        let qos = if topic == Topic::Telemetry { QoS::AtMostOnce } else { QoS::AtLeastOnce };
        let retain = matches!(topic, Topic::State | Topic::Status);
        self.publish(topic.of(&self.route.device), payload, qos, retain).await
    }

    async fn publish(&self, topic: String, payload: Vec<u8>, qos: QoS, retain: bool) -> Result<()> {
        self.client.publish(topic, qos, retain, payload).await?;
        if qos != QoS::AtMostOnce {
            let answer = timeout(PATIENCE, self.acknowledged.notified());
            answer.await.context("the broker did not acknowledge a message")?;
        }
        Ok(())
    }
}
