//! The result as one self-contained page.

mod changes;
mod gallery;
mod timeline;

use anyhow::Result;
use askama::Template;

use super::pair::Pair;
use super::{Batch, Drift, DriftOptions, Method, Ood, OodOptions, Reference, TestResult};
use super::{FeatureKind, count, drift, figure, ood, percent, word};
use changes::{Histogram, Map};
use gallery::Card;
use timeline::Chart;

/// Without chunks of the user's, the timeline has about this many.
const CHUNKS: usize = 40;
const MIN_CHUNK: usize = 10;

/// A page that needs no other file, runs no script and loads nothing.
#[derive(Clone, Debug)]
pub struct Report {
    /// The whole document.
    pub html: String,
    /// Whether it shows frames. It does if the query was read with previews.
    pub has_pictures: bool,
}

#[derive(Default, Template)]
#[template(path = "report.html")]
struct Page<'a> {
    is_alarm: bool,
    headline: String,
    reading: &'a str,
    sizes: String,
    /// Each with its caption.
    figures: Vec<(String, String)>,
    warnings: &'a [String],
    course: Option<String>,
    charts: Vec<Chart>,
    map: Option<Map>,
    /// What the map and the histograms set against the reference.
    subject: &'static str,
    histograms: Vec<Histogram>,
    cards: Vec<Card>,
    tests: &'a [TestResult],
    method: String,
}

impl Report {
    /// The page for what [`drift`] found with the same arguments.
    pub fn of_drift(
        reference: Reference,
        query: &Batch,
        result: &Drift,
        options: &DriftOptions,
    ) -> Result<Self> {
        let size = query.len().div_ceil(CHUNKS).max(MIN_CHUNK);
        let chunked = (result.chunks.is_empty() && query.len() >= 3 * size)
            .then(|| {
                drift(reference, query, &DriftOptions { chunk: Some(size), ..options.clone() })
            })
            .transpose()?;
        let chunked = chunked.as_ref().unwrap_or(result);
        let mut page = Page {
            is_alarm: result.is_drifted || result.is_inconclusive,
            headline: result.headline().to_owned(),
            reading: &result.reading,
            sizes: result.sizes(),
            figures: drift_figures(result, chunked.onset),
            warnings: &result.warnings,
            course: chunked.course(),
            charts: Chart::of_chunks(chunked),
            subject: "This batch",
            tests: &result.tests,
            method: method(result),
            ..Page::default()
        };
        let has_frames = || Pair::common_kind(reference, query, &[FeatureKind::Fingerprints]);
        if let Some(kind) = result.features.or_else(has_frames) {
            let (knn, autoencoder) = (options.knn.clone(), options.autoencoder.clone());
            let options = OodOptions {
                features: Some(kind),
                knn,
                autoencoder,
                seed: options.seed,
                ..OodOptions::default()
            };
            let rows = Vec::from_iter(0..query.len());
            page.add_samples(reference, query, &ood(reference, query, &options)?, &rows, &options)?;
        }
        page.finish()
    }

    /// The page for what [`ood`] found with the same arguments.
    pub fn of_ood(
        reference: Reference,
        query: &Batch,
        result: &Ood,
        options: &OodOptions,
    ) -> Result<Self> {
        let flagged = result.samples.iter().filter(|sample| sample.is_ood);
        let rows: Vec<usize> = flagged.map(|sample| sample.index).collect();
        let share = percent(rows.len() as f64 / query.len() as f64);
        let mut figures = vec![(share, "of the samples are flagged".to_owned())];
        figures.extend(
            result
                .expected_share
                .map(|share| (percent(share), "of ordinary samples would be".to_owned())),
        );
        let mut page = Page {
            is_alarm: !rows.is_empty(),
            headline: if rows.is_empty() {
                "No strange samples".to_owned()
            } else {
                count(rows.len(), "strange sample")
            },
            reading: &result.reading,
            sizes: format!(
                "{} against a reference of {}",
                count(query.len(), "sample"),
                result.reference_n
            ),
            figures,
            warnings: &result.warnings,
            subject: "Flagged samples",
            method: format!("Scored by {} on {}.", word(result.method), word(result.features)),
            ..Page::default()
        };
        page.add_samples(reference, query, result, &rows, options)?;
        page.finish()
    }
}

impl Page<'_> {
    /// Adds each sample's score, and how `rows` of the query differ from the reference.
    fn add_samples(
        &mut self,
        reference: Reference,
        query: &Batch,
        scored: &Ood,
        rows: &[usize],
        options: &OodOptions,
    ) -> Result<()> {
        let title = match scored.method {
            Method::Knn => "Each sample's distance from its nearest neighbours in the reference",
            Method::Reconstruction => "Each sample's reconstruction score",
            Method::Classifier => "Each sample's chance of not being from the reference",
        };
        self.charts.push(Chart::of_samples(title, scored));
        let pair_of = |kind| {
            let common = Pair::common_kind(reference, query, &[kind]);
            common.map(|kind| Pair::new(reference, query, Some(kind))).transpose()
        };
        let moments = pair_of(FeatureKind::Fingerprints)?;
        self.cards = gallery::strangest(reference, query, scored, moments.as_ref(), options)?;
        if rows.is_empty() {
            return Ok(());
        }
        self.map = moments
            .as_ref()
            .map(|pair| Map::new(pair, rows, gallery::examples(reference, query, scored, rows)));
        // Single pixels say nothing to a reader.
        let named =
            if scored.features.is_of_pictures() { moments } else { pair_of(scored.features)? };
        self.histograms =
            named.map(|pair| Histogram::of_top_features(&pair, rows)).unwrap_or_default();
        Ok(())
    }

    fn finish(self) -> Result<Report> {
        let has_pictures = self.cards.iter().any(|card| card.picture.is_some());
        Ok(Report { html: self.render()?, has_pictures })
    }
}

fn drift_figures(result: &Drift, onset: Option<usize>) -> Vec<(String, String)> {
    let (accuracy, context) = result.accuracy().unzip();
    let largest = result.tests.iter().map(|test| test.effect).fold(0.0, f64::max);
    let figures = [
        (accuracy, format!("estimated accuracy {}", context.unwrap_or_default())),
        (onset.map(|row| row.to_string()), "is about where it began, in samples".to_owned()),
        (Some(format!("{largest:.2}")), "largest effect, in standard deviations".to_owned()),
        (result.wasserstein_distance.map(figure), "mean Wasserstein-1 distance".to_owned()),
        (result.mmd_score.map(figure), "unbiased MMD²".to_owned()),
    ];
    figures.into_iter().filter_map(|(value, caption)| Some((value?, caption))).collect()
}

fn method(result: &Drift) -> String {
    match result.alpha {
        Some(alpha) => format!(
            "A test finds drift if its p-value is under {} (a false-alarm rate of {alpha}, shared by {}) and the effect is {} or more.",
            figure(alpha / result.tests.len() as f64),
            count(result.tests.len(), "test"),
            result.min_effect
        ),
        None => {
            "A fixed limit on W1 and MMD² decided, so no false-alarm rate is promised.".to_owned()
        }
    }
}
