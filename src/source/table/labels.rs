//! True classes, by index or by name.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::cell::Cell;
use super::sheet::{Content, Sheet, shortened};
use super::{Rows, is_npy, name_key};
use crate::outputs::MAX_CLASSES;

/// What the column of classes may be called, best first.
const COLUMN_NAMES: [&str; 9] =
    ["label", "labels", "class", "class id", "target", "y", "y true", "truth", "category"];

/// A file with the true class of each frame.
pub(crate) struct Labels {
    reader: Reader,
    rows: u64,
}

enum Reader {
    /// Indexes, or one-hot rows.
    Array(Rows),
    Sheet {
        sheet: Sheet,
        column: usize,
        classes: HashMap<String, u32>,
    },
}

impl Labels {
    pub fn open(path: &Path, class_names: &[String]) -> Result<Self> {
        if is_npy(path) {
            return Ok(Self { reader: Reader::Array(Rows::try_open(path)?), rows: 0 });
        }
        let mut sheet = Sheet::open(path)?;
        let classes = by_key(class_names);
        // Among rows of text, only its words tell a header.
        let first =
            sheet.peek().map(|first| first.cells.iter().map(str::to_owned).collect::<Vec<_>>());
        let is_heading = |cell: &String| {
            let key = name_key(cell);
            COLUMN_NAMES.contains(&key.as_str()) && !classes.contains_key(&key)
        };
        if sheet.header.is_none()
            && first.as_ref().is_some_and(|first| first.iter().any(is_heading))
        {
            sheet.advance()?;
            sheet.header = first;
        }
        let column = choose_column(&sheet)?;
        Ok(Self { reader: Reader::Sheet { sheet, column, classes }, rows: 0 })
    }

    /// Takes names to mean the classes at their places in `class_names`.
    pub fn set_classes(&mut self, class_names: &[String]) {
        if let Reader::Sheet { classes, .. } = &mut self.reader {
            *classes = by_key(class_names);
        }
    }

    pub fn length(&self) -> Option<u64> {
        if let Reader::Array(rows) = &self.reader { rows.length() } else { None }
    }

    /// Sets `label` from the next row, or says that there is none. -1 or nothing is no label.
    pub fn read(&mut self, label: &mut Option<u32>) -> Result<bool> {
        self.rows += 1;
        let index = match &mut self.reader {
            Reader::Array(rows) => match rows.next_row()? {
                None => return Ok(false),
                Some(&[index]) => index,
                Some(row) => one_hot(row).with_context(|| {
                    format!("row {} is neither one class nor one-hot", self.rows)
                })?,
            },
            Reader::Sheet { sheet, column, classes } => {
                if !sheet.advance()? {
                    return Ok(false);
                }
                let cell = &sheet.row.cells[*column];
                match (classes.get(&name_key(cell)), sheet.decimal.read(cell)) {
                    (Some(&class), _) => class.into(),
                    (None, Cell::Number(index)) => index,
                    (None, Cell::Missing) => f64::NAN,
                    (None, Cell::Text) => bail!(
                        "line {} has the class {:?}, which is unknown; write its index, or list the names in --class-names",
                        sheet.row.line,
                        shortened(cell)
                    ),
                }
            }
        };
        let is_class = index.fract() == 0.0 && (0.0..MAX_CLASSES as f64).contains(&index);
        ensure!(
            is_class || index == -1.0 || index.is_nan(),
            "row {} has the label {index}, but a class is a whole number from 0 to {}",
            self.rows,
            MAX_CLASSES - 1
        );
        *label = is_class.then_some(index as u32);
        Ok(true)
    }
}

fn by_key(class_names: &[String]) -> HashMap<String, u32> {
    class_names.iter().map(|name| name_key(name)).zip(0..).collect()
}

fn choose_column(sheet: &Sheet) -> Result<usize> {
    let keys: Vec<_> = sheet.header.iter().flatten().map(|name| name_key(name)).collect();
    let named = COLUMN_NAMES.iter().find_map(|name| keys.iter().position(|key| key == name));
    let only = |content| {
        let mut found = (0..sheet.columns.len()).filter(|&column| sheet.columns[column] == content);
        found.next().filter(|_| found.next().is_none())
    };
    let has_numbers = sheet.columns.contains(&Content::Numbers);
    let chosen = named.or(only(if has_numbers { Content::Numbers } else { Content::Text }));
    chosen
        .or((sheet.columns.len() == 1).then_some(0))
        .context("it has several columns; head the one with the classes `label`")
}

fn one_hot(row: &[f64]) -> Option<f64> {
    let class = row.iter().position(|&value| value == 1.0)?;
    (row.iter().filter(|&&value| value != 0.0).count() == 1).then_some(class as f64)
}
