//! A small autoencoder, plain or variational, trained with Adam.

use ndarray::{Array2, ArrayView2, Axis, s};

use super::{Architecture, AutoencoderOptions};
use crate::analysis::features::rows;
use crate::analysis::panels::Panels;
use crate::stats::numeric::{gaussian, vectorized};

const HIDDEN: usize = 64;
/// The slope of the activation below zero.
const LEAK: f32 = 0.2;
/// The variance that the VAE expects of a value around its reconstruction, of values that have 1.
const NOISE: f32 = 0.1;
/// How much of its running means of the gradient and of its square Adam keeps at each step.
const KEEP: [f32; 2] = [0.9, 0.99];

/// Input, hidden layer, code, hidden layer, output.
pub(super) struct Network {
    layers: [Layer; 4],
    latent: usize,
    is_variational: bool,
}

impl Network {
    /// Learns rows whose values have a mean of 0 and a variance of about 1.
    pub fn train(
        samples: ArrayView2<f32>,
        options: &AutoencoderOptions,
        rng: &mut fastrand::Rng,
    ) -> Self {
        let (mut order, width) = (Vec::from_iter(rows(samples)), samples.ncols());
        let latent = options.latent.unwrap_or((width / 4).clamp(1, 16));
        let is_variational = options.architecture == Architecture::Vae;
        let code = if is_variational { 2 * latent } else { latent };
        let shapes = [(width, HIDDEN), (HIDDEN, code), (latent, HIDDEN), (HIDDEN, width)];
        let mut network =
            Self { layers: shapes.map(|shape| Layer::new(shape, rng)), latent, is_variational };
        // A short reference still needs its share of steps.
        let batch = options.batch_size.min(order.len().div_ceil(10));
        let steps = (options.epochs * order.len().div_ceil(batch)) as f32;
        let mut step = 0;
        for _ in 0..options.epochs {
            rng.shuffle(&mut order);
            for chosen in order.chunks(batch) {
                step += 1;
                let fading = (2.0 * (1.0 - (step - 1) as f32 / steps)).min(1.0);
                let input = Panels::from_rows(chosen.iter().copied(), width);
                network.learn(&input, pace(step) * fading, rng);
            }
        }
        network
    }

    /// The rows' codes and their reconstructions.
    pub fn apply(&self, rows: ArrayView2<f32>) -> (Array2<f32>, Array2<f32>) {
        let [first, second, third, fourth] = &self.layers;
        let codes = second.forward(&activate(first.forward(&Panels::new(rows)))).to_array();
        let codes = codes.slice(s![.., ..self.latent]).as_standard_layout().into_owned();
        let output = fourth.forward(&activate(third.forward(&Panels::new(codes.view()))));
        (codes, output.to_array())
    }

    /// The loss is half the squared error, and for a VAE `NOISE` times the divergence from N(0, 1).
    fn learn(&mut self, input: &Panels, pace: f32, rng: &mut fastrand::Rng) {
        let [first, second, third, fourth] = &mut self.layers;
        let encoded = activate(first.forward(input));
        let mut codes = second.forward(&encoded);
        let draw = self.is_variational.then(|| Draw::new(&codes, rng));
        if let Some(draw) = &draw {
            codes = draw.codes();
        }
        let decoded = activate(third.forward(&codes));

        let mut slope = fourth.forward(&decoded);
        slope.update(input, |output, input| output - input);
        let slope = through_activation(fourth.backward(&decoded, &slope, pace), &decoded);
        let mut slope = third.backward(&codes, &slope, pace);
        if let Some(draw) = draw {
            slope = draw.backward(&slope);
        }
        let slope = through_activation(second.backward(&encoded, &slope, pace), &encoded);
        first.descend(input, &slope, pace);
    }
}

/// A VAE's random codes.
struct Draw {
    means: Array2<f32>,
    variances: Array2<f32>,
    jitter: Array2<f32>,
}

impl Draw {
    /// From rows of means, then log variances.
    fn new(encoded: &Panels, rng: &mut fastrand::Rng) -> Self {
        let encoded = encoded.to_array();
        let (means, log_variances) = encoded.view().split_at(Axis(1), encoded.ncols() / 2);
        let variances = log_variances.mapv(|log| (log - 2.0).min(8.0).exp());
        let jitter = variances.mapv(|variance| variance.sqrt() * gaussian(rng));
        Self { means: means.to_owned(), variances, jitter }
    }

    fn codes(&self) -> Panels {
        Panels::new((&self.means + &self.jitter).as_standard_layout().view())
    }

    /// The loss's slope at the means and log variances, from that at the codes.
    fn backward(self, slope: &Panels) -> Panels {
        let slope = slope.to_array();
        let of_log_variances = (&slope * &self.jitter + (self.variances - 1.0) * NOISE) / 2.0;
        let both = ndarray::concatenate![Axis(1), slope + self.means * NOISE, of_log_variances];
        Panels::new(both.as_standard_layout().view())
    }
}

fn activate(values: Panels) -> Panels {
    values.map(|value| value.max(LEAK * value))
}

fn through_activation(mut slope: Panels, activated: &Panels) -> Panels {
    slope.update(activated, |slope, value| if value > 0.0 { slope } else { LEAK * slope });
    slope
}

/// A dense layer.
struct Layer {
    /// A row for each input.
    weights: Parameters,
    bias: Parameters,
    rate: f32,
}

impl Layer {
    fn new((inputs, outputs): (usize, usize), rng: &mut fastrand::Rng) -> Self {
        let reach = (1.0 / inputs as f32).sqrt();
        let mut draw = |rows| {
            let draw = || reach * (2.0 * rng.f32() - 1.0);
            Parameters::new(Array2::from_shape_simple_fn((rows, outputs), draw).view())
        };
        // Adam moves every weight about equally far, so more inputs need a smaller step.
        let rate = 0.01 * (HIDDEN as f32 / (inputs + 1) as f32).min(1.0).powf(0.75);
        Self { weights: draw(inputs), bias: draw(1), rate }
    }

    fn forward(&self, input: &Panels) -> Panels {
        let mut output = input.transposed().cross(&self.weights.values);
        output.add_to_rows(&self.bias.values);
        output
    }

    /// Takes a step, and gives the loss's slope at the input as it was before.
    fn backward(&mut self, input: &Panels, slope: &Panels, pace: f32) -> Panels {
        let at_input = slope.transposed().cross(&self.weights.values.transposed());
        self.descend(input, slope, pace);
        at_input
    }

    fn descend(&mut self, input: &Panels, slope: &Panels, pace: f32) {
        self.weights.descend(&input.cross(slope), self.rate * pace);
        self.bias.descend(&slope.column_sums(), self.rate * pace);
    }
}

/// Adam's correction for running means that began at zero.
fn pace(step: i32) -> f32 {
    (1.0 - KEEP[1].powi(step)).sqrt() / (1.0 - KEEP[0].powi(step))
}

/// What is learned, with Adam's running means of the gradient and of its square.
struct Parameters {
    values: Panels,
    means: Panels,
    squares: Panels,
}

impl Parameters {
    fn new(values: ArrayView2<f32>) -> Self {
        let [means, squares] = [0; 2].map(|_| Panels::filled(values.nrows(), values.ncols(), 0.0));
        Self { values: Panels::new(values), means, squares }
    }

    fn descend(&mut self, gradient: &Panels, rate: f32) {
        let (values, slopes) = (self.values.values_mut(), gradient.values());
        let (means, squares) = (self.means.values_mut(), self.squares.values_mut());
        vectorized(
            #[inline(always)]
            move || {
                let moments = means.iter_mut().zip(squares);
                for ((value, &slope), (mean, square)) in values.iter_mut().zip(slopes).zip(moments)
                {
                    *mean = KEEP[0] * *mean + (1.0 - KEEP[0]) * slope;
                    *square = KEEP[1] * *square + (1.0 - KEEP[1]) * slope * slope;
                    *value -= rate * *mean / (square.sqrt() + 1e-8);
                }
            },
        );
    }
}
