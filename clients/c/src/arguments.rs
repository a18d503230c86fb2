//! C's pointers and structures as the core's types.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::frame::Frame;
use crate::outputs::{Classes, Detection, MAX_CLASSES, MAX_EMBEDDING, Outputs, Scale};
use crate::wire::{FrameHeader, MAX_DETECTIONS, MAX_NAME_BYTES};

/// `lenswatch_frame`.
#[repr(C)]
pub struct CFrame {
    pixels: *const u8,
    size: usize,
    width: u32,
    height: u32,
    format: *const c_char,
    stride: usize,
    range: *const c_char,
    matrix: *const c_char,
}

/// `lenswatch_detection`.
#[repr(C)]
struct CDetection {
    class: u32,
    score: f32,
    bounds: [f32; 4],
}

/// `lenswatch_outputs`.
#[repr(C)]
pub struct COutputs {
    logits: *const f32,
    probabilities: *const f32,
    variances: *const f32,
    class_count: usize,
    embedding: *const f32,
    embedding_size: usize,
    is_detector: bool,
    detections: *const CDetection,
    detection_count: usize,
}

impl CFrame {
    pub unsafe fn read(&self) -> Result<Frame<'_>> {
        let format = unsafe { text(self.format) }?.context("the frame's format is NULL")?;
        let header = FrameHeader {
            width: self.width,
            height: self.height,
            format: format.parse()?,
            stride: (self.stride != 0).then_some(self.stride),
            range: unsafe { choice(self.range) }?,
            matrix: unsafe { choice(self.matrix) }?,
        };
        let pixels = unsafe { array(self.pixels, self.size, isize::MAX as usize, "bytes") }?;
        Ok(Frame::new(header.layout()?, pixels.context("the frame's pixels are NULL")?)?)
    }
}

impl COutputs {
    /// A detector's outputs borrow `boxes`.
    pub unsafe fn read<'a>(&'a self, boxes: &'a mut Vec<Detection>) -> Result<Outputs<'a>> {
        let per_class = |values| unsafe { array(values, self.class_count, MAX_CLASSES, "classes") };
        let (scores, scale) =
            match (per_class(self.logits)?, per_class(self.probabilities)?, self.is_detector) {
                (Some(logits), None, false) => (logits, Scale::Logits),
                (None, Some(probabilities), false) => (probabilities, Scale::Probabilities),
                (None, None, true) => return unsafe { self.read_detections(boxes) },
                _ => bail!("set exactly one of logits, probabilities and is_detector"),
            };
        ensure!(!scores.is_empty(), "class_count is 0");
        let embedding = unsafe {
            array(self.embedding, self.embedding_size, MAX_EMBEDDING, "numbers in the embedding")
        }?;
        Ok(Outputs::Classes(Classes {
            scores,
            scale,
            embedding,
            variances: per_class(self.variances)?,
        }))
    }

    unsafe fn read_detections<'a>(&self, boxes: &'a mut Vec<Detection>) -> Result<Outputs<'a>> {
        let found =
            unsafe { array(self.detections, self.detection_count, MAX_DETECTIONS, "detections") }?;
        let found = found.unwrap_or_default();
        ensure!(
            found.len() == self.detection_count,
            "detections is NULL, but detection_count is not 0"
        );
        boxes.extend(found.iter().map(|&CDetection { class, score, bounds }| Detection {
            class,
            score,
            bounds,
        }));
        Ok(Outputs::Detections(boxes))
    }
}

/// `None` for a null pointer. A count past the limit is refused before anything is read.
pub unsafe fn array<'a, T>(
    start: *const T,
    count: usize,
    limit: usize,
    what: &str,
) -> Result<Option<&'a [T]>> {
    if start.is_null() {
        return Ok(None);
    }
    ensure!(count <= limit, "{count} {what} are past the limit of {limit}");
    ensure!(start.is_aligned(), "the array of {what} is not aligned");
    Ok(Some(unsafe { std::slice::from_raw_parts(start, count) }))
}

pub unsafe fn name(start: *const c_char) -> Result<Option<String>> {
    let name = unsafe { text(start) }?;
    let length = name.map_or(0, str::len);
    ensure!(
        length <= MAX_NAME_BYTES,
        "a name of {length} bytes is past the limit of {MAX_NAME_BYTES}"
    );
    Ok(name.map(str::to_owned))
}

pub unsafe fn path<'a>(start: *const c_char) -> Result<&'a Path> {
    let path = unsafe { string(start) }
        .filter(|path| !path.is_empty())
        .context("the path is NULL or empty")?;
    Ok(OsStr::from_bytes(path.to_bytes()).as_ref())
}

/// A variant by its name.
unsafe fn choice<T: DeserializeOwned>(start: *const c_char) -> Result<Option<T>> {
    let parse = |name: &str| T::deserialize(name.to_ascii_lowercase().into_deserializer());
    let parsed: Result<_, value::Error> = unsafe { text(start) }?.map(parse).transpose();
    Ok(parsed?)
}

unsafe fn text<'a>(start: *const c_char) -> Result<Option<&'a str>> {
    unsafe { string(start) }.map(CStr::to_str).transpose().context("a string is not UTF-8")
}

unsafe fn string<'a>(start: *const c_char) -> Option<&'a CStr> {
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })
}
