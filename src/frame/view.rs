//! A borrowed frame.

use super::format::Packing;
use super::{FrameError, Layout};

/// Pixels that someone else owns, known to match their layout.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    layout: Layout,
    bytes: &'a [u8],
}

/// One channel of one row: pixel `x` is at `bytes[(x >> shift) * step]`.
#[derive(Clone, Copy)]
pub(super) struct Channel<'a> {
    pub bytes: &'a [u8],
    pub step: usize,
    pub shift: usize,
}

impl Channel<'_> {
    pub fn at(&self, x: usize) -> u8 {
        self.bytes[(x >> self.shift) * self.step]
    }
}

impl<'a> Frame<'a> {
    /// Refuses bytes of any length but [`Layout::byte_len`].
    pub fn new(layout: Layout, bytes: &'a [u8]) -> Result<Self, FrameError> {
        if bytes.len() != layout.byte_len() {
            return Err(FrameError::Length { expected: layout.byte_len(), actual: bytes.len() });
        }
        Ok(Self { layout, bytes })
    }

    /// The frame's size and format.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The bytes, padding included.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Row `y` as RGB, for a model or a picture. A row past the end reads as the last one.
    pub fn rgb_row(&self, y: usize) -> RgbRow<'a> {
        let y = y.min(self.layout.height() as usize - 1);
        let is_yuv = !matches!(self.layout.format().packing(), Packing::Direct { .. });
        let yuv = is_yuv.then(|| self.layout.yuv_to_rgb());
        RgbRow { channels: self.channels(y), yuv, last: self.layout.width() as usize - 1 }
    }

    /// The whole frame as packed RGB.
    #[cfg(feature = "agent")]
    pub fn to_rgb(&self) -> Vec<u8> {
        let (width, height) = (self.layout.width() as usize, self.layout.height() as usize);
        let mut pixels = Vec::with_capacity(width * height);
        for row in (0..height).map(|y| self.rgb_row(y)) {
            pixels.extend((0..width).map(|x| row.at(x)));
        }
        pixels.into_flattened()
    }

    /// R, G and B, or Y, U and V.
    pub(super) fn channels(&self, y: usize) -> [Channel<'a>; 3] {
        let channel = |bytes, step, shift| Channel { bytes, step, shift };
        let (first, chroma) =
            self.bytes.split_at(self.layout.stride() * self.layout.height() as usize);
        let row = &first[y * self.layout.stride()..];
        let plane = self.layout.chroma_plane();
        match self.layout.format().packing() {
            Packing::Direct { bytes, offsets } => offsets.map(|at| channel(&row[at..], bytes, 0)),
            Packing::Packed { offsets: [y, u, v] } => {
                [channel(&row[y..], 2, 0), channel(&row[u..], 4, 1), channel(&row[v..], 4, 1)]
            }
            Packing::SemiPlanar { offsets } => {
                let [u, v] = offsets.map(|at| channel(&chroma[y / 2 * plane.stride + at..], 2, 1));
                [channel(row, 1, 0), u, v]
            }
            Packing::Planar { shift: [across, down] } => {
                let start = |index: usize| (index * plane.rows + (y >> down)) * plane.stride;
                let [u, v] = [0, 1].map(|index| channel(&chroma[start(index)..], 1, across));
                [channel(row, 1, 0), u, v]
            }
        }
    }
}

/// One row of a frame, read as RGB whatever its format.
pub struct RgbRow<'a> {
    channels: [Channel<'a>; 3],
    yuv: Option<super::format::YuvToRgb>,
    last: usize,
}

impl RgbRow<'_> {
    /// The pixel in column `x`. A column past the end reads as the last one.
    #[inline]
    pub fn at(&self, x: usize) -> [u8; 3] {
        let values = self.channels.map(|channel| channel.at(x.min(self.last)));
        match &self.yuv {
            Some(yuv) => yuv.apply(values.map(f32::from)).map(|value| (value + 0.5) as u8),
            None => values,
        }
    }
}
