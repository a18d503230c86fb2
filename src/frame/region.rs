//! Parts of the picture to ignore.

use core::{fmt, ops::Range, str::FromStr};

use serde::{Deserialize, Serialize};

use super::FrameError;

/// The most regions that a baseline can ignore.
pub const MAX_REGIONS: usize = 8;

/// A rectangle in percent of the picture's width and height, so that it holds at any size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Region {
    pub x: f32,
    pub y: f32,
    pub width: f32,
    pub height: f32,
}

impl FromStr for Region {
    type Err = FrameError;

    fn from_str(text: &str) -> Result<Self, FrameError> {
        let mut numbers = text.split(',').map(|part| {
            let number = part.trim().trim_end_matches('%').parse::<f32>().ok();
            number.filter(|number| (0.0..=100.0).contains(number))
        });
        let mut next = || numbers.next().flatten().ok_or(FrameError::Region);
        let region = Self { x: next()?, y: next()?, width: next()?, height: next()? };
        let has_area =
            region.width.min(100.0 - region.x).min(region.height.min(100.0 - region.y)) > 0.0;
        if has_area && numbers.next().is_none() { Ok(region) } else { Err(FrameError::Region) }
    }
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{},{},{}", self.x, self.y, self.width, self.height)
    }
}

/// The ignored regions of one frame size, in pixels.
#[derive(Default)]
pub(super) struct Mask(heapless::Vec<[Range<usize>; 2], MAX_REGIONS>);

impl Mask {
    /// Regions grow to even coordinates, so that no shared chroma sample straddles their edge.
    pub fn new(regions: &[Region], width: u32, height: u32) -> Self {
        let span = |start: f32, len: f32, side: u32| {
            let pairs = |percent: f32| percent.clamp(0.0, 100.0) * side as f32 / 200.0;
            2 * libm::floorf(pairs(start)) as usize..2 * libm::ceilf(pairs(start + len)) as usize
        };
        let pixels = |r: &Region| [span(r.x, r.width, width), span(r.y, r.height, height)];
        Self(regions.iter().take(MAX_REGIONS).map(pixels).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether any pixel of a rectangle is ignored.
    #[inline]
    pub fn touches(&self, columns: Range<usize>, rows: Range<usize>) -> bool {
        self.0.iter().any(|[x, y]| overlap(x, &columns) && overlap(y, &rows))
    }

    /// Splits a rectangle into rectangles that together are all of it that is not ignored.
    pub fn for_each_open(
        &self,
        columns: Range<usize>,
        rows: Range<usize>,
        mut visit: impl FnMut(Range<usize>, Range<usize>),
    ) {
        if self.is_empty() && !columns.is_empty() {
            return visit(columns, rows);
        }
        for rows in self.cut(1, rows) {
            for columns in self.cut(0, columns.clone()) {
                if !self.touches(columns.clone(), rows.clone()) {
                    visit(columns, rows.clone());
                }
            }
        }
    }

    /// Cuts a span wherever a region begins or ends along `axis`.
    fn cut(&self, axis: usize, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let mut start = span.start;
        core::iter::from_fn(move || {
            let edges = self.0.iter().flat_map(|region| [region[axis].start, region[axis].end]);
            let end = edges.filter(|&edge| edge > start).fold(span.end, usize::min);
            (start < end).then(|| core::mem::replace(&mut start, end)..end)
        })
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}
