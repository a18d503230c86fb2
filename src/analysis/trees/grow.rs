//! Grows trees on histograms of the logistic loss's derivatives, best leaf first.

use std::ops::Range;

use super::Binned;
use crate::analysis::cuts::CUTS;
use crate::stats::numeric::vectorized;

/// Columns are handled this many at a time, one in each lane of a vector.
pub(super) const GROUP: usize = 16;
const LEARNING_RATE: f32 = 0.1;
/// Added to a leaf's curvature, which shrinks the values of small leaves.
const RIDGE: f32 = 1.0;
/// The least curvature of a leaf. A row has at most a quarter.
const MIN_CURVATURE: f32 = 0.5;

/// The loss's slope and curvature, summed over some rows.
type Sums = [f32; 2];
/// Of one group of columns.
type Histogram = [[Sums; GROUP]; CUTS];

#[derive(Clone, Copy, Default)]
struct Split {
    gain: f32,
    group: usize,
    lane: usize,
    /// The last bin that goes left.
    bin: u8,
}

struct Leaf {
    /// Its part of the training rows, and of the held-out rows.
    ranges: [Range<usize>; 2],
    histograms: Vec<Histogram>,
    sums: Sums,
    best: Split,
}

/// An ensemble in the making. It keeps no trees, only their sum for each row.
pub(super) struct Grower<'a> {
    binned: &'a Binned,
    /// The training rows and the held-out rows, each grouped by leaf.
    rows: [Vec<u32>; 2],
    targets: Vec<f32>,
    derivatives: Vec<Sums>,
    prior_odds: f32,
    leaves: usize,
    min_gain: f32,
    /// For each row, the log odds of class 1 less the prior's.
    pub margins: Vec<f32>,
    pub gains: Vec<f32>,
}

impl<'a> Grower<'a> {
    pub fn new(
        binned: &'a Binned,
        train: &[Vec<u32>; 2],
        held: Vec<u32>,
        leaves: usize,
        min_gain: f32,
    ) -> Self {
        let len = binned.groups[0].len();
        let mut targets = vec![0.0; len];
        train[1].iter().for_each(|&row| targets[row as usize] = 1.0);
        Self {
            binned,
            rows: [train.concat(), held],
            targets,
            derivatives: vec![[0.0; 2]; len],
            prior_odds: train[1].len() as f32 / train[0].len() as f32,
            leaves,
            min_gain,
            margins: vec![0.0; len],
            gains: vec![0.0; binned.groups.len() * GROUP],
        }
    }

    /// Adds a tree that splits on the columns of `groups`.
    pub fn add_tree(&mut self, groups: &[usize]) {
        for row in self.rows[0].iter().map(|&row| row as usize) {
            let chance = 1.0 - 1.0 / (1.0 + self.prior_odds * self.margins[row].exp());
            self.derivatives[row] = [chance - self.targets[row], chance * (1.0 - chance)];
        }
        let histograms = self.histograms(&self.rows[0], groups);
        let mut leaves =
            vec![Leaf::new(self.rows.each_ref().map(|rows| 0..rows.len()), histograms, groups)];
        while leaves.len() < self.leaves {
            let gain = |at: usize| leaves[at].best.gain;
            let best = (0..leaves.len()).max_by(|&a, &b| gain(a).total_cmp(&gain(b)));
            let Some(best) = best.filter(|&at| gain(at) > self.min_gain) else { break };
            let parent = leaves.swap_remove(best);
            leaves.extend(self.split(parent, groups));
        }
        for leaf in leaves {
            let step = -LEARNING_RATE * leaf.sums[0] / (leaf.sums[1] + RIDGE);
            for (rows, range) in self.rows.iter().zip(leaf.ranges) {
                rows[range].iter().for_each(|&row| self.margins[row as usize] += step);
            }
        }
    }

    fn split(&mut self, parent: Leaf, groups: &[usize]) -> [Leaf; 2] {
        let Leaf { ranges, histograms: mut rest, best, .. } = parent;
        self.gains[best.group * GROUP + best.lane] += best.gain;
        let bins = &self.binned.groups[best.group];
        let middles = [0, 1].map(|set| {
            let rows = &mut self.rows[set][ranges[set].clone()];
            ranges[set].start + partition(rows, |row| bins[row as usize][best.lane] <= best.bin)
        });
        let left = [0, 1].map(|set| ranges[set].start..middles[set]);
        let right = [0, 1].map(|set| middles[set]..ranges[set].end);
        // Only the smaller child is counted. The larger is its parent less that.
        let (small, large) =
            if left[0].len() < right[0].len() { (left, right) } else { (right, left) };
        let counted = self.histograms(&self.rows[0][small[0].clone()], groups);
        let from = rest.as_flattened_mut().as_flattened_mut().as_flattened_mut();
        let part = counted.as_flattened().as_flattened().as_flattened();
        vectorized(
            #[inline(always)]
            || from.iter_mut().zip(part).for_each(|(from, part)| *from -= part),
        );
        [Leaf::new(small, counted, groups), Leaf::new(large, rest, groups)]
    }

    fn histograms(&self, rows: &[u32], groups: &[usize]) -> Vec<Histogram> {
        let mut histograms = vec![[[[0.0; 2]; GROUP]; CUTS]; groups.len()];
        for (histogram, &group) in histograms.iter_mut().zip(groups) {
            let bins = &self.binned.groups[group];
            for row in rows.iter().map(|&row| row as usize) {
                let [slope, curvature] = self.derivatives[row];
                for (lane, bin) in bins[row].into_iter().enumerate() {
                    let cell = &mut histogram[usize::from(bin) % CUTS][lane];
                    *cell = [cell[0] + slope, cell[1] + curvature];
                }
            }
        }
        histograms
    }
}

impl Leaf {
    fn new(ranges: [Range<usize>; 2], histograms: Vec<Histogram>, groups: &[usize]) -> Self {
        let add = |sums: Sums, bin: &[Sums; GROUP]| [sums[0] + bin[0][0], sums[1] + bin[0][1]];
        let sums = histograms[0].iter().fold([0.0; 2], add);
        let mut best = Split::default();
        if sums[1] >= 2.0 * MIN_CURVATURE {
            for (histogram, &group) in histograms.iter().zip(groups) {
                let (gains, bins) = vectorized(
                    #[inline(always)]
                    || best_cuts(histogram, sums),
                );
                for (lane, gain) in gains.into_iter().enumerate() {
                    if gain > best.gain {
                        best = Split { gain, group, lane, bin: bins[lane] as u8 };
                    }
                }
            }
        }
        Self { ranges, histograms, sums, best }
    }
}

/// For each column of a group, the largest gain of a split and its bin.
#[inline(always)]
fn best_cuts(histogram: &Histogram, [slope, curvature]: Sums) -> ([f32; GROUP], [u32; GROUP]) {
    let unsplit = slope * slope / (curvature + RIDGE);
    let (mut slopes, mut curvatures) = ([0.0; GROUP], [0.0; GROUP]);
    let (mut gains, mut bins) = ([0.0; GROUP], [0; GROUP]);
    for (bin, cells) in (0..).zip(histogram) {
        for lane in 0..GROUP {
            slopes[lane] += cells[lane][0];
            curvatures[lane] += cells[lane][1];
            let (left, right) = (slopes[lane], slope - slopes[lane]);
            let (below, above) = (curvatures[lane], curvature - curvatures[lane]);
            let gain = left * left / (below + RIDGE) + right * right / (above + RIDGE) - unsplit;
            let is_better =
                (below >= MIN_CURVATURE) & (above >= MIN_CURVATURE) & (gain > gains[lane]);
            gains[lane] = if is_better { gain } else { gains[lane] };
            bins[lane] = if is_better { bin } else { bins[lane] };
        }
    }
    (gains, bins)
}

/// Moves the rows that go left to the front, without a branch, and counts them.
fn partition(rows: &mut [u32], goes_left: impl Fn(u32) -> bool) -> usize {
    let mut count = 0;
    for at in 0..rows.len() {
        let is_left = goes_left(rows[at]);
        rows.swap(count, at);
        count += usize::from(is_left);
    }
    count
}
