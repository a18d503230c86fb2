//! The state folder: where it is, who holds it, and its small files.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result, bail};

use crate::calibrate::write_atomically;

/// Where a device's state goes when the user names no folder.
pub(super) fn default_for(device: &str) -> Result<PathBuf> {
    let root =
        default_root().context("there is no home folder for the outbox; give --state-dir")?;
    Ok(root.join(device))
}

pub(super) fn default_root() -> Option<PathBuf> {
    let named = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("lenswatch"))
}

/// Makes a folder that only its owner and group can enter.
pub(super) fn create(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o750).create(path)
}

/// Holds the folder against other agents until the file is dropped. A folder that cannot be made
/// is no reason not to watch: each write to it says what is wrong.
pub(super) fn claim(path: &Path) -> Result<Option<File>> {
    let Ok(folder) = create(path).and_then(|()| File::open(path)) else { return Ok(None) };
    // An agent that was just killed may take a moment to let go.
    for _ in 0..40 {
        if !matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
            sweep(path);
            return Ok(Some(folder));
        }
        thread::sleep(Duration::from_millis(50));
    }
    bail!(
        "another agent is using the state folder {}; give each camera its own --device and --state-dir",
        path.display()
    )
}

/// Deletes the temporary files that a power cut has left.
fn sweep(path: &Path) {
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(".lenswatch-")) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A file's bytes, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// Replaces a file, or with `None` deletes it.
pub(super) fn write(path: &Path, bytes: Option<&[u8]>) -> Result<()> {
    let outcome = match bytes {
        Some(bytes) => write_atomically(path, bytes),
        None if path.exists() => fs::remove_file(path),
        None => Ok(()),
    };
    outcome.with_context(|| format!("cannot write {}", path.display()))
}
