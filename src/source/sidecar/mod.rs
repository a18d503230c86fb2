//! `unix:PATH`: frames and model outputs that the user's app pushes.

mod client;
mod socket;
pub mod wire;

use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

use anyhow::{Error, Result};
use rustix::event::{PollFd, PollFlags};
use tracing::{debug, warn};

use super::input::{PATIENCE, wait_for};
use super::{Progress, Sample, Source};
use client::{Client, Message};
use socket::Listener;

const MAX_CLIENTS: usize = 16;
/// Packets that are taken off the sockets ahead of their turn.
const MAX_QUEUED: usize = 32;
/// Fewer waiting frames are a hiccup, and are all read. With this many, only the newest is.
const BACKLOG: usize = wire::MAX_UNACKNOWLEDGED / 2;

pub(super) struct Sidecar {
    listener: Listener,
    clients: VecDeque<Client>,
    queue: VecDeque<Message>,
    /// One byte longer than a packet may be, so that a longer one is noticed.
    buffer: Vec<u8>,
    dropped: u64,
    refused: u64,
}

impl Sidecar {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            listener: Listener::bind(path)?,
            clients: VecDeque::new(),
            queue: VecDeque::new(),
            buffer: vec![0; wire::MAX_PACKET_BYTES + 1],
            dropped: 0,
            refused: 0,
        })
    }

    fn accept(&mut self) {
        let Ok(socket) = rustix::net::accept_with(&self.listener.socket, socket::FLAGS) else {
            return;
        };
        if self.clients.len() == MAX_CLIENTS {
            return self.refuse(&anyhow::anyhow!("{MAX_CLIENTS} apps are connected already"));
        }
        debug!("an app has connected");
        self.clients.push_back(Client::new(socket));
    }

    /// Queues what is waiting, a packet from each app in turn.
    fn gather(&mut self) {
        let mut quiet = 0;
        for _ in self.queue.len()..MAX_QUEUED {
            let Some(client) = self.clients.front_mut() else { break };
            let received = client.receive(&mut self.buffer);
            quiet = if received.is_some() { 0 } else { quiet + 1 };
            match received {
                Some(Ok(message)) => {
                    self.dropped += u64::from(message.dropped);
                    self.queue.push_back(message);
                }
                Some(Err(error)) => self.refuse(&error),
                None => {}
            }
            self.clients.rotate_left(1);
            if quiet == self.clients.len() {
                break;
            }
        }
        self.clients.retain(|client| client.is_open);
    }

    fn skip_to_newest_frame(&mut self) {
        let mut frames = self.queue.iter().filter(|message| message.has_frame()).count();
        if frames >= BACKLOG {
            self.dropped += frames as u64 - 1;
            self.queue.retain(|message| {
                frames -= usize::from(message.has_frame());
                !message.has_frame() || frames == 0
            });
        }
    }

    /// An app's mistake must not stop the monitor, or fill its log.
    fn refuse(&mut self, why: &Error) {
        self.refused += 1;
        self.dropped += 1;
        if self.refused.is_power_of_two() {
            warn!("refused a packet from the app ({} so far): {why:#}", self.refused);
        }
    }
}

impl Source for Sidecar {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        let deadline = Instant::now() + PATIENCE;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let mut fds = vec![PollFd::new(&self.listener.socket, PollFlags::IN)];
            fds.extend(self.clients.iter().map(|client| PollFd::new(client, PollFlags::IN)));
            if wait_for(&mut fds, if self.queue.is_empty() { left } else { Default::default() })? {
                if !fds[0].revents().is_empty() {
                    self.accept();
                }
                self.gather();
                self.skip_to_newest_frame();
            }
            match self.queue.pop_front().map(|message| message.deliver(sample)) {
                Some(Ok(())) => return Ok(Progress::Ready),
                Some(Err(error)) => self.refuse(&error),
                None => {}
            }
        }
        Ok(Progress::Idle)
    }

    fn dropped(&self) -> u64 {
        self.dropped
    }
}
