//! Bytes from a file or a pipe, without ever waiting long for them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};

use super::Progress;

/// The longest that a source waits before it lets its caller run timers.
pub(super) const PATIENCE: Duration = Duration::from_millis(100);

/// The most that Linux grants by default. It takes a VGA frame in one piece.
const PIPE_BYTES: usize = 1 << 20;

/// Waits until one of `fds` is ready, a signal arrives or `timeout` is over. True if one is ready.
pub(super) fn wait_for(fds: &mut [PollFd], timeout: Duration) -> io::Result<bool> {
    let timeout = Timespec::try_from(timeout).map_err(io::Error::other)?;
    match poll(fds, Some(&timeout)) {
        Err(rustix::io::Errno::INTR) => Ok(false),
        ready => Ok(ready? > 0),
    }
}

/// A file whose reads fail with `TimedOut` where they would wait past a deadline.
struct Timed {
    file: File,
    /// None for a regular file, which never keeps its reader waiting.
    deadline: Option<Instant>,
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(deadline) = self.deadline {
            let left = deadline.saturating_duration_since(Instant::now());
            let fds = &mut [PollFd::new(&self.file, PollFlags::IN)];
            if !wait_for(fds, left)? {
                return Err(ErrorKind::TimedOut.into());
            }
        }
        self.file.read(buffer)
    }
}

/// A stream that is read in whole pieces, each of which may take several calls.
pub(super) struct Input {
    /// Reads that are larger than its buffer go straight to their target.
    reader: BufReader<Timed>,
    /// Of a regular file.
    size: Option<u64>,
    /// How much of the present piece has arrived.
    filled: usize,
}

impl Input {
    /// `-` is stdin. A named pipe opens at once, whether or not it has a writer yet.
    pub fn open(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Self::new(io::stdin().as_fd().try_clone_to_owned()?);
        }
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self::new(rustix::fs::open(path, flags, Mode::empty())?)
    }

    pub fn new(fd: OwnedFd) -> io::Result<Self> {
        let file = File::from(fd);
        let metadata = file.metadata()?;
        let size = metadata.is_file().then_some(metadata.len());
        // Only faster where it works: this may be no pipe, or the user may be over the quota.
        let _ = rustix::pipe::fcntl_setpipe_size(&file, PIPE_BYTES);
        let deadline = size.is_none().then(Instant::now);
        Ok(Self { reader: BufReader::new(Timed { file, deadline }), size, filled: 0 })
    }

    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// After [`Progress::End`], the bytes of a piece that was cut short.
    pub fn partial(&self) -> usize {
        self.filled
    }

    /// Allows the reads that follow to wait for [`PATIENCE`] in all. Without it they do not wait.
    pub fn renew_patience(&mut self) {
        if let Some(deadline) = &mut self.reader.get_mut().deadline {
            *deadline = Instant::now() + PATIENCE;
        }
    }

    /// Goes on filling `piece`.
    pub fn fill(&mut self, piece: &mut [u8]) -> io::Result<Progress> {
        while self.filled < piece.len() {
            match self.reader.read(&mut piece[self.filled..]) {
                Ok(0) => return Ok(Progress::End),
                Ok(count) => self.filled += count,
                Err(error) => return idle_or(error),
            }
        }
        self.filled = 0;
        Ok(Progress::Ready)
    }

    /// Goes on filling `line`, up to and with its newline, or up to `limit` bytes.
    pub fn fill_line(&mut self, line: &mut Vec<u8>, limit: usize) -> io::Result<Progress> {
        let room = limit.saturating_sub(line.len()) as u64;
        match (&mut self.reader).take(room).read_until(b'\n', line) {
            Ok(_) if line.ends_with(b"\n") || line.len() >= limit => Ok(Progress::Ready),
            Ok(_) => Ok(Progress::End),
            Err(error) => idle_or(error),
        }
    }
}

fn idle_or(error: io::Error) -> io::Result<Progress> {
    match error.kind() {
        ErrorKind::TimedOut | ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(Progress::Idle),
        _ => Err(error),
    }
}
