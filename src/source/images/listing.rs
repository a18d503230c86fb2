//! The images of a folder, in natural order.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use tracing::warn;
use walkdir::WalkDir;

use crate::source::kind::extension;

const READABLE: [&str; 9] = ["png", "jpg", "jpeg", "jpe", "jfif", "bmp", "webp", "tif", "tiff"];
/// Listed all the same, so that they are reported and not passed over.
const UNREADABLE: [&str; 10] =
    ["heic", "heif", "avif", "jxl", "jp2", "gif", "dng", "ppm", "pgm", "exr"];

/// An image file.
pub(crate) struct Entry {
    pub path: PathBuf,
    /// Its path below the folder, or as the user gave it.
    pub name: String,
}

pub(in crate::source) fn is_image_name(path: &Path) -> bool {
    READABLE.contains(&extension(path).as_str())
}

/// Follows links, and leaves out hidden files and folders.
pub(in crate::source) fn list(folder: &Path) -> Result<Vec<Entry>> {
    std::fs::read_dir(folder)?;
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut entries = Vec::new();
    for found in walk.filter_entry(|entry| !entry.is_hidden()) {
        let path = match found {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) => match error.path().filter(|path| is_image_name(path)) {
                Some(broken_link) => broken_link.to_owned(),
                None => {
                    warn!("skipped a part of {}: {error}", folder.display());
                    continue;
                }
            },
        };
        if is_image_name(&path) || UNREADABLE.contains(&extension(&path).as_str()) {
            let name = path.strip_prefix(folder).unwrap_or(&path).as_os_str();
            entries.push(Entry { name: OsStr::to_string_lossy(name).into_owned(), path });
        }
    }
    ensure!(
        !entries.is_empty(),
        "it has no PNG, JPEG, BMP, WebP or TIFF file; to read videos, name the files themselves"
    );
    entries.sort_by(|a, b| natural_order(&a.name, &b.name).then_with(|| a.path.cmp(&b.path)));
    Ok(entries)
}

/// Folder by folder, so that `a/2` comes before `a/10` and both before `a b/1`.
fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    let parts = a.split('/').zip(b.split('/')).filter(|(a, b)| a != b);
    let mut orders = parts.map(|(a, b)| natord::compare_ignore_case(a, b).then_with(|| a.cmp(b)));
    orders.next().unwrap_or(std::cmp::Ordering::Equal)
}
