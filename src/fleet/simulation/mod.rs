//! Simulated devices, for the demo and for load tests.

mod camera;
mod story;

use std::net::SocketAddr;
use std::ops::Range;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use rumqttc::{Client, Event, Outgoing, QoS};

use super::registry::Registry;
use super::{FleetOptions, Moment, serve_registry};
use crate::agent::MqttOptions;
use crate::message::Topic;
use camera::Camera;

const DEMO_DEVICES: usize = 40;
const DEMO_INTERVAL: u32 = 2;
/// The demo plays so many seconds of its past at once, so that the plots start full.
const DEMO_PAST: i64 = 280;
/// Devices report in so many groups within each second, rather than all at once.
const BEATS: u32 = 20;

/// A fleet of cameras with a story, all on one connection to the broker.
pub struct Simulation {
    cameras: Vec<Camera>,
    interval: u32,
}

impl Simulation {
    /// So many devices, each of which sends telemetry every `interval` seconds.
    pub fn new(devices: usize, interval: u32) -> Self {
        let (mut rng, epoch) = (fastrand::Rng::with_seed(1), Moment::now().unix);
        let camera = |index| Camera::new(story::part(index, devices, &mut rng), epoch, rng.fork());
        Self { cameras: (0..devices).map(camera).collect(), interval: interval.max(1) }
    }

    /// Publishes those seconds of the story in real time. Returns the messages sent on each of
    /// [`Topic::ALL`].
    pub fn publish(&mut self, broker: SocketAddr, seconds: Range<i64>) -> Result<[u64; 4]> {
        let options = options_for(broker).client_options("lenswatch-simulation")?;
        let (client, mut connection) = Client::new(options, 1000);
        let sender = thread::spawn(move || {
            for event in connection.iter() {
                if event? == Event::Outgoing(Outgoing::Disconnect) {
                    break;
                }
            }
            anyhow::Ok(())
        });
        self.cameras.iter_mut().for_each(Camera::reconnect);
        let (mut sent, mut due) = ([0; 4], Instant::now());
        for (second, beat) in seconds.flat_map(|second| (0..BEATS).map(move |beat| (second, beat)))
        {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            due += Duration::from_secs(1) / BEATS;
            for (kind, topic, payload) in self.step(second, beat) {
                let retain = matches!(kind, Topic::State | Topic::Status);
                client.publish(topic, QoS::AtMostOnce, retain, payload)?;
                sent[kind as usize] += 1;
            }
        }
        client.disconnect()?;
        sender.join().expect("the sender does not panic")?;
        Ok(sent)
    }

    fn step(&mut self, second: i64, beat: u32) -> Vec<(Topic, String, Vec<u8>)> {
        let mut messages = Vec::new();
        let cameras = self.cameras.iter_mut().skip(beat as usize).step_by(BEATS as usize);
        for (place, camera) in cameras.enumerate() {
            let reports = (second + place as i64) % i64::from(self.interval) == 0;
            let sent = camera.step(second, reports).into_iter();
            messages.extend(sent.map(|(kind, payload)| (kind, kind.of(camera.name()), payload)));
        }
        messages
    }

    fn play_past(&mut self, registry: &mut Registry) {
        let now = Moment::now();
        for second in -DEMO_PAST..0 {
            let ago = Duration::from_secs(second.unsigned_abs());
            let instant = now.instant.checked_sub(ago).unwrap_or(now.instant);
            let then = Moment { unix: now.unix.saturating_add_signed(second), instant };
            for (_, topic, payload) in (0..BEATS).flat_map(|beat| self.step(second, beat)) {
                registry.take(&topic, &payload, false, then);
            }
        }
    }
}

/// Serves a few dozen simulated devices through `broker`, until the process ends. `ready` is told
/// the page's address.
pub fn demonstrate(
    broker: SocketAddr,
    listen: SocketAddr,
    ready: impl FnOnce(SocketAddr),
) -> Result<()> {
    let mut registry =
        Registry::new(FleetOptions { listen: listen.to_string(), ..Default::default() });
    let mut simulation = Simulation::new(DEMO_DEVICES, DEMO_INTERVAL);
    simulation.play_past(&mut registry);
    serve_registry(registry, options_for(broker), |address| {
        thread::spawn(move || {
            if let Err(error) = simulation.publish(broker, 0..i64::MAX) {
                tracing::warn!("the simulated devices lost their broker: {error}");
            }
        });
        ready(address);
    })
}

fn options_for(broker: SocketAddr) -> MqttOptions {
    MqttOptions { url: Some(format!("mqtt://{broker}")), ..MqttOptions::default() }
}
