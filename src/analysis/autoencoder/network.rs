//! A small autoencoder, plain or variational, trained with Adam.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, Axis, Zip, s};

use super::{Architecture, AutoencoderOptions};
use crate::stats::numeric::{gaussian, vectorized};

const HIDDEN: usize = 64;
/// The slope of the activation below zero.
const LEAK: f32 = 0.2;
/// The variance that the VAE expects of a value around its reconstruction, of values that have 1.
const NOISE: f32 = 0.1;

/// Input, hidden layer, code, hidden layer, output.
pub(super) struct Network {
    layers: [Layer; 4],
    latent: usize,
    is_variational: bool,
}

impl Network {
    /// Learns rows whose values have a mean of 0 and a variance of about 1.
    pub fn train(
        rows: ArrayView2<f32>,
        options: &AutoencoderOptions,
        rng: &mut fastrand::Rng,
    ) -> Self {
        let width = rows.ncols();
        let latent = options.latent.unwrap_or((width / 4).clamp(1, 16));
        let is_variational = options.architecture == Architecture::Vae;
        let code = if is_variational { 2 * latent } else { latent };
        let shapes = [(width, HIDDEN), (HIDDEN, code), (latent, HIDDEN), (HIDDEN, width)];
        let mut network =
            Self { layers: shapes.map(|shape| Layer::new(shape, rng)), latent, is_variational };
        // A short reference still needs its share of steps.
        let batch = options.batch_size.min(rows.nrows().div_ceil(10));
        let steps = (options.epochs * rows.nrows().div_ceil(batch)) as f32;
        let (mut order, mut step) = (Vec::from_iter(0..rows.nrows()), 0);
        for _ in 0..options.epochs {
            rng.shuffle(&mut order);
            for chosen in order.chunks(batch) {
                step += 1;
                network.find_gradients(rows.select(Axis(0), chosen).view(), rng);
                let fading = (2.0 * (1.0 - (step - 1) as f32 / steps)).min(1.0);
                network.layers.iter_mut().for_each(|layer| layer.descend(step, fading));
            }
        }
        network
    }

    /// The rows' codes and their reconstructions.
    pub fn apply(&self, rows: ArrayView2<f32>) -> (Array2<f32>, Array2<f32>) {
        let [first, second, third, fourth] = &self.layers;
        let codes = second.forward(activate(first.forward(rows)).view());
        let codes = codes.slice(s![.., ..self.latent]).to_owned();
        let output = fourth.forward(activate(third.forward(codes.view())).view());
        (codes, output)
    }

    /// The loss is half the squared error, and for a VAE `NOISE` times the divergence from N(0, 1).
    fn find_gradients(&mut self, rows: ArrayView2<f32>, rng: &mut fastrand::Rng) {
        let [first, second, third, fourth] = &mut self.layers;
        let encoded = activate(first.forward(rows));
        let codes = second.forward(encoded.view());
        let (means, log_variances) = codes.view().split_at(Axis(1), self.latent);
        let variances = log_variances.mapv(|log| (log - 2.0).min(8.0).exp());
        let jitter = variances.mapv(|variance| variance.sqrt() * gaussian(rng));
        let drawn = if self.is_variational { &means + &jitter } else { means.to_owned() };
        let decoded = activate(third.forward(drawn.view()));

        let slope = fourth.forward(decoded.view()) - rows;
        let slope = through_activation(fourth.backward(decoded.view(), &slope), &decoded);
        let mut slope = third.backward(drawn.view(), &slope);
        if self.is_variational {
            let of_log_variances = (&slope * &jitter + (variances - 1.0) * NOISE) / 2.0;
            slope = ndarray::concatenate![Axis(1), slope + &means * NOISE, of_log_variances];
        }
        let slope = through_activation(second.backward(encoded.view(), &slope), &encoded);
        first.note_gradient(rows, &slope);
    }
}

fn activate(values: Array2<f32>) -> Array2<f32> {
    values.mapv_into(|value| value.max(LEAK * value))
}

fn through_activation(mut slope: Array2<f32>, activated: &Array2<f32>) -> Array2<f32> {
    Zip::from(&mut slope)
        .and(activated)
        .for_each(|slope, &value| *slope *= if value > 0.0 { 1.0 } else { LEAK });
    slope
}

/// A dense layer. The last row of each matrix belongs to the bias.
struct Layer {
    weights: Array2<f32>,
    gradient: Array2<f32>,
    /// Adam's running means of the gradient and of its square.
    moments: Vec<[f32; 2]>,
}

impl Layer {
    fn new((inputs, outputs): (usize, usize), rng: &mut fastrand::Rng) -> Self {
        let (shape, reach) = ((inputs + 1, outputs), (1.0 / inputs as f32).sqrt());
        let weights = Array2::from_shape_simple_fn(shape, || reach * (2.0 * rng.f32() - 1.0));
        Self { moments: vec![[0.0; 2]; weights.len()], weights, gradient: Array2::zeros(shape) }
    }

    fn forward(&self, input: ArrayView2<f32>) -> Array2<f32> {
        let mut output = Array2::zeros((input.nrows(), self.weights.ncols()));
        output.assign(&self.weights.slice(s![-1, ..]));
        general_mat_mul(1.0, &input, &self.weights.slice(s![..-1, ..]), 1.0, &mut output);
        output
    }

    fn note_gradient(&mut self, input: ArrayView2<f32>, slope: &Array2<f32>) {
        general_mat_mul(1.0, &input.t(), slope, 0.0, &mut self.gradient.slice_mut(s![..-1, ..]));
        self.gradient.slice_mut(s![-1, ..]).assign(&slope.sum_axis(Axis(0)));
    }

    /// Notes the gradient, and gives the loss's slope at the input.
    fn backward(&mut self, input: ArrayView2<f32>, slope: &Array2<f32>) -> Array2<f32> {
        self.note_gradient(input, slope);
        slope.dot(&self.weights.slice(s![..-1, ..]).t())
    }

    fn descend(&mut self, step: i32, fading: f32) {
        const KEEP: [f32; 2] = [0.9, 0.99];
        // Adam moves every weight about equally far, so more inputs need a smaller step.
        let rate = 0.01 * (HIDDEN as f32 / self.weights.nrows() as f32).min(1.0).powf(0.75);
        let rate = rate * fading * (1.0 - KEEP[1].powi(step)).sqrt() / (1.0 - KEEP[0].powi(step));
        let weights = self.weights.as_slice_mut().expect("it is row-major");
        let gradient = self.gradient.as_slice().expect("it is row-major");
        vectorized(
            #[inline(always)]
            || {
                for ((weight, &slope), [mean, square]) in
                    weights.iter_mut().zip(gradient).zip(&mut self.moments)
                {
                    *mean = KEEP[0] * *mean + (1.0 - KEEP[0]) * slope;
                    *square = KEEP[1] * *square + (1.0 - KEEP[1]) * slope * slope;
                    *weight -= rate * *mean / (square.sqrt() + 1e-8);
                }
            },
        );
    }
}
