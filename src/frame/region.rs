//! Parts of the picture to ignore.

use core::{fmt, str::FromStr};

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
