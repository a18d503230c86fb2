//! One app's connection.

use std::fs::File;
use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, recvmsg};

use super::wire::{self, FrameHeader};
use crate::frame::FrameError;
use crate::outputs::Detection;
use crate::source::detections::detection;
use crate::source::{OwnedOutputs, Sample};

pub(super) struct Client {
    socket: Arc<OwnedFd>,
    class_names: Option<Arc<[String]>>,
    pub is_open: bool,
}

/// A packet whose frame, if it has one, is still in the app's memory.
pub(super) struct Message {
    sample: Sample,
    loan: Option<Loan>,
    /// What the app says that it has dropped.
    pub dropped: u32,
}

/// A memory file that the app may write to again once this is dropped.
struct Loan {
    file: File,
    socket: Arc<OwnedFd>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        // An app that is gone, or does not read, needs no acknowledgement.
        let _ = rustix::net::send(&self.socket, &[1], SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
    }
}

impl AsFd for Client {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Client {
    pub fn new(socket: OwnedFd) -> Self {
        Self { socket: Arc::new(socket), class_names: None, is_open: true }
    }

    /// The next packet, if one is waiting. An error is about that packet alone.
    pub fn receive(&mut self, buffer: &mut [u8]) -> Option<Result<Message>> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let length = loop {
            match recvmsg(&self.socket, &mut [IoSliceMut::new(buffer)], &mut control, flags) {
                // An app that left acknowledgements unread is reported once, before its last packets.
                Err(Errno::CONNRESET | Errno::INTR) => {}
                Err(Errno::AGAIN) => return None,
                Ok(received) if received.bytes > 0 => break received.bytes,
                _ => {
                    self.is_open = false;
                    return None;
                }
            }
        };
        let loan = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
            _ => None,
        });
        let loan = loan.map(|fd| Loan { file: fd.into(), socket: self.socket.clone() });
        Some(self.parse(&buffer[..length], loan))
    }

    fn parse(&mut self, packet: &[u8], loan: Option<Loan>) -> Result<Message> {
        let (header, mut numbers) = wire::decode(packet)?;
        if let Some(names) = header.class_names {
            self.class_names = (!names.is_empty()).then(|| names.into());
        }
        // A single score is a sigmoid's, which may have a name for each side.
        let named = self.class_names.as_ref().map(|names| names.len());
        if let Some(names) = named.filter(|&names| header.scores > 1 && names != header.scores) {
            anyhow::bail!("it has {} scores, but the app named {names} classes", header.scores);
        }
        ensure!(
            header.frame.is_some() == loan.is_some(),
            "a frame needs both its layout and a memfd"
        );
        let mut take = |count| numbers.by_ref().take(count).collect::<Vec<f32>>();
        let outputs = OwnedOutputs {
            scale: header.scale,
            scores: take(header.scores),
            embedding: take(header.embedding),
            variances: take(header.variances),
            detections: header.detections.map(|count| boxes(&take(6 * count))).transpose()?,
        };
        let sample = Sample {
            layout: header.frame.as_ref().map(FrameHeader::layout).transpose()?,
            label: header.label,
            outputs,
            model_id: header.model_id,
            context: header.context,
            class_names: self.class_names.clone(),
            ..Sample::default()
        };
        Ok(Message { sample, loan, dropped: header.dropped })
    }
}

fn boxes(numbers: &[f32]) -> Result<Vec<Detection>> {
    let found = numbers.as_chunks::<6>().0.iter();
    found.map(|&[class, score, ref bounds @ ..]| detection(class, score, *bounds)).collect()
}

impl Message {
    pub fn has_frame(&self) -> bool {
        self.loan.is_some()
    }

    /// Copies the frame, and lets the app have its memory back.
    pub fn deliver(self, into: &mut Sample) -> Result<()> {
        *into = Sample { pixels: std::mem::take(&mut into.pixels), ..self.sample };
        let (Some(loan), Some(layout)) = (self.loan, into.layout) else { return Ok(()) };
        // Only memory has seals. A read from any other file could wait for ever.
        rustix::fs::fcntl_get_seals(&loan.file).context("its frame is not in a memfd")?;
        let (expected, actual) = (layout.byte_len(), loan.file.metadata()?.len() as usize);
        ensure!(actual >= expected, FrameError::Length { expected, actual });
        into.pixels.resize(expected, 0);
        Ok(loan.file.read_exact_at(&mut into.pixels, 0)?)
    }
}
