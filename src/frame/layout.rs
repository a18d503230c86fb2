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
        let chroma = self.chroma_plane();
        self.stride * self.height as usize + chroma.count * chroma.stride * chroma.rows
    }

    pub(super) fn yuv_to_rgb(&self) -> YuvToRgb {
        YuvToRgb::new(self.range, self.matrix)
    }

    /// Bytes in a row of the first plane, without padding.
    pub(super) fn row_len(&self) -> usize {
        let width = self.width as usize;
        match self.format.packing() {
            Packing::Direct { bytes, .. } => width * bytes,
            Packing::Packed { .. } => width.div_ceil(2) * 4,
            Packing::SemiPlanar { .. } | Packing::Planar { .. } => width,
        }
    }

    pub(super) fn chroma_plane(&self) -> ChromaPlane {
        let height = self.height as usize;
        let (count, stride, rows) = match self.format.packing() {
            Packing::Direct { .. } | Packing::Packed { .. } => (0, 0, 0),
            Packing::SemiPlanar { .. } => (1, self.stride.next_multiple_of(2), height.div_ceil(2)),
            Packing::Planar { shift: [x, y] } => {
                (2, self.stride.div_ceil(1 << x), height.div_ceil(1 << y))
            }
        };
        ChromaPlane { count, stride, rows }
    }
}

/// The planes that follow the first.
pub(super) struct ChromaPlane {
    pub count: usize,
    pub stride: usize,
    pub rows: usize,
}
