//! The ways to score a sample, and their settings.

use anyhow::{Result, ensure};

use crate::analysis::{AutoencoderOptions, FeatureKind, KnnOptions, TreeOptions};

/// How a sample's strangeness is scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The mean distance to its nearest neighbours in the reference: quick, and best on embeddings
    #[default]
    Knn,
    /// An autoencoder's error, which also shows where in the picture the fault lies
    Reconstruction,
    /// How sure boosted trees are that it is not from the reference: best for a new kind of sample
    Classifier,
}

/// How samples are scored and flagged.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Scoring")]
pub struct OodOptions {
    /// How a sample's strangeness is scored
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub method: Method,
    /// What is scored [default: a table, embeddings or else fingerprints; for reconstruction, pixels]
    #[arg(long, value_name = "KIND", value_enum)]
    pub features: Option<FeatureKind>,
    /// Flag scores above this percentile of the reference's own (knn and reconstruction)
    #[arg(long, value_name = "P", default_value_t = Self::default().percentile)]
    pub percentile: f64,
    /// Flag scores this many standard deviations above the null's mean (classifier)
    #[arg(long, value_name = "N", default_value_t = Self::default().n_sigma)]
    pub n_sigma: f64,
    /// Rounds of cross-validation to average (classifier)
    #[arg(long, value_name = "N", default_value_t = Self::default().repeats)]
    pub repeats: usize,
    /// Seeds everything random, so the same input gives the same result
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// Whether `reconstruction` also gives each sample's error map.
    #[arg(skip)]
    pub error_maps: bool,
    /// Settings of `knn`.
    #[command(flatten)]
    pub knn: KnnOptions,
    /// Settings of `classifier`.
    #[command(flatten)]
    pub classifier: TreeOptions,
    /// Settings of `reconstruction`.
    #[command(flatten)]
    pub autoencoder: AutoencoderOptions,
}

impl Default for OodOptions {
    fn default() -> Self {
        Self {
            method: Method::default(),
            features: None,
            percentile: 95.0,
            n_sigma: 2.0,
            repeats: 5,
            seed: 0,
            error_maps: false,
            knn: KnnOptions::default(),
            classifier: TreeOptions::default(),
            autoencoder: AutoencoderOptions::default(),
        }
    }
}

impl OodOptions {
    /// Refuses a setting that is out of its range.
    pub fn validate(&self) -> Result<()> {
        let Self { percentile, n_sigma, .. } = *self;
        ensure!(
            percentile > 1.0 && percentile <= 100.0,
            "--percentile is {percentile}; give more than 1 and at most 100, such as 95"
        );
        ensure!(
            n_sigma.is_finite() && n_sigma >= 0.0,
            "--n-sigma is {n_sigma}; give a number of 0 or more"
        );
        ensure!(self.repeats > 0, "--repeats is 0; give 1 or more");
        ensure!(
            !self.error_maps || self.method == Method::Reconstruction,
            "error maps come from an autoencoder; add --method reconstruction"
        );
        self.knn.validate()?;
        self.classifier.validate()?;
        self.autoencoder.validate()
    }
}
