//! NumPy arrays, read one item of the first axis at a time.

use std::fs::File;
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use super::{Progress, Sample, Source};
use crate::frame::{Layout, PixelFormat};

/// NumPy's own limit on a header that it loads without being told to trust the file.
const MAX_HEADER_BYTES: u32 = 10_000;
/// How much of an array in Fortran order is turned around at a time.
const BATCH_BYTES: usize = 8 << 20;

/// An open `.npy` file.
pub(super) struct Array {
    reader: BufReader<File>,
    pub shape: Vec<u64>,
    dtype: TypeStr,
    /// Where the numbers begin, if they are in Fortran order.
    fortran_start: Option<u64>,
    /// Items that were gathered from Fortran order and not yet read, last first.
    gathered: Vec<Vec<u8>>,
    next: u64,
}

impl Array {
    pub fn open(path: &Path) -> Result<Self> {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path)?);
        let (header, start) = read_header(&mut reader)?;
        let dtype = match header.dtype() {
            DType::Plain(dtype) if is_number(&dtype) => dtype,
            other => bail!(
                "it holds {} where numbers are needed; save a plain array of floats or integers",
                other.descr()
            ),
        };
        let shape = header.shape().to_vec();
        ensure!(!shape.is_empty(), "it holds one number; save an array with one row a sample");
        let needed = shape.iter().fold(dtype.size_field(), |size, &len| size.saturating_mul(len));
        let file = reader.get_ref().metadata()?;
        let held = file.len().saturating_sub(start);
        ensure!(
            !file.is_file() || held >= needed,
            "it is cut short: shape {shape:?} takes {needed} bytes, and it has {held}"
        );
        let is_fortran = header.order() == Order::Fortran && shape.len() > 1;
        let fortran_start = is_fortran.then_some(start);
        Ok(Self { reader, shape, dtype, fortran_start, gathered: Vec::new(), next: 0 })
    }

    /// Numbers in one item.
    pub fn width(&self) -> u64 {
        self.shape[1..].iter().fold(1, |width, &len| width.saturating_mul(len))
    }

    /// Whether it has several axes longer than 1 after the first, or the axes of small pictures.
    pub fn holds_frames(&self) -> bool {
        self.shape[1..].iter().filter(|&&len| len > 1).count() > 1
            || self.shape.len() > 2 && self.is_bytes()
    }

    fn is_bytes(&self) -> bool {
        self.dtype.type_char() == TypeChar::Uint && self.dtype.size_field() == 1
    }

    /// The next item's bytes in C order, or false at the end. Check [`Array::width`] first.
    pub fn read_item(&mut self, item: &mut Vec<u8>) -> Result<bool> {
        if self.next == self.shape[0] {
            return Ok(false);
        }
        if let Some(start) = self.fortran_start {
            if self.gathered.is_empty() {
                self.gather(start)?;
            }
            *item = self.gathered.pop().unwrap_or_default();
        } else {
            item.resize((self.width() * self.dtype.size_field()) as usize, 0);
            self.reader.read_exact(item).context("it is cut short")?;
        }
        self.next += 1;
        Ok(true)
    }

    /// In Fortran order, each number of an item lies beside the same number of the next item.
    fn gather(&mut self, start: u64) -> Result<()> {
        let (width, size) = (self.width() as usize, self.dtype.size_field() as usize);
        let count = (self.shape[0] - self.next).min((BATCH_BYTES / (width * size + 32) + 1) as u64);
        self.gathered = vec![vec![0; width * size]; count as usize];
        let mut run = vec![0; count as usize * size];
        for place in 0..width {
            let axes = self.shape[1..].iter().rev();
            let (column, _) = axes.fold((0, place as u64), |(column, rest), &len| {
                (column * len + rest % len, rest / len)
            });
            let offset = start + (column * self.shape[0] + self.next) * size as u64;
            self.reader.get_ref().read_exact_at(&mut run, offset)?;
            for (item, number) in self.gathered.iter_mut().rev().zip(run.chunks_exact(size)) {
                item[place * size..][..size].copy_from_slice(number);
            }
        }
        Ok(())
    }

    /// Appends the numbers in an item's bytes to `numbers`.
    pub fn decode(&self, item: &mut [u8], numbers: &mut Vec<f64>) {
        fn each<const N: usize>(item: &[u8], out: &mut Vec<f64>, read: impl Fn([u8; N]) -> f64) {
            out.extend(item.as_chunks().0.iter().map(|&bytes| read(bytes)));
        }
        let size = self.dtype.size_field() as usize;
        if self.dtype.endianness() == Endianness::Big {
            item.chunks_exact_mut(size).for_each(<[u8]>::reverse);
        }
        match (self.dtype.type_char(), size) {
            (TypeChar::Float, 2) => each(item, numbers, |b| half(u16::from_le_bytes(b))),
            (TypeChar::Float, 4) => each(item, numbers, |b| f32::from_le_bytes(b).into()),
            (TypeChar::Float, _) => each(item, numbers, f64::from_le_bytes),
            (TypeChar::Int, 1) => each(item, numbers, |b| i8::from_le_bytes(b).into()),
            (TypeChar::Int, 2) => each(item, numbers, |b| i16::from_le_bytes(b).into()),
            (TypeChar::Int, 4) => each(item, numbers, |b| i32::from_le_bytes(b).into()),
            (TypeChar::Int, _) => each(item, numbers, |b| i64::from_le_bytes(b) as f64),
            (_, 1) => each(item, numbers, |[byte]| byte.into()),
            (_, 2) => each(item, numbers, |b| u16::from_le_bytes(b).into()),
            (_, 4) => each(item, numbers, |b| u32::from_le_bytes(b).into()),
            _ => each(item, numbers, |b| u64::from_le_bytes(b) as f64),
        }
    }
}

/// The header and its length. npyz would allocate whatever length a file claims.
fn read_header(reader: &mut impl Read) -> Result<(NpyHeader, u64)> {
    const NOT_NPY: &str = "it is not a NumPy array; write it with numpy.save";
    let mut lead = [0; 12];
    reader.read_exact(&mut lead).context(NOT_NPY)?;
    let (before, text) = match lead {
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, ..] => (10, [a, b, 0, 0]),
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d] => (12, [a, b, c, d]),
        _ => bail!(NOT_NPY),
    };
    let text = u32::from_le_bytes(text);
    ensure!(text <= MAX_HEADER_BYTES, "its header is past the limit of {MAX_HEADER_BYTES} bytes");
    let mut header = lead.to_vec();
    reader.take((before + u64::from(text)).saturating_sub(12)).read_to_end(&mut header)?;
    check_header_text(&String::from_utf8_lossy(&header[before as usize..]))?;
    let header = NpyHeader::from_reader(&header[..]).context("its header is damaged")?;
    Ok((header, before + u64::from(text)))
}

/// npyz takes exponential time over nested brackets, and multiplies the axes unchecked.
fn check_header_text(text: &str) -> Result<()> {
    ensure!(
        text.matches(['(', '[', '{']).count() <= 2,
        "it holds records; save a plain array of floats or integers"
    );
    let axes =
        text.split_once('(').and_then(|(_, rest)| rest.split_once(')')).unwrap_or_default().0;
    let mut lengths = axes
        .split(',')
        .map(|axis| axis.trim().trim_end_matches('L'))
        .filter(|axis| !axis.is_empty());
    let count =
        lengths.try_fold(1u64, |count, axis| count.checked_mul(axis.parse::<u64>().ok()?.max(1)));
    ensure!(count.is_some() && !text.contains('['), "its header is damaged");
    Ok(())
}

fn is_number(dtype: &TypeStr) -> bool {
    use TypeChar::{Bool, Float, Int, Uint};
    matches!((dtype.type_char(), dtype.size_field()), (Bool | Int | Uint | Float, 1 | 2 | 4 | 8))
}

/// An IEEE 754 binary16.
fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let magnitude = match exponent {
        0 => libm::ldexp(fraction, -24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => libm::ldexp(1024.0 + fraction, exponent - 25),
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// An array of pictures.
pub(super) struct NpyFrames {
    array: Array,
    layout: Layout,
}

impl NpyFrames {
    pub fn open(path: &Path) -> Result<Self> {
        let array = Array::open(path)?;
        let (height, width, format) = match array.shape[..] {
            [_, height, width] | [_, height, width, 1] => (height, width, PixelFormat::Gray),
            [_, height, width, 3] => (height, width, PixelFormat::Rgb24),
            [_, height, width, 4] => (height, width, PixelFormat::Rgba),
            _ => bail!(
                "its shape is {:?}, but frames are N×H×W×3 or N×H×W; \
                 for channels first, save array.transpose(0, 2, 3, 1)",
                array.shape
            ),
        };
        ensure!(
            array.is_bytes(),
            "it holds {}, but frames are uint8; scale them to 0-255 and save array.astype('uint8')",
            array.dtype
        );
        ensure!(
            array.shape.len() == 4 || width != 3,
            "its shape {:?} looks like one colour picture; save array[None] for a batch of one",
            array.shape
        );
        let [width, height] = [width, height].map(|side| u32::try_from(side).unwrap_or(u32::MAX));
        Ok(Self { layout: Layout::new(width, height, format)?, array })
    }
}

impl Source for NpyFrames {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        sample.layout = Some(self.layout);
        Ok(if self.array.read_item(&mut sample.pixels)? { Progress::Ready } else { Progress::End })
    }

    fn length(&self) -> Option<u64> {
        Some(self.array.shape[0])
    }
}
