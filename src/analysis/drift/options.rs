//! The drift tests and their settings.

use anyhow::{Result, ensure};

use crate::analysis::{
    AutoencoderOptions, Correction, FeatureKind, KnnOptions, TreeOptions, Univariate,
};
use crate::calibrate::model::D3mOptions;

/// A drift test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Test {
    /// Kolmogorov-Smirnov on each feature: the bulk moved
    Ks,
    /// Cramér-von Mises on each feature: a diffuse change, or one of spread
    Cvm,
    /// Mann-Whitney U on each feature: the median moved
    Mwu,
    /// Anderson-Darling on each feature: the tails changed
    Ad,
    /// Baumgartner-Weiss-Schindler on each feature: the median or the tails
    Bws,
    /// The mean Wasserstein-1 distance over the features
    Wasserstein,
    /// Maximum mean discrepancy: any change, correlations included
    Mmd,
    /// Whether boosted trees can tell the two batches apart
    Classifier,
    /// Whether samples lie far from their nearest neighbours in the reference
    Knn,
    /// Whether an autoencoder of the reference reconstructs the batch badly
    Reconstruction,
    /// Whether the model's uncertainty changed
    Entropy,
    /// Whether the mix of classes changed
    Labels,
    /// Whether the model got worse, by its expected disagreement
    D3m,
    /// D3M's published statistic, the maximum disagreement
    D3mMax,
}

impl Test {
    /// What kind of change it looks for.
    pub fn shift(self) -> Shift {
        match self {
            Self::Labels => Shift::Label,
            Self::Entropy => Shift::Uncertainty,
            Self::D3m | Self::D3mMax => Shift::Harm,
            _ => Shift::Covariate,
        }
    }

    pub(super) fn univariate(self) -> Option<Univariate> {
        Some(match self {
            Self::Ks => Univariate::Ks,
            Self::Cvm => Univariate::Cvm,
            Self::Mwu => Univariate::Mwu,
            Self::Ad => Univariate::Ad,
            Self::Bws => Univariate::Bws,
            _ => return None,
        })
    }
}

/// A kind of change, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shift {
    /// The model got worse.
    Harm,
    /// The model's uncertainty changed.
    Uncertainty,
    /// The mix of classes changed.
    Label,
    /// The inputs changed.
    Covariate,
}

/// How a chunk is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ChunkRule {
    /// By its own p-values, at level alpha
    #[default]
    Alpha,
    /// By whether a statistic lies far above those of the reference's chunks
    Zscore,
}

/// Which tests run, and how.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Tests")]
pub struct DriftOptions {
    /// The tests to run [default: ks, wasserstein and mmd on features, and the model's own tests on its outputs]
    #[arg(
        long = "test",
        value_name = "NAME",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    pub tests: Vec<Test>,
    /// What the feature tests compare [default: a table or the frames' fingerprints, or else embeddings]
    #[arg(long, value_name = "KIND", value_enum)]
    pub features: Option<FeatureKind>,
    /// The chance of a false alarm, over all the tests together
    #[arg(long, default_value_t = Self::default().alpha)]
    pub alpha: f64,
    /// How the p-values of many features become one
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub correction: Correction,
    /// The smallest change that counts as drift, in standard deviations
    #[arg(long, value_name = "SD", default_value_t = Self::default().min_effect)]
    pub min_effect: f64,
    /// The least that some feature must move, in its own units [default: 0.02 of full scale for frames, otherwise 0]
    #[arg(long, value_name = "W1")]
    pub min_change: Option<f64>,
    /// Judge W1 and MMD² against this one number, which holds no false-alarm rate
    #[arg(long, value_name = "LIMIT")]
    pub threshold: Option<f64>,
    /// Also test each run of this many samples on its own, and say where the drift began
    #[arg(long, value_name = "M")]
    pub chunk: Option<usize>,
    /// How a chunk is judged
    #[arg(long, value_name = "RULE", value_enum, default_value_t, requires = "chunk")]
    pub chunk_rule: ChunkRule,
    /// How many standard deviations above the reference's chunks the zscore rule draws its bound
    #[arg(long, value_name = "N", default_value_t = Self::default().n_sigma)]
    pub n_sigma: f64,
    /// Resamplings behind the p-values of mmd and wasserstein
    #[arg(long, value_name = "N", default_value_t = Self::default().permutations)]
    pub permutations: usize,
    /// The width of MMD's kernel [default: the reference's median distance]
    #[arg(long)]
    pub sigma: Option<f32>,
    /// The least AUROC of the classifier that counts as drift
    #[arg(long, value_name = "AUROC", default_value_t = Self::default().min_auroc)]
    pub min_auroc: f64,
    /// The test that `entropy` applies
    #[arg(long, value_name = "NAME", value_enum, default_value_t, ignore_case = true)]
    pub entropy_test: Univariate,
    /// Seeds everything random, so the same input gives the same result
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// Settings of `knn`.
    #[command(flatten)]
    pub knn: KnnOptions,
    /// Settings of `classifier`.
    #[command(flatten)]
    pub classifier: TreeOptions,
    /// Settings of `reconstruction`.
    #[command(flatten)]
    pub autoencoder: AutoencoderOptions,
    /// Settings of `d3m` and `d3m-max`.
    #[command(flatten, next_help_heading = "D3M")]
    pub d3m: D3mOptions,
}

impl Default for DriftOptions {
    fn default() -> Self {
        Self {
            tests: Vec::new(),
            features: None,
            alpha: 0.05,
            correction: Correction::default(),
            min_effect: 0.1,
            min_change: None,
            threshold: None,
            chunk: None,
            chunk_rule: ChunkRule::default(),
            n_sigma: 3.0,
            permutations: 100,
            sigma: None,
            min_auroc: 0.55,
            entropy_test: Univariate::default(),
            seed: 0,
            knn: KnnOptions::default(),
            classifier: TreeOptions::default(),
            autoencoder: AutoencoderOptions::default(),
            d3m: D3mOptions::default(),
        }
    }
}

impl DriftOptions {
    /// Refuses a setting that is out of its range.
    pub fn validate(&self) -> Result<()> {
        let Self { alpha, permutations, min_auroc, .. } = *self;
        ensure!(
            alpha > 0.0 && alpha < 1.0,
            "--alpha is {alpha}; give a chance between 0 and 1, such as 0.05"
        );
        ensure!(self.chunk != Some(0), "--chunk is 0; give 1 or more");
        ensure!(
            (20..=10_000).contains(&permutations),
            "--permutations is {permutations}; give 20 to 10000"
        );
        ensure!(
            (0.5..1.0).contains(&min_auroc),
            "--min-auroc is {min_auroc}; give 0.5 or more, and less than 1"
        );
        let sizes = [
            ("min-effect", Some(self.min_effect)),
            ("min-change", self.min_change),
            ("threshold", self.threshold),
            ("n-sigma", Some(self.n_sigma)),
            ("sigma", self.sigma.map(f64::from)),
        ];
        for (flag, size) in sizes {
            let size = size.unwrap_or(0.0);
            ensure!(
                size.is_finite() && size >= 0.0,
                "--{flag} is {size}; give a number of 0 or more"
            );
        }
        let is_limited = |test| matches!(test, &Test::Wasserstein | &Test::Mmd);
        ensure!(
            self.threshold.is_none() || self.tests.is_empty() || self.tests.iter().any(is_limited),
            "--threshold limits wasserstein and mmd, and neither is in --test; add one, or use --alpha"
        );
        self.knn.validate()?;
        self.classifier.validate()?;
        self.autoencoder.validate()
    }

    /// A fixed camera's moments vary so little that a few grey levels are many standard deviations.
    pub(super) fn min_change(&self, kind: FeatureKind) -> f64 {
        self.min_change.unwrap_or(if kind.is_of_pictures() { 0.02 } else { 0.0 })
    }
}
