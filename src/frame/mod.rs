//! Pixel formats, and the one pass over a frame that reduces it to a [`Fingerprint`].

mod fingerprint;
mod format;
mod layout;
mod luma;
mod moments;
mod probes;
mod region;
mod scanner;
mod sums;
#[cfg(test)]
mod tests;
mod vector;
mod view;
mod yuv;

pub use fingerprint::{
    CELL_NAMES, COLUMNS, FEATURES, Feature, Fingerprint, IGNORED, ROWS, Sketch, TILE_SIDE, TILES,
    Texture,
};
pub use format::{Matrix, PixelFormat, Range};
pub use layout::{FrameError, Layout, MAX_SIDE};
pub use region::{MAX_REGIONS, Region};
pub use scanner::Scanner;
pub use view::{Frame, RgbRow};

/// The widest vector instructions that this CPU has. Without `std`, those that the build assumes.
pub(crate) fn simd_level() -> fearless_simd::Level {
    fearless_simd::Level::try_detect().unwrap_or(fearless_simd::Level::baseline())
}
