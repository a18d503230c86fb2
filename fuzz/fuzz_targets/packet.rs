//! A sidecar packet that decodes has exactly the numbers that its header announces.
#![no_main]

use lenswatch::source::sidecar::wire::{MAGIC, VERSION, decode};
use lenswatch_fuzz as _;

fn check(packet: &[u8]) {
    if let Ok((header, numbers)) = decode(packet) {
        let boxes = header.detections.unwrap_or(0);
        assert_eq!(
            numbers.count(),
            header.scores + header.embedding + header.variances + 6 * boxes
        );
        assert!(header.frame.is_none_or(|frame| frame.layout().unwrap().byte_len() > 0));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Again behind a sound prefix, with the first line as the header.
    let length = bytes.iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |end| end + 1);
    check(&[&MAGIC, &VERSION.to_le_bytes(), &(length as u32).to_le_bytes(), bytes].concat());
});
