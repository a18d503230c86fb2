//! Which samples are unlike the reference?

mod classifier;
mod options;

use std::fmt;

use anyhow::{Result, ensure};
use ndarray::{Array2, Axis};
use serde::Serialize;

use super::autoencoder::Autoencoder;
use super::pair::Pair;
use super::timing::runs;
use super::timing::short_reference;
use super::{
    Batch, FeatureKind, KnnOptions, Metric, Reference, Scores, count, figure, model, neighbours,
    printable, word,
};
use crate::stats::numeric::{quantile, ranked, sorted};
pub use options::{Method, OodOptions};

/// The text lists this many samples.
const LISTED: usize = 20;

/// Which samples are out of distribution. It serializes as `lenswatch ood --json` prints it, and
/// displays as text.
#[derive(Clone, Debug, Serialize)]
pub struct Ood {
    /// How the samples were scored.
    pub method: Method,
    /// What they were scored on.
    pub features: FeatureKind,
    /// Samples in the reference.
    pub reference_n: u64,
    /// A sample with a higher score is out of distribution.
    pub threshold: f32,
    /// How many samples are.
    pub ood_n: usize,
    /// The share of ordinary samples that the threshold is set to flag, where it is a percentile.
    pub expected_share: Option<f64>,
    /// What that means, in plain words.
    pub reading: String,
    /// In the query's order.
    pub samples: Vec<SampleResult>,
    /// What limits this result.
    pub warnings: Vec<String>,
    /// With [`OodOptions::error_maps`], each sample's squared reconstruction error: by feature, or
    /// by pixel in row-major order.
    #[serde(skip)]
    pub error_maps: Option<Array2<f32>>,
}

/// How strange one sample is.
#[derive(Clone, Debug, Serialize)]
pub struct SampleResult {
    /// Its place in the query, from 0.
    pub index: usize,
    /// Its file, if it has one of its own.
    pub name: Option<String>,
    /// Higher is stranger.
    pub score: f32,
    /// Whether the score exceeds the threshold.
    pub is_ood: bool,
}

/// What a method found.
struct Scored {
    scores: Vec<f32>,
    threshold: f32,
    error_maps: Option<Array2<f32>>,
    warnings: Vec<String>,
}

/// Scores each sample of `query` by how unlike `reference` it is.
///
/// It fails if an option is out of range, or the method needs something that either side lacks.
pub fn ood(reference: Reference, query: &Batch, options: &OodOptions) -> Result<Ood> {
    options.validate()?;
    ensure!(!query.is_empty(), "the query has no samples");
    let kind = options.features.or_else(|| default_kind(reference, query, options.method));
    let (features, scored) = match (reference, kind, options.method) {
        (Reference::Baseline(baseline), Some(FeatureKind::Embeddings), Method::Knn) => {
            let (scores, threshold) =
                model::embedding_distances(baseline, query, options.percentile)?;
            let is_set = options.knn.k != KnnOptions::default().k
                || options.knn.metric == Some(Metric::Euclidean);
            let warning = "A baseline's embeddings are scored by cosine distance to the nearest prototype; for -k and --metric, use --reference.";
            let warnings = Vec::from_iter(is_set.then(|| warning.to_owned()));
            (FeatureKind::Embeddings, Scored { scores, threshold, error_maps: None, warnings })
        }
        _ => {
            let pair = Pair::new(reference, query, kind)?;
            let mut scored = score(&pair, options)?;
            let mut worth = pair.timing.effective();
            if pair.kind == FeatureKind::Pixels {
                // What passes through a picture hides how slowly its light changes.
                let moments = Pair::new(reference, query, Some(FeatureKind::Fingerprints))?;
                worth = worth.min(moments.timing.effective());
            }
            scored.warnings.extend(short_reference(worth));
            (pair.kind, scored)
        }
    };
    let Scored { scores, threshold, error_maps, warnings } = scored;
    let sample = |(index, score)| SampleResult {
        index,
        name: query.name(index).map(str::to_owned),
        score,
        is_ood: score > threshold,
    };
    let samples: Vec<SampleResult> = scores.into_iter().enumerate().map(sample).collect();
    let ood_n = samples.iter().filter(|sample| sample.is_ood).count();
    let expected_share =
        (options.method != Method::Classifier).then(|| (100.0 - options.percentile) / 100.0);
    let chance = expected_share.map(|share| {
        format!(" Ordinary samples would give about {:.0}.", share * samples.len() as f64)
    });
    Ok(Ood {
        method: options.method,
        reference_n: reference.len(),
        reading: format!(
            "{ood_n} of {} scored above {}.{}",
            count(samples.len(), "sample"),
            figure(threshold),
            chance.unwrap_or_default()
        ),
        warnings: [reference.warnings(query), warnings].concat(),
        features,
        threshold,
        ood_n,
        expected_share,
        samples,
        error_maps,
    })
}

fn default_kind(reference: Reference, query: &Batch, method: Method) -> Option<FeatureKind> {
    use FeatureKind::{Embeddings, Fingerprints, Pixels, Table};
    match (reference, method) {
        (Reference::Baseline(baseline), _)
            if baseline.model.is_some() && query.offers(Embeddings) =>
        {
            Some(Embeddings)
        }
        (_, Method::Reconstruction) => {
            Pair::common_kind(reference, query, &[Table, Pixels, Embeddings, Fingerprints])
        }
        _ => Pair::common_kind(reference, query, &[Table, Embeddings, Fingerprints]),
    }
}

fn score(pair: &Pair, options: &OodOptions) -> Result<Scored> {
    let at_percentile = |Scores { reference, query, .. }| {
        (query, quantile(&sorted(&reference), options.percentile / 100.0))
    };
    let mut error_maps = None;
    let (scores, threshold) = match options.method {
        Method::Knn => at_percentile(neighbours::scores(
            pair,
            options.knn.k,
            options.knn.outlier_metric(pair.kind),
        )),
        Method::Classifier => classifier::scores(pair, options)?,
        Method::Reconstruction => {
            let autoencoder = Autoencoder::fit(pair, &options.autoencoder, options.seed)?;
            let (scores, _) = autoencoder.scores();
            if options.error_maps {
                let parts: Vec<_> = runs(scores.query.len(), 256)
                    .into_iter()
                    .map(|rows| autoencoder.error_maps(&Vec::from_iter(rows)))
                    .collect();
                error_maps = Some(ndarray::concatenate(
                    Axis(0),
                    &Vec::from_iter(parts.iter().map(|part| part.view())),
                )?);
            }
            at_percentile(scores)
        }
    };
    Ok(Scored { scores, threshold, error_maps, warnings: pair.warnings.clone() })
}

impl Ood {
    /// The samples, the strangest first.
    pub fn strangest(&self) -> impl Iterator<Item = &SampleResult> {
        let order = ranked(self.samples.iter().map(|sample| f64::from(sample.score.max(f32::MIN))));
        order.into_iter().map(|index| &self.samples[index])
    }
}

impl fmt::Display for Ood {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({} on {})\n", self.reading, word(self.method), word(self.features))?;
        if self.ood_n > 0 {
            writeln!(f, "{:>8}{:>11}", "sample", "score")?;
        }
        for sample in self.strangest().take(self.ood_n.min(LISTED)) {
            let name = sample.name.as_deref().map(|name| format!("  {}", printable(name)));
            writeln!(
                f,
                "{:>8}{:>11}{}",
                sample.index,
                figure(sample.score),
                name.unwrap_or_default()
            )?;
        }
        if self.ood_n > LISTED {
            writeln!(f, "and {} more; --json lists all", self.ood_n - LISTED)?;
        }
        Ok(())
    }
}
