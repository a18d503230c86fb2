//! The size and arrangement of a frame's bytes.

use super::format::{Matrix, Packing, PixelFormat, Range, YuvToRgb};

/// The most pixels that a frame may have along either side.
pub const MAX_SIDE: u32 = 16_384;

/// The longest row, padding included. It keeps every offset within 32 bits.
const MAX_STRIDE: usize = 4 * MAX_SIDE as usize;

/// Why bytes are not a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum FrameError {
    #[error("a frame of {width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side")]
    Size { width: u32, height: u32 },
    #[error("a stride of {stride} bytes does not fit: it must be {row} to {MAX_STRIDE}")]
    Stride { stride: usize, row: usize },
    #[error("the frame has {actual} bytes where its size, format and stride call for {expected}")]
    Length { expected: usize, actual: usize },
    #[error(
        "unknown pixel format; use rgb24, bgr24, rgb0, bgr0, rgba, bgra, gray, gray16le, nv12, \
         nv21, yuv420p, yuv422p, yuv444p, yuyv422 or uyvy422"
    )]
    UnknownFormat,
    #[error("a format with several planes cannot be taken row by row; pass the whole frame")]
    Planar,
    #[error("the rows given are not whole rows that add up to the frame's height")]
    Rows,
    #[error("a region is X,Y,WIDTH,HEIGHT in percent of the picture, such as 0,0,40,8")]
    Region,
}

/// A frame's size, pixel format, stride and, for YUV, range and matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    width: u32,
    height: u32,
    format: PixelFormat,
    stride: usize,
    range: Range,
    matrix: Matrix,
}

impl Layout {
    /// Rows without padding. YUV is limited-range BT.601.
    pub fn new(width: u32, height: u32, format: PixelFormat) -> Result<Self, FrameError> {
        if !(1..=MAX_SIDE).contains(&width) || !(1..=MAX_SIDE).contains(&height) {
            return Err(FrameError::Size { width, height });
        }
        let (range, matrix) = Default::default();
        let layout = Self { width, height, format, stride: 0, range, matrix };
        Ok(Self { stride: layout.row_len(), ..layout })
    }

    /// Sets the bytes from one row of the first plane to the next. Chroma planes follow suit.
    pub fn with_stride(self, stride: usize) -> Result<Self, FrameError> {
        let row = self.row_len();
        if !(row..=MAX_STRIDE).contains(&stride) {
            return Err(FrameError::Stride { stride, row });
        }
        Ok(Self { stride, ..self })
    }

    /// Sets how YUV is read. Other formats ignore it.
    pub fn with_color(self, range: Range, matrix: Matrix) -> Self {
        Self { range, matrix, ..self }
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// In pixels.
    pub fn height(&self) -> u32 {
        self.height
    }

    /// The pixel format.
    pub fn format(&self) -> PixelFormat {
        self.format
    }

    /// Bytes from one row of the first plane to the next.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// The range and matrix of a YUV format.
    pub fn color(&self) -> (Range, Matrix) {
        (self.range, self.matrix)
    }

    /// Bytes in a whole frame.
    pub fn byte_len(&self) -> usize {
        let last = self.channels().map(|channel| channel.plane.start + channel.plane.len);
        last.into_iter().fold(0, usize::max)
    }

    /// `None` for RGB and grey.
    pub(super) fn yuv_to_rgb(&self) -> Option<YuvToRgb> {
        let is_yuv = !matches!(self.format.packing(), Packing::Direct { .. });
        is_yuv.then(|| YuvToRgb::new(self.range, self.matrix))
    }

    /// Bytes in a row of the first plane, without padding.
    fn row_len(&self) -> usize {
        let width = self.width as usize;
        match self.format.packing() {
            Packing::Direct { bytes, .. } => width * bytes,
            Packing::Packed { .. } => width.div_ceil(2) * 4,
            Packing::SemiPlanar { .. } | Packing::Planar { .. } => width,
        }
    }

    /// Where R, G and B lie, or Y, U and V.
    pub(super) fn channels(&self) -> [Channel; 3] {
        let plane = |start, stride, down: usize| Plane {
            start,
            stride,
            down,
            len: stride * (self.height as usize).div_ceil(1 << down),
        };
        let channel = |plane, offset, step, across| Channel { plane, offset, step, across };
        let first = plane(0, self.stride, 0);
        match self.format.packing() {
            Packing::Direct { bytes, offsets } => offsets.map(|at| channel(first, at, bytes, 0)),
            Packing::Packed { offsets: [y, u, v] } => {
                [channel(first, y, 2, 0), channel(first, u, 4, 1), channel(first, v, 4, 1)]
            }
            Packing::SemiPlanar { offsets: [u, v] } => {
                let pairs = plane(first.len, self.stride.next_multiple_of(2), 1);
                [channel(first, 0, 1, 0), channel(pairs, u, 2, 1), channel(pairs, v, 2, 1)]
            }
            Packing::Planar { shift: [across, down] } => {
                let u = plane(first.len, self.stride.div_ceil(1 << across), down);
                let v = Plane { start: u.start + u.len, ..u };
                [channel(first, 0, 1, 0), channel(u, 0, 1, across), channel(v, 0, 1, across)]
            }
        }
    }
}

/// Rows of bytes within a frame. Row `y` of the picture is its row `y >> down`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Plane {
    pub start: usize,
    pub len: usize,
    pub stride: usize,
    pub down: usize,
}

/// One channel. Pixel `x` is at `offset + (x >> across) * step` in a row of its plane.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Channel {
    pub plane: Plane,
    pub offset: usize,
    pub step: usize,
    pub across: usize,
}

impl Channel {
    /// The frame's bytes from the start of the row that holds the picture's row `y`.
    #[inline]
    pub fn row<'a>(&self, bytes: &'a [u8], y: usize) -> &'a [u8] {
        &bytes[self.plane.start + (y >> self.plane.down) * self.plane.stride..]
    }

    #[inline]
    pub fn at(&self, row: &[u8], x: usize) -> u8 {
        row[self.offset + (x >> self.across) * self.step]
    }
}
