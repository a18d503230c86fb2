//! The app's side of the sidecar socket, as `docs/sidecar.md` specifies it.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rustix::io::Errno;
use rustix::net::{
    self, AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    SocketAddrUnix, SocketFlags, SocketType,
};

use crate::frame::Frame;
use crate::memory::Memory;
use crate::outputs::Outputs;
use crate::wire::{self, Header, MAX_UNACKNOWLEDGED};

#[derive(Default)]
pub struct Sender {
    pub model_id: Option<String>,
    pub context: Option<String>,
    pub sent: u64,
    pub dropped: u64,
    /// Drops that the agent has not been told of.
    unreported: u32,
    class_names: Vec<String>,
    path: PathBuf,
    link: Option<Link>,
    packet: Vec<u8>,
}

/// One connection, and the memory files that carry its frames.
struct Link {
    socket: OwnedFd,
    knows_class_names: bool,
    free: Vec<Memory>,
    /// Oldest first, as the agent acknowledges them.
    lent: VecDeque<Memory>,
}

impl Sender {
    pub fn new(path: &Path) -> Result<Self> {
        let path =
            path.to_str().and_then(|path| path.strip_prefix("unix:")).map_or(path, Path::new);
        SocketAddrUnix::new(path)?;
        Ok(Self { path: path.into(), ..Self::default() })
    }

    pub fn set_class_names(&mut self, names: Vec<String>) {
        self.class_names = names;
        if let Some(link) = &mut self.link {
            link.knows_class_names = false;
        }
    }

    pub fn send(&mut self, frame: Option<Frame>, outputs: Option<Outputs>) -> Result<()> {
        let names_are_known = self.link.as_ref().is_some_and(|link| link.knows_class_names);
        let mut header = Header {
            frame: frame.map(|frame| frame.layout().into()),
            model_id: self.model_id.clone(),
            context: self.context.clone(),
            class_names: (!names_are_known).then(|| self.class_names.clone()),
            dropped: self.unreported,
            ..Header::default()
        };
        wire::encode(&mut header, outputs, &mut self.packet)
            .context("the observation cannot be sent")?;
        let link = match &mut self.link {
            Some(link) => link,
            none => none.insert(Link::new(connect(&self.path, SocketType::SEQPACKET)?)),
        };
        match link.send(&self.packet, frame.map(|frame| frame.bytes())) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                bail!("the agent is not keeping up")
            }
            Err(error) => {
                self.link = None;
                Err(error).context("lost the agent")
            }
        }
    }

    pub fn count(&mut self, sent: bool) {
        self.sent += u64::from(sent);
        self.dropped += u64::from(!sent);
        self.unreported = if sent { 0 } else { self.unreported.saturating_add(1) };
    }
}

/// A socket that never blocks, not even to connect.
pub fn connect(path: &Path, kind: SocketType) -> Result<OwnedFd> {
    let open = || {
        let socket = net::socket_with(
            AddressFamily::UNIX,
            kind,
            SocketFlags::NONBLOCK | SocketFlags::CLOEXEC,
            None,
        )?;
        net::connect(&socket, &SocketAddrUnix::new(path)?).map(|()| socket)
    };
    open().with_context(|| format!("no agent answers at {}", path.display()))
}

impl Link {
    fn new(socket: OwnedFd) -> Self {
        Self { socket, knows_class_names: false, free: Vec::new(), lent: VecDeque::new() }
    }

    fn send(&mut self, packet: &[u8], pixels: Option<&[u8]>) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        if let Some(pixels) = pixels {
            self.store(pixels)?;
        }
        let file = pixels.and(self.free.last()).map(|memory| [memory.file.as_fd()]);
        let mut control = SendAncillaryBuffer::new(&mut space);
        if let Some(file) = &file {
            control.push(SendAncillaryMessage::ScmRights(file));
        }
        net::sendmsg(&self.socket, &[IoSlice::new(packet)], &mut control, SendFlags::NOSIGNAL)?;
        self.lent.extend(pixels.and_then(|_| self.free.pop()));
        self.knows_class_names = true;
        Ok(())
    }

    /// Leaves the pixels in the last of the free files.
    fn store(&mut self, pixels: &[u8]) -> io::Result<()> {
        self.take_acknowledgements()?;
        if self.lent.len() == MAX_UNACKNOWLEDGED {
            return Err(ErrorKind::WouldBlock.into());
        }
        let roomy = self.free.pop().filter(|memory| memory.map.len() >= pixels.len());
        let mut memory = roomy.map_or_else(|| Memory::new(pixels.len()), Ok)?;
        memory.map[..pixels.len()].copy_from_slice(pixels);
        self.free.push(memory);
        Ok(())
    }

    fn take_acknowledgements(&mut self) -> io::Result<()> {
        while !self.lent.is_empty() {
            match net::recv(&self.socket, &mut [0], RecvFlags::empty()) {
                Ok((0, _)) => return Err(ErrorKind::ConnectionReset.into()),
                Ok(_) => self.free.extend(self.lent.pop_front()),
                Err(Errno::AGAIN) => break,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}
