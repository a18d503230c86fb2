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

/// Along one axis, the part of the input that the frame covers and where each pixel comes from.
#[derive(Default)]
struct Axis {
    covered: Range<usize>,
    /// For each, the first of two neighbouring pixels of the frame, and the weight of the second.
    firsts: Vec<usize>,
    weights: Vec<f32>,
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
            (from as usize, from.fract() as f32)
        });
        let (firsts, weights) = taps.unzip();
        Self { covered, firsts, weights }
    }
}

/// A row's red, green and blue.
type Planes = [Vec<f32>; 3];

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
    rows: [(usize, Planes); 2],
    /// The frame's columns that a row is made from: every first one, then every second if needed.
    columns: Vec<usize>,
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
            columns: Vec::new(),
            values: vec![0.0; shape.dimensions().iter().product()],
        })
    }

    pub fn tensor(&mut self, frame: &Frame) -> Result<Tensor> {
        let frame_size = [frame.layout().width(), frame.layout().height()];
        if frame_size != self.frame_size {
            self.fit(frame_size);
        }
        self.rows.iter_mut().for_each(|row| row.0 = usize::MAX);
        for (line, y) in self.axes[1].covered.clone().enumerate() {
            self.read_rows(frame, self.axes[1].firsts[line]);
            self.write_row(y, self.axes[1].weights[line]);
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
        let Axis { firsts, weights, .. } = &self.axes[0];
        self.columns.clone_from(firsts);
        if weights.iter().any(|&weight| weight != 0.0) {
            self.columns.extend(firsts.iter().map(|first| first + 1));
        }
        for plane in self.rows.iter_mut().flat_map(|(_, planes)| planes) {
            plane.resize(self.columns.len(), 0.0);
        }
        let plane = self.values.len() / self.shape.channels;
        for (index, value) in self.values.iter_mut().enumerate() {
            let channel =
                if self.shape.channels_last { index % self.shape.channels } else { index / plane };
            let [r, g, b, offset] = self.mixes[channel];
            *value = (r + g + b) * BAR + offset;
        }
    }

    /// Makes `rows` the frame's row `first` and the next.
    fn read_rows(&mut self, frame: &Frame, first: usize) {
        if self.rows[1].0 == first {
            self.rows.swap(0, 1);
        }
        let weights = &self.axes[0].weights;
        let wanted = [first, first + 1];
        for ((held, planes), y) in self.rows.iter_mut().zip(wanted).filter(|(row, y)| row.0 != *y) {
            frame.rgb_row(y).pick(&self.columns, planes.each_mut().map(Vec::as_mut_slice));
            for plane in planes {
                let (lefts, rights) = plane.split_at_mut(weights.len());
                for ((left, right), &weight) in lefts.iter_mut().zip(rights).zip(weights) {
                    *left = blend(*left, *right, weight);
                }
            }
            *held = y;
        }
    }

    fn write_row(&mut self, y: usize, weight: f32) {
        let [width, height] = self.shape.size.map(|side| side as usize);
        let (pixel, len) = (y * width + self.axes[0].covered.start, self.axes[0].covered.len());
        let [upper, lower] =
            self.rows.each_ref().map(|(_, planes)| planes.each_ref().map(|plane| &plane[..len]));
        for (channel, &[r, g, b, offset]) in self.mixes.iter().enumerate() {
            let mixed = (0..len).map(|x| {
                let level = |color: usize| blend(upper[color][x], lower[color][x], weight);
                r * level(0) + g * level(1) + b * level(2) + offset
            });
            if self.shape.channels_last {
                let values = self.values[pixel * self.shape.channels + channel..].iter_mut();
                values.step_by(self.shape.channels).zip(mixed).for_each(|(to, value)| *to = value);
            } else {
                let values = self.values[channel * width * height + pixel..].iter_mut();
                values.zip(mixed).for_each(|(to, value)| *to = value);
            }
        }
    }
}

fn blend(first: f32, second: f32, weight: f32) -> f32 {
    first + (second - first) * weight
}
