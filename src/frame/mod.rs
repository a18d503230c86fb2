//! Pixel formats, and the one pass over a frame that reduces it to a [`Fingerprint`].

mod fingerprint;
mod format;
mod layout;
mod region;
mod scanner;
mod view;

pub use fingerprint::{FEATURES, Feature, Fingerprint};
pub use format::{Matrix, PixelFormat, Range};
pub use layout::{FrameError, Layout, MAX_SIDE};
pub use region::{MAX_REGIONS, Region};
pub use scanner::Scanner;
pub use view::{Frame, RgbRow};
