//! A frame becomes a model's input tensor.

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use tract_onnx::prelude::{DatumType, Tensor};

use crate::baseline::model::{Channels, Preprocessing, Resize};
use crate::frame::Frame;

/// The longest side of a model's input.
const MAX_SIDE: u32 = 4096;
/// The grey of a letterbox's bars, as YOLO models are trained with.
const BAR: f32 = 114.0;

/// The arrangement of a model's input.
#[derive(Clone, Copy)]
pub struct Shape {
    pub size: [u32; 2],
    channels: usize,
    channels_last: bool,
}

impl Shape {
    /// From the dimensions that the model declares. `size` fills those that it leaves open.
    pub fn new(declared: &[Option<usize>], size: Option<[u32; 2]>) -> Result<Self> {
        let (channels, channels_last, sides) = match *declared {
            [_, Some(channels @ (1 | 3)), height, width] => (channels, false, [width, height]),
            [_, height, width, Some(channels @ (1 | 3))] => (channels, true, [width, height]),
            _ => {
                let lengths = declared.iter().map(|d| d.map_or("?".into(), |d| d.to_string()));
                let shape = lengths.collect::<Vec<_>>().join(", ");
                bail!("its input is [{shape}], not NCHW or NHWC pictures of 1 or 3 channels")
            }
        };
        let side = |axis: usize| {
            let fixed = sides[axis].map(|side| u32::try_from(side).unwrap_or(u32::MAX));
            fixed.or(size.map(|size| size[axis]))
        };
        let (Some(width), Some(height)) = (side(0), side(1)) else {
            bail!("its input's width and height are open; set them with --input-size WxH");
        };
        ensure!(
            [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side)),
            "an input of {width}x{height} is outside the limit of 1 to {MAX_SIDE} pixels a side"
        );
        Ok(Self { size: [width, height], channels, channels_last })
    }

    /// With a batch of one.
    pub fn dimensions(&self) -> [usize; 4] {
        let [width, height] = self.size.map(|side| side as usize);
        match self.channels_last {
            true => [1, height, width, self.channels],
            false => [1, self.channels, height, width],
        }
    }
}

/// Two neighbouring pixels of the frame, and the weight of the second.
#[derive(Clone, Copy)]
struct Tap {
    first: usize,
    weight: f32,
}

/// Along one axis, the part of the input that the frame covers and where each pixel comes from.
#[derive(Default)]
struct Axis {
    covered: Range<usize>,
    taps: Vec<Tap>,
}

impl Axis {
    /// Centres `source` pixels, magnified by `zoom`, on `target` pixels.
    fn new(source: u32, target: u32, zoom: f64) -> Self {
        let (source, target) = (f64::from(source), f64::from(target));
        let shown = (source * zoom).round().max(1.0);
        let start = ((target - shown) / 2.0).floor();
        let covered = start.max(0.0) as usize..(start + shown).min(target) as usize;
        let taps = covered.clone().map(|at| {
            let from = ((at as f64 - start + 0.5) * source / shown - 0.5).clamp(0.0, source - 1.0);
            Tap { first: from as usize, weight: from.fract() as f32 }
        });
        Self { taps: taps.collect(), covered }
    }
}

/// Resizes bilinearly, as OpenCV does by default, then scales and arranges the channels.
pub struct Input {
    shape: Shape,
    datum: DatumType,
    resize: Resize,
    /// For each of the model's channels: the weights of R, G and B, then an offset.
    mixes: Vec<[f32; 4]>,
    frame_size: [u32; 2],
    axes: [Axis; 2],
    /// The two rows of the frame last read, at the input's width, with their numbers.
    rows: [(usize, Vec<[f32; 3]>); 2],
    values: Vec<f32>,
}

impl Input {
    pub fn new(shape: Shape, datum: DatumType, how: &Preprocessing) -> Result<Self> {
        let is_scaled = (how.mean, how.std) != ([0.0; 3], [1.0; 3]);
        ensure!(
            datum.is_float() || !is_scaled,
            "it takes pixels as integers and scales them itself; leave out --mean and --std"
        );
        let mix = |channel: usize| {
            let color = if how.channels == Channels::Bgr { 2 - channel } else { channel };
            let mut weights = [0.0; 3];
            weights[color] = 1.0;
            let [r, g, b] = if shape.channels == 1 { [0.299, 0.587, 0.114] } else { weights };
            let (gain, offset) = match datum {
                _ if datum.is_float() => {
                    (1.0 / (255.0 * how.std[color]), -how.mean[color] / how.std[color])
                }
                DatumType::I8 => (1.0, -128.0),
                _ => (1.0, 0.0),
            };
            [r * gain, g * gain, b * gain, offset]
        };
        Ok(Self {
            shape,
            datum,
            resize: how.resize,
            mixes: (0..shape.channels).map(mix).collect(),
            frame_size: [0; 2],
            axes: Default::default(),
            rows: Default::default(),
            values: vec![0.0; shape.dimensions().iter().product()],
        })
    }

    pub fn tensor(&mut self, frame: &Frame) -> Result<Tensor> {
        let frame_size = [frame.layout().width(), frame.layout().height()];
        if frame_size != self.frame_size {
            self.fit(frame_size);
        }
        self.rows.iter_mut().for_each(|row| row.0 = usize::MAX);
        for line in 0..self.axes[1].taps.len() {
            let tap = self.axes[1].taps[line];
            self.read_rows(frame, tap);
            self.write_row(self.axes[1].covered.start + line, tap.weight);
        }
        let dimensions = self.shape.dimensions();
        if self.datum == DatumType::F32 {
            return Tensor::from_shape(&dimensions, &self.values);
        }
        if !self.datum.is_float() {
            self.values.iter_mut().for_each(|value| *value = value.round_ties_even());
        }
        Ok(Tensor::from_shape(&dimensions, &self.values)?.cast_to_dt(self.datum)?.into_owned())
    }

    fn fit(&mut self, frame_size: [u32; 2]) {
        let size = self.shape.size;
        let [across, down] = [0, 1].map(|axis| f64::from(size[axis]) / f64::from(frame_size[axis]));
        let zoom = match self.resize {
            Resize::Stretch => [across, down],
            Resize::Crop => [across.max(down); 2],
            Resize::Letterbox => [across.min(down); 2],
        };
        self.axes = [0, 1].map(|axis| Axis::new(frame_size[axis], size[axis], zoom[axis]));
        self.frame_size = frame_size;
        let plane = self.values.len() / self.shape.channels;
        for (index, value) in self.values.iter_mut().enumerate() {
            let channel =
                if self.shape.channels_last { index % self.shape.channels } else { index / plane };
            let [r, g, b, offset] = self.mixes[channel];
            *value = (r + g + b) * BAR + offset;
        }
    }

    /// Makes `rows` the two that `tap` blends.
    fn read_rows(&mut self, frame: &Frame, tap: Tap) {
        if self.rows[1].0 == tap.first {
            self.rows.swap(0, 1);
        }
        let wanted = [tap.first, tap.first + 1];
        for ((held, pixels), y) in self.rows.iter_mut().zip(wanted).filter(|(row, y)| row.0 != *y) {
            let row = frame.rgb_row(y);
            pixels.clear();
            pixels.extend(self.axes[0].taps.iter().map(|tap| {
                let left = row.at(tap.first).map(f32::from);
                match tap.weight {
                    0.0 => left,
                    weight => blend(left, row.at(tap.first + 1).map(f32::from), weight),
                }
            }));
            *held = y;
        }
    }

    fn write_row(&mut self, y: usize, weight: f32) {
        let [width, height] = self.shape.size.map(|side| side as usize);
        let pixel = y * width + self.axes[0].covered.start;
        for (channel, &[r, g, b, offset]) in self.mixes.iter().enumerate() {
            let (start, step) = match self.shape.channels_last {
                true => (pixel * self.shape.channels + channel, self.shape.channels),
                false => (channel * width * height + pixel, 1),
            };
            let pixels = self.rows[0].1.iter().zip(&self.rows[1].1);
            for (value, (&upper, &lower)) in self.values[start..].chunks_mut(step).zip(pixels) {
                let [red, green, blue] = blend(upper, lower, weight);
                value[0] = r * red + g * green + b * blue + offset;
            }
        }
    }
}

fn blend(first: [f32; 3], second: [f32; 3], weight: f32) -> [f32; 3] {
    [0, 1, 2].map(|color| first[color] + (second[color] - first[color]) * weight)
}
