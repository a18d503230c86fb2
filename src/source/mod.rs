//! Frames and model outputs from files, pipes, cameras and apps.

mod detections;
mod images;
mod input;
mod kind;
mod live;
mod npy;
mod raw;
mod sample;
pub mod sidecar;
mod table;
mod video;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Result;

pub(crate) use detections::Detections;
pub use kind::is_table;
pub(crate) use kind::{Kind, Setup};
pub use raw::RawFormat;
pub(crate) use raw::parse_size;
pub(crate) use sample::{OwnedOutputs, Sample};
pub use table::Rows;
pub(crate) use table::{Labels, match_names};
#[cfg(feature = "analysis")]
pub(crate) use video::redact;
pub(crate) use video::{hide_camera_url, identity};

use crate::frame::Region;

const POISONED: &str = "nothing panics while it holds a source's lock";

/// How a call to [`Source::read`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// The sample is whole.
    Ready,
    /// Nothing whole arrived in time. The sample may hold a part, so pass the same one again.
    Idle,
    End,
}

/// One SOURCE, opened.
pub(crate) trait Source: Send {
    /// Puts what comes next into `sample`, whose buffers are reused.
    fn read(&mut self, sample: &mut Sample) -> Result<Progress>;

    /// How many samples there are in all, if that is known.
    fn length(&self) -> Option<u64> {
        None
    }

    /// Samples that were lost because they came faster than they were read.
    fn dropped(&self) -> u64 {
        0
    }

    /// For a source that takes fingerprints itself.
    fn set_ignore(&mut self, _ignore: &[Region]) {}
}

/// A text file as UTF-8, without its byte order mark.
#[cfg(feature = "analysis")]
pub(crate) fn open_text(path: &Path) -> io::Result<impl Read + Send + use<>> {
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    Ok(decoder.utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}

/// A UTF-8 file without its byte order mark. The decoder of UTF-16 would add 200 kB to this build.
#[cfg(not(feature = "analysis"))]
pub(crate) fn open_text(path: &Path) -> io::Result<impl Read + Send + use<>> {
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    file.by_ref().take(3).read_to_end(&mut start)?;
    match start[..] {
        [0xef, 0xbb, 0xbf] => start.clear(),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            return Err(io::Error::other("it is in UTF-16; save it as UTF-8"));
        }
        _ => {}
    }
    Ok(io::Cursor::new(start).chain(file))
}
