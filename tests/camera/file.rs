//! The baseline's file.

use lenswatch::baseline::{Baseline, BaselineError};
use lenswatch::calibrate::StoredBaseline;
use lenswatch::monitor::{Alert, Monitor, Settings};

use crate::pictures::lit;
use crate::site::*;

/// Recorded from a minute of `Camera::new(1)`. Every later release must read it as it is.
const VERSION_1: &[u8] = include_bytes!("version-1.lwb");

fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    let checksum = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(&bytes[10..]);
    bytes[6..10].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

#[test]
fn a_stored_file_of_version_1_gives_the_same_verdicts() {
    let stored = StoredBaseline::new(VERSION_1.to_vec()).unwrap();
    assert_eq!(&VERSION_1[..6], b"LWBL\x01\x00");
    assert_eq!(stored.view().to_bytes(), VERSION_1);
    assert_eq!(
        (stored.view().origin.frames, stored.view().origin.frame_size),
        (300, Some([160, 120]))
    );
    assert_eq!(story(&play(&stored, &Camera::new(1).incident(lit(0.3)))), once(Alert::TooDark));
}

#[test]
fn a_newer_file_is_refused_with_both_versions() {
    let mut bytes = VERSION_1.to_vec();
    bytes[4..6].copy_from_slice(&999u16.to_le_bytes());
    let message = Baseline::parse(&bytes).unwrap_err().to_string();
    assert!(message.contains("v999") && message.contains("v1;"), "{message}");
}

#[test]
fn a_damaged_file_is_refused() {
    let mut flipped = VERSION_1.to_vec();
    flipped[500] ^= 1;
    assert_eq!(Baseline::parse(&[]).unwrap_err(), BaselineError::NotABaseline);
    assert_eq!(Baseline::parse(&[0; 4096]).unwrap_err(), BaselineError::NotABaseline);
    for bytes in [&flipped, &VERSION_1[..VERSION_1.len() / 2], &VERSION_1[..5]] {
        assert_eq!(Baseline::parse(bytes).unwrap_err(), BaselineError::Damaged);
    }
}

#[test]
fn no_content_under_a_good_checksum_makes_the_monitor_panic() {
    let (frames, mut rng) = (Camera::new(1).incident(lit(0.3)), fastrand::Rng::with_seed(1));
    let mut parsed = 0;
    for round in 0..300 {
        let mut bytes = VERSION_1.to_vec();
        let reach = [400, bytes.len()][round % 2];
        (0..1 + round % 40).for_each(|_| bytes[rng.usize(10..reach)] = rng.u8(..));
        let bytes = sealed(bytes);
        let Ok(baseline) = Baseline::parse(&bytes) else { continue };
        let mut memory = vec![0.0; Monitor::memory_len(&baseline)];
        let mut monitor = Monitor::new(&baseline, Settings::default(), &mut memory).unwrap();
        observations(&frames[20..30]).for_each(|seen| drop(monitor.observe(&seen)));
        assert!(monitor.readings().scores.iter().all(|score| score.is_finite()));
        parsed += 1;
    }
    assert!(parsed > 100, "only {parsed} got past the parser");
}
