//! A domain classifier: boosted trees that tell two sets of rows apart, under cross-validation.

mod grow;

use std::ops::Range;

use anyhow::{Result, ensure};
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::columns::map_columns;
use super::cuts::Cuts;
use super::features::rows;
use crate::stats::numeric::{thinned, vectorized};
use grow::{GROUP, Grower};

/// The most rows of a class that the trees learn from.
pub(super) const MAX_ROWS: usize = 4096;

/// Settings of the domain classifier.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Domain classifier")]
pub struct TreeOptions {
    /// Stratified folds of cross-validation
    #[arg(long, default_value_t = Self::default().folds)]
    pub folds: usize,
    /// Boosted trees in each fold
    #[arg(long, default_value_t = Self::default().trees)]
    pub trees: usize,
    /// The most leaves of a tree
    #[arg(long, default_value_t = Self::default().leaves)]
    pub leaves: usize,
}

impl Default for TreeOptions {
    fn default() -> Self {
        Self { folds: 5, trees: 100, leaves: 31 }
    }
}

impl TreeOptions {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(self.folds >= 2, "--folds is {}; give 2 or more", self.folds);
        ensure!(self.trees >= 1, "--trees is 0; give 1 or more");
        ensure!(self.leaves >= 2, "--leaves is {}; give 2 or more", self.leaves);
        Ok(())
    }
}

/// Rows whose values are replaced by the index of their quantile.
pub(super) struct Binned {
    /// For each group of columns, for each row.
    groups: Vec<Vec<[u8; GROUP]>>,
    columns: usize,
}

impl Binned {
    /// The rows of `parts`, numbered one after another.
    pub fn new(parts: &[ArrayView2<f32>]) -> Self {
        let width = parts[0].ncols();
        let values = Vec::from_iter(parts.iter().flat_map(|part| rows(*part))).concat();
        let all = ArrayView2::from_shape((values.len() / width, width), &values)
            .expect("the parts have the same columns");
        let columns = map_columns([all], |[column]| {
            let (cuts, column) = (Cuts::new(column.sorted), column.series);
            let mut bins = vec![0; column.len()];
            vectorized(
                #[inline(always)]
                || {
                    for (bin, &value) in bins.iter_mut().zip(column) {
                        *bin = cuts.bin(value);
                    }
                },
            );
            bins
        });
        let of_group = |group: &[Vec<u8>]| {
            let of_row = |row| {
                std::array::from_fn(|lane| group.get(lane).map_or(0, |bins: &Vec<u8>| bins[row]))
            };
            (0..all.nrows()).map(of_row).collect()
        };
        Self { groups: columns.chunks(GROUP).map(of_group).collect(), columns: columns.len() }
    }
}

/// The rows of one class in their order.
pub(super) struct Class {
    pub rows: Vec<u32>,
    /// So many rows beside a fold are left out of its training, because they nearly copy it.
    pub gap: usize,
}

impl Class {
    pub fn new(rows: Range<usize>, gap: usize) -> Self {
        Self { rows: rows.map(|row| row as u32).collect(), gap }
    }

    /// The rows to learn from and the rows to score. Dependent rows are held out in one run.
    fn split(&self, fold: usize, folds: usize) -> (Vec<u32>, Vec<u32>) {
        let [start, end] = [fold, fold + 1].map(|fold| fold * self.rows.len() / folds);
        let after = self.rows.get(end + self.gap..).unwrap_or_default();
        (
            [&self.rows[..start.saturating_sub(self.gap)], after].concat(),
            self.rows[start..end].to_vec(),
        )
    }

    /// Independent rows get new folds, however their file was sorted.
    pub fn shuffle(&mut self, rng: &mut fastrand::Rng) {
        if self.gap == 0 {
            rng.shuffle(&mut self.rows);
        }
    }
}

/// What the trees of one fold made of the rows that they did not see.
pub(super) struct Fold {
    /// For each class, each row with the log of how much likelier it is in class 1 than in class 0.
    pub scores: [Vec<(u32, f32)>; 2],
    /// What splitting on each column gained.
    pub gains: Vec<f32>,
}

/// One cross-validation.
pub(super) struct Classifier<'a> {
    pub binned: &'a Binned,
    pub options: &'a TreeOptions,
    /// A split must gain this much, on the scale of a χ² with one degree of freedom.
    pub min_gain: f32,
    /// Further rows of class 1, which are only learned from.
    pub extra: &'a [u32],
    /// The most rows of each class to learn from.
    pub most: usize,
}

impl Classifier<'_> {
    pub fn cross_validate(&self, classes: &[Class; 2], seed: u64) -> Vec<Fold> {
        let folds = self.options.folds.min(classes[0].rows.len().max(classes[1].rows.len()));
        let of_fold = |fold: usize| {
            let [(zeros, held_zeros), (ones, held_ones)] =
                classes.each_ref().map(|class| class.split(fold, folds));
            let train =
                [thinned(&zeros, self.most), [&thinned(&ones, self.most), self.extra].concat()];
            self.fit(train, [held_zeros, held_ones], seed.wrapping_add(fold as u64))
        };
        (0..folds).into_par_iter().map(of_fold).collect()
    }

    fn fit(&self, train: [Vec<u32>; 2], held: [Vec<u32>; 2], seed: u64) -> Fold {
        let mut grower =
            Grower::new(self.binned, &train, held.concat(), self.options.leaves, self.min_gain);
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut groups: Vec<usize> = (0..self.binned.groups.len()).collect();
        // Each tree sees a random part of the columns, which is quicker and overfits less.
        let seen = groups.len().isqrt().max(2).min(groups.len());
        let trees = if train.iter().any(Vec::is_empty) { 0 } else { self.options.trees };
        for _ in 0..trees {
            rng.shuffle(&mut groups);
            grower.add_tree(&groups[..seen]);
        }
        let scores = held
            .map(|rows| rows.into_iter().map(|row| (row, grower.margins[row as usize])).collect());
        Fold { scores, gains: grower.gains[..self.binned.columns].to_vec() }
    }
}
