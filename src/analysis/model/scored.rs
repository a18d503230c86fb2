//! A query's outputs, read and scored as the monitor would.

use std::ops::Range;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;

use crate::analysis::Batch;
use crate::baseline::Baseline;
use crate::baseline::model::{ModelNormal, ModelTables, Reading, Score};
use crate::outputs::{Mismatch, Outputs, Signature};
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{mean, variance};

/// A query beside the baseline that it is compared with.
pub(super) struct Scored<'a> {
    pub tables: &'a ModelTables<'a>,
    /// Each with the frames that it was made from. Never empty.
    pub normals: Vec<(&'a ModelNormal<'a>, u64)>,
    /// `None` where the outputs are missing or unusable.
    pub rows: Vec<Option<Frame<'a>>>,
    /// How many of the reference's frames one of the query's is worth, up to 1.
    pub novelty: f64,
    skipped: Option<(usize, Mismatch)>,
}

/// One sample, under the normal that suits it best.
pub(super) struct Frame<'a> {
    pub reading: Reading<'a>,
    pub score: Score,
    normal: usize,
}

impl<'a> Scored<'a> {
    pub fn new(baseline: &'a Baseline<'a>, query: &'a Batch) -> Result<Self> {
        let parts =
            baseline.normals.iter().filter_map(|one| Some((one.model.as_ref()?, one.frames)));
        let normals: Vec<_> = parts.collect();
        let tables = baseline.model.as_ref().filter(|_| !normals.is_empty());
        let tables = tables.context("the baseline holds nothing of a model; record it with one")?;
        let outputs: Vec<_> = (0..query.len()).map(|row| query.outputs(row)).collect();
        let skipped = check(tables, &outputs, query.model_id.as_deref())
            .map_err(|why| anyhow!("input_mismatch: {why}; restore the set-up, or record anew"))?;
        let score = |outputs: &Option<Outputs<'a>>| {
            let reading = tables.read(&outputs.filter(|outputs| outputs.check_values().is_ok())?);
            let scores = normals
                .iter()
                .map(|(one, _)| one.score(&reading, one.nearest(&reading).distance, true));
            let best = scores.enumerate().min_by(|a, b| a.1.unbounded.total_cmp(&b.1.unbounded));
            best.map(|(normal, score)| Frame { reading, score, normal })
        };
        let rows = outputs.par_iter().map(score).collect();
        let mut scored = Self { tables, normals, rows, novelty: 1.0, skipped };
        scored.novelty = scored.measure_novelty();
        Ok(scored)
    }

    /// Under 1 if the query is video and the reference was not, or was slower.
    fn measure_novelty(&self) -> f64 {
        let all = 0..self.rows.len();
        let scores = Vec::from_iter(self.frames(all.clone()).map(|frame| frame.score.unbounded));
        if Dependence::of(&scores) == Dependence::NONE && variance(&scores) > 0.0 {
            return 1.0;
        }
        let steps = Vec::from_iter(scores.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)));
        // A model that is stuck on one bad answer must still be caught.
        f64::from(self.usual_normal(all).novelty(mean(&steps) as f32)).max(0.01)
    }

    /// The samples among `rows` that have predictions.
    pub fn frames(&self, rows: Range<usize>) -> impl Iterator<Item = &Frame<'a>> + Clone {
        self.rows[rows].iter().flatten().filter(|frame| frame.reading.count() > 0)
    }

    /// The normal that suits most of `rows`.
    pub fn usual_normal(&self, rows: Range<usize>) -> &'a ModelNormal<'a> {
        let votes =
            |&index: &usize| self.frames(rows.clone()).filter(|f| f.normal == index).count();
        self.normals[(0..self.normals.len()).max_by_key(votes).unwrap_or(0)].0
    }

    /// What so many samples are worth, if `dependence` of the reference's in a row were worth one.
    pub fn effective(&self, frames: usize, dependence: f32) -> f64 {
        Dependence::steady(dependence).effective((frames as f64 * self.novelty) as usize)
    }

    pub fn warning(&self) -> Option<String> {
        self.skipped.map(|(count, why)| format!("In {count} samples {why}. They were left out."))
    }
}

/// Fails on outputs of another model or kind. Counts the unusable ones, unless they are most.
fn check(
    tables: &ModelTables,
    outputs: &[Option<Outputs>],
    model_id: Option<&str>,
) -> Result<Option<(usize, Mismatch)>, Mismatch> {
    let outputs = outputs.iter().flatten();
    outputs.clone().try_for_each(|one| tables.admits(Signature::of(one), model_id))?;
    let (count, run) = (outputs.clone().count(), usize::from(tables.mislabelled_after));
    if (1..=count.max(3)).contains(&run) && outputs.clone().all(Outputs::may_be_mislabelled) {
        return Err(Mismatch::NotLogits);
    }
    let faults: Vec<_> = outputs.filter_map(|one| one.check_values().err()).collect();
    match faults.first() {
        Some(&why) if 2 * faults.len() > count => Err(why),
        first => Ok(first.map(|&why| (faults.len(), why))),
    }
}
