//! A memory file that carries frames to the agent.

use std::io;
use std::os::fd::OwnedFd;

use memmap2::{MmapMut, MmapOptions};
use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags, fallocate, fcntl_add_seals, memfd_create};

pub struct Memory {
    pub file: OwnedFd,
    /// Copying into it takes under half the time of writing to the file.
    pub map: MmapMut,
}

impl Memory {
    pub fn new(len: usize) -> io::Result<Self> {
        let file = memfd_create("lenswatch", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        // This fails now where memory is short, and not with SIGBUS later.
        fallocate(&file, FallocateFlags::empty(), 0, len as u64)?;
        fcntl_add_seals(&file, SealFlags::SHRINK)?;
        // SAFETY: the file cannot shrink, and its only other holder, the agent, just reads it.
        let map = unsafe { MmapOptions::new().len(len).populate().map_mut(&file)? };
        Ok(Self { file, map })
    }
}
