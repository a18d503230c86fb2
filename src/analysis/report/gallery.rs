//! The strangest samples, with maps of where each departs from the reference.

use std::io::Cursor;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, Rgba, RgbaImage};

use crate::analysis::autoencoder::{Autoencoder, MIN_REFERENCE};
use crate::analysis::features::rows;
use crate::analysis::pair::{Pair, Side};
use crate::analysis::univariate::Marginal;
use crate::analysis::{Batch, FeatureKind, Ood, OodOptions, Reference, SampleResult, figure};
use crate::stats::numeric::{quantile, sorted};
use crate::stats::two_sample::squared_distance;

const SHOWN: usize = 12;

pub(super) struct Card {
    pub title: String,
    pub score: String,
    pub is_ood: bool,
    /// The frame and its error map, as URLs.
    pub picture: Option<String>,
    pub errors: Option<String>,
}

/// `moments` holds the fingerprints, if both sides have them.
pub(super) fn strangest(
    reference: Reference,
    query: &Batch,
    scored: &Ood,
    moments: Option<&Pair>,
    options: &OodOptions,
) -> Result<Vec<Card>> {
    let chosen = choose(scored);
    let indices: Vec<usize> = chosen.iter().map(|sample| sample.index).collect();
    let mut maps = error_maps(reference, query, &indices, moments, options)?.into_iter();
    let card = |sample: &SampleResult| Card {
        title: sample.name.clone().unwrap_or_else(|| format!("Sample {}", sample.index)),
        score: figure(sample.score),
        is_ood: sample.is_ood,
        picture: preview(query, sample.index),
        errors: maps.next(),
    };
    Ok(chosen.into_iter().map(card).collect())
}

/// The middle frame of the reference, and of `rows` of the query one that is stranger than most.
pub(super) fn examples(
    reference: Reference,
    query: &Batch,
    scored: &Ood,
    rows: &[usize],
) -> [Option<String>; 2] {
    let mut rows = rows.to_vec();
    rows.sort_by(|&a, &b| scored.samples[a].score.total_cmp(&scored.samples[b].score));
    let before = match reference {
        Reference::Batch(batch) if query.pictures.has_previews() => preview(batch, batch.len() / 2),
        _ => None,
    };
    [before, rows.get(rows.len() * 4 / 5).and_then(|&row| preview(query, row))]
}

/// The highest scores, but of a video not twelve frames of the same second.
fn choose(scored: &Ood) -> Vec<&SampleResult> {
    let scores = Vec::from_iter(scored.samples.iter().map(|sample| sample.score));
    let apart =
        Marginal::new(&scores).dependence.reach(scores.len()).min(scores.len() / (4 * SHOWN));
    let mut chosen: Vec<&SampleResult> = Vec::new();
    for sample in scored.strangest() {
        let is_new = |other: &&SampleResult| other.index.abs_diff(sample.index) > apart;
        if chosen.iter().all(is_new) {
            chosen.push(sample);
        }
        if chosen.len() == SHOWN {
            break;
        }
    }
    chosen
}

/// By pixel from an autoencoder, or where the reference has no pictures, by cell of the fingerprint.
fn error_maps(
    reference: Reference,
    query: &Batch,
    indices: &[usize],
    moments: Option<&Pair>,
    options: &OodOptions,
) -> Result<Vec<String>> {
    let Some(size) = query.pictures.size().filter(|_| query.pictures.has_previews()) else {
        return Ok(Vec::new());
    };
    let pixels = Pair::common_kind(reference, query, &[FeatureKind::Pixels]);
    if pixels.is_some() && reference.len() >= MIN_REFERENCE as u64 {
        let pair = Pair::new(reference, query, pixels)?;
        let maps = Autoencoder::fit(&pair, &options.autoencoder, options.seed)?.error_maps(indices);
        return maps.rows().into_iter().map(|errors| heat(&errors.to_vec(), size)).collect();
    }
    let Some(pair) = moments else { return Ok(Vec::new()) };
    indices.iter().map(|&index| heat(&cell_errors(pair, index), [3, 3])).collect()
}

/// Each cell's squared distance from the nearest fingerprint of the reference.
fn cell_errors(pair: &Pair, index: usize) -> Vec<f32> {
    let sample = pair.matrix(Side::Query).row(index).to_vec();
    let distance = |row: &[f32]| squared_distance(row, &sample);
    let nearest =
        rows(pair.matrix(Side::Reference)).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    sample
        .chunks(6)
        .zip(nearest.unwrap_or_default().chunks(6))
        .map(|(a, b)| squared_distance(a, b))
        .collect()
}

/// A PNG that is clear where the error is small, and goes through red to yellow where it is large.
fn heat(errors: &[f32], [width, height]: [u32; 2]) -> Result<String> {
    let top = quantile(&sorted(errors), 0.99).max(f32::MIN_POSITIVE);
    let image = RgbaImage::from_fn(width, height, |x, y| {
        let level = (errors[(y * width + x) as usize] / top).min(1.0);
        Rgba([255, (220.0 * level * level) as u8, 30, (235.0 * level.powf(0.7)) as u8])
    });
    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png)?;
    Ok(data_url("png", png.get_ref()))
}

fn preview(batch: &Batch, row: usize) -> Option<String> {
    Some(data_url("jpeg", &batch.pictures.preview(row)?))
}

fn data_url(format: &str, bytes: &[u8]) -> String {
    format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes))
}
