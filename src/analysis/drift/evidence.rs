//! What one test found in one run of rows, before any verdict.

use serde::Serialize;

/// A test's findings. They count as drift if the p-value is under the test's share of alpha and
/// the change is material.
#[derive(Clone, Debug, Default)]
pub(in crate::analysis) struct Evidence {
    /// The test's own measure. It grows with the drift.
    pub statistic: f64,
    /// `None` for a fixed rule, where `is_material` decides alone.
    pub p_value: Option<f64>,
    /// The size of the change, as a shift in standard deviations where the test allows.
    pub effect: f64,
    /// Whether the change is large enough to matter, and in the direction that does.
    pub is_material: bool,
    /// The value of the statistic that would count as drift, where there is one.
    pub threshold: Option<f64>,
    /// One plain sentence on what was measured. It is read only for the whole batch.
    pub reading: String,
    /// By column or class. They too are read only for the whole batch.
    pub features: Vec<FeatureResult>,
}

/// What a test found in one feature. A figure that does not apply is `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct FeatureResult {
    /// The column's or class's name.
    pub name: String,
    /// The test's statistic. For the classifier, the feature's share of the trees' gain.
    pub statistic: Option<f64>,
    /// Not corrected for the number of features.
    pub p_value: Option<f64>,
    /// The shift in the reference's standard deviations.
    pub effect: Option<f64>,
    /// Whether this feature drifted, after the correction.
    pub is_drifted: Option<bool>,
}
