//! Listens to the broker, and connects again when it goes.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::thread;

use anyhow::{Result, bail, ensure};
use rumqttc::{Client, Event, Packet, QoS, SubscribeFilter, SubscribeReasonCode};

use super::{Moment, Shared};
use crate::agent::{Backoff, MqttOptions};
use crate::message::Topic;

/// MQTT's own limit. Under any lower one, a single large retained message would end every
/// connection. The registry counts and drops such messages.
const LONGEST_PACKET: usize = 256 << 20;
/// How many devices are asked for by name at once.
const QUESTIONS: usize = 32;

/// Refuses bad settings at once. A broker that is down is only waited for.
pub fn start(mqtt: MqttOptions, shared: Shared) -> Result<()> {
    let id = format!("lenswatch-f{:012x}", fastrand::u64(..1 << 48));
    mqtt.client_options(&id)?;
    thread::Builder::new().name("subscriber".into()).spawn(move || {
        let mut backoff = Backoff::new(mqtt.broker());
        loop {
            let Err(error) =
                mqtt.client_options(&id).and_then(|it| listen(it, &shared, &mut backoff));
            shared.lock().outage = Some(format!("{}: {error}", mqtt.broker()));
            thread::sleep(backoff.failed(&error));
        }
    })?;
    Ok(())
}

/// It subscribes at QoS 0. At QoS 1 Mosquitto queues 1,000 messages for a client and drops the
/// rest of a burst, and with a clean session QoS 1 would add nothing to what TCP gives.
fn listen(
    mut options: rumqttc::MqttOptions,
    shared: &Shared,
    backoff: &mut Backoff,
) -> Result<Infallible> {
    options.set_max_packet_size(LONGEST_PACKET, LONGEST_PACKET);
    let (client, mut connection) = Client::new(options, 4 * QUESTIONS);
    let filters = Topic::ALL.map(|topic| SubscribeFilter::new(topic.of("+"), QoS::AtMostOnce));
    client.try_subscribe_many(filters)?;
    let mut subscribed = false;
    let mut questions = Questions { client, asked: VecDeque::new() };
    for event in connection.iter() {
        let Event::Incoming(packet) = event? else { continue };
        let mut registry = shared.lock();
        match packet {
            Packet::Publish(it) => registry.take(&it.topic, &it.payload, it.retain, Moment::now()),
            Packet::ConnAck(_) => registry.connected(Moment::now()),
            Packet::SubAck(ack) if !subscribed => {
                let refused = ack.return_codes.contains(&SubscribeReasonCode::Failure);
                ensure!(
                    !refused,
                    "the broker refused the subscription; let this user read lenswatch/#"
                );
                subscribed = true;
                registry.outage = None;
                backoff.connected();
            }
            Packet::SubAck(_) => questions.answered(),
            _ => {}
        }
        while subscribed && questions.asked.len() < QUESTIONS {
            let Some(device) = registry.next_doubted() else { break };
            questions.ask(&device);
        }
    }
    bail!("the connection ended")
}

/// A broker sends a device's retained messages again on a subscription to it alone. That mends
/// whatever it dropped from a burst.
struct Questions {
    client: Client,
    asked: VecDeque<String>,
}

impl Questions {
    fn ask(&mut self, device: &str) {
        let filter = format!("lenswatch/{device}/+");
        if self.client.try_subscribe(&filter, QoS::AtMostOnce).is_ok() {
            self.asked.push_back(filter);
        }
    }

    fn answered(&mut self) {
        if let Some(filter) = self.asked.pop_front() {
            self.client.try_unsubscribe(filter).ok();
        }
    }
}
