//! The asking side of the control socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Reply, Request, SOCKET};
use crate::agent::folder;

/// An `accept` calibrates before it answers, which takes a while on a small board.
const PATIENCE: Duration = Duration::from_secs(120);
/// Where the packaged service keeps each camera's state.
const SERVICE_ROOT: &str = "/var/lib/lenswatch";

/// Sends one request to the agent that holds `state_dir`.
pub fn ask(state_dir: &Path, request: &Request) -> Result<Reply> {
    let mut stream = UnixStream::connect(state_dir.join(SOCKET)).with_context(|| {
        format!(
            "no agent answers in {}; check that one runs with this --state-dir, and that you are \
             its user or in its group",
            state_dir.display()
        )
    })?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut line = String::new();
    // Not left an `io::Error`, whose broken pipe would pass for a closed stdout.
    let sent = stream.write_all((serde_json::to_string(request)? + "\n").as_bytes());
    match sent.and_then(|()| BufReader::new(stream).read_line(&mut line)) {
        Ok(1..) => {
            serde_json::from_str(&line).context("the agent's answer is from another version")
        }
        _ => bail!("the agent in {} gave no answer; see its log", state_dir.display()),
    }
}

/// The state folder of the one agent that runs in a default place.
pub fn find_agent() -> Result<PathBuf> {
    let roots = folder::default_root().into_iter().chain([SERVICE_ROOT.into()]);
    let folders = roots.flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let running: Vec<_> =
        folders.filter(|path| UnixStream::connect(path.join(SOCKET)).is_ok()).collect();
    match running.as_slice() {
        [only] => Ok(only.clone()),
        [] => bail!("found no running agent; give its --state-dir"),
        several => bail!("several agents are running; give --state-dir as one of {several:?}"),
    }
}
