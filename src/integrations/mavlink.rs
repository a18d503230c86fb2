//! MAVLink 2 `STATUSTEXT` over UDP, which ground stations show to the pilot.

use std::cmp::Reverse;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{open_incident, sentence, title};
use crate::message::StateMessage;
use crate::monitor::{Alert, Severity};

const TEXT_BYTES: usize = 50;
const INFO: u8 = 6;
/// The least time between texts: a radio link is thin, and ground stations read them aloud.
const GAP: Duration = Duration::from_secs(1);
/// UDP loses packets and ground stations join late, so an open incident is told again.
const REMINDER: Duration = Duration::from_secs(60);

/// The `[mavlink]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MavlinkConfig {
    /// `HOST:PORT` of the ground station or the MAVLink router.
    pub address: String,
    /// The vehicle's system id.
    pub system_id: u8,
    /// 191 is the onboard computer.
    pub component_id: u8,
}

impl Default for MavlinkConfig {
    fn default() -> Self {
        Self { address: "127.0.0.1:14550".into(), system_id: 1, component_id: 191 }
    }
}

/// Tells a ground station of incidents, from a thread of its own.
pub struct Mavlink {
    running: Option<(Sender<StateMessage>, JoinHandle<()>)>,
}

impl Mavlink {
    /// Opens the socket. Nothing is sent until an incident opens.
    pub fn start(config: &MavlinkConfig) -> Result<Self> {
        let address = &config.address;
        let advice = || format!("mavlink.address is {address:?}; give a HOST:PORT that resolves");
        let addresses = address.to_socket_addrs().with_context(advice)?;
        // Ground stations listen on IPv4, also where the name has both.
        let target = addresses.min_by_key(SocketAddr::is_ipv6).with_context(advice)?;
        let socket = match target {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
        };
        let socket = socket.context("cannot open a UDP socket for MAVLink")?;
        socket.set_broadcast(true)?;
        let link = Link { socket, target, config: config.clone(), sequence: 0, failing: false };
        let (states, inbox) = mpsc::channel();
        let thread = thread::Builder::new().name("mavlink".into());
        Ok(Self { running: Some((states, thread.spawn(move || announce(&inbox, link))?)) })
    }

    /// Takes the agent's new state, and never waits.
    pub fn show(&self, state: &StateMessage) {
        if let Some((states, _)) = &self.running {
            states.send(state.clone()).ok();
        }
    }
}

/// Sends what is still untold.
impl Drop for Mavlink {
    fn drop(&mut self) {
        if let Some((states, thread)) = self.running.take() {
            drop(states);
            thread.join().ok();
        }
    }
}

fn announce(inbox: &Receiver<StateMessage>, mut link: Link) {
    let mut notices = Notices::default();
    let mut quiet_until = Instant::now();
    loop {
        let now = Instant::now();
        if now >= quiet_until
            && let Some(notice) = notices.next(now)
        {
            link.send(&notice);
            quiet_until = now + GAP;
        }
        match inbox.recv_timeout(quiet_until.checked_duration_since(now).unwrap_or(GAP)) {
            Ok(state) => notices.follow(&state),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    while let Some(notice) = notices.next(Instant::now()) {
        link.send(&notice);
    }
}

#[derive(Clone, PartialEq)]
struct Notice {
    severity: u8,
    text: String,
}

/// What the pilot has yet to hear. However fast a fault toggles, it has one place here.
#[derive(Default)]
struct Notices([Slot; Alert::COUNT]);

#[derive(Default)]
struct Slot {
    open: Option<Notice>,
    /// A fault is told even if it ended while it waited for its turn.
    untold: Option<Notice>,
    told_at: Option<Instant>,
}

impl Notices {
    fn follow(&mut self, state: &StateMessage) {
        for (alert, slot) in Alert::ALL.into_iter().zip(&mut self.0) {
            let open = open_incident(state, alert).map(|event| Notice {
                severity: match event.severity {
                    Some(Severity::Critical) => 2,
                    Some(Severity::Major) => 3,
                    Some(Severity::Minor | Severity::Warning) | None => 4,
                },
                text: sentence(event),
            });
            if open.is_some() && slot.told_at.is_none() {
                slot.untold.clone_from(&open);
            }
            slot.open = open;
        }
    }

    /// New faults first, the gravest of them foremost; then recoveries and reminders.
    fn next(&mut self, now: Instant) -> Option<Notice> {
        let urgency = |slot: &&mut Slot| slot.untold.as_ref().map(|it| Reverse(it.severity));
        if let Some(slot) = self.0.iter_mut().max_by_key(urgency)
            && slot.untold.is_some()
        {
            slot.told_at = Some(now);
            return slot.untold.take();
        }
        Alert::ALL.into_iter().zip(&mut self.0).find_map(|(alert, slot)| {
            let told_at = slot.told_at?;
            let Some(open) = &slot.open else {
                slot.told_at = None;
                return Some(Notice { severity: INFO, text: format!("{}: cleared", title(alert)) });
            };
            (now >= told_at + REMINDER).then(|| {
                slot.told_at = Some(now);
                open.clone()
            })
        })
    }
}

struct Link {
    socket: UdpSocket,
    target: SocketAddr,
    config: MavlinkConfig,
    sequence: u8,
    failing: bool,
}

impl Link {
    fn send(&mut self, notice: &Notice) {
        let sent = self.socket.send_to(&self.frame(notice), self.target);
        if let (Err(error), false) = (&sent, self.failing) {
            tracing::warn!("cannot send MAVLink to {}: {error}", self.target);
        }
        self.failing = sent.is_err();
        self.sequence = self.sequence.wrapping_add(1);
    }

    /// MAVLink 2 leaves off a payload's trailing zeros, so `id` and `chunk_seq` read as 0.
    fn frame(&self, notice: &Notice) -> Vec<u8> {
        const START: u8 = 0xfd;
        const STATUSTEXT: [u8; 3] = [253, 0, 0];
        const CRC_EXTRA: u8 = 83;
        let text = fitted(&notice.text).as_bytes();
        let MavlinkConfig { system_id, component_id, .. } = self.config;
        let header = [START, 1 + text.len() as u8, 0, 0, self.sequence, system_id, component_id];
        let frame = [&header[..], &STATUSTEXT, &[notice.severity], text].concat();
        let crc = crc::Crc::<u16, crc::NoTable>::new(&crc::CRC_16_MCRF4XX);
        let checksum = crc.checksum(&[&frame[1..], &[CRC_EXTRA]].concat());
        [&frame[..], &checksum.to_le_bytes()].concat()
    }
}

/// Not every ground station joins chunks, so a long text ends with the last whole sentence that
/// fits, or else the last whole character.
fn fitted(text: &str) -> &str {
    if text.len() <= TEXT_BYTES {
        return text;
    }
    let head = &text[..text.floor_char_boundary(TEXT_BYTES)];
    head.rfind(". ").map_or(head, |stop| &head[..=stop])
}
