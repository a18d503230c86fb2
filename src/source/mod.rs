//! Frames and model outputs from files, pipes, cameras and apps.

mod input;
mod kind;
mod npy;
mod raw;
mod sample;
pub mod sidecar;
mod table;

use anyhow::Result;

pub(crate) use kind::{Kind, Setup};
pub use kind::{is_table, redact};
pub use raw::RawFormat;
pub(crate) use sample::{OwnedOutputs, Sample};
pub(crate) use table::match_names;
pub use table::{Rows, Table};

use crate::frame::Region;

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
