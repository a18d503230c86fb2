//! lenswatch on a microcontroller: rows from a camera go in, and postcard events come out.
//!
//! Only [`board`] knows the hardware.

#![no_std]
#![no_main]

mod board;

use board::Board;
use lenswatch::baseline::{Baseline, BaselineError};
use lenswatch::frame::{Layout, Scanner};
use lenswatch::monitor::{Event, Monitor, Observation, Settings};

/// Words set aside for [`Monitor::memory_len`].
const MEMORY_LEN: usize = 256;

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
#[inline(never)] // The stack that parsing takes is free again for watching.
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
    let mut memory = [0.0; MEMORY_LEN];
    // Moved out of its `Result`, the monitor would be on the stack twice.
    let Ok(monitor) = &mut Monitor::new(baseline, Settings::new(board::PRESET), &mut memory) else {
        return Err(Fault::BaselineNeedsMoreMemory);
    };
    let mut scanner = Scanner::new(&baseline.origin.ignore);
    let layout =
        Layout::new(board::WIDTH, board::HEIGHT, board::FORMAT).map_err(|_| Fault::WrongLayout)?;
    loop {
        scanner.begin(layout).map_err(|_| Fault::WrongLayout)?;
        for _ in 0..board::HEIGHT / board::ROWS_AT_ONCE {
            let Some(rows) = board.next_rows() else { return Ok(()) };
            scanner.rows(rows).map_err(|_| Fault::WrongLayout)?;
        }
        let fingerprint = Some(scanner.finish().map_err(|_| Fault::WrongLayout)?);
        let time = Some(board.frame_time());
        let seen = Observation { time, fingerprint, ..Default::default() };
        for event in &monitor.observe(&seen) {
            send(&mut board, event)?;
        }
    }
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
