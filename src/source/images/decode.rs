//! An image file becomes 8-bit grey or RGB, upright, with any transparency laid on white.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::frame::{Layout, PixelFormat};

/// Of a file, and of its decoded pixels. It admits 8192×8192 at four 32-bit channels.
const MAX_BYTES: u64 = 1 << 30;

const FORMATS: &str = if cfg!(feature = "analysis") {
    "it is not a PNG, JPEG, BMP, WebP or TIFF image"
} else {
    "it is not a PNG or JPEG image; the full build also reads BMP, WebP and TIFF"
};

pub(super) fn decode_file(path: &Path) -> Result<(Layout, Vec<u8>)> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    ensure!(size > 0, "the file is empty");
    ensure!(size <= MAX_BYTES, "the file is past the limit of 1 GiB");
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    decode(&bytes)
}

/// The content tells the format, whatever the file is called.
pub(in crate::source) fn decode(bytes: &[u8]) -> Result<(Layout, Vec<u8>)> {
    let format = image::guess_format(bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or_else(|| anyhow!(FORMATS))?;
    ensure!(format != ImageFormat::Jpeg || jpeg_has_end(bytes), "the JPEG is cut short");
    let upright = std::panic::catch_unwind(|| decode_upright(bytes, format));
    let image = upright.map_err(|_| anyhow!("its decoder failed on it"))??;
    let layout = |format| Layout::new(image.width(), image.height(), format);
    Ok(match image.color() {
        color if color.has_alpha() => (layout(PixelFormat::Rgb24)?, on_white(&image.into_rgba8())),
        color if color.has_color() => (layout(PixelFormat::Rgb24)?, image.into_rgb8().into_raw()),
        _ => (layout(PixelFormat::Gray)?, image.into_luma8().into_raw()),
    })
}

fn decode_upright(bytes: &[u8], format: ImageFormat) -> Result<DynamicImage> {
    // Its message already holds its cause's.
    let damaged =
        |error: ImageError| anyhow!("it is damaged or unsupported: {}", error.to_string().trim());
    let mut limits = Limits::default();
    limits.max_alloc = Some(MAX_BYTES);
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    Layout::new(width, height, PixelFormat::Gray)?;
    ensure!(decoder.total_bytes() <= MAX_BYTES, "its pixels are past the limit of 1 GiB");
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The decoder makes up the missing part of a JPEG that is cut short, and says nothing.
fn jpeg_has_end(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
    // The segments before the first scan may hold a thumbnail, with an end of its own.
    let mut rest = bytes.get(2..).unwrap_or_default();
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length =
            if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    rest.windows(2).rev().any(|pair| pair == END_OF_IMAGE)
}

fn on_white(rgba: &[u8]) -> Vec<u8> {
    let blend = |&[red, green, blue, alpha]: &[u8; 4]| {
        [red, green, blue]
            .map(|value| 255 - ((u16::from(255 - value) * u16::from(alpha) + 127) / 255) as u8)
    };
    rgba.as_chunks().0.iter().map(blend).collect::<Vec<_>>().into_flattened()
}
