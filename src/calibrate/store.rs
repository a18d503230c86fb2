//! Baselines on disk.

use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use crate::baseline::{Baseline, BaselineError, MAX_BYTES};

/// The bytes of a baseline, known to be sound.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredBaseline(Vec<u8>);

impl StoredBaseline {
    /// Checks the bytes of a baseline file.
    pub fn new(bytes: Vec<u8>) -> Result<Self, BaselineError> {
        Baseline::parse(&bytes)?;
        Ok(Self(bytes))
    }

    /// Reads and checks a file.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
            Ok(Self::new(bytes)?)
        };
        read().with_context(|| format!("cannot use the baseline {}", path.display()))
    }

    /// Writes the file, whole or not at all.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, &self.0).with_context(|| format!("cannot write {}", path.display()))
    }

    /// The tables, which borrow these bytes.
    pub fn view(&self) -> Baseline<'_> {
        Baseline::parse(&self.0).expect("the bytes were checked when they were stored")
    }

    /// The bytes of the file.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// Replaces a file so that a power cut leaves either the old content or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .prefix(".lenswatch-")
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}
