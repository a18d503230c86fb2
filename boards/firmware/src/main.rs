//! lenswatch on a microcontroller: rows from a camera go in, and postcard events come out.
//!
//! Only [`board`] knows the hardware. Parsing, scanning and judging are kept from being inlined,
//! so that they take turns on one piece of stack.

#![no_std]
#![no_main]

mod board;

use board::Board;
use lenswatch::baseline::{Baseline, BaselineError};
use lenswatch::frame::{Fingerprint, FrameError, Layout, Region, Scanner};
use lenswatch::monitor::{Event, Monitor, Observation, Settings};

core::arch::global_asm!(include_str!("memory.s"));

/// Words set aside for [`Monitor::memory_len`]: enough for eight normals of ten classes, with embeddings.
const MEMORY_LEN: usize = 144;

/// Why the firmware stopped. The number is its exit code.
#[derive(Clone, Copy)]
enum Fault {
    Hardware = 2,
    BadBaseline = 3,
    BaselineNeedsMoreMemory = 4,
    WrongLayout = 5,
    Panic = 6,
}

#[cortex_m_rt::entry]
fn main() -> ! {
    board::halt(match &read_baseline() {
        Ok(baseline) => watch(baseline),
        Err(_) => Err(Fault::BadBaseline),
    })
}

/// With none in flash, a black or frozen picture is still caught.
#[inline(never)]
fn read_baseline() -> Result<Baseline<'static>, BaselineError> {
    match board::baseline() {
        [] => Ok(Baseline::default()),
        bytes => Baseline::parse(bytes),
    }
}

/// Returns when the camera has no more frames.
#[inline(never)]
fn watch(baseline: &Baseline) -> Result<(), Fault> {
    let mut board = Board::start()?;
    let memory = &mut [0.0; MEMORY_LEN];
    // Moved out of its `Result`, the monitor would be on the stack twice.
    let Ok(monitor) = &mut apart(|| Monitor::new(baseline, Settings::new(board::PRESET), memory))
    else {
        return Err(Fault::BaselineNeedsMoreMemory);
    };
    let mut fingerprint = Fingerprint::default();
    while scan(&mut board, &baseline.origin.ignore, &mut fingerprint)
        .map_err(|_| Fault::WrongLayout)?
    {
        judge(&mut board, monitor, &fingerprint)?;
    }
    Ok(())
}

/// Takes in one frame, if there is another.
#[inline(never)]
fn scan(board: &mut Board, ignore: &[Region], out: &mut Fingerprint) -> Result<bool, FrameError> {
    let mut scanner = apart(|| Scanner::new(ignore));
    scanner.begin(Layout::new(board::WIDTH, board::HEIGHT, board::FORMAT)?)?;
    if !apart(|| take_rows(board, &mut scanner))? {
        return Ok(false);
    }
    out.clone_from(scanner.finish()?);
    Ok(true)
}

fn take_rows(board: &mut Board, scanner: &mut Scanner) -> Result<bool, FrameError> {
    let mut rows = [0; board::TRANSFER_BYTES];
    for _ in 0..board::TRANSFERS_A_FRAME {
        if !board.read_rows(&mut rows) {
            return Ok(false);
        }
        scanner.rows(&rows)?;
    }
    Ok(true)
}

#[inline(never)]
fn judge(board: &mut Board, monitor: &mut Monitor, fingerprint: &Fingerprint) -> Result<(), Fault> {
    let time = Some(board.frame_time());
    let seen = Observation { time, fingerprint: Some(fingerprint), ..Default::default() };
    monitor.observe(&seen).iter().try_for_each(|event| send(board, event))
}

/// Gives back the stack that `work` takes, which inlining would hold on to.
#[inline(never)]
fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// COBS ends each event with the only zero byte in it, so a receiver can join at any time.
fn send(board: &mut Board, event: &Event) -> Result<(), Fault> {
    // Varints add less than a quarter to an event's size in memory.
    const LONGEST: usize = size_of::<Event>() * 5 / 4;
    let (mut plain, mut framed) = ([0; LONGEST], [0; cobs::max_encoding_length(LONGEST) + 1]);
    // In two steps, since postcard's own COBS is inlined for every field and takes 8 KB of code.
    let plain = postcard::to_slice(event, &mut plain).map_err(|_| Fault::Panic)?;
    let len = cobs::encode(plain, &mut framed);
    board.send(&framed[..=len])
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    board::halt(Err(Fault::Panic))
}
