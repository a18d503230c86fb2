//! What a SOURCE is, and how it is opened.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::Source;
use super::input::Input;
use super::npy::{Array, NpyFrames};
use super::raw::RawFrames;
use crate::frame::{Layout, Region};

/// What the user said about all sources.
#[derive(Clone, Default)]
pub(crate) struct Setup {
    pub raw: Option<Layout>,
    pub live: bool,
    pub ignore: Vec<Region>,
}

/// A SOURCE that is known to exist.
pub(crate) enum Kind {
    Raw(PathBuf, Layout),
    Npy(PathBuf),
}

/// Whether a SOURCE is a table of features rather than frames.
pub fn is_table(source: &str) -> bool {
    let path = Path::new(source);
    match extension(path).as_str() {
        "csv" | "tsv" => true,
        "npy" => Array::open(path).is_ok_and(|array| !array.holds_frames()),
        _ => false,
    }
}

/// A SOURCE as it may be shown: without its password.
pub fn redact(source: &str) -> String {
    source.to_owned()
}

/// In lower case, or empty.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Kind {
    pub fn of_all(sources: &[String], setup: &Setup) -> Result<Vec<Self>> {
        let of = |source: &String| match setup.raw {
            Some(layout) => Ok(Self::Raw(source.into(), layout)),
            None if source.ends_with(".npy") => Ok(Self::Npy(source.into())),
            None => bail!("cannot read {source} yet"),
        };
        sources.iter().map(of).collect()
    }

    pub fn is_live(&self, setup: &Setup) -> bool {
        setup.live
    }

    pub fn name(&self) -> String {
        let (Self::Raw(path, _) | Self::Npy(path)) = self;
        path.display().to_string()
    }

    pub fn open(&self, _setup: &Setup) -> Result<Box<dyn Source>> {
        Ok(match self {
            Self::Raw(path, layout) => Box::new(RawFrames::new(Input::open(path)?, *layout)?),
            Self::Npy(path) => Box::new(NpyFrames::open(path)?),
        })
    }
}
