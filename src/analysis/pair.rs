//! The reference's and the query's features, side by side.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};
use ndarray::{Array2, ArrayView2, Axis};

use super::features::{FeatureKind, Features, rows};
use super::timing::Timing;
use super::{Batch, Reference, count, listed, word};
use crate::baseline::Baseline;
use crate::source::match_names;
use crate::stats::numeric::vectorized;

/// Squares of anything larger would overflow.
const LARGEST: f32 = 1e15;

/// Which of the two matrices.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Reference,
    Query,
}

/// Two matrices with the same columns.
pub(super) struct Pair<'a> {
    pub kind: FeatureKind,
    pub names: Vec<String>,
    matrices: [Cow<'a, Features>; 2],
    /// Each column's mean in the reference.
    pub center: Vec<f32>,
    /// Whether each column has a value on both sides.
    pub has_data: Vec<bool>,
    pub timing: Timing,
    /// The reference's median distance, if the reference is a baseline's summary.
    pub stored_distance: Option<f32>,
    pub warnings: Vec<String>,
}

impl<'a> Pair<'a> {
    /// The first of `kinds` that both sides have.
    pub fn common_kind(
        reference: Reference,
        query: &Batch,
        kinds: &[FeatureKind],
    ) -> Option<FeatureKind> {
        let in_reference = |kind| match reference {
            Reference::Batch(batch) => batch.offers(kind),
            Reference::Baseline(baseline) => {
                kind == FeatureKind::Fingerprints && baseline.features.is_some()
            }
        };
        kinds.iter().copied().find(|&kind| in_reference(kind) && query.offers(kind))
    }

    /// Without a `kind`, it fails with the reason why the two have nothing in common.
    pub fn new(
        reference: Reference<'a>,
        query: &'a Batch,
        kind: Option<FeatureKind>,
    ) -> Result<Self> {
        use FeatureKind::{Embeddings, Fingerprints, Table};
        let offered =
            || [Table, Fingerprints, Embeddings].into_iter().find(|&kind| query.offers(kind));
        let kind = kind
            .or_else(offered)
            .context("this needs features; give frames, a table or --embeddings")?;
        let name = word(kind);
        let query =
            query.features(kind).with_context(|| format!("cannot take the query's {name}"))?;
        let batch = match reference {
            Reference::Batch(batch) => batch,
            Reference::Baseline(baseline) => return Self::with_baseline(baseline, query),
        };
        let reference = batch.features(kind).with_context(|| {
            format!("cannot take the reference's {name}, which the query has; give both in the same form")
        })?;
        let query = align(query, &reference)?;
        Self::of([reference, query])
    }

    fn with_baseline(baseline: &Baseline, query: Cow<'a, Features>) -> Result<Self> {
        let name = word(query.kind);
        let summary =
            baseline.features.as_ref().filter(|_| query.kind == FeatureKind::Fingerprints);
        let summary = summary
            .with_context(|| format!("the baseline holds no {name} to compare; use --reference"))?;
        let (mut stored, mut query) = (Features::of_moments(summary.rows()), query.into_owned());
        // Rounding on one side only would look like drift to a rank test.
        for (mut stored, mut query) in
            stored.values.columns_mut().into_iter().zip(query.values.columns_mut())
        {
            let (low, high) = stored.fold((1.0, 0.0), |(low, high), &v| (v.min(low), v.max(high)));
            let step = ((high - low) / 255.0).max(1e-4);
            for value in stored.iter_mut().chain(&mut query) {
                *value = (low + ((*value - low) / step).round() * step).max(0.0);
            }
        }
        let mut pair = Self::of([stored, query].map(Cow::Owned))?;
        pair.timing.stand_for(baseline.origin.frames, summary.effective_frames);
        pair.stored_distance = Some(summary.median_distance);
        Ok(pair)
    }

    fn of(matrices: [Cow<'a, Features>; 2]) -> Result<Self> {
        let [reference, query] = matrices.each_ref().map(|features| features.values.view());
        ensure!(
            reference.nrows() >= 2,
            "the reference needs 2 samples at least, and has {}",
            reference.nrows()
        );
        ensure!(reference.ncols() > 0, "there is no numeric column to compare");
        let numbered = || (0..reference.ncols()).map(|column| column.to_string()).collect();
        let names: Vec<String> = matrices[0].names.clone().unwrap_or_else(numbered);
        let ((center, in_reference), (_, in_query)) =
            (column_means(reference), column_means(query));
        let has_data: Vec<bool> =
            in_reference.iter().zip(&in_query).map(|(&a, &b)| a.min(b) > 0).collect();
        ensure!(
            has_data.contains(&true),
            "no column has a value in both the reference and the query"
        );
        let present: usize =
            in_reference.iter().chain(&in_query).map(|&count| count as usize).sum();
        let missing = reference.len() + query.len() - present;
        let mut warnings = Vec::new();
        if missing > 0 {
            warnings.push(format!(
                "Skipped {} that were missing or not finite.",
                count(missing, "value")
            ));
        }
        let empty: Vec<&String> =
            names.iter().zip(&has_data).filter(|(_, has)| !**has).map(|(name, _)| name).collect();
        if !empty.is_empty() {
            warnings.push(format!("No data in the reference or the query for {}.", listed(&empty)));
        }
        let timing = Timing::new([reference, query], &center);
        let kind = matrices[0].kind;
        Ok(Self {
            kind,
            names,
            matrices,
            center,
            has_data,
            timing,
            stored_distance: None,
            warnings,
        })
    }

    pub fn matrix(&self, side: Side) -> ArrayView2<'_, f32> {
        self.matrices[side as usize].values.view()
    }

    pub fn len(&self, side: Side) -> usize {
        self.matrix(side).nrows()
    }

    /// Refuses a method that a baseline's few rows cannot support.
    pub fn require_full_reference(&self, method: &str) -> Result<()> {
        ensure!(
            self.stored_distance.is_none(),
            "{method} needs more than a baseline holds; use --reference"
        );
        Ok(())
    }

    /// Some rows, less the reference's mean. Missing values become that mean, and so 0.
    pub fn centered(&self, side: Side, indices: impl IntoIterator<Item = usize>) -> Array2<f32> {
        let (matrix, width) = (self.matrix(side), self.names.len());
        let indices: Vec<usize> = indices.into_iter().collect();
        let mut values = Vec::with_capacity(indices.len() * width);
        vectorized(
            #[inline(always)]
            || {
                for row in indices.iter().filter_map(|&index| rows(matrix).nth(index)) {
                    let cells = row.iter().zip(&self.center).zip(&self.has_data);
                    values.extend(cells.map(
                        |((&value, &center), &has_data)| {
                            if has_data { deviation(value, center) } else { 0.0 }
                        },
                    ));
                }
            },
        );
        Array2::from_shape_vec((indices.len(), width), values).expect("the indices are rows")
    }
}

/// How far a value lies from the center, or 0 if it is missing.
#[inline(always)]
pub(super) fn deviation(value: f32, center: f32) -> f32 {
    if value.is_finite() { (value - center).clamp(-LARGEST, LARGEST) } else { 0.0 }
}

/// Each column's mean over its finite values, and their number.
fn column_means(matrix: ArrayView2<f32>) -> (Vec<f32>, Vec<u32>) {
    let (mut sums, mut counts) = (vec![0.0; matrix.ncols()], vec![0; matrix.ncols()]);
    vectorized(
        #[inline(always)]
        || {
            for row in rows(matrix) {
                for ((sum, count), &value) in sums.iter_mut().zip(&mut counts).zip(row) {
                    *sum += f64::from(deviation(value, 0.0));
                    *count += u32::from(value.is_finite());
                }
            }
        },
    );
    let means =
        sums.iter().zip(&counts).map(|(sum, &count)| (sum / f64::from(count.max(1))) as f32);
    (means.collect(), counts)
}

/// The query with the reference's columns: by name where both have names, or else by place.
fn align<'a>(query: Cow<'a, Features>, reference: &Features) -> Result<Cow<'a, Features>> {
    let (Some(names), Some(wanted)) = (&query.names, &reference.names) else {
        let [ours, theirs] = [&query, reference].map(|features| features.values.ncols());
        ensure!(
            ours == theirs,
            "the query has {ours} columns and the reference {theirs}; give both the same columns, or a header that names them"
        );
        return Ok(query);
    };
    if names == wanted {
        return Ok(query);
    }
    let order = match_names(names, wanted).map_err(|missing| {
        anyhow!("the query has no column of numbers named {missing:?}; add it, or remove it from the reference")
    })?;
    let values = query.values.select(Axis(1), &order).as_standard_layout().into_owned();
    Ok(Cow::Owned(Features { kind: query.kind, names: Some(wanted.clone()), values }))
}
