//! The frame path leaves the heap alone.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use lenswatch::agent::{Agent, Config};
use lenswatch::frame::{self, Frame, PixelFormat, Scanner};
use lenswatch::monitor::{Millis, Observation};

use crate::site::{FRAME_BYTES, Site};

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_healthy_frame_allocates_nothing_once_the_buffer_for_accept_is_full() {
    let mut site = Site::new("");
    let layout = frame::Layout::new(160, 120, PixelFormat::Rgb24).unwrap();
    let scan = |bytes| Scanner::new(&[]).scan(&Frame::new(layout, bytes).unwrap());
    let frames = site.healthy(80);
    let fingerprints: Vec<_> = frames.chunks(FRAME_BYTES).map(scan).collect();
    let config = Config {
        baseline: Some(site.path("site.lwb")),
        state_dir: Some(site.path("state")),
        ..Config::default()
    };
    let mut agent = Agent::start(config, Box::new(|_| {})).unwrap();
    agent.watch(|watch| {
        let mut show = |frames: std::ops::Range<usize>| {
            let before = ALLOCATIONS.get();
            for frame in frames {
                let time = Some(Millis(200 * frame as u64));
                let fingerprint = Some(&fingerprints[frame % 80]);
                watch.observe(&Observation { time, fingerprint, ..Observation::default() }, None);
            }
            ALLOCATIONS.get() - before
        };
        assert!(show(0..1000) > 0);
        assert_eq!(show(1000..6000), 0);
    });
    assert_eq!(agent.finish().frames, 6000);
}
