//! Grows trees on histograms of the logistic loss's derivatives, best leaf first.

use std::ops::Range;

use super::{Binned, MAX_ROWS};
use crate::analysis::cuts::CUTS;
use crate::stats::numeric::vectorized;
use crate::stats::two_sample::Rbf;

/// Columns are handled this many at a time, one in each lane of a vector.
pub(super) const GROUP: usize = 16;
const LEARNING_RATE: f32 = 0.1;
/// Added to a leaf's curvature, which shrinks the values of small leaves.
const RIDGE: f32 = 1.0;
/// The least curvature of a leaf. A row has at most a quarter.
const MIN_CURVATURE: f32 = 0.5;

/// The loss's slope and curvature, summed over some rows. Each is a fixed-point number in one half
/// of an integer, so that one exact addition serves both.
type Sums = i64;
/// What stands for 1 in [`Sums`]. It leaves room for 16,384 rows, each with a slope of up to 1.
const ONE: f32 = 131_072.0;
const _: () = assert!(3 * MAX_ROWS < 16_384);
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
    /// The loss's slope and curvature.
    sums: [f32; 2],
    best: Split,
}

/// An ensemble in the making. It keeps no trees, only their sum for each row.
pub(super) struct Grower<'a> {
    binned: &'a Binned,
    /// The training rows and the held-out rows, each grouped by leaf.
    rows: [Vec<u32>; 2],
    targets: Vec<f32>,
    derivatives: Vec<Sums>,
    /// The log odds of class 1 among the training rows.
    prior: f32,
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
            derivatives: vec![0; len],
            prior: (train[1].len() as f32 / train[0].len() as f32).ln(),
            leaves,
            min_gain,
            margins: vec![0.0; len],
            gains: vec![0.0; binned.groups.len() * GROUP],
        }
    }

    /// Adds a tree that splits on the columns of `groups`.
    pub fn add_tree(&mut self, groups: &[usize]) {
        self.find_derivatives();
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

    /// Of every row, since that vectorizes and picking out the training rows does not.
    fn find_derivatives(&mut self) {
        // At this width the kernel is exp(−x).
        let (decay, prior) = (Rbf::new(std::f32::consts::FRAC_1_SQRT_2), self.prior);
        let rows = self.derivatives.iter_mut().zip(&self.margins).zip(&self.targets);
        vectorized(
            #[inline(always)]
            move || {
                for ((derivatives, margin), target) in rows {
                    let log_odds = prior + margin;
                    let likelier = 1.0 / (1.0 + decay.at(log_odds.abs()));
                    let chance = if log_odds > 0.0 { likelier } else { 1.0 - likelier };
                    *derivatives = pack([chance - target, chance * (1.0 - chance)]);
                }
            },
        );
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
        let from = rest.as_flattened_mut().as_flattened_mut();
        let part = counted.as_flattened().as_flattened();
        vectorized(
            #[inline(always)]
            || from.iter_mut().zip(part).for_each(|(from, part)| *from -= part),
        );
        [Leaf::new(small, counted, groups), Leaf::new(large, rest, groups)]
    }

    fn histograms(&self, rows: &[u32], groups: &[usize]) -> Vec<Histogram> {
        let mut histograms = vec![[[0; GROUP]; CUTS]; groups.len()];
        for (histogram, &group) in histograms.iter_mut().zip(groups) {
            count(histogram, rows, &self.binned.groups[group], &self.derivatives);
        }
        histograms
    }
}

impl Leaf {
    fn new(ranges: [Range<usize>; 2], histograms: Vec<Histogram>, groups: &[usize]) -> Self {
        let sums = unpack(histograms[0].iter().map(|bin| bin[0]).sum());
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

#[inline(always)]
fn pack([slope, curvature]: [f32; 2]) -> Sums {
    // Adding this leaves the nearest integer in the low bits. Unlike a cast, that vectorizes.
    const ROUND: f32 = 12_582_912.0;
    let rounded =
        |value: f32| i64::from((value * ONE + ROUND).to_bits()) - i64::from(ROUND.to_bits());
    (rounded(slope) << 32) + rounded(curvature)
}

#[inline(always)]
fn unpack(sums: Sums) -> [f32; 2] {
    [(sums >> 32) as i32 as f32 / ONE, sums as i32 as f32 / ONE]
}

/// Most of the trees' time is spent here. Inlined, it runs out of registers.
#[inline(never)]
fn count(histogram: &mut Histogram, rows: &[u32], bins: &[[u8; GROUP]], derivatives: &[Sums]) {
    for row in rows.iter().map(|&row| row as usize) {
        let sums = derivatives[row];
        for (lane, &bin) in bins[row].iter().enumerate() {
            histogram[usize::from(bin) % CUTS][lane] += sums;
        }
    }
}

/// For each column of a group, the largest gain of a split and its bin.
#[inline(always)]
fn best_cuts(histogram: &Histogram, [slope, curvature]: [f32; 2]) -> ([f32; GROUP], [u32; GROUP]) {
    let unsplit = slope * slope / (curvature + RIDGE);
    let mut passed = [0; GROUP];
    let (mut gains, mut bins) = ([0.0; GROUP], [0; GROUP]);
    for (bin, cells) in (0..).zip(histogram) {
        for lane in 0..GROUP {
            passed[lane] += cells[lane];
            let [left, below] = unpack(passed[lane]);
            let (right, above) = (slope - left, curvature - below);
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
