//! All that is kept of a frame.

use core::fmt;

use serde::{Deserialize, Serialize};

use super::PixelFormat;

/// How many colour moments a fingerprint has.
pub const FEATURES: usize = 54;

/// The cells of the 3×3 grid, row by row.
pub const CELL_NAMES: [&str; 9] = [
    "top_left",
    "top",
    "top_right",
    "left",
    "center",
    "right",
    "bottom_left",
    "bottom",
    "bottom_right",
];
/// Columns in a [`Sketch`].
pub const COLUMNS: usize = 32;
/// Rows in a [`Sketch`].
pub const ROWS: usize = 24;
/// Texture is measured in square tiles of so many sketch points a side.
pub const TILE_SIDE: usize = 4;
/// How many tiles there are: 8 across and 6 down, row by row.
pub const TILES: usize = COLUMNS / TILE_SIDE * (ROWS / TILE_SIDE);
/// A point of a sketch that lies in an ignored region. Black is 1.
pub const IGNORED: u8 = 0;

/// The picture's luma, too coarse to make out a face or a number plate.
pub type Sketch = [[u8; COLUMNS]; ROWS];

/// A frame's colour moments and camera measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The frame's width and height.
    pub size: [u32; 2],
    /// The format that it came in. No measure depends on it.
    pub format: PixelFormat,
    /// By cell of a 3×3 grid, then by channel: the mean and the standard deviation, from 0 to 1.
    pub cells: [[[f32; 2]; 3]; 9],
    /// The layout of the picture.
    pub sketch: Sketch,
    /// The fine detail in each tile.
    pub tiles: [[Texture; COLUMNS / TILE_SIDE]; ROWS / TILE_SIDE],
}

/// Fine detail, as mean squared differences of levels from 0 to 255. Pairs are across, then down.
///
/// Slope and bend are of luma, halved in size until it is at most 320 wide. Bend over slope is 1 at
/// a crisp edge and falls with blur, whatever the light. All are 0 in an ignored tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Texture {
    /// Of `a − c`, for three points in a line.
    pub slope: [f32; 2],
    /// Of `a − 2b + c`.
    pub bend: [f32; 2],
    /// Of `a − 2b + c` between neighbouring pixels of each colour, where noise shows most.
    pub grain: f32,
}

impl Fingerprint {
    /// The mean and standard deviation of each channel in each cell of a 3×3 grid, from 0 to 1.
    /// [`Feature`] names them.
    pub fn moments(&self) -> [f32; FEATURES] {
        core::array::from_fn(|index| self.cells.as_flattened().as_flattened()[index])
    }
}

/// An index into [`Fingerprint::moments`]. It displays as a name, such as `top_left.red.mean`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature(pub u8);

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let index = usize::from(self.0);
        let channel = ["red", "green", "blue"][index / 2 % 3];
        write!(f, "{}.{channel}.{}", CELL_NAMES[index / 6 % 9], ["mean", "std"][index % 2])
    }
}
