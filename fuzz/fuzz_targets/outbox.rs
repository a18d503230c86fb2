//! Whatever comes before a whole record in an outbox file, that record is kept.
#![no_main]

use lenswatch::agent::outbox_format::{Record, parse};
use lenswatch_fuzz::checksum;

fn framed(body: &[u8]) -> Vec<u8> {
    postcard::to_stdvec_cobs(&(checksum(body), body)).unwrap()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = parse(bytes);
    let last = framed(&postcard::to_stdvec(&Record::Boot(7)).unwrap());
    let file = [&[0; 8], bytes, &[0], &framed(bytes), &last].concat();
    assert_eq!(parse(&file).unwrap().records.last(), Some(&Record::Boot(7)));
});
