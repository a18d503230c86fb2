//! The recent mix of classes and count of detections, against one normal's.

use super::detail::{MOST_MOVES, ModelDetail, Move};
use crate::baseline::model::{ModelNormal, Reading, Traffic};
use crate::stats::running::RunningMean;
use crate::stats::shares::Share;

/// The independent frames that a window remembers.
pub(crate) const WINDOW: f32 = 100.0;
/// A window is not judged until it is worth so many.
pub(crate) const FEWEST: f32 = 20.0;
/// A share that moves by less than this has not moved.
const LEAST_MOVE: f32 = 0.05;
/// The count must pass the reference's busiest or quietest spell by this factor.
const COUNT_FACTOR: f32 = 2.0;

/// A window's state, but for its shares: one a class, which the caller keeps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    /// Over the frames that have predictions.
    busy: RunningMean,
    /// Predictions a frame.
    pub count: RunningMean,
}

/// How far one class has moved.
#[derive(Clone, Copy)]
pub(crate) struct Departure {
    class: usize,
    change: f32,
    pub chi_squared: f32,
    pub effect: f32,
}

impl Window {
    /// Adds a frame that is worth `worth` independent ones.
    pub fn add(&mut self, shares: &mut [f32], reading: &Reading, worth: f32) {
        self.count.add(reading.found as f32, worth, WINDOW);
        if reading.count() == 0 {
            return;
        }
        let part = self.busy.add(1.0, worth, WINDOW);
        // The subtraction keeps a fading share from becoming subnormal, which is slow.
        shares.iter_mut().for_each(|share| *share = (*share * (1.0 - part) - 1e-12).max(0.0));
        reading.class_weights().for_each(|(class, weight)| shares[class] += part * weight);
    }

    /// The classes whose share is not the normal's.
    pub fn departures(
        &self,
        shares: &[f32],
        normal: &ModelNormal,
    ) -> impl Iterator<Item = Departure> {
        let (mix, worth) = (normal.mix, self.busy.worth());
        let shares = if worth < FEWEST { &[] } else { shares };
        shares.iter().enumerate().filter_map(move |(class, &share)| {
            let now = Share { value: share, of: worth };
            let usual = Share { value: mix.shares.at(class), of: mix.effective_frames };
            let change = (now.value - usual.value).abs();
            (change >= LEAST_MOVE / 2.0).then(|| Departure {
                class,
                change,
                chi_squared: now.chi_squared(usual),
                effect: now.effect(usual),
            })
        })
    }

    /// The score for `label_shift`, and what lies behind it.
    pub fn judge(&self, shares: &[f32], normal: &ModelNormal) -> (f32, ModelDetail) {
        let mix = &normal.mix;
        let mut furthest = [(0.0, 0); MOST_MOVES];
        for moved in self.departures(shares, normal) {
            let score =
                libm::sqrtf(moved.chi_squared / mix.chi_squared).min(moved.change / LEAST_MOVE);
            let mut entry = (score.min(moved.effect / mix.effect), moved.class);
            for held in &mut furthest {
                if entry.0 > held.0 {
                    core::mem::swap(held, &mut entry);
                }
            }
        }
        let score = furthest[0].0;
        let of_count = normal.traffic.map(|traffic| (self.count_score(traffic, normal), traffic));
        if let Some((score, traffic)) = of_count.filter(|&(of_count, _)| of_count > score) {
            return (score, ModelDetail::Count { now: self.count.value, normal: traffic.mean });
        }
        let percent = |share: f32| (100.0 * share + 0.5) as u8;
        let moves = furthest.map(|(own, class)| {
            (own > 0.75 * score).then(|| Move {
                class: class as u16,
                now: percent(shares[class]),
                normal: percent(mix.shares.at(class)),
            })
        });
        (score, ModelDetail::Mix(moves))
    }

    fn count_score(&self, traffic: Traffic, normal: &ModelNormal) -> f32 {
        let ([low, high], now, worth) = (traffic.range, self.count.value, self.count.worth());
        let usual = now.max(low).min(high);
        if worth < FEWEST || usual == now {
            return 0.0;
        }
        let effect = libm::logf((now + 0.01) / (usual + 0.01)).abs() / libm::logf(COUNT_FACTOR);
        // As with any count, the variance grows with the mean.
        let variance =
            (traffic.spread * traffic.spread + 0.01) * (now / (traffic.mean + 0.01)).max(1.0);
        let noise = variance * (1.0 / worth + 1.0 / normal.mix.effective_frames);
        let chi_squared = (now - usual) * (now - usual) / noise;
        effect.min(libm::sqrtf(chi_squared / normal.mix.chi_squared))
    }
}
