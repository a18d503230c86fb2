//! Which of a baseline's normals has gone unused for longest.

use crate::baseline::{Baseline, MAX_NORMALS, Normal, NormalSet};

#[derive(Clone, Debug)]
pub struct Usage {
    /// Every possible index, least recently used first.
    order: Vec<usize>,
    in_use: NormalSet,
}

impl Default for Usage {
    fn default() -> Self {
        Self::new([])
    }
}

impl Usage {
    /// Indices that `least_used` leaves out count as the most recently used.
    pub fn new(least_used: impl IntoIterator<Item = usize>) -> Self {
        let mut order = Vec::with_capacity(MAX_NORMALS);
        for index in least_used.into_iter().chain(0..MAX_NORMALS) {
            if index < MAX_NORMALS && !order.contains(&index) {
                order.push(index);
            }
        }
        Self { order, in_use: NormalSet::default() }
    }

    pub fn note(&mut self, in_use: NormalSet) {
        if in_use != self.in_use {
            self.in_use = in_use;
            self.order.sort_by_key(|&index| in_use.contains(index));
        }
    }

    pub fn least_used(&self) -> &[usize] {
        &self.order
    }

    /// The normals of `baseline`, least recently used first.
    pub fn within(&self, baseline: &Baseline) -> Vec<usize> {
        self.order.iter().copied().filter(|&index| index < baseline.normals.len()).collect()
    }

    /// The order for `new`, which is `old` without some of its least used, and with more after.
    pub fn carried_over(&self, old: &Baseline, new: &Baseline) -> Self {
        let order = self.within(old);
        let same = |a: &Normal, b: &Normal| (a.context, a.frames) == (b.context, b.frames);
        let survivors = (0..order.len()).map(|dropped| &order[dropped..]).find(|kept| {
            let in_place = (0..old.normals.len()).filter(|index| kept.contains(index));
            kept.len() < new.normals.len()
                && in_place
                    .zip(&new.normals)
                    .all(|(index, normal)| same(&old.normals[index], normal))
        });
        let kept = survivors.unwrap_or_default();
        Self::new(kept.iter().map(|index| kept.iter().filter(|other| *other < index).count()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn baseline(frames: impl IntoIterator<Item = u64>) -> Baseline<'static> {
        let normal = |frames| Normal { context: None, frames, camera: None, model: None };
        Baseline { normals: frames.into_iter().map(normal).collect(), ..Baseline::default() }
    }

    #[test]
    fn the_order_of_use_outlives_the_loss_of_a_normal() {
        let mut usage = Usage::default();
        for index in [2, 7, 6, 5, 4, 3, 1, 0] {
            usage.note([index].into_iter().collect());
        }
        let old = baseline(10..18);
        assert_eq!(usage.within(&old), [2, 7, 6, 5, 4, 3, 1, 0]);
        let new = baseline([10, 11, 13, 14, 15, 16, 17, 99]);
        assert_eq!(usage.carried_over(&old, &new).within(&new), [6, 5, 4, 3, 2, 1, 0, 7]);
    }
}
