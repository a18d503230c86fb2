//! A bounded local folder with the frame that raised each incident.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use crate::calibrate::write_atomically;
use crate::frame::{Frame, Layout};
use crate::message::EventMessage;
use crate::monitor::Change;

const JPEG_QUALITY: u8 = 90;
/// Frames that may wait to be written. A slow disk costs evidence, never memory.
const MOST_WAITING: usize = 8;
const PREFIX: &str = "lenswatch-";

/// A copy of a frame, on its way to the courier.
pub struct Picture {
    layout: Layout,
    bytes: Vec<u8>,
    _ticket: Arc<()>,
}

/// Copies frames, and counts the copies that are still about.
#[derive(Default)]
pub struct Copier(Arc<()>);

impl Copier {
    pub fn copy(&self, frame: &Frame) -> Option<Picture> {
        let picture = || Picture {
            layout: frame.layout(),
            bytes: frame.bytes().into(),
            _ticket: self.0.clone(),
        };
        (Arc::strong_count(&self.0) <= MOST_WAITING).then(picture)
    }
}

pub struct Evidence {
    folder: PathBuf,
    most: usize,
}

impl Evidence {
    pub fn new(folder: PathBuf, most: usize) -> Self {
        Self { folder, most }
    }

    /// Saves the picture under the name of each raised event, and deletes the oldest.
    pub fn keep(&self, events: &[EventMessage], picture: &Picture) -> Result<()> {
        let save = || -> Result<()> {
            crate::agent::folder::create(&self.folder)?;
            let jpeg = encode(picture)?;
            for event in events.iter().filter(|event| event.event == Change::Raised) {
                let name =
                    format!("{PREFIX}{}-{}-{}.jpg", event.stamp.boot, event.stamp.seq, event.alert);
                write_atomically(&self.folder.join(name), &jpeg)?;
            }
            self.prune(events.first().map_or(0, |event| event.stamp.boot))
        };
        save().with_context(|| format!("cannot keep evidence in {}", self.folder.display()))
    }

    fn prune(&self, present_boot: u64) -> Result<()> {
        let entries = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        let mut ours: Vec<_> = entries.filter_map(|path| Some((age(&path)?, path))).collect();
        // A higher boot number is from before the state folder was replaced.
        ours.sort_by_key(|&(age, _)| (age.0 <= present_boot, age));
        let excess = ours.len().saturating_sub(self.most);
        Ok(ours[..excess].iter().try_for_each(|(_, path)| fs::remove_file(path))?)
    }
}

/// A key that sorts our own files oldest first, or `None` for any other file. The time of writing
/// only parts runs that have no state folder, and so no boot number.
fn age(path: &Path) -> Option<(u64, Option<std::time::SystemTime>, u64)> {
    let name = path.file_name()?.to_str()?.strip_prefix(PREFIX)?.strip_suffix(".jpg")?;
    let mut numbers = name.split('-').map(|number| number.parse().ok());
    let (boot, seq) = (numbers.next()??, numbers.next()??);
    let written = path.metadata().and_then(|file| file.modified()).ok();
    Some((boot, written.filter(|_| boot == 0), seq))
}

fn encode(Picture { layout, bytes, .. }: &Picture) -> Result<Vec<u8>> {
    let pixels = Frame::new(*layout, bytes)?.to_rgb();
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY);
    encoder.encode(&pixels, layout.width(), layout.height(), ExtendedColorType::Rgb8)?;
    Ok(jpeg)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_evidence_outlasts_that_of_a_replaced_state_folder() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["40-1", "40-2", "1-1", "2-1"].map(|id| format!("{PREFIX}{id}-frozen.jpg"));
        let paths = names.map(|name| folder.path().join(name));
        paths.iter().for_each(|path| fs::write(path, "").unwrap());
        Evidence::new(folder.path().into(), 3).prune(2).unwrap();
        assert_eq!(paths.map(|path| path.exists()), [false, true, true, true]);
    }
}
