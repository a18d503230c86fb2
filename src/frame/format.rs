//! How a pixel is laid out in bytes, and how YUV becomes RGB.

use core::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use super::FrameError;

/// A pixel format, under ffmpeg's name for it. RGB names give the order of bytes in memory.
/// A fourth byte is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum PixelFormat {
    #[default]
    Rgb24,
    Bgr24,
    Rgb0,
    Bgr0,
    Rgba,
    Bgra,
    Gray,
    Gray16le,
    Nv12,
    Nv21,
    Yuv420p,
    Yuv422p,
    Yuv444p,
    Yuyv422,
    Uyvy422,
}

/// Where the channels of a format lie.
#[derive(Clone, Copy)]
pub(super) enum Packing {
    /// `bytes` a pixel, with red, green and blue at `offsets`. Grey has all three at one offset.
    Direct { bytes: usize, offsets: [usize; 3] },
    /// Four bytes for two pixels, with the first Y, U and V at `offsets`.
    Packed { offsets: [usize; 3] },
    /// A Y plane, then one half-height plane of pairs, with U and V at `offsets`.
    SemiPlanar { offsets: [usize; 2] },
    /// Y, U and V planes. A chroma coordinate is a luma coordinate shifted right by `shift`.
    Planar { shift: [usize; 2] },
}

impl PixelFormat {
    /// Every format.
    pub const ALL: [Self; 15] = {
        use PixelFormat::*;
        [
            Rgb24, Bgr24, Rgb0, Bgr0, Rgba, Bgra, Gray, Gray16le, Nv12, Nv21, Yuv420p, Yuv422p,
            Yuv444p, Yuyv422, Uyvy422,
        ]
    };

    /// ffmpeg's name.
    pub const fn name(self) -> &'static str {
        const NAMES: [&str; 15] = [
            "rgb24", "bgr24", "rgb0", "bgr0", "rgba", "bgra", "gray", "gray16le", "nv12", "nv21",
            "yuv420p", "yuv422p", "yuv444p", "yuyv422", "uyvy422",
        ];
        NAMES[self as usize]
    }

    pub(super) const fn packing(self) -> Packing {
        match self {
            Self::Rgb24 => Packing::Direct { bytes: 3, offsets: [0, 1, 2] },
            Self::Bgr24 => Packing::Direct { bytes: 3, offsets: [2, 1, 0] },
            Self::Rgb0 | Self::Rgba => Packing::Direct { bytes: 4, offsets: [0, 1, 2] },
            Self::Bgr0 | Self::Bgra => Packing::Direct { bytes: 4, offsets: [2, 1, 0] },
            Self::Gray => Packing::Direct { bytes: 1, offsets: [0; 3] },
            Self::Gray16le => Packing::Direct { bytes: 2, offsets: [1; 3] },
            Self::Nv12 => Packing::SemiPlanar { offsets: [0, 1] },
            Self::Nv21 => Packing::SemiPlanar { offsets: [1, 0] },
            Self::Yuv420p => Packing::Planar { shift: [1, 1] },
            Self::Yuv422p => Packing::Planar { shift: [1, 0] },
            Self::Yuv444p => Packing::Planar { shift: [0, 0] },
            Self::Yuyv422 => Packing::Packed { offsets: [0, 1, 3] },
            Self::Uyvy422 => Packing::Packed { offsets: [1, 0, 2] },
        }
    }
}

impl fmt::Display for PixelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for PixelFormat {
    type Err = FrameError;

    fn from_str(name: &str) -> Result<Self, FrameError> {
        let named = |format: &Self| format.name().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(named).ok_or(FrameError::UnknownFormat)
    }
}

/// Which codes a YUV format uses for black and white.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Range {
    /// 16 to 235, as in most video
    #[default]
    Limited,
    /// 0 to 255, as in JPEG
    Full,
}

/// The weights that relate YUV to RGB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "agent", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Matrix {
    /// Standard definition, JPEG and most webcams
    #[default]
    Bt601,
    /// High definition
    Bt709,
}

/// `RGB = weights · (YUV − zero)`.
#[derive(Clone, Copy)]
pub(super) struct YuvToRgb {
    pub weights: [[f32; 3]; 3],
    pub zero: [f32; 3],
}

impl YuvToRgb {
    pub fn new(range: Range, matrix: Matrix) -> Self {
        let (red, blue) = match matrix {
            Matrix::Bt601 => (0.299, 0.114),
            Matrix::Bt709 => (0.2126, 0.0722),
        };
        let (black, y, chroma) = match range {
            Range::Limited => (16.0, 255.0 / 219.0, 255.0 / 224.0),
            Range::Full => (0.0, 1.0, 1.0),
        };
        let green = 1.0 - red - blue;
        let (v, u) = (2.0 * (1.0 - red) * chroma, 2.0 * (1.0 - blue) * chroma);
        let weights = [[y, 0.0, v], [y, -u * blue / green, -v * red / green], [y, u, 0.0]];
        Self { weights, zero: [black, 128.0, 128.0] }
    }

    /// Unclamped, on a scale of 0 to 255.
    #[inline]
    pub fn apply(&self, [y, u, v]: [f32; 3]) -> [f32; 3] {
        let [y, u, v] = [y - self.zero[0], u - self.zero[1], v - self.zero[2]];
        let mix = |row: [f32; 3]| row[0] * y + row[1] * u + row[2] * v;
        [mix(self.weights[0]), mix(self.weights[1]), mix(self.weights[2])]
    }
}
