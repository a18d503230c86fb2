//! lenswatch on a microcontroller: rows from a camera go in, and postcard events come out.
//!
//! Only [`board`] knows the hardware.

#![no_std]
#![no_main]

mod board;

use board::Board;
use lenswatch::baseline::Baseline;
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
    board::halt(watch())
}

/// Returns when the camera has no more frames.
fn watch() -> Result<(), Fault> {
    let mut board = Board::start()?;
    // With no baseline in flash, a black or frozen picture is still caught.
    let baseline = match board::baseline() {
        [] => Baseline::default(),
        bytes => Baseline::parse(bytes).map_err(|_| Fault::BadBaseline)?,
    };
    let mut memory = [0.0; MEMORY_LEN];
    let mut monitor = Monitor::new(&baseline, Settings::new(board::PRESET), &mut memory)
        .map_err(|_| Fault::BaselineNeedsMoreMemory)?;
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
    // Varints and COBS add less than a half to an event's size in memory.
    let mut buffer = [0; size_of::<Event>() * 3 / 2];
    board.send(postcard::to_slice_cobs(event, &mut buffer).map_err(|_| Fault::Panic)?)
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    board::halt(Err(Fault::Panic))
}
