//! The verdict of the drift tests.

use std::fmt;

use serde::Serialize;

use super::{FeatureResult, Shift, Test};
use crate::analysis::{FeatureKind, count, figure, percent, printable, word};

/// Whether a batch has shifted. It serializes as `lenswatch drift --json` prints it, and displays
/// as text. A figure that does not apply is `None`.
#[derive(Clone, Debug, Serialize)]
pub struct Drift {
    /// Whether any test found drift in the whole batch. Without drift, it is true at most `alpha` of the time.
    pub is_drifted: bool,
    /// Whether the batch differs much, but the reference is too short to tell that from chance.
    pub is_inconclusive: bool,
    /// What that means, in plain words.
    pub reading: String,
    /// The kinds of change that were found, the gravest first.
    pub shifts: Vec<Shift>,
    /// The level of all the tests together, unless a fixed threshold replaced it.
    pub alpha: Option<f64>,
    /// The smallest change that counts, in standard deviations.
    pub min_effect: f64,
    /// Samples in the reference.
    pub reference_n: u64,
    /// Samples in the query.
    pub query_n: u64,
    /// How many independent samples the reference's features are worth.
    pub reference_effective_n: Option<f64>,
    /// The same of the query.
    pub query_effective_n: Option<f64>,
    /// What the feature tests compared.
    pub features: Option<FeatureKind>,
    /// The fixed limit, or else the W1 that chance would rarely exceed.
    pub threshold: Option<f64>,
    /// W1, averaged over the features.
    pub wasserstein_distance: Option<f64>,
    /// The unbiased MMD².
    pub mmd_score: Option<f64>,
    /// The features that moved most, in falling order.
    pub top_drift_features: Vec<String>,
    /// The model's accuracy on the query, estimated without labels.
    pub estimated_accuracy: Option<f64>,
    /// The 95 % interval of that estimate.
    pub estimated_accuracy_interval: Option<[f64; 2]>,
    /// Its accuracy on the reference.
    pub reference_accuracy: Option<f64>,
    /// In the order that they were asked for.
    pub tests: Vec<TestResult>,
    /// Empty unless chunks were asked for.
    pub chunks: Vec<ChunkResult>,
    /// The first sample of the run of chunks that drifted.
    pub onset: Option<usize>,
    /// What limits this result.
    pub warnings: Vec<String>,
}

/// What one test found in the whole batch.
#[derive(Clone, Debug, Serialize)]
pub struct TestResult {
    /// Which test.
    pub test: Test,
    /// Whether the p-value is under this test's share of alpha and the change is large enough.
    pub is_drifted: bool,
    /// For a test on each feature, the largest.
    pub statistic: f64,
    /// Corrected for the number of features, but not of tests. `None` under a fixed rule.
    pub p_value: Option<f64>,
    /// The size of the change, in standard deviations where the test allows.
    pub effect: f64,
    /// The statistic that would count as drift.
    pub threshold: Option<f64>,
    /// The statistic above which a chunk counts as drifted, under the z-score rule.
    pub chunk_bound: Option<f64>,
    /// What was measured, in plain words.
    pub reading: String,
    /// In the order of the columns or classes.
    pub features: Vec<FeatureResult>,
}

/// What the tests found in one run of samples.
#[derive(Clone, Debug, Serialize)]
pub struct ChunkResult {
    /// Its first sample.
    pub start: usize,
    /// The sample after its last.
    pub end: usize,
    /// Whether any test found drift in it.
    pub is_drifted: bool,
    /// The tests that did.
    pub drifted_tests: Vec<Test>,
    /// The least p-value, corrected for the number of tests.
    pub p_value: Option<f64>,
    /// Each test's statistic, in the order of [`Drift::tests`].
    pub statistics: Vec<f64>,
    /// W1, averaged over the features.
    pub wasserstein_distance: Option<f64>,
    /// The model's accuracy, estimated without labels.
    pub estimated_accuracy: Option<f64>,
}

impl Drift {
    /// The verdict in two or three words.
    pub fn headline(&self) -> &'static str {
        match self.shifts.first() {
            None if self.is_inconclusive => "Inconclusive",
            None => "No drift",
            Some(Shift::Harm) => "The model got worse",
            Some(Shift::Uncertainty) => "The model's confidence changed",
            Some(Shift::Label) => "The mix of classes changed",
            Some(Shift::Covariate) => "The inputs changed",
        }
    }

    /// The kinds of change that were found, and what they mean for the model.
    pub(super) fn explain(&self) -> String {
        let found = self.shifts.iter().map(|shift| shift.meaning());
        let last =
            if self.is_drifted { self.bearing_on_model() } else { Some(self.why_no_drift()) };
        Vec::from_iter(found.chain(last)).join(" ")
    }

    fn why_no_drift(&self) -> &'static str {
        let is_significant = |result: &TestResult| {
            result
                .p_value
                .zip(self.alpha)
                .is_some_and(|(p, alpha)| p * self.tests.len() as f64 <= alpha)
        };
        if self.is_inconclusive {
            "The batch differs from the reference, \
             but the reference is too short to show whether that is unusual."
        } else if self.onset.is_some() {
            "The batch as a whole is like the reference, but a run of its chunks is not."
        } else if self.alpha.is_none() {
            "No distance exceeds the fixed limit."
        } else if self.tests.iter().any(is_significant) {
            "The batch differs measurably from the reference, but not enough to matter."
        } else {
            "The batch differs from the reference no more than chance explains."
        }
    }

    /// `None` where a shift that was found says it already.
    fn bearing_on_model(&self) -> Option<&'static str> {
        let lacks = |shift| !self.shifts.contains(&shift);
        if self.tests.iter().any(|result| result.test.shift() == Shift::Harm) {
            lacks(Shift::Harm).then_some("There is no sign of harm to the model.")
        } else {
            lacks(Shift::Uncertainty).then_some("Whether that harms a model was not tested.")
        }
    }

    /// The sizes of both sides.
    pub(in crate::analysis) fn sizes(&self) -> String {
        let side = |rows: u64, effective: Option<f64>| match effective {
            Some(worth) if worth < 0.8 * rows as f64 => {
                format!("{} (worth {worth:.0} independent)", count(rows as usize, "sample"))
            }
            _ => count(rows as usize, "sample"),
        };
        let query = side(self.query_n, self.query_effective_n);
        format!(
            "{query} against a reference of {}",
            side(self.reference_n, self.reference_effective_n)
        )
    }

    /// The estimated accuracy, and what to read it against.
    pub(in crate::analysis) fn accuracy(&self) -> Option<(String, String)> {
        let [low, high] = self.estimated_accuracy_interval?.map(|share| 100.0 * share);
        let context = format!(
            "({low:.0} to {high:.0} %), against {} on the reference",
            percent(self.reference_accuracy?)
        );
        Some((percent(self.estimated_accuracy?), context))
    }

    /// How many chunks drifted, and from where.
    pub(in crate::analysis) fn course(&self) -> Option<String> {
        let flagged = self.chunks.iter().filter(|chunk| chunk.is_drifted).count();
        let onset = self.onset.map(|row| format!(" The drift began at about sample {row}."));
        let total = count(self.chunks.len(), "chunk");
        (!self.chunks.is_empty())
            .then(|| format!("{flagged} of {total} drifted.{}", onset.unwrap_or_default()))
    }
}

impl Shift {
    fn meaning(self) -> &'static str {
        match self {
            Self::Harm => {
                "Harm to the model: it is probably wrong more often than on the reference."
            }
            Self::Uncertainty => {
                "The model's uncertainty differs from the reference's, \
                 which can mean harm to the model."
            }
            Self::Label => "Label shift: the classes come in other shares than in the reference.",
            Self::Covariate => "Covariate shift: the inputs differ from the reference's.",
        }
    }
}

impl TestResult {
    /// The p-value to two digits.
    pub(in crate::analysis) fn p_text(&self) -> String {
        match self.p_value {
            None => "-".to_owned(),
            Some(p) if p < 1e-6 => "<1e-6".to_owned(),
            Some(p) if p < 1e-3 => format!("{p:.1e}"),
            Some(p) => format!("{p:.3}"),
        }
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}. {}\n{}.\n", self.headline(), self.reading, self.sizes())?;
        writeln!(
            f,
            "{:<15}{:<6}{:>10}{:>9}{:>8}",
            "test", "drift", "statistic", "p-value", "effect"
        )?;
        for result in &self.tests {
            let (name, found) = (word(result.test), if result.is_drifted { "yes" } else { "no" });
            let (statistic, effect) = (figure(result.statistic), result.effect);
            writeln!(
                f,
                "{name:<15}{found:<6}{statistic:>10}{:>9}{effect:>8.2}  {}",
                result.p_text(),
                result.reading
            )?;
        }
        writeln!(f)?;
        if self.is_drifted && !self.top_drift_features.is_empty() {
            writeln!(f, "Moved most: {}", printable(&self.top_drift_features.join(", ")))?;
        }
        if let Some((accuracy, context)) = self.accuracy() {
            writeln!(f, "Estimated accuracy: {accuracy} {context}.")?;
        }
        if let Some(course) = self.course() {
            writeln!(f, "{course}")?;
            for line in self.chunks.chunks(60) {
                let marks: String =
                    line.iter().map(|chunk| if chunk.is_drifted { '#' } else { '.' }).collect();
                writeln!(f, "{:>9} {marks}", line[0].start)?;
            }
        }
        Ok(())
    }
}
