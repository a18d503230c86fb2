//! A fleet server, brokers and clients on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use lenswatch::message::{Encoding, Payload};
use rumqttc::{Event, MqttOptions, Packet, Publish, QoS};
use serde_json::Value;

use crate::common::lenswatch;

pub const PATIENCE: Duration = Duration::from_secs(120);

/// Tries until there is an answer.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = attempt() {
            return answer;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn until(mut condition: impl FnMut() -> bool) {
    eventually(|| condition().then_some(()));
}

/// A child that ends with the test.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn broker() -> SocketAddr {
    lenswatch::demo::start_broker().unwrap()
}

pub fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

/// With no persistence, and the queue that the manual advises for a large fleet.
pub fn mosquitto(address: SocketAddr) -> Process {
    let config = tempfile::NamedTempFile::new().unwrap();
    let listener = format!("listener {} {}", address.port(), address.ip());
    let settings = format!("{listener}\nallow_anonymous true\nmax_queued_messages 100000\n");
    std::fs::write(&config, settings).unwrap();
    let process = Process::start(
        Command::new("mosquitto").arg("-c").arg(config.path()).stderr(Stdio::null()),
    );
    eventually(|| TcpStream::connect(address).ok());
    process
}

/// The status and the body of the answer to a request, which is given up to its last header.
pub fn request(address: SocketAddr, head: &str) -> Option<(u16, String)> {
    let mut stream = TcpStream::connect(address).ok()?;
    stream.write_all(format!("{head}\r\n\r\n").as_bytes()).ok()?;
    let mut answer = String::new();
    stream.read_to_string(&mut answer).ok()?;
    Some((answer.get(9..12)?.parse().ok()?, answer.split_once("\r\n\r\n")?.1.to_owned()))
}

pub fn get(address: SocketAddr, path: &str) -> Option<String> {
    let (status, body) = request(address, &format!("GET {path} HTTP/1.0\r\nHost: {address}"))?;
    (status == 200).then_some(body)
}

/// A running `lenswatch fleet`.
pub struct Fleet {
    pub address: SocketAddr,
    pub process: Process,
}

impl Fleet {
    /// Returns once it has subscribed.
    pub fn start(broker: SocketAddr, flags: &[&str]) -> Self {
        let fleet = Self::unconnected(broker, flags);
        fleet.overview_when(|fleet| fleet["broker"]["connected"] == true);
        fleet
    }

    pub fn unconnected(broker: SocketAddr, flags: &[&str]) -> Self {
        let mut command = lenswatch();
        command.args(["fleet", "--listen", "127.0.0.1:0", "--mqtt", &format!("mqtt://{broker}")]);
        let mut process =
            Process::start(command.args(flags).stdout(Stdio::piped()).stderr(Stdio::null()));
        let line =
            BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let address = line.split_once("http://").unwrap().1.trim_end_matches('/').parse().unwrap();
        Self { address, process }
    }

    pub fn json(&self, path: &str) -> Value {
        get(self.address, path).map_or(Value::Null, |body| serde_json::from_str(&body).unwrap())
    }

    #[track_caller]
    pub fn overview_when(&self, condition: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.json("/api/fleet?limit=100")).filter(&condition))
    }

    #[track_caller]
    pub fn device_when(&self, name: &str, condition: impl Fn(&Value) -> bool) -> Value {
        eventually(|| Some(self.json(&format!("/api/device?name={name}"))).filter(&condition))
    }
}

/// Publishes, and keeps what it is subscribed to.
pub struct Client {
    client: rumqttc::Client,
    packets: Arc<Mutex<Vec<Packet>>>,
}

impl Client {
    pub fn new(broker: SocketAddr) -> Self {
        let id = format!("test-{}", fastrand::u64(..));
        let mut options = MqttOptions::new(id, broker.ip().to_string(), broker.port());
        options.set_max_packet_size(16 << 20, 16 << 20);
        let (client, mut connection) = rumqttc::Client::new(options, 100);
        let packets = Arc::new(Mutex::new(Vec::new()));
        let kept = packets.clone();
        thread::spawn(move || {
            for event in connection.iter().map_while(Result::ok) {
                if let Event::Incoming(packet) = event {
                    kept.lock().unwrap().push(packet);
                }
            }
        });
        Self { client, packets }
    }

    pub fn subscribed(broker: SocketAddr, filter: &str) -> Self {
        let client = Self::new(broker);
        client.client.subscribe(filter, QoS::AtMostOnce).unwrap();
        until(|| client.count(|packet| matches!(packet, Packet::SubAck(_))) == 1);
        client
    }

    /// Returns once the broker has it.
    pub fn publish(&self, topic: &str, retain: bool, payload: impl Into<Vec<u8>>) {
        let acknowledged = || self.count(|packet| matches!(packet, Packet::PubAck(_)));
        let before = acknowledged();
        self.client.publish(topic, QoS::AtLeastOnce, retain, payload).unwrap();
        until(|| acknowledged() > before);
    }

    /// As an agent would: `topic` is under `lenswatch/`, and a state is retained.
    pub fn send(&self, topic: &str, payload: &impl Payload) {
        let retain = topic.ends_with("/state");
        self.publish(&format!("lenswatch/{topic}"), retain, payload.encode(Encoding::Json));
    }

    pub fn messages(&self, topic: &str) -> Vec<Publish> {
        let on_topic = |packet: &Packet| match packet {
            Packet::Publish(message) if message.topic == topic => Some(message.clone()),
            _ => None,
        };
        self.packets.lock().unwrap().iter().filter_map(on_topic).collect()
    }

    pub fn latest(&self, topic: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.messages(topic).pop()?.payload).into_owned())
    }

    fn count(&self, wanted: impl Fn(&Packet) -> bool) -> usize {
        self.packets.lock().unwrap().iter().filter(|packet| wanted(packet)).count()
    }
}
