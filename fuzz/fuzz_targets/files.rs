//! Any bytes as a file of scores, labels or detections.
#![no_main]

use lenswatch::feed::{Feed, FeedOptions, Step};
use lenswatch_fuzz as _;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let suffix = if bytes.starts_with(b"\x93") { ".npy" } else { ".csv" };
    let file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
    std::fs::write(&file, bytes).unwrap();
    let mut roles: [FeedOptions; 3] = Default::default();
    roles[0].outputs.logits = Some(file.path().into());
    roles[1].outputs.labels = Some(file.path().into());
    roles[2].outputs.detections = Some(file.path().into());
    for mut feed in roles.iter().flat_map(|options| Feed::open(&[], options, &[], None)) {
        while let Ok(Step::Item(_)) = feed.next() {}
    }
});
