//! A borrowed frame.

use super::format::YuvToRgb;
use super::layout::Channel;
use super::{FrameError, Layout};

/// Pixels that someone else owns, known to match their layout.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    layout: Layout,
    bytes: &'a [u8],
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
        let channels = self.layout.channels().map(|channel| (channel, channel.row(self.bytes, y)));
        RgbRow { channels, yuv: self.layout.yuv_to_rgb(), last: self.layout.width() as usize - 1 }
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
}

/// One row of a frame, read as RGB whatever its format.
pub struct RgbRow<'a> {
    channels: [(Channel, &'a [u8]); 3],
    yuv: Option<YuvToRgb>,
    last: usize,
}

impl RgbRow<'_> {
    /// The pixel in column `x`. A column past the end reads as the last one.
    #[inline]
    pub fn at(&self, x: usize) -> [u8; 3] {
        let values = self.channels.map(|(channel, row)| channel.at(row, x.min(self.last)));
        match &self.yuv {
            Some(yuv) => yuv.apply(values.map(f32::from)).map(|value| (value + 0.5) as u8),
            None => values,
        }
    }

    /// The same for many columns at once, as a plane each of red, green and blue.
    #[cfg(feature = "model")]
    pub(crate) fn pick(&self, columns: &[usize], mut planes: [&mut [f32]; 3]) {
        for ((channel, row), plane) in self.channels.into_iter().zip(&mut planes) {
            for (value, &x) in plane.iter_mut().zip(columns) {
                *value = channel.at(row, x.min(self.last)).into();
            }
        }
        let (Some(yuv), [red, green, blue]) = (self.yuv, planes) else { return };
        // Adding 2²³ rounds, and vectorizes where `round` does not.
        let level = |value: f32| (value.clamp(0.0, 255.0) + 8_388_608.0) - 8_388_608.0;
        for ((red, green), blue) in red.iter_mut().zip(green).zip(blue) {
            let rgb = yuv.apply([*red, *green, *blue]);
            (*red, *green, *blue) = (level(rgb[0]), level(rgb[1]), level(rgb[2]));
        }
    }
}
