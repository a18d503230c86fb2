//! The frame path leaves the heap alone.

use lenswatch::agent::{Agent, Config};
use lenswatch::frame::{self, Frame, PixelFormat, Scanner};
use lenswatch::monitor::{Millis, Observation};

use crate::heap::ALLOCATIONS;
use crate::site::{FRAME_BYTES, Site};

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
