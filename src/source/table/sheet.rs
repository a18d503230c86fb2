//! A CSV file's structure: where its title ends, its header, and what each column holds.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::cell::{Cell, Decimal};
use super::name_key;
use super::records::{Record, Records, usual_width};

/// The structure is told from this much of the start, so that the rest can stream.
const FIRST_LINES: usize = 16;
const FURTHER_LINES: usize = 1000;
const FURTHER_BYTES: u64 = 1 << 18;

/// Names under which a column that only rises is an index.
const INDEX_NAMES: [&str; 8] = ["index", "idx", "id", "row", "frame", "sample", "level 0", "#"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Numbers,
    /// No value was seen.
    Nothing,
    Text,
    Index,
}

pub(super) struct Sheet {
    records: Records,
    /// Rows that were read to tell the structure and are not yet delivered, last first.
    ahead: Vec<Record>,
    pub header: Option<Vec<String>>,
    pub columns: Vec<Content>,
    pub decimal: Decimal,
    pub row: Record,
}

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        let mut records = Records::open(path)?;
        let mut ahead = records.read_some(FIRST_LINES, u64::MAX)?;
        ahead.extend(records.read_some(FURTHER_LINES, FURTHER_BYTES)?);
        ensure!(!ahead.is_empty(), "it is empty");
        let width = usual_width(&ahead);
        super::check_width(width)?;
        let decimal =
            Decimal::of(ahead.iter().flat_map(|record| &record.cells), records.separator)?;
        let columns = (0..width).map(|column| content(&ahead, column, width, decimal)).collect();
        let mut sheet =
            Self { records, ahead, header: None, columns, decimal, row: Record::default() };
        sheet.take_header()?;
        sheet.mark_indexes();
        sheet.ahead.reverse();
        Ok(sheet)
    }

    /// The first row that is yet to be read.
    pub fn peek(&self) -> Option<&Record> {
        self.ahead.last()
    }

    /// Moves to the next row, or says that there is none.
    pub fn advance(&mut self) -> Result<bool> {
        loop {
            match self.ahead.pop() {
                Some(record) => self.row = record,
                None if self.records.read(&mut self.row)? => {}
                None => return Ok(false),
            }
            let (Record { cells, line }, width) = (&self.row, self.columns.len());
            if self.is_comment(&self.row) {
                continue;
            }
            let fits = cells.len() >= width && cells.iter().skip(width).all(str::is_empty);
            ensure!(
                fits,
                "line {line} has {} cells, where the other rows have {width}",
                cells.len()
            );
            return Ok(true);
        }
    }

    fn is_comment(&self, record: &Record) -> bool {
        let (first, width) = (&record.cells[0], self.columns.len());
        let is_value = || {
            record.cells.len() == width
                && (self.columns[0] == Content::Text || !first.starts_with("# "))
        };
        first.starts_with('#') && !is_value()
    }

    /// How many numbers and how many texts a line has in the columns of numbers.
    fn tally(&self, record: &Record) -> (usize, usize) {
        let cells =
            record.cells.iter().zip(&self.columns).filter(|(_, kind)| **kind == Content::Numbers);
        cells.fold((0, 0), |(numbers, texts), (cell, _)| match self.decimal.read(cell) {
            Cell::Number(_) => (numbers + 1, texts),
            Cell::Text => (numbers, texts + 1),
            Cell::Missing => (numbers, texts),
        })
    }

    /// Removes the header, and the title lines above it, from the rows.
    fn take_header(&mut self) -> Result<()> {
        let width = self.columns.len();
        let is_whole = |record: &Record| record.cells.len() == width;
        let is_data = |record: &Record| is_whole(record) && matches!(self.tally(record), (1.., 0));
        let Some(first) = self.ahead.iter().position(is_data) else {
            let titles = self.ahead.iter().position(is_whole).unwrap_or(0);
            self.ahead.drain(..titles);
            return Ok(());
        };
        let above = &self.ahead[..first];
        let is_heading = |record| matches!(self.tally(record), (0, 1..)) && self.may_head(record);
        let headings = Vec::from_iter((0..first).filter(|&line| is_heading(&above[line])));
        // A line of units has fewer distinct names than the header above it.
        let named = headings.iter().copied().max_by_key(|&line| distinct_names(&above[line]));
        // Some columns may be named by numbers, such as years.
        let mixed = above.iter().position(|record| is_whole(record) && self.tally(record).1 > 0);
        let header = self.is_numbering(first).then_some(first).or(named).or(mixed);
        let titles = above.iter().take_while(|record| self.is_title(record)).count();
        if header.is_none() && titles > 0 {
            self.refuse_split_fractions(first)?;
        }
        self.header = header.map(|line| self.names(&self.ahead[line]));
        self.ahead.drain(..header.max(headings.last().copied()).map_or(titles, |line| line + 1));
        Ok(())
    }

    /// Text on a line of another length, or alone on its line.
    fn is_title(&self, Record { cells, .. }: &Record) -> bool {
        let stands_out =
            cells.len() != self.columns.len() || cells.iter().skip(1).all(str::is_empty);
        stands_out && cells.iter().any(|cell| self.decimal.read(cell) == Cell::Text)
    }

    /// A header may be a cell short, since R does not name the index, or have NumPy's # in front.
    fn may_head(&self, record: &Record) -> bool {
        let (cells, width) = (record.cells.len(), self.columns.len());
        let named = record.cells.iter().filter(|cell| !cell.is_empty()).count();
        let is_title = named == 1 && width > 2 || cells == 1 && width > 1;
        cells.abs_diff(width) <= 1 && !is_title
    }

    /// pandas heads unnamed columns 0, 1, 2, after an empty cell if it writes the index.
    fn is_numbering(&self, line: usize) -> bool {
        let cells = &self.ahead[line].cells;
        let index = usize::from(cells[0].is_empty());
        let counts =
            cells.iter().skip(index).enumerate().all(|(place, cell)| cell == place.to_string());
        let below = || self.ahead[line + 1..].iter().flat_map(|record| &record.cells);
        counts
            && (index == 1 || cells.len() > 1 && below().any(|cell| cell.parse::<i64>().is_err()))
    }

    /// One column of 0,5 under its name looks like two columns under a title.
    fn refuse_split_fractions(&self, first: usize) -> Result<()> {
        let mut cells = self.ahead[first..].iter().flat_map(|record| &record.cells);
        if self.records.separator == b','
            && self.columns.len() == 2
            && cells.all(|cell| cell.parse::<i128>().is_ok())
        {
            let Record { cells, line } = &self.ahead[first];
            bail!(
                "{},{} on line {line} may be one number or two; use a decimal point, or name both columns",
                &cells[0],
                &cells[1]
            );
        }
        Ok(())
    }

    fn names(&self, header: &Record) -> Vec<String> {
        let mut names: Vec<String> = header.cells.iter().map(str::to_owned).collect();
        let width = self.columns.len();
        if names.len() > width && names[0] == "#" {
            names.remove(0);
        } else if names.len() < width && self.columns[width - 1] != Content::Nothing {
            names.insert(0, String::new());
        } else if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        names.resize(width, String::new());
        names
    }

    fn mark_indexes(&mut self) {
        for (column, name) in self.header.iter().flatten().enumerate() {
            let values =
                self.ahead.iter().map(|record| record.cells.get(column)?.parse::<i64>().ok());
            let rises =
                || values.clone().all(|value| value.is_some()) && values.is_sorted_by(|a, b| a < b);
            let is_unnamed = name.is_empty() && column == 0 || name.starts_with("Unnamed: ");
            if is_unnamed || INDEX_NAMES.contains(&name_key(name).as_str()) && rises() {
                self.columns[column] = Content::Index;
            }
        }
    }

    /// The number in a column of the present row, or NaN.
    pub fn number(&self, column: usize) -> Result<f64> {
        let cell = &self.row.cells[column];
        match self.decimal.read(cell) {
            Cell::Number(number) => Some(number),
            Cell::Text if self.columns[column] == Content::Numbers => None,
            Cell::Missing | Cell::Text => Some(f64::NAN),
        }
        .with_context(|| {
            let (line, name, cell) = (self.row.line, self.column_name(column), shortened(cell));
            format!(
                "line {line} has {cell:?} in column {name}; write a number, or leave the cell empty"
            )
        })
    }

    /// For messages.
    pub fn column_name(&self, column: usize) -> String {
        let name = self.header.as_ref().map(|names| &names[column]).filter(|name| !name.is_empty());
        name.map_or((column + 1).to_string(), |name| format!("{:?}", shortened(name)))
    }
}

fn distinct_names(record: &Record) -> usize {
    let is_name = |cell: &&str| !cell.is_empty() && !cell.starts_with(['[', '(', '-']);
    record.cells.iter().filter(is_name).collect::<HashSet<_>>().len()
}

pub(super) fn shortened(text: &str) -> String {
    text.chars().take(40).collect()
}

/// By the majority below the first number, since titles and the header lie above it.
fn content(records: &[Record], column: usize, width: usize, decimal: Decimal) -> Content {
    let whole = records.iter().filter(|record| record.cells.len() == width);
    let cells = whole.map(|record| decimal.read(&record.cells[column]));
    let is_number = |cell: &Cell| matches!(cell, Cell::Number(_));
    let first = cells.clone().position(|cell| is_number(&cell));
    let numbers = cells.clone().filter(is_number).count();
    let header_lines = first.map_or(1, |first| first.min(4));
    match (numbers, cells.skip(header_lines).filter(|cell| *cell == Cell::Text).count()) {
        (0, 0) => Content::Nothing,
        (numbers, texts) if numbers >= texts => Content::Numbers,
        _ => Content::Text,
    }
}
