//! An ordinary MQTT client, which hears of alerts as an operator's software would.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use rumqttc::{Client, Connection, Event, MqttOptions, Packet, QoS};

use crate::message::EventMessage;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Subscriber {
    /// The connection ends when its client is dropped.
    _client: Client,
    connection: Connection,
}

impl Subscriber {
    /// Returns once the broker has confirmed the subscription.
    pub fn new(broker: SocketAddr, topic: &str) -> Result<Self> {
        let mut options = MqttOptions::new("subscriber", broker.ip().to_string(), broker.port());
        // It pings only while it waits for an event.
        options.set_keep_alive(Duration::from_secs(3600));
        let (client, mut connection) = Client::new(options, 1);
        connection.eventloop.network_options.set_connection_timeout(PATIENCE.as_secs());
        client.subscribe(topic, QoS::AtLeastOnce)?;
        let mut subscriber = Self { _client: client, connection };
        while !matches!(subscriber.next()?, Event::Incoming(Packet::SubAck(_))) {}
        Ok(subscriber)
    }

    /// Waits for the next event.
    pub fn receive(&mut self) -> Result<EventMessage> {
        loop {
            if let Event::Incoming(Packet::Publish(publish)) = self.next()? {
                return Ok(serde_json::from_slice(&publish.payload)?);
            }
        }
    }

    fn next(&mut self) -> Result<Event> {
        let event = self.connection.recv_timeout(PATIENCE).ok();
        event.context("the demo's broker has gone silent")?.context("lost the demo's broker")
    }
}
