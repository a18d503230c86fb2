//! A broker that records what it is sent, and can misbehave.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use rumqttc::{ConnAck, Connect, ConnectReturnCode, Packet, PubAck, PubComp, PubRec, Publish, QoS};
use serde_json::Value;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Manner {
    #[default]
    Polite,
    ClosesAtOnce,
    ClosesAfterConnAck,
    ClosesOnAnEvent,
    NeverAnswers,
    RefusesTheLogin,
    /// Answers a subscription with a retained message of so many bytes.
    Retains(usize),
}

#[derive(Default)]
pub struct Seen {
    pub manner: Manner,
    pub connections: Vec<TcpStream>,
    pub logins: Vec<Connect>,
    pub subscriptions: usize,
    pub messages: Vec<Publish>,
}

pub struct Mock {
    pub port: u16,
    seen: Arc<Mutex<Seen>>,
}

impl Mock {
    pub fn start(manner: Manner) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let seen = Arc::new(Mutex::new(Seen { manner, ..Seen::default() }));
        let mock = Self { port: listener.local_addr().unwrap().port(), seen: seen.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let seen = seen.clone();
                seen.lock().unwrap().connections.push(stream.try_clone().unwrap());
                thread::spawn(move || {
                    serve(&stream, &seen);
                    stream.shutdown(Shutdown::Both).ok();
                });
            }
        });
        mock
    }

    /// The line of TOML that points an agent here.
    pub fn setting(&self) -> String {
        format!("mqtt.url = 'mqtt://127.0.0.1:{}'\n", self.port)
    }

    pub fn seen(&self) -> std::sync::MutexGuard<'_, Seen> {
        self.seen.lock().unwrap()
    }

    /// The messages on topics that end so.
    pub fn on(&self, ending: &str) -> Vec<Publish> {
        self.seen()
            .messages
            .iter()
            .filter(|message| message.topic.ends_with(ending))
            .cloned()
            .collect()
    }

    pub fn json(&self, ending: &str) -> Vec<Value> {
        self.on(ending)
            .iter()
            .map(|message| serde_json::from_slice(&message.payload).unwrap())
            .collect()
    }

    /// What a new subscriber would be given.
    pub fn retained(&self, ending: &str) -> Option<String> {
        let last = self.on(ending).into_iter().rfind(|message| message.retain)?;
        String::from_utf8(last.payload.to_vec()).ok().filter(|text| !text.is_empty())
    }

    /// Drops its clients and forgets all, like a broker without persistence.
    pub fn restart(&self) {
        let mut seen = self.seen();
        seen.connections.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        seen.messages.clear();
    }

    pub fn publish(&self, topic: &str, payload: &str) {
        let message = Packet::Publish(Publish::new(topic, QoS::AtMostOnce, payload));
        send(self.seen().connections.last().unwrap(), &message).unwrap();
    }
}

fn send(mut stream: &TcpStream, packet: &Packet) -> Option<()> {
    let mut bytes = Default::default();
    packet.write(&mut bytes, usize::MAX).unwrap();
    stream.write_all(&bytes).ok()
}

fn serve(mut stream: &TcpStream, seen: &Mutex<Seen>) -> Option<()> {
    let mut bytes = Default::default();
    while seen.lock().unwrap().manner != Manner::ClosesAtOnce {
        if let Ok(packet) = Packet::read(&mut bytes, usize::MAX) {
            answer(stream, packet, &mut seen.lock().unwrap())?;
        } else {
            let mut chunk = [0; 4096];
            let count = stream.read(&mut chunk).ok().filter(|&count| count > 0)?;
            bytes.extend_from_slice(&chunk[..count]);
        }
    }
    None
}

/// `None` closes the connection.
fn answer(stream: &TcpStream, packet: Packet, seen: &mut Seen) -> Option<()> {
    let reply = match packet {
        Packet::Connect(login) => {
            seen.logins.push(login);
            let code = match seen.manner {
                Manner::NeverAnswers => return Some(()),
                Manner::RefusesTheLogin => ConnectReturnCode::NotAuthorized,
                _ => ConnectReturnCode::Success,
            };
            send(stream, &Packet::ConnAck(ConnAck::new(code, false)))?;
            return (seen.manner != Manner::ClosesAfterConnAck).then_some(());
        }
        Packet::Publish(message) => {
            seen.messages.push(message.clone());
            match message.qos {
                _ if seen.manner == Manner::ClosesOnAnEvent
                    && message.topic.ends_with("/events") =>
                {
                    return None;
                }
                QoS::AtMostOnce => return Some(()),
                QoS::AtLeastOnce => Packet::PubAck(PubAck::new(message.pkid)),
                QoS::ExactlyOnce => Packet::PubRec(PubRec::new(message.pkid)),
            }
        }
        Packet::Subscribe(wanted) => {
            seen.subscriptions += 1;
            let Manner::Retains(size) = seen.manner else { return Some(()) };
            Packet::Publish(Publish::new(
                &wanted.filters[0].path,
                QoS::AtMostOnce,
                vec![b'x'; size],
            ))
        }
        Packet::PubRel(released) => Packet::PubComp(PubComp::new(released.pkid)),
        Packet::PingReq => Packet::PingResp,
        _ => return None,
    };
    send(stream, &reply)
}
