//! The socket's file, and who may connect to it.

use std::fs::{self, Permissions};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

pub(super) const FLAGS: SocketFlags = SocketFlags::NONBLOCK.union(SocketFlags::CLOEXEC);

/// A listening socket that removes its file when it is dropped.
pub(super) struct Listener {
    pub socket: OwnedFd,
    path: PathBuf,
    inode: u64,
}

impl Listener {
    /// Only the owner and the group may connect.
    pub fn bind(path: &Path) -> Result<Self> {
        let address = SocketAddrUnix::new(path).context("a socket's path has at most 108 bytes")?;
        remove_stale(path, &address)?;
        let socket = new_socket()?;
        net::bind(&socket, &address).context("the socket's folder must exist and be writable")?;
        let listener = Self { socket, path: path.to_owned(), inode: fs::metadata(path)?.ino() };
        // Connections are refused until `listen`, so the looser mode before this lets nobody in.
        fs::set_permissions(path, Permissions::from_mode(0o660))?;
        net::listen(&listener.socket, 16)?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if fs::metadata(&self.path).is_ok_and(|file| file.ino() == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn new_socket() -> Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?)
}

/// Removes the socket of an agent that was killed, and nothing else.
fn remove_stale(path: &Path, address: &SocketAddrUnix) -> Result<()> {
    let Ok(file) = fs::symlink_metadata(path) else { return Ok(()) };
    ensure!(file.file_type().is_socket(), "a file that is no socket is there; choose another path");
    let answer = net::connect(new_socket()?, address);
    ensure!(answer != Err(Errno::ACCESS), "another user's socket is there; choose another path");
    ensure!(
        answer == Err(Errno::CONNREFUSED),
        "another program is listening there; stop it, or choose another path"
    );
    Ok(fs::remove_file(path)?)
}
