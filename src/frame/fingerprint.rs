//! All that is kept of a frame.

use core::fmt;

use serde::{Deserialize, Serialize};

/// How many colour moments a fingerprint has.
pub const FEATURES: usize = 54;

/// A frame's colour moments and camera measures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The frame's width and height.
    pub size: [u32; 2],
    pub(super) moments: [[[f32; 2]; 3]; 9],
}

impl Fingerprint {
    /// The mean and standard deviation of each channel in each cell of a 3×3 grid, from 0 to 1.
    /// [`Feature`] names them.
    pub fn moments(&self) -> [f32; FEATURES] {
        core::array::from_fn(|index| self.moments.as_flattened().as_flattened()[index])
    }
}

/// An index into [`Fingerprint::moments`]. It displays as a name, such as `top_left.red.mean`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature(pub u8);

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const CELLS: [&str; 9] = [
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
        let index = usize::from(self.0);
        let channel = ["red", "green", "blue"][index / 2 % 3];
        write!(f, "{}.{channel}.{}", CELLS[index / 6 % 9], ["mean", "std"][index % 2])
    }
}
