//! Listens to the broker, and connects again when it goes.

use std::convert::Infallible;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rumqttc::{Client, Event, Packet, QoS, SubscribeFilter, SubscribeReasonCode};

use super::{Moment, Shared};
use crate::agent::{Backoff, MqttOptions, explain_connection_error};
use crate::message::Topic;

/// MQTT's own limit. Under any lower one, a single large retained message would end every
/// connection. The registry counts and drops such messages.
const LONGEST_PACKET: usize = 256 << 20;
/// How many devices are asked for by name at once: their answers must fit the broker's queue.
const BATCH: usize = 100;
const ASKING_INTERVAL: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(5);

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

/// It subscribes at QoS 0. At QoS 1 Mosquitto takes only about 1,000 messages of any burst, and
/// with a clean session QoS 1 would add nothing to what TCP gives. Statuses come first, since they
/// name the most devices in the fewest bytes.
fn listen(
    mut options: rumqttc::MqttOptions,
    shared: &Shared,
    backoff: &mut Backoff,
) -> Result<Infallible> {
    options.set_max_packet_size(LONGEST_PACKET, LONGEST_PACKET);
    let (client, mut connection) = Client::new(options, BATCH);
    let topics = [Topic::Status, Topic::State, Topic::Events, Topic::Telemetry];
    client.subscribe_many(topics.map(|topic| filter(topic.of("+"))))?;
    let (answered, answers) = mpsc::channel();
    let mut asker = Some(Asker { client, answers, shared: shared.clone() });
    for event in connection.iter() {
        let Event::Incoming(packet) = event.map_err(explain_connection_error)? else { continue };
        let mut registry = shared.lock();
        match packet {
            Packet::Publish(it) => registry.take(&it.topic, &it.payload, it.retain, Moment::now()),
            Packet::ConnAck(_) => registry.connected(Moment::now()),
            Packet::SubAck(ack) if let Some(asker) = asker.take() => {
                let refused = ack.return_codes.contains(&SubscribeReasonCode::Failure);
                ensure!(
                    !refused,
                    "the broker refused the subscription; let this user read lenswatch/#"
                );
                registry.outage = None;
                backoff.connected();
                thread::spawn(move || asker.run());
            }
            Packet::SubAck(_) => {
                registry.is_asking = true;
                answered.send(()).ok();
            }
            _ => {}
        }
    }
    bail!("the connection ended")
}

/// A broker sends a device's retained messages again on a subscription to it alone. That mends
/// what it dropped from a burst.
struct Asker {
    client: Client,
    answers: Receiver<()>,
    shared: Shared,
}

impl Asker {
    /// Ends with the connection.
    fn run(&self) -> Result<()> {
        while self.answers.recv_timeout(ASKING_INTERVAL) != Err(RecvTimeoutError::Disconnected) {
            while self.ask_batch()? {}
        }
        Ok(())
    }

    fn ask_batch(&self) -> Result<bool> {
        let devices = self.shared.lock().take_doubted(BATCH);
        if devices.is_empty() {
            return Ok(false);
        }
        let topics = || devices.iter().map(|device| format!("lenswatch/{device}/+"));
        // A broker whose queue is full may drop the answer too.
        loop {
            self.client.subscribe_many(topics().map(filter))?;
            if self.answers.recv_timeout(PATIENCE).is_ok() {
                break;
            }
        }
        topics().try_for_each(|topic| self.client.unsubscribe(topic))?;
        Ok(true)
    }
}

fn filter(topic: String) -> SubscribeFilter {
    SubscribeFilter::new(topic, QoS::AtMostOnce)
}
