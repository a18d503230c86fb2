//! The outbox's file: appended to, and rewritten whole when it has grown or a write has failed.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::format::{self, Contents, Record};
use crate::agent::folder;
use crate::calibrate::write_atomically;

/// The file may be this much longer than twice its length when it was last rewritten.
const SLACK: u64 = 64 << 10;

pub(super) struct Journal {
    path: PathBuf,
    /// False when the file is absent, damaged or behind, so that appending would not do.
    sound: bool,
    longest: u64,
}

impl Journal {
    /// Writes nothing. A missing file is an empty one.
    pub fn open(path: PathBuf) -> anyhow::Result<(Self, Contents)> {
        let bytes = folder::read(&path)?;
        let contents = bytes.as_deref().map(format::parse).transpose()?.unwrap_or_default();
        Ok((Self { path, sound: bytes.is_some() && !contents.damaged, longest: SLACK }, contents))
    }

    /// Adds `records`, or else replaces the file by `everything`, which takes them in.
    pub fn write(
        &mut self,
        records: &[Record],
        sync: bool,
        everything: impl FnOnce() -> Vec<Record>,
    ) -> io::Result<()> {
        if self.sound && self.append(records, sync).is_ok_and(|length| length <= self.longest) {
            return Ok(());
        }
        self.sound = false;
        let mut bytes = format::header();
        bytes.extend(everything().iter().flat_map(format::encode));
        write_atomically(&self.path, &bytes)?;
        self.sound = true;
        self.longest = 2 * bytes.len() as u64 + SLACK;
        Ok(())
    }

    /// Opens the file each time, so that one that was deleted is noticed.
    fn append(&self, records: &[Record], sync: bool) -> io::Result<u64> {
        let mut file = File::options().append(true).open(&self.path)?;
        file.write_all(&records.iter().flat_map(format::encode).collect::<Vec<_>>())?;
        if sync {
            file.sync_data()?;
        }
        Ok(file.metadata()?.len())
    }
}
