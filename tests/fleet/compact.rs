//! The compact payloads: their bytes, their sizes and their refusals.

use lenswatch::message::Encoding::{Compact, Json};
use lenswatch::message::wording::advice;
use lenswatch::message::{EventMessage, Payload, StateMessage, Telemetry, Unreadable};
use lenswatch::monitor::Alert;
use serde_json::json;

use crate::samples::{cleared, raised, state, telemetry};

const RAISED: &[u8] = b"\x81\x02\x07\x29\x9c\x03\x90\xbc\x38\x6b\x01\x02\x29\xb6\x02\xff\xff";

/// What a compact event reads back as: all but its sentence.
fn blurred() -> EventMessage {
    let mut event = raised("too_blurry", 41);
    event.stamp.time = Some("2027-01-02T09:00:00Z".into());
    event.account.message = advice(Alert::TooBlurry).into();
    event
}

fn assert_pinned<T: Payload + PartialEq + std::fmt::Debug>(payload: &T, bytes: &[u8]) {
    assert_eq!(payload.encode(Compact), bytes);
    assert_eq!(T::decode(bytes, "gate-3").as_ref(), Ok(payload));
    assert_eq!(T::decode(&payload.encode(Json), "gate-3").as_ref(), Ok(payload));
}

#[test]
fn version_1_keeps_its_bytes() {
    assert_pinned(&blurred(), RAISED);
    assert_pinned(&cleared("too_blurry", 42), b"\x81\x02\x07\x2a\xd4\x07\0\0\0\0\0");
    let head = b"\x81\x01\x07\x29\x01\xee\xff\x83\x06\x00\x01";
    assert_pinned(&state(&[blurred()], 41), &[head, &RAISED[1..], b"\0"].concat());
    let figures = json!({"score_too_dark": 0.25, "estimated_accuracy": 0.912, "frames": 9000});
    assert_pinned(&telemetry(figures), b"\x81\x81\x80\xa0\x04\x03\x05\x90\x07\xa8\x46");
}

#[test]
fn the_largest_event_fits_32_bytes() {
    let mut event = blurred();
    (event.stamp.boot, event.stamp.seq) = (u32::MAX.into(), u32::MAX.into());
    event.frame = (1 << 42) - 1;
    event.account.score = Some(1000.0);
    event.account.cause = Some(Alert::Moved);
    event.account.estimated_accuracy = Some(0.61);
    let bytes = event.encode(Compact);
    assert!(bytes.len() <= 32, "{}", bytes.len());
    let read = EventMessage::decode(&bytes, "gate-3").unwrap();
    assert_eq!((read.stamp, read.frame), (event.stamp, event.frame));
    assert_eq!(read.account.cause, Some(Alert::Moved));
    assert_eq!(read.account.estimated_accuracy, Some(0.61));
}

#[test]
fn the_largest_telemetry_fits_64_bytes() {
    let every_figure = [&b"\x81\xff\xff\xff\xff\x03\x1e"[..], &[1; 30]].concat();
    let mut largest = Telemetry::decode(&every_figure, "").unwrap();
    assert_eq!(largest.0.len(), 31);
    largest.0.values_mut().for_each(|value| *value = 1e300);
    assert!(largest.encode(Compact).len() <= 64);
}

#[test]
fn a_later_version_is_named() {
    assert_eq!(EventMessage::decode(b"\x82anything", ""), Err(Unreadable::Newer(2)));
    assert_eq!(StateMessage::decode(br#"{"v":3,"mode":[]}"#, ""), Err(Unreadable::Newer(3)));
}

#[test]
fn a_cut_or_padded_payload_is_refused() {
    for length in 0..RAISED.len() {
        assert_eq!(EventMessage::decode(&RAISED[..length], ""), Err(Unreadable::Malformed));
    }
    assert_eq!(EventMessage::decode(&[RAISED, b"\0"].concat(), ""), Err(Unreadable::Malformed));
}

#[test]
fn whatever_a_damaged_payload_reads_as_can_be_written_again() {
    let mut rng = fastrand::Rng::with_seed(1);
    let whole = state(&[blurred(), blurred()], 41).encode(Compact);
    for _ in 0..20_000 {
        let mut bytes = whole.clone();
        for _ in 0..3 {
            bytes[rng.usize(1..whole.len())] = rng.u8(..);
        }
        if let Ok(read) = StateMessage::decode(&bytes, "") {
            assert_eq!(StateMessage::decode(&read.encode(Json), ""), Ok(read));
        }
    }
}
