//! Whether the distribution of the model's uncertainty changed.

use std::ops::Range;

use super::scored::Scored;
use super::yardstick::Yardstick;
use super::{each, mildest, nothing_to_test};
use crate::analysis::drift::Evidence;
use crate::analysis::univariate::Marginal;
use crate::analysis::{Batch, DriftOptions, Reference};
use crate::stats::numeric::{quantile, sorted};

/// Stored quantiles cannot resolve the differences that more frames than this would show.
const MOST_FRAMES: f64 = 500.0;

/// The reference's entropies, as logarithms.
struct Entropies {
    marginal: Marginal,
    frames: f64,
    dependence: f32,
    /// How exact they are: 0 at full precision.
    precision: f32,
}

pub(super) fn run(
    scored: &Scored,
    reference: Reference,
    spans: &[Range<usize>],
    options: &DriftOptions,
) -> Vec<Evidence> {
    let references = match reference {
        Reference::Batch(batch) => vec![Entropies::exact(batch, scored)],
        Reference::Baseline(_) => Yardstick::all(scored).iter().map(Entropies::stored).collect(),
    };
    each(spans, |rows| {
        let query = Vec::from_iter(scored.frames(rows).map(|frame| frame.reading.log_entropy()));
        if query.is_empty() {
            return nothing_to_test();
        }
        mildest(references.iter().map(|reference| reference.test(&query, scored, options)))
    })
}

impl Entropies {
    fn exact(batch: &Batch, scored: &Scored) -> Self {
        let outputs = (0..batch.len()).filter_map(|row| batch.outputs(row));
        let sound = outputs.filter(|outputs| scored.tables.check(outputs, None).is_ok());
        let readings = sound.map(|outputs| scored.tables.read(&outputs)).filter(|r| r.count() > 0);
        let series = Vec::from_iter(readings.map(|reading| reading.log_entropy()));
        let marginal = Marginal::new(&series);
        let frames = marginal.dependence.effective(series.len());
        Self {
            marginal,
            frames,
            dependence: (series.len() as f64 / frames).max(1.0) as f32,
            precision: 0.0,
        }
    }

    fn stored(yardstick: &Yardstick) -> Self {
        Self {
            marginal: Marginal::new(&yardstick.values(|normal| normal.distributions.log_entropies)),
            frames: f64::from(yardstick.mean(|normal| normal.effective_frames))
                .min(MOST_FRAMES * 4.0),
            dependence: yardstick.mean(|normal| normal.dependence),
            precision: yardstick.mean(|normal| normal.distributions.log_entropies.precision()),
        }
    }

    /// A value that the reference held must tie with it, though storing has rounded that.
    fn snap(&self, value: f32) -> f32 {
        let stored = &self.marginal.sorted;
        let next = stored.get(stored.partition_point(|&other| other < value - self.precision));
        next.copied().filter(|&next| next <= value + self.precision).unwrap_or(value)
    }

    fn test(&self, query: &[f32], scored: &Scored, options: &DriftOptions) -> Evidence {
        let query = sorted(&Vec::from_iter(query.iter().map(|&value| self.snap(value))));
        let most = if self.precision > 0.0 { MOST_FRAMES } else { f64::MAX };
        let own = scored.effective(query.len(), self.dependence).min(most);
        let found = self.marginal.compare(options.entropy_test, &query, [self.frames, own]);
        let (_, effect) = self.marginal.shift(&query);
        let [now, usual] = [&query, &self.marginal.sorted].map(|all| quantile(all, 0.5).exp());
        Evidence {
            statistic: found.statistic,
            p_value: Some(found.p_value),
            effect,
            is_material: effect >= options.min_effect,
            reading: format!("The model's median entropy is {now:.2e} nats, normally {usual:.2e}."),
            ..Evidence::default()
        }
    }
}
