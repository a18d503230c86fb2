//! Small copies of a batch's frames.

use anyhow::Result;
use image::codecs::jpeg::JpegEncoder;
use image::{Rgb, RgbImage};
use ndarray::Array2;

use crate::frame::{Frame, Region};

/// The longer side of a preview.
const PREVIEW: u32 = 200;
/// Past this many bytes of previews, a report makes do with the thumbnails.
const MAX_PREVIEW_BYTES: usize = 200 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Pictures {
    /// All of one size, for the autoencoder.
    thumbnails: Vec<RgbImage>,
    /// JPEG files in the frames' own shape, for a report.
    previews: Vec<Vec<u8>>,
    preview_bytes: usize,
}

impl Pictures {
    /// The regions in `ignore` are painted over.
    pub fn push(
        &mut self,
        frame: &Frame,
        ignore: &[Region],
        thumbnail: [u32; 2],
        with_preview: bool,
    ) -> Result<()> {
        self.thumbnails.push(cover(shrink(frame, thumbnail, 4), ignore));
        if with_preview && self.preview_bytes < MAX_PREVIEW_BYTES {
            let size = [frame.layout().width(), frame.layout().height()];
            let longer = size[0].max(size[1]);
            let preview = jpeg(&cover(
                shrink(frame, size.map(|side| (side * longer.min(PREVIEW)).div_ceil(longer)), 2),
                ignore,
            ))?;
            self.preview_bytes += preview.len();
            self.previews.push(preview);
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.thumbnails.len()
    }

    /// The thumbnails' width and height, if there are any.
    pub fn size(&self) -> Option<[u32; 2]> {
        self.thumbnails.first().map(|first| first.dimensions().into())
    }

    /// A row of RGB values from 0 to 1 for each thumbnail.
    pub fn matrix(&self) -> Option<Array2<f32>> {
        let shape = (self.len(), self.thumbnails.first()?.len());
        let values = self
            .thumbnails
            .iter()
            .flat_map(|image| image.iter().map(|&level| f32::from(level) / 255.0));
        Array2::from_shape_vec(shape, values.collect()).ok()
    }

    /// Some of the thumbnails.
    pub fn select(&self, rows: &[usize]) -> Self {
        let thumbnails = rows.iter().filter_map(|&row| self.thumbnails.get(row).cloned()).collect();
        Self { thumbnails, ..Self::default() }
    }

    /// Whether the frames were kept to be shown.
    pub fn has_previews(&self) -> bool {
        !self.previews.is_empty()
    }

    /// A frame as a JPEG file, if the frames were kept to be shown.
    pub fn preview(&self, row: usize) -> Option<Vec<u8>> {
        self.previews.first()?;
        self.previews.get(row).cloned().or_else(|| jpeg(self.thumbnails.get(row)?).ok())
    }
}

fn cover(mut image: RgbImage, regions: &[Region]) -> RgbImage {
    let touched = |start: f32, len: f32, side: u32| {
        let [from, to] = [start, start + len].map(|percent| percent * side as f32 / 100.0);
        from as u32..side.min(to.ceil() as u32)
    };
    for region in regions {
        for y in touched(region.y, region.height, image.height()) {
            touched(region.x, region.width, image.width())
                .for_each(|x| image.put_pixel(x, y, Rgb([128; 3])));
        }
    }
    image
}

fn jpeg(image: &RgbImage) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    JpegEncoder::new_with_quality(&mut bytes, 75).encode_image(image)?;
    bytes.shrink_to_fit();
    Ok(bytes)
}

/// Averages at most `most`² evenly spaced pixels for each new one, so a large frame costs no more
/// than a small one, and is never converted whole.
fn shrink(frame: &Frame, [width, height]: [u32; 2], most: u32) -> RgbImage {
    let places = |from: u32, to: u32| -> (usize, Vec<usize>) {
        let taps = from.div_ceil(to).min(most) as usize;
        let count = taps * to as usize;
        (taps, (0..count).map(|at| (2 * at + 1) * from as usize / (2 * count)).collect())
    };
    let (across, columns) = places(frame.layout().width(), width);
    let (down, rows) = places(frame.layout().height(), height);
    let mut image = RgbImage::new(width, height);
    for (line, rows) in image.rows_mut().zip(rows.chunks(down)) {
        let rows: Vec<_> = rows.iter().map(|&y| frame.rgb_row(y)).collect();
        for (pixel, columns) in line.zip(columns.chunks(across)) {
            let taps = rows.iter().flat_map(|row| columns.iter().map(|&x| row.at(x)));
            let sums =
                taps.fold([0; 3], |sums, tap| [0, 1, 2].map(|at| sums[at] + u32::from(tap[at])));
            *pixel = Rgb(sums.map(|sum| (sum / (across * down) as u32) as u8));
        }
    }
    image
}
