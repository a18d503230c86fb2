//! Judges chunks by the statistics of the reference's own chunks, and finds where drift began.

use anyhow::{Result, bail, ensure};

use super::{ChunkResult, DriftOptions, Findings, Plan};
use crate::analysis::Reference;
use crate::analysis::timing::runs;
use crate::stats::numeric::{mean, variance};

/// The reference's chunks are tested a quarter at a time, against the other three.
const FOLDS: usize = 4;

/// For each test, the statistic above which a chunk counts as drifted.
pub(super) fn z_score_bounds(
    reference: Reference,
    plan: &Plan,
    chunk: usize,
    options: &DriftOptions,
) -> Result<Vec<f64>> {
    let Reference::Batch(reference) = reference else {
        bail!("--chunk-rule zscore needs more than a baseline holds; use --reference");
    };
    let (len, chunks) = (reference.len(), reference.len() / chunk);
    ensure!(
        chunks >= FOLDS,
        "--chunk-rule zscore needs a reference of {FOLDS} chunks at least, and {len} samples make {chunks}; give a smaller --chunk"
    );
    let mut statistics = vec![Vec::new(); plan.tests.len()];
    for fold in 0..FOLDS {
        let [start, end] = [fold, fold + 1].map(|fold| fold * chunks / FOLDS * chunk);
        let held = reference.select(&Vec::from_iter(start..end))?;
        let rest = reference.select(&Vec::from_iter((0..start).chain(end..len)))?;
        let spans: Vec<_> = std::iter::once(0..held.len()).chain(runs(held.len(), chunk)).collect();
        let found = Findings::gather(Reference::Batch(&rest), &held, plan, &spans, options)?;
        for (statistics, evidence) in statistics.iter_mut().zip(found.evidence) {
            statistics.extend(evidence[1..].iter().map(|one| one.statistic as f32));
        }
    }
    Ok(statistics
        .iter()
        .map(|usual| mean(usual) + options.n_sigma * variance(usual).sqrt())
        .collect())
}

/// The first sample of the run of chunks that is likeliest to have drifted, unless chance alone
/// could well have flagged it. A lone false alarm before that run does not move it.
pub(super) fn onset(chunks: &[ChunkResult], alpha: f64, is_drifted: bool) -> Option<usize> {
    /// The share of drifted chunks that are assumed to be flagged.
    const POWER: f64 = 0.7;
    let alpha = alpha.min(POWER / 2.0);
    let [flagged, passed] = [POWER / alpha, (1.0 - POWER) / (1.0 - alpha)].map(f64::ln);
    let needed = if is_drifted { 0.0 } else { (chunks.len() as f64 / alpha).ln() };
    let (mut best, mut run) = ((needed, None), (0.0, 0));
    for chunk in chunks {
        if run.0 <= 0.0 {
            run = (0.0, chunk.start);
        }
        run.0 += if chunk.is_drifted { flagged } else { passed };
        if run.0 > best.0 {
            best = (run.0, Some(run.1));
        }
    }
    best.1
}
