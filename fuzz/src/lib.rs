//! What the fuzz targets share.

use std::alloc::{GlobalAlloc, Layout, System};

use crc::{CRC_32_ISO_HDLC, Crc};

/// Inputs are at most 64 KiB, so a larger request comes from a length that was taken on trust.
const LARGEST_ALLOCATION: usize = 16 << 20;

/// Fails a large allocation, which aborts. libFuzzer's own limit needs a sanitizer, and so nightly.
struct Capped;

// SAFETY: it only forwards to `System`, or returns null, as an allocator may.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST_ALLOCATION {
            return std::ptr::null_mut();
        }
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Capped = Capped;

/// What the formats store, so that mutated bytes get past it and into the parser.
pub fn checksum(body: &[u8]) -> [u8; 4] {
    static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
    CRC.checksum(body).to_le_bytes()
}
