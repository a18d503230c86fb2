//! QEMU's MPS2 AN386, where files on the host stand in for the camera and the radio.
//!
//! To port the firmware, write this file and `memory.x` anew.

use lenswatch::frame::PixelFormat;
use lenswatch::monitor::{Millis, Preset};
use semihosting::fs::{self, File};
use semihosting::io::{Read, Write};

use crate::Fault;

pub const WIDTH: u32 = 160;
pub const HEIGHT: u32 = 120;
/// A frame comes in pieces of ten rows.
pub const TRANSFER_BYTES: usize = 10 * WIDTH as usize;
pub const TRANSFERS_A_FRAME: u32 = HEIGHT / 10;
pub const FORMAT: PixelFormat = PixelFormat::Gray;
pub const PRESET: Preset = Preset::Indoor;
const FRAME_MILLIS: u64 = 100;

/// None is enabled, but cortex-m-rt wants a table.
#[unsafe(link_section = ".vector_table.interrupts")]
#[unsafe(no_mangle)]
static __INTERRUPTS: [usize; 1] = [0];

pub struct Board {
    camera: File,
    radio: File,
    frames: u64,
}

impl Board {
    pub fn start() -> Result<Self, Fault> {
        let camera = File::open(c"frames.gray").map_err(|_| Fault::Hardware)?;
        let radio = File::create(c"events.postcard").map_err(|_| Fault::Hardware)?;
        Ok(Self { camera, radio, frames: 0 })
    }

    /// Waits for the camera's next rows. False means that no more will come.
    pub fn read_rows(&mut self, rows: &mut [u8; TRANSFER_BYTES]) -> bool {
        self.camera.read_exact(rows).is_ok()
    }

    /// When the frame that has just ended was taken. Call it once a frame.
    pub fn frame_time(&mut self) -> Millis {
        self.frames += 1;
        Millis((self.frames - 1) * FRAME_MILLIS)
    }

    pub fn send(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        self.radio.write_all(bytes).map_err(|_| Fault::Hardware)
    }
}

/// The flash that holds the baseline: its file's length, then the file.
#[repr(C)]
struct Partition {
    len: u32,
    bytes: [u8; 128 * 1024 - 4],
}

// SAFETY: memory.x places the first over flash of its size, which nothing writes while we run.
// Of the others, which cortex-m-rt defines, only the addresses are used.
unsafe extern "C" {
    safe static baseline_partition: Partition;
    safe static _stack_start: u32;
    safe static _stack_end: u32;
}

/// The baseline's file, or nothing if its flash is erased.
pub fn baseline() -> &'static [u8] {
    match baseline_partition.len {
        u32::MAX => &[],
        len => baseline_partition.bytes.get(..len as usize).unwrap_or(&baseline_partition.bytes),
    }
}

/// Ends the emulator, and tells the host how deep the stack has been.
pub fn halt(outcome: Result<(), Fault>) -> ! {
    let reported = fs::write(c"stack.u32", deepest_stack().to_le_bytes());
    let outcome = outcome.and(reported.map_err(|_| Fault::Hardware));
    semihosting::process::exit(outcome.map_or_else(|fault| fault as i32, |()| 0))
}

/// cortex-m-rt paints the stack at reset, and what is still painted was never used.
fn deepest_stack() -> usize {
    let (top, mut word) = (&raw const _stack_start, &raw const _stack_end);
    // SAFETY: every word from the stack's end up to its start is RAM.
    while word < top && unsafe { word.read_volatile() } == cortex_m_rt::STACK_PAINT_VALUE {
        word = word.wrapping_add(1);
    }
    top.addr() - word.addr()
}
