//! The pass over a frame.

use core::ops::Range;

use fearless_simd::Level;

use super::format::YuvToRgb;
use super::layout::Channel;
use super::moments::{Moments, band};
use super::probes::Probes;
use super::region::Mask;
use super::{Fingerprint, Frame, FrameError, Layout, MAX_REGIONS, Region};

/// Reduces frames to fingerprints, whole or row by row, in a few kilobytes and without a heap.
pub struct Scanner {
    pub(super) level: Level,
    ignore: heapless::Vec<Region, MAX_REGIONS>,
    mask: Mask,
    layout: Option<Layout>,
    next_row: usize,
    moments: Moments,
    probes: Probes,
    fingerprint: Fingerprint,
}

/// The rows of a frame that are at hand.
pub(super) struct Strip<'a> {
    pub width: usize,
    pub height: usize,
    pub rows: Range<usize>,
    pub channels: [Channel; 3],
    pub yuv: Option<YuvToRgb>,
    pub mask: &'a Mask,
    bytes: &'a [u8],
    /// The row at which `bytes` begin.
    top: usize,
}

impl<'a> Strip<'a> {
    /// The bytes from the start of a channel's row onward.
    #[inline]
    pub fn row(&self, channel: &Channel, y: usize) -> &'a [u8] {
        channel.row(self.bytes, y - self.top)
    }
}

impl Scanner {
    /// A scanner that leaves out the first [`MAX_REGIONS`] of `ignore`.
    pub fn new(ignore: &[Region]) -> Self {
        Self {
            level: super::simd_level(),
            ignore: ignore.iter().take(MAX_REGIONS).copied().collect(),
            mask: Mask::default(),
            layout: None,
            next_row: 0,
            moments: Moments::default(),
            probes: Probes::new(),
            fingerprint: Fingerprint::default(),
        }
    }

    /// The fingerprint of a whole frame.
    pub fn scan(&mut self, frame: &Frame) -> Fingerprint {
        let layout = frame.layout();
        self.start(layout);
        // Band by band, so that the probes find their rows still in the cache.
        for index in 0..3 {
            self.take(&layout, frame.bytes(), 0, band(layout.height() as usize, index));
        }
        self.complete(&layout).clone()
    }

    /// Only the 54 moments of a frame, as [`Fingerprint::cells`] has them.
    pub fn moments(&mut self, frame: &Frame) -> [[[f32; 2]; 3]; 9] {
        let layout = frame.layout();
        self.start(layout);
        let all = 0..layout.height() as usize;
        self.moments.add(self.level, &strip(&layout, &self.mask, frame.bytes(), 0, all));
        self.moments.finish(&layout)
    }

    /// Starts a frame that comes through [`Scanner::rows`]. Its format must have a single plane.
    pub fn begin(&mut self, layout: Layout) -> Result<(), FrameError> {
        if layout.channels()[2].plane.start != 0 {
            self.layout = None;
            return Err(FrameError::Planar);
        }
        self.start(layout);
        Ok(())
    }

    /// Takes the next row or rows, each as long as the layout's stride.
    pub fn rows(&mut self, bytes: &[u8]) -> Result<(), FrameError> {
        let layout = self.layout.ok_or(FrameError::Rows)?;
        let rows = self.next_row..self.next_row + bytes.len() / layout.stride();
        if !bytes.len().is_multiple_of(layout.stride()) || rows.end > layout.height() as usize {
            return Err(FrameError::Rows);
        }
        self.take(&layout, bytes, rows.start, rows);
        Ok(())
    }

    /// The fingerprint, once every row has come.
    pub fn finish(&mut self) -> Result<&Fingerprint, FrameError> {
        let whole = |layout: &Layout| self.next_row == layout.height() as usize;
        let layout = self.layout.filter(whole).ok_or(FrameError::Rows)?;
        Ok(self.complete(&layout))
    }

    fn start(&mut self, layout: Layout) {
        if self.layout != Some(layout) {
            self.layout = Some(layout);
            self.mask = Mask::new(&self.ignore, layout.width(), layout.height());
            self.probes.resize(layout.width() as usize, layout.height() as usize);
            self.fingerprint.size = [layout.width(), layout.height()];
            self.fingerprint.format = layout.format();
        }
        self.next_row = 0;
        self.moments.clear();
        self.fingerprint.tiles.as_flattened_mut().fill(Default::default());
        self.probes.restart();
    }

    fn take(&mut self, layout: &Layout, bytes: &[u8], top: usize, rows: Range<usize>) {
        self.next_row = rows.end;
        let strip = strip(layout, &self.mask, bytes, top, rows);
        self.moments.add(self.level, &strip);
        self.probes.add(self.level, &strip, &mut self.fingerprint);
    }

    fn complete(&mut self, layout: &Layout) -> &Fingerprint {
        self.fingerprint.cells = self.moments.finish(layout);
        &self.fingerprint
    }
}

fn strip<'a>(
    layout: &Layout,
    mask: &'a Mask,
    bytes: &'a [u8],
    top: usize,
    rows: Range<usize>,
) -> Strip<'a> {
    let (width, height) = (layout.width() as usize, layout.height() as usize);
    Strip {
        width,
        height,
        rows,
        channels: layout.channels(),
        yuv: layout.yuv_to_rgb(),
        mask,
        bytes,
        top,
    }
}
