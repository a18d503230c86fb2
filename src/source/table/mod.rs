//! Tables of numbers, from NumPy arrays and from CSV as people save it.

mod cell;
mod labels;
mod records;
mod sheet;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use tracing::info;

use super::kind::extension;
use super::npy::Array;
pub(crate) use labels::Labels;
use sheet::{Content, Sheet};

/// The most columns that a table may have.
const MAX_COLUMNS: usize = 65_536;

/// What is left of a name when letter case and the spelling of spaces do not count.
fn name_key(name: &str) -> String {
    let words = name.split(|c: char| c.is_whitespace() || c == '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// Where in `names` each of `wanted` is, or the first that is missing. Equal names pair up in order.
pub(crate) fn match_names<'a>(
    names: &[String],
    wanted: &'a [String],
) -> Result<Vec<usize>, &'a str> {
    let by = |key: fn(&str) -> String| {
        let mut places = HashMap::<String, Vec<usize>>::new();
        for (place, name) in names.iter().enumerate().rev() {
            places.entry(key(name)).or_default().push(place);
        }
        let mut take = |name| places.get_mut(&key(name)).and_then(Vec::pop).ok_or(name);
        wanted.iter().map(|name| take(name)).collect::<Result<_, _>>()
    };
    by(str::to_owned).or_else(|_| by(name_key))
}

/// A table that is read one row at a time, in bounded memory.
pub struct Rows {
    path: PathBuf,
    reader: Reader,
    names: Option<Vec<String>>,
    width: usize,
    row: Vec<f64>,
}

enum Reader {
    Npy {
        array: Array,
        bytes: Vec<u8>,
    },
    /// With the columns that are read.
    Csv {
        sheet: Box<Sheet>,
        columns: Vec<usize>,
    },
}

impl Rows {
    /// Opens a `.npy` file, or else CSV. Index columns and columns of text are left out.
    pub fn open(path: &Path) -> Result<Self> {
        Self::try_open(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn try_open(path: &Path) -> Result<Self> {
        let (reader, names, width) = if is_npy(path) { open_npy(path)? } else { open_csv(path)? };
        Ok(Self { path: path.to_owned(), reader, names, width, row: Vec::new() })
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The name of each column, if the file has a header.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// Numbers in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// How many rows there are in all, if the file says.
    pub fn length(&self) -> Option<u64> {
        match &self.reader {
            Reader::Npy { array, .. } => Some(array.shape[0]),
            Reader::Csv { .. } => None,
        }
    }

    /// The next row, or `None` at the end. A missing value is NaN.
    pub fn next_row(&mut self) -> Result<Option<&[f64]>> {
        self.row.clear();
        let found = match &mut self.reader {
            Reader::Npy { array, bytes } => {
                array.read_item(bytes).inspect(|_| array.decode(bytes, &mut self.row))
            }
            Reader::Csv { sheet, columns } => read_numbers(sheet, columns, &mut self.row),
        };
        let found = found.with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(found.then_some(&self.row))
    }
}

fn is_npy(path: &Path) -> bool {
    extension(path) == "npy"
}

fn check_width(width: usize) -> Result<()> {
    ensure!(
        (1..=MAX_COLUMNS).contains(&width),
        "it has {width} columns; the limit is 1 to {MAX_COLUMNS}"
    );
    Ok(())
}

fn open_npy(path: &Path) -> Result<(Reader, Option<Vec<String>>, usize)> {
    let array = Array::open(path)?;
    if array.holds_frames() {
        bail!("its shape is {:?}, but a table is N×D; save array.reshape(N, -1)", array.shape);
    }
    ensure!(array.shape[0] > 0, "it has no rows");
    let width = usize::try_from(array.width()).unwrap_or(usize::MAX);
    check_width(width)?;
    Ok((Reader::Npy { array, bytes: Vec::new() }, None, width))
}

fn open_csv(path: &Path) -> Result<(Reader, Option<Vec<String>>, usize)> {
    let sheet = Sheet::open(path)?;
    ensure!(
        sheet.columns.contains(&Content::Numbers) && sheet.peek().is_some(),
        "it has no rows of numbers"
    );
    let name = |column: usize| sheet.header.as_ref().map(|names| names[column].clone());
    let (mut columns, mut left_out) = (Vec::new(), Vec::new());
    for (column, content) in sheet.columns.iter().enumerate() {
        let is_last = column + 1 == sheet.columns.len();
        match content {
            // A separator at the end of each line makes no column.
            Content::Nothing if name(column).map_or(is_last, |name| name.is_empty()) => {}
            Content::Numbers | Content::Nothing => columns.push(column),
            Content::Text | Content::Index => left_out.push(sheet.column_name(column)),
        }
    }
    if !left_out.is_empty() {
        info!("{}: left out as text or an index: column {}", path.display(), left_out.join(", "));
    }
    // pandas numbers the columns that have no names.
    let are_names = |names: &Vec<String>| {
        names.iter().enumerate().any(|(place, name)| *name != place.to_string())
    };
    let names = columns.iter().map(|&column| name(column)).collect::<Option<_>>().filter(are_names);
    let width = columns.len();
    Ok((Reader::Csv { sheet: Box::new(sheet), columns }, names, width))
}

fn read_numbers(sheet: &mut Sheet, columns: &[usize], row: &mut Vec<f64>) -> Result<bool> {
    let found = sheet.advance()?;
    for &column in columns.iter().filter(|_| found) {
        row.push(sheet.number(column)?);
    }
    Ok(found)
}
