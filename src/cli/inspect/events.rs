//! Events from the firmware: postcard in COBS, so that each ends with its only zero byte.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use tracing::warn;

use crate::baseline::Baseline;
use crate::cli::print;
use crate::message::{EventMessage, Stamp};
use crate::monitor::Event;

/// Far more than any event takes.
const MAX_RECORD_BYTES: u64 = 1024;

fn decode(record: &[u8]) -> Option<Event> {
    postcard::from_bytes_cobs(&mut record.strip_suffix(&[0])?.to_vec()).ok()
}

/// A capture may begin and end in the middle of an event.
pub(super) fn are_events(start: &[u8]) -> bool {
    let records = start.split_inclusive(|&byte| byte == 0);
    let events = records.clone().filter_map(decode).count();
    events > 0 && 2 * events + 2 >= records.count()
}

pub(super) fn print_all(path: &Path, baseline: &Baseline, json: bool) -> Result<()> {
    let (mut file, mut record) = (BufReader::new(File::open(path)?), Vec::new());
    let (mut seq, mut damaged) = (0, 0);
    while (&mut file).take(MAX_RECORD_BYTES).read_until(0, &mut record)? > 0 {
        match decode(&record) {
            Some(event) => {
                seq += 1;
                let stamp = Stamp { seq, ..Stamp::default() };
                print(json, &EventMessage::new(&event, baseline, stamp))?;
            }
            None => damaged += record.len(),
        }
        record.clear();
    }
    if damaged > 0 {
        warn!("{damaged} bytes of {} are no whole event", path.display());
    }
    Ok(())
}
