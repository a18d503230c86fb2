//! The answering side of the control socket.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType};

use super::{Reply, Request, SOCKET};
use crate::agent::Command;

const LONGEST_REQUEST: u64 = 4096;
const MOST_CLIENTS: usize = 16;
/// A client that says or reads nothing for so long is dropped.
const PATIENCE: Duration = Duration::from_secs(10);

/// Listens until it is dropped.
pub(in crate::agent) struct Server {
    path: PathBuf,
    listener: Arc<UnixListener>,
}

impl Server {
    /// The caller holds the folder, so a socket that is already there is a dead agent's.
    pub fn start(folder: &Path, agent: Sender<Command>) -> Result<Self> {
        let path = folder.join(SOCKET);
        let listener = bind(&path).with_context(|| {
            format!("`lenswatch ctl` is unavailable: cannot listen on {}", path.display())
        })?;
        let server = Self { path, listener: Arc::new(listener) };
        let listener = server.listener.clone();
        thread::Builder::new().name("control".into()).spawn(move || accept(&listener, agent))?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
        net::shutdown(&*self.listener, Shutdown::Both).ok();
    }
}

/// Nobody can connect until the socket has its permissions.
fn bind(path: &Path) -> Result<UnixListener> {
    fs::remove_file(path).ok();
    let socket =
        net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    fs::set_permissions(path, Permissions::from_mode(0o660))?;
    net::listen(&socket, MOST_CLIENTS as i32)?;
    Ok(socket.into())
}

fn accept(listener: &UnixListener, agent: Sender<Command>) {
    let agent = Arc::new(agent);
    loop {
        match listener.accept() {
            Ok((stream, _)) if Arc::strong_count(&agent) <= MOST_CLIENTS => {
                let agent = agent.clone();
                thread::Builder::new().spawn(move || serve(&stream, &agent)).ok();
            }
            // The listener was shut down.
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => return,
            _ => thread::sleep(Duration::from_millis(50)),
        }
    }
}

fn serve(mut stream: &UnixStream, agent: &Sender<Command>) -> Option<()> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    stream.set_write_timeout(Some(PATIENCE)).ok()?;
    let mut line = Vec::new();
    BufReader::new(stream.take(LONGEST_REQUEST)).read_until(b'\n', &mut line).ok()?;
    let outcome = match serde_json::from_slice(&line) {
        Ok(Request::Status) => Ok(None),
        Ok(request) => exchange(agent, |reply| Command::Act(request, reply))?.map(Some),
        Err(error) => Err(anyhow!("the request is not understood: {error}")),
    };
    let reply = Reply {
        ok: outcome.is_ok(),
        error: outcome.as_ref().err().map(|error| format!("{error:#}")),
        message: outcome.ok().flatten(),
        status: exchange(agent, Command::Status)?,
    };
    stream.write_all((serde_json::to_string(&reply).ok()? + "\n").as_bytes()).ok()
}

fn exchange<T>(agent: &Sender<Command>, command: impl FnOnce(Sender<T>) -> Command) -> Option<T> {
    let (sender, answer) = mpsc::channel();
    agent.send(command(sender)).ok()?;
    answer.recv().ok()
}
