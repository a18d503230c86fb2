//! Charts along the query's samples. Coordinates are percent of the plot, from its top left.

use crate::analysis::timing::runs;
use crate::analysis::{ChunkResult, Drift, Ood, figure};
use crate::stats::numeric::{quantile, ranked, sorted};

/// More bars than a screen can show are merged.
const MAX_BARS: usize = 240;

pub(super) struct Chart {
    pub title: String,
    pub bars: Vec<Bar>,
    /// The value at the top of the plot.
    pub top: String,
    pub samples: usize,
    /// A level to compare with: its height and its caption.
    pub rule: Option<(f32, String)>,
    /// Where the drift began.
    pub onset: Option<f32>,
    /// What a marked bar means.
    pub marked: &'static str,
}

pub(super) struct Bar {
    pub left: f32,
    pub width: f32,
    pub height: f32,
    pub is_marked: bool,
    pub caption: String,
}

/// A value for the samples up to `end`.
struct Point {
    end: usize,
    value: f64,
    is_marked: bool,
}

impl Chart {
    /// How far each chunk lies from the reference, and how accurate the model is in it.
    pub fn of_chunks(result: &Drift) -> Vec<Self> {
        let Some(size) = result.chunks.first().map(|chunk| chunk.end) else { return Vec::new() };
        let chart = |title: &str, rule, value: &dyn Fn(&ChunkResult) -> Option<f64>| {
            let point = |chunk: &ChunkResult| {
                Some(Point { end: chunk.end, value: value(chunk)?, is_marked: chunk.is_drifted })
            };
            let points: Vec<Point> = result.chunks.iter().map(point).collect::<Option<_>>()?;
            let onset = result.onset.map(|row| 100.0 * row as f32 / result.query_n as f32);
            Some(Self {
                onset,
                ..Self::new(format!("{title}, in chunks of {size}"), &points, rule, "drifted")
            })
        };
        let surprise = |chunk: &ChunkResult| Some(-chunk.p_value?.max(1e-12).log10());
        let distance =
            chart("Distance from the reference (W1)", None, &|chunk| chunk.wasserstein_distance)
                .or_else(|| chart("Evidence of drift (−log₁₀ p)", None, &surprise));
        let usual = result.reference_accuracy.map(|share| (100.0 * share, "the reference's"));
        let accuracy = chart("Estimated accuracy in percent", usual, &|chunk| {
            Some(100.0 * chunk.estimated_accuracy?)
        });
        distance.into_iter().chain(accuracy).collect()
    }

    pub fn of_samples(title: &str, scored: &Ood) -> Self {
        let points = scored.samples.iter().map(|sample| Point {
            end: sample.index + 1,
            value: f64::from(sample.score),
            is_marked: sample.is_ood,
        });
        let rule = Some((f64::from(scored.threshold), "threshold"));
        Self::new(title.to_owned(), &Vec::from_iter(points), rule, "over the threshold")
    }

    fn new(
        mut title: String,
        points: &[Point],
        rule: Option<(f64, &str)>,
        marked: &'static str,
    ) -> Self {
        let samples = points.last().map_or(1, |last| last.end);
        let values = sorted(&Vec::from_iter(points.iter().map(|point| point.value as f32)));
        let [usual, highest] = [0.9, 1.0].map(|share| f64::from(quantile(&values, share)));
        let level = rule.map_or(0.0, |(level, _)| level).max(f64::MIN_POSITIVE);
        // One outlier would flatten all the rest.
        let top = highest.min(3.0 * usual.max(level)).max(level);
        let (height, across) =
            (|value: f64| (100.0 * value / top).min(100.0) as f32, 100.0 / samples as f32);
        let merged = points.len().div_ceil(MAX_BARS);
        if merged > 1 {
            title += &format!(" (the median of every {merged})");
        }
        let bar = |run: std::ops::Range<usize>| {
            let (start, end) = (
                run.start.checked_sub(1).map_or(0, |before| points[before].end),
                points[run.end - 1].end,
            );
            let order = ranked(points[run.clone()].iter().map(|point| point.value));
            let middle = &points[run.start + order[(order.len() - 1) / 2]];
            let place = if end - start == 1 {
                format!("Sample {start}")
            } else {
                format!("Samples {start} to {}", end - 1)
            };
            Bar {
                left: start as f32 * across,
                width: (end - start) as f32 * across * if points.len() > 100 { 1.0 } else { 0.85 },
                height: height(middle.value).max(1.0),
                is_marked: middle.is_marked,
                caption: format!("{place}: {}", figure(middle.value)),
            }
        };
        Self {
            bars: runs(points.len(), merged).into_iter().map(bar).collect(),
            top: figure(top) + if top < highest { "+" } else { "" },
            rule: rule.map(|(level, name)| {
                (height(level).max(0.0), format!("{name}, {}", figure(level)))
            }),
            onset: None,
            title,
            samples,
            marked,
        }
    }
}
