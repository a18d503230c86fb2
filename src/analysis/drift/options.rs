//! The drift tests and their settings.

use crate::analysis::Univariate;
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

/// Which tests run, and how.
#[derive(Clone, Debug)]
pub struct DriftOptions {
    /// The chance of a false alarm, over all the tests together.
    pub alpha: f64,
    /// The smallest change that counts, in standard deviations.
    pub min_effect: f64,
    /// The test that `entropy` applies.
    pub entropy_test: Univariate,
    /// Seeds everything random.
    pub seed: u64,
    /// D3M's settings.
    pub d3m: D3mOptions,
}
