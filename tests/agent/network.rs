//! A subscriber to a real broker, a proxy that cuts the link to it, and the trial that uses both.

use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use rumqttc::{Client, Event, MqttOptions, Packet, Publish, QoS};
use serde_json::Value;

use crate::site::{Site, eventually, id, names};

pub struct Subscriber {
    messages: Arc<Mutex<Vec<Publish>>>,
    _client: Client,
}

impl Subscriber {
    pub fn start(port: u16) -> Self {
        let options = MqttOptions::new(format!("test{}", fastrand::u32(..)), "127.0.0.1", port);
        let (client, mut connection) = Client::new(options, 8);
        client.subscribe("lenswatch/#", QoS::AtLeastOnce).unwrap();
        let subscriber = Self { messages: Arc::default(), _client: client };
        let (messages, (subscribed, wait)) = (subscriber.messages.clone(), mpsc::channel());
        thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                match event {
                    Event::Incoming(Packet::SubAck(_)) => subscribed.send(()).unwrap(),
                    Event::Incoming(Packet::Publish(message)) => {
                        messages.lock().unwrap().push(message)
                    }
                    _ => {}
                }
            }
        });
        wait.recv().unwrap();
        subscriber
    }

    pub fn on(&self, ending: &str) -> Vec<String> {
        let messages = self.messages.lock().unwrap();
        let wanted = messages.iter().filter(|message| message.topic.ends_with(ending));
        wanted.map(|message| String::from_utf8(message.payload.to_vec()).unwrap()).collect()
    }

    /// In order of first arrival.
    pub fn events(&self) -> Vec<Value> {
        let mut seen = std::collections::HashSet::new();
        let all = self.on("/events").into_iter().map(|text| serde_json::from_str(&text).unwrap());
        all.filter(|event| seen.insert(id(event))).collect()
    }
}

/// Returns its port. While `cutting`, it ends each connection after a random number of bytes
/// in one direction, so that both messages and acknowledgements are lost.
fn start_proxy(broker: u16, cutting: Arc<AtomicBool>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let pass = |from: &TcpStream, to: &TcpStream, limit: u64| {
        let (from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
        to.set_nodelay(true).unwrap();
        thread::spawn(move || {
            let mut limited: Box<dyn Read> = Box::new(from.take(limit));
            io::copy(&mut limited, &mut to).ok();
            to.shutdown(Shutdown::Both).ok();
        });
    };
    thread::spawn(move || {
        let mut rng = fastrand::Rng::with_seed(1);
        for agent in listener.incoming().flatten() {
            let Ok(broker) = TcpStream::connect(("127.0.0.1", broker)) else { return };
            let cuts = cutting.load(Ordering::Relaxed);
            pass(&agent, &broker, if cuts { rng.u64(..4000) } else { u64::MAX });
            pass(&broker, &agent, if cuts { rng.u64(..60) } else { u64::MAX });
        }
    });
    port
}

/// Kills an agent at random points while its link to `broker` is being cut.
pub fn nothing_is_lost(broker: u16, kills: usize) {
    let subscriber = Subscriber::start(broker);
    let cutting = Arc::new(AtomicBool::new(true));
    let port = start_proxy(broker, cutting.clone());
    let mut site =
        Site::new(&format!("mqtt = 'mqtt://127.0.0.1:{port}'\nalerts.too_dark.hold = '2 frames'"));
    let flicker = [site.dark(4), site.healthy(8)].concat().repeat(4);
    let mut rng = fastrand::Rng::with_seed(2);
    let mut printed = Vec::new();
    for _ in 0..kills {
        let mut agent = site.start();
        agent.write(&flicker[..rng.usize(..flicker.len())]);
        thread::sleep(Duration::from_micros(rng.u64(..20_000)));
        printed.extend(agent.kill());
    }
    cutting.store(false, Ordering::Relaxed);
    let mut agent = site.start();
    agent.show(&[flicker, site.healthy(200)].concat());
    agent.status_when("the outbox drains", |status| status["telemetry"]["outbox_depth"] == 0);
    let last = agent.stop();
    printed.extend_from_slice(&last[..last.len() - 1]);
    eventually("the last event arrives", || subscriber.events().last() == printed.last());

    let arrived = subscriber.events();
    assert!(printed.iter().all(|event| arrived.contains(event)), "an event was lost");
    assert!(arrived.is_sorted_by_key(id), "the order was lost");
    let turns = ["raised too_dark", "cleared too_dark"].repeat(arrived.len() / 2);
    assert_eq!(names(&arrived), turns, "an incident was left hanging or raised twice");
    eprintln!(
        "{} events printed and {} delivered over {kills} kills",
        printed.len(),
        arrived.len()
    );
}
