//! The bytes of the outbox file. `docs/mqtt.md` specifies them.

use crc::{CRC_32_ISO_HDLC, Crc};
use serde::{Deserialize, Serialize};

const MAGIC: [u8; 4] = *b"LWOB";
/// The format that this build writes, and the newest that it reads.
pub const VERSION: u16 = 1;

static CHECKSUM: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// One entry of the file. Events are kept as the JSON that is published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Record {
    /// The agent started.
    Boot(u64),
    /// An incident began or ended. If `queued`, the broker is owed the event.
    Event { json: String, queued: bool },
    /// Events up to this one were delivered or shed.
    Gone { boot: u64, seq: u64 },
    /// These raised events are all the open incidents.
    Open(Vec<String>),
}

/// What an outbox file holds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// Every whole record, in order.
    pub records: Vec<Record>,
    /// Whether anything else was there.
    pub damaged: bool,
}

/// The file is from a later release.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "it is in format v{0}, but this build reads up to v{VERSION}; \
     upgrade lenswatch or move the file away"
)]
pub struct TooNew(u16);

/// Reads an outbox file. Zero bytes part the records, so damage costs only those that it touches.
pub fn parse(bytes: &[u8]) -> Result<Contents, TooNew> {
    let versioned = bytes.strip_prefix(&MAGIC).and_then(|rest| rest.split_first_chunk());
    let version = versioned.map_or(0, |(version, _)| u16::from_le_bytes(*version));
    if version > VERSION {
        return Err(TooNew(version));
    }
    let body = bytes.get(header().len()..).unwrap_or_default();
    let mut contents = Contents { records: Vec::new(), damaged: version == 0 };
    for frame in body.split_inclusive(|&byte| byte == 0) {
        let record = decode(frame);
        contents.damaged |= record.is_none() || !frame.ends_with(&[0]);
        contents.records.extend(record);
    }
    Ok(contents)
}

pub(super) fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

pub(super) fn encode(record: &Record) -> Vec<u8> {
    let body = postcard::to_stdvec(record).expect("a record has a known length");
    let checksum = CHECKSUM.checksum(&body).to_le_bytes();
    postcard::to_stdvec_cobs(&(checksum, body)).expect("bytes have a known length")
}

fn decode(frame: &[u8]) -> Option<Record> {
    let mut frame = frame.to_vec();
    let (checksum, body): ([u8; 4], &[u8]) = postcard::from_bytes_cobs(&mut frame).ok()?;
    (checksum == CHECKSUM.checksum(body).to_le_bytes()).then(|| postcard::from_bytes(body).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records() -> Vec<Record> {
        vec![
            Record::Boot(7),
            Record::Event { json: "{}".into(), queued: true },
            Record::Gone { boot: 7, seq: 300 },
            Record::Open(vec!["{}".into()]),
        ]
    }

    const VERSION_1: &[u8] = b"LWOB\x01\x00\
        \x06\x5c\x87\xbd\xdf\x02\x02\x07\x00\
        \x0b\xba\xa6\x79\xe4\x05\x01\x02\x7b\x7d\x01\x00\
        \x0a\xdb\x93\xbe\x62\x04\x02\x07\xac\x02\x00\
        \x0b\x7a\x93\xc5\xd8\x05\x03\x01\x02\x7b\x7d\x00";

    #[test]
    fn version_1_keeps_its_bytes() {
        let written: Vec<u8> =
            header().into_iter().chain(records().iter().flat_map(encode)).collect();
        assert_eq!(written, VERSION_1);
        assert_eq!(parse(VERSION_1), Ok(Contents { records: records(), damaged: false }));
    }

    #[test]
    fn a_cut_anywhere_keeps_every_whole_record() {
        for length in 0..VERSION_1.len() {
            let kept = parse(&VERSION_1[..length]).unwrap().records;
            let whole = VERSION_1[..=length].iter().skip(6).filter(|&&byte| byte == 0).count();
            assert_eq!(kept, records()[..whole], "cut at {length}");
        }
    }

    #[test]
    fn damage_in_the_middle_costs_one_record() {
        let mut bytes = VERSION_1.to_vec();
        bytes[8] ^= 0x40;
        assert_eq!(parse(&bytes), Ok(Contents { records: records()[1..].to_vec(), damaged: true }));
    }

    #[test]
    fn a_newer_format_is_refused_with_both_versions() {
        let message = parse(b"LWOB\xe7\x03").unwrap_err().to_string();
        assert!(message.contains("v999") && message.contains("v1;"), "{message}");
    }
}
