//! The distributions that a query may be compared with: each normal's, and their blend.

use super::scored::Scored;
use crate::baseline::model::ModelNormal;
use crate::stats::numeric::spaced;
use crate::stats::table::Table;

/// A stored distribution is spread over so many values.
const POINTS: f32 = 1024.0;

/// Normals, and the weight of each. The weights sum to 1.
pub(super) struct Yardstick<'a>(Vec<(&'a ModelNormal<'a>, f32)>);

impl<'a> Yardstick<'a> {
    /// One for each normal and, since a query may span several, one for the whole reference.
    pub fn all(scored: &Scored<'a>) -> Vec<Self> {
        let total: f32 = scored.normals.iter().map(|&(_, frames)| frames.max(1) as f32).sum();
        let blend = scored.normals.iter().map(|&(one, frames)| (one, frames.max(1) as f32 / total));
        let blend = (scored.normals.len() > 1).then(|| Self(blend.collect()));
        scored.normals.iter().map(|&(one, _)| Self(vec![(one, 1.0)])).chain(blend).collect()
    }

    /// The weighted mean of a figure.
    pub fn mean(&self, of: impl Fn(&ModelNormal) -> f32) -> f32 {
        self.0.iter().map(|&(normal, weight)| weight * of(normal)).sum()
    }

    /// Equally likely values of a stored distribution.
    pub fn values(&self, of: impl Fn(&ModelNormal<'a>) -> Table<'a>) -> Vec<f32> {
        let parts = self.0.iter().flat_map(|&(normal, weight)| {
            let table = of(normal);
            let points = spaced(POINTS as usize, (weight * POINTS) as usize);
            points.into_iter().map(move |point| table.at(point * table.len() / POINTS as usize))
        });
        parts.collect()
    }
}
