//! The lines of a CSV file, split at whichever separator it uses.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Take};
use std::path::Path;

use anyhow::{Result, ensure};
use csv::{ByteRecord, ReaderBuilder};

use super::cell::is_number;
use super::{MAX_COLUMNS, check_width};
use crate::source::open_text;

/// Of equally good ones the first wins, since a comma may also be a decimal mark.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
const SNIFFED_BYTES: u64 = 1 << 16;
const SNIFFED_LINES: usize = 64;
/// Room for the most columns at 64 bytes each.
const MAX_LINE_BYTES: u64 = 4 << 20;

/// The trimmed cells of one line.
#[derive(Clone, Default)]
pub(super) struct Record {
    pub cells: csv::StringRecord,
    pub line: u64,
}

pub(super) struct Records<R = Box<dyn Read + Send>> {
    reader: csv::Reader<Take<R>>,
    bytes: ByteRecord,
    pub separator: u8,
}

impl Records {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut text, mut start) = (open_text(path)?, Vec::new());
        text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        ensure!(
            !start.contains(&0),
            "it is not text; save it as CSV or with numpy.save (not savez)"
        );
        let best = SEPARATORS.into_iter().rev().max_by_key(|&separator| merit(&start, separator));
        Ok(Self::new(Box::new(Cursor::new(start).chain(text)), best.unwrap_or(b',')))
    }
}

impl<R: Read> Records<R> {
    fn new(text: R, separator: u8) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        let reader = builder.from_reader(text.take(0));
        Self { reader, bytes: ByteRecord::new(), separator }
    }

    /// The next line that is not empty, or false at the end.
    pub fn read(&mut self, record: &mut Record) -> Result<bool> {
        while let Some(line) = self.read_bytes()? {
            record.line = line;
            record.cells.clear();
            for cell in self.bytes.iter().filter(|cell| self.separator != b' ' || !cell.is_empty())
            {
                // The csv crate leaves the quotes on a cell that follows a comma and a space.
                record.cells.push_field(String::from_utf8_lossy(cell).trim().trim_matches('"'));
            }
            // A header may have NumPy's # in front of its names.
            if record.cells.len() > MAX_COLUMNS + 1 {
                check_width(record.cells.len())?;
            }
            if !record.cells.as_slice().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The number of the line that it put into `bytes`, or `None` at the end.
    fn read_bytes(&mut self) -> Result<Option<u64>> {
        // The csv crate would grow a record for as long as its input lasts.
        self.reader.get_mut().set_limit(2 * MAX_LINE_BYTES);
        let start = self.reader.position().clone();
        let found = self.reader.read_byte_record(&mut self.bytes)?;
        ensure!(
            self.reader.position().byte() - start.byte() <= MAX_LINE_BYTES,
            "line {} is past the limit of 4 MiB; look there for a quote that is never closed",
            start.line()
        );
        Ok(found.then_some(start.line()))
    }

    /// Up to `lines` more, or as many as take `bytes`.
    pub fn read_some(&mut self, lines: usize, bytes: u64) -> Result<Vec<Record>> {
        let (mut records, mut record) = (Vec::new(), Record::default());
        let end = self.reader.position().byte().saturating_add(bytes);
        while records.len() < lines
            && self.reader.position().byte() < end
            && self.read(&mut record)?
        {
            records.push(record.clone());
        }
        Ok(records)
    }
}

/// How many cells most of the lines with numbers have, or else most lines.
pub(super) fn usual_width(records: &[Record]) -> usize {
    let mut counts = BTreeMap::<usize, (usize, usize)>::new();
    for Record { cells, .. } in records {
        let (with_numbers, all) = counts.entry(cells.len()).or_default();
        *with_numbers += usize::from(cells.iter().any(is_number));
        *all += 1;
    }
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

/// The right separator sets the most numbers free.
fn merit(start: &[u8], separator: u8) -> (usize, bool) {
    let records =
        Records::new(start, separator).read_some(SNIFFED_LINES, u64::MAX).unwrap_or_default();
    let width = usual_width(&records);
    let usual = records.iter().filter(|record| record.cells.len() == width);
    let (cells, numbers) = usual
        .flat_map(|record| &record.cells)
        .fold((0, 0), |(cells, numbers), cell| (cells + 1, numbers + usize::from(is_number(cell))));
    // Spaces also lie within names and titles.
    let is_credible = separator != b' ' || 2 * numbers > cells;
    if is_credible { (numbers, width > 1) } else { (0, false) }
}
