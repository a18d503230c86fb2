//! What one cell of a sheet holds.

use anyhow::{Result, bail};

/// How R, pandas, spreadsheets and databases write a missing value.
const MISSING: [&str; 13] =
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "--", ".", "\\n"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Number(f64),
    Missing,
    Text,
}

/// The mark before a number's fraction. The other one may group thousands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// The mark that most of `cells` can only be read with.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>, separator: u8) -> Result<Self> {
        let (mut points, mut commas, mut doubtful) = (0, 0, None);
        for cell in cells {
            match (Self::Point.number(cell), Self::Comma.number(cell)) {
                (Some(_), None) => points += 1,
                (None, Some(_)) => commas += 1,
                // Only where semicolons separate may 1.234 be more than a thousand.
                (Some(a), Some(b)) if a != b && (separator == b';' || cell.contains(',')) => {
                    doubtful = Some(cell);
                }
                _ => {}
            }
        }
        if let (0, 0, Some(cell)) = (points, commas, doubtful) {
            bail!(
                "{cell} may be a fraction or thousands; \
                 save it with commas between columns, decimal points and no digit grouping"
            );
        }
        Ok(if commas > points { Self::Comma } else { Self::Point })
    }

    pub fn read(self, cell: &str) -> Cell {
        let is = |word: &str| cell.eq_ignore_ascii_case(word);
        match self.number(cell) {
            Some(number) => Cell::Number(number),
            None if MISSING.into_iter().any(is) => Cell::Missing,
            None if is("true") || is("false") => Cell::Number(f64::from(is("true"))),
            None => Cell::Text,
        }
    }

    fn number(self, cell: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        if let Some(plain) =
            (self == Self::Point || !cell.contains('.')).then(|| cell.parse().ok()).flatten()
        {
            return Some(plain).filter(|number: &f64| !number.is_nan());
        }
        let (cell, scale) =
            cell.strip_suffix('%').map_or((cell, 1.0), |rest| (rest.trim_end(), 100.0));
        let (sign, cell) = cell.strip_prefix(['-', '−']).map_or(("", cell), |rest| ("-", rest));
        let (whole, fraction) = match cell.split_once(mark) {
            Some((_, "")) => return None,
            Some((whole, fraction)) => (whole, format!(".{fraction}")),
            None => (cell, String::new()),
        };
        let groups: Vec<_> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
        {
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            let is_triple =
                |group: &&str| group.len() == 3 && group.bytes().all(|b| b.is_ascii_digit());
            (leads && rest.iter().all(is_triple)).then_some(())?;
        }
        format!("{sign}{}{fraction}", groups.concat())
            .parse()
            .ok()
            .map(|number: f64| number / scale)
    }
}

/// Whether a cell is a number under either mark.
pub(super) fn is_number(cell: &str) -> bool {
    [Decimal::Point, Decimal::Comma].iter().any(|mark| matches!(mark.read(cell), Cell::Number(_)))
}
