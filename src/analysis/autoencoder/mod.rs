//! How badly an autoencoder of the reference reconstructs each sample.

mod mixture;
mod network;

use anyhow::{Result, ensure};
use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::pair::{Pair, Side};
use super::{FeatureKind, Scores};
use crate::stats::numeric::{mean, sorted, thinned, variance};
use mixture::Mixture;
use network::Network;

/// The most rows to learn from, and to hold out.
const MAX_ROWS: usize = 2048;
pub(super) const MIN_REFERENCE: usize = 16;

/// The kind of autoencoder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Architecture {
    /// Plain: best for local defects
    #[default]
    Ae,
    /// Variational: best for rare combinations
    Vae,
}

/// How the mixture's energy joins the reconstruction error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Fusion {
    /// A weighted sum of their z-scores
    #[default]
    Standardized,
    /// One less the product of their tail probabilities
    Percentile,
}

/// Settings of the reconstruction score.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Reconstruction")]
pub struct AutoencoderOptions {
    /// The kind of autoencoder
    #[arg(long = "model-type", value_name = "TYPE", value_enum, default_value_t)]
    pub architecture: Architecture,
    /// The length of the code [default: a quarter of the features, 16 at most]
    #[arg(long, value_name = "N")]
    pub latent: Option<usize>,
    /// Passes over the reference
    #[arg(long, default_value_t = Self::default().epochs)]
    pub epochs: usize,
    /// The most rows in a step of training
    #[arg(long, value_name = "ROWS", default_value_t = Self::default().batch_size)]
    pub batch_size: usize,
    /// Also fit K Gaussians to the codes, for a reference with several modes
    #[arg(long, value_name = "K")]
    pub gmm: Option<usize>,
    /// The share of the mixture's energy in a standardized score, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value_t = Self::default().gmm_weight)]
    pub gmm_weight: f32,
    /// How the mixture's energy joins the reconstruction error
    #[arg(long, value_enum, default_value_t)]
    pub fusion: Fusion,
}

impl Default for AutoencoderOptions {
    fn default() -> Self {
        Self {
            architecture: Architecture::default(),
            latent: None,
            epochs: 20,
            batch_size: 64,
            gmm: None,
            gmm_weight: 0.5,
            fusion: Fusion::default(),
        }
    }
}

impl AutoencoderOptions {
    pub(super) fn validate(&self) -> Result<()> {
        let counts = [
            ("latent", self.latent, 1024),
            ("epochs", Some(self.epochs), 100_000),
            ("batch-size", Some(self.batch_size), MAX_ROWS),
            ("gmm", self.gmm, 64),
        ];
        for (flag, count, most) in counts {
            let count = count.unwrap_or(1);
            ensure!((1..=most).contains(&count), "--{flag} is {count}; give 1 to {most}");
        }
        ensure!(
            (0.0..=1.0).contains(&self.gmm_weight),
            "--gmm-weight is {}; give 0 to 1",
            self.gmm_weight
        );
        Ok(())
    }
}

/// An autoencoder that has learned most of the reference.
pub(super) struct Autoencoder<'a> {
    pair: &'a Pair<'a>,
    options: &'a AutoencoderOptions,
    network: Network,
    mixture: Option<Mixture>,
    scale: Array1<f32>,
    /// The rows that it has not learned, whose errors are like those of new rows.
    held: Vec<usize>,
}

impl<'a> Autoencoder<'a> {
    pub fn fit(pair: &'a Pair, options: &'a AutoencoderOptions, seed: u64) -> Result<Self> {
        pair.require_full_reference("reconstruction")?;
        let len = pair.len(Side::Reference);
        ensure!(
            len >= MIN_REFERENCE,
            "reconstruction needs a reference of {MIN_REFERENCE} samples at least, not {len}"
        );
        let mut rng = fastrand::Rng::with_seed(seed);
        let [train, held] = hold_out(len, pair.timing.reach(), &mut rng);
        let rows = pair.centered(Side::Reference, train);
        let scale = scales(&rows, pair.kind);
        let rows = rows / &scale;
        let network = Network::train(rows.view(), options, &mut rng);
        let mixture = options
            .gmm
            .map(|count| Mixture::fit(network.apply(rows.view()).0.view(), count, &mut rng));
        Ok(Self { pair, options, network, mixture, scale, held })
    }

    /// Scores the query and the held-out rows. It also gives what a doubled error adds to a score.
    pub fn scores(&self) -> (Scores, f64) {
        let all: Vec<usize> = (0..self.pair.len(Side::Query)).collect();
        let (mut reference, held_energies) = self.measure(Side::Reference, &self.held);
        let (mut query, energies) = self.measure(Side::Query, &all);
        let mut level = mean(&reference) as f32;
        if self.mixture.is_some() {
            let usual = [&reference, &held_energies].map(|values| Usual::new(values));
            let [once, twice] =
                [level, 2.0 * level].map(|error| self.fuse(&usual, [error, usual[1].mean]));
            level = twice - once;
            for (errors, energies) in [(&mut reference, held_energies), (&mut query, energies)] {
                for (error, energy) in errors.iter_mut().zip(energies) {
                    *error = self.fuse(&usual, [*error, energy]);
                }
            }
        }
        let effective = self.pair.timing.joint.effective(self.held.len());
        (Scores { reference, query, effective }, f64::from(level))
    }

    /// For some of the query's rows, each feature's or pixel's squared error, in the reference's variances.
    pub fn error_maps(&self, rows: &[usize]) -> Array2<f32> {
        let errors = self.reconstruct(Side::Query, rows).1;
        if self.pair.kind != FeatureKind::Pixels {
            return errors;
        }
        let channel = |first: usize| errors.slice(s![.., first..;3]);
        (&channel(0) + &channel(1) + channel(2)) / 3.0
    }

    fn reconstruct(&self, side: Side, rows: &[usize]) -> (Array2<f32>, Array2<f32>) {
        let input = (self.pair.centered(side, rows.iter().copied()) / &self.scale).clamp(-1e9, 1e9);
        let (codes, output) = self.network.apply(input.view());
        (codes, (output - input).mapv_into(|error| error * error))
    }

    /// Each row's mean squared error, and its energy if there is a mixture.
    fn measure(&self, side: Side, rows: &[usize]) -> (Vec<f32>, Vec<f32>) {
        let of_block = |block: &[usize]| {
            let (codes, errors) = self.reconstruct(side, block);
            let means = errors.sum_axis(Axis(1)) / errors.ncols() as f32;
            let energies = self.mixture.as_ref().map(|mixture| mixture.energies(codes.view()));
            (means.to_vec(), energies.unwrap_or_default())
        };
        let (errors, energies): (Vec<_>, Vec<_>) = rows.par_chunks(128).map(of_block).unzip();
        (errors.concat(), energies.concat())
    }

    fn fuse(&self, [errors, energies]: &[Usual; 2], [error, energy]: [f32; 2]) -> f32 {
        let weight = self.options.gmm_weight;
        match self.options.fusion {
            Fusion::Standardized => {
                (1.0 - weight) * errors.z_score(error) + weight * energies.z_score(energy)
            }
            Fusion::Percentile => 1.0 - errors.tail(error) * energies.tail(energy),
        }
    }
}

/// A score's distribution over the held-out rows.
struct Usual {
    sorted: Vec<f32>,
    mean: f32,
    spread: f32,
}

impl Usual {
    fn new(values: &[f32]) -> Self {
        let spread = (variance(values).sqrt() as f32).max(1e-9);
        Self { sorted: sorted(values), mean: mean(values) as f32, spread }
    }

    fn z_score(&self, value: f32) -> f32 {
        (value - self.mean) / self.spread
    }

    /// The share of larger scores. It keeps falling past the largest, so that outliers keep their order.
    fn tail(&self, value: f32) -> f32 {
        let larger = self.sorted.len() - self.sorted.partition_point(|&usual| usual <= value);
        (larger as f32 + 1.0 / (1.0 + self.z_score(value).max(0.0)))
            / (self.sorted.len() + 1) as f32
    }
}

/// The rows to learn and the rows to hold out: one block of every four, less the rows beside it.
fn hold_out(len: usize, reach: usize, rng: &mut fastrand::Rng) -> [Vec<usize>; 2] {
    // Where the reference holds few independent rows, any block within it has relatives on both sides.
    if 8 * reach > len {
        let [learned, rest] = [0..len * 5 / 8, len * 3 / 4..len];
        return [learned, rest].map(|rows| thinned(&Vec::from_iter(rows), MAX_ROWS));
    }
    let block = (3 * reach).clamp(1, len / 8);
    let margin = reach.min(block / 2);
    let (mut train, mut held) = (Vec::new(), Vec::new());
    for start in (0..len).step_by(4 * block) {
        let first = start + margin + rng.usize(..=3 * block - 2 * margin);
        for row in start..len.min(start + 4 * block) {
            if (first..first + block).contains(&row) {
                held.push(row);
            } else if !(first - margin..first + block + margin).contains(&row) {
                train.push(row);
            }
        }
    }
    [train, held].map(|rows| thinned(&rows, MAX_ROWS))
}

/// A table's columns each have their own unit. Other features share one.
fn scales(centered: &Array2<f32>, kind: FeatureKind) -> Array1<f32> {
    let mut variances = centered.pow2().sum_axis(Axis(0)) / centered.nrows() as f32;
    if kind != FeatureKind::Table {
        variances = Array1::from_elem(variances.len(), variances.mean().unwrap_or(0.0));
    }
    variances.mapv_into(|variance| if variance.is_normal() { variance.sqrt() } else { 1.0 })
}
