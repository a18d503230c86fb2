//! One device's latest figures, and enough of the earlier ones for a plot.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::message::Telemetry;
use crate::monitor::Alert;

/// Twelve hours at the agent's default of one report in five minutes.
const POINTS: usize = 144;
const SCORE_STEPS: f32 = 20.0;
const SHARE_STEPS: f32 = 1000.0;

/// The figures that are kept beside the scores. The first [`SHARES`] are plotted.
pub const FIGURES: [&str; 11] = [
    "estimated_accuracy",
    "estimated_accuracy_low",
    "estimated_accuracy_high",
    "confidence",
    "entropy",
    "fps",
    "frames",
    "dropped_frames",
    "outbox_depth",
    "shed_events",
    "active_alerts",
];
const SHARES: usize = 4;

#[derive(Default)]
pub struct History {
    pub scores: [Option<f64>; Alert::COUNT],
    figures: [Option<f64>; FIGURES.len()],
    points: VecDeque<Point>,
}

/// In whole steps, since a fleet holds millions. The highest value stands for none.
struct Point {
    time: u32,
    scores: [u8; Alert::COUNT],
    shares: [u16; SHARES],
}

/// A column for each figure, as long as `time`.
#[derive(Serialize)]
pub struct Plots {
    time: Vec<u32>,
    scores: BTreeMap<Alert, Vec<Option<f32>>>,
    #[serde(flatten)]
    shares: BTreeMap<&'static str, Vec<Option<f32>>>,
}

impl History {
    pub fn take(&mut self, telemetry: &Telemetry, now: u64) {
        self.scores =
            Alert::ALL.map(|alert| telemetry.0.get(&Telemetry::score_name(alert)).copied());
        self.figures = FIGURES.map(|name| telemetry.0.get(name).copied());
        if self.points.len() == POINTS {
            self.points.pop_front();
        }
        self.points.reserve_exact(POINTS - self.points.len());
        let score = |score: f64| ((score as f32 * SCORE_STEPS).round() as u8).min(u8::MAX - 1);
        let share = |share: f64| (share.clamp(0.0, 1.0) as f32 * SHARE_STEPS).round() as u16;
        self.points.push_back(Point {
            time: now as u32,
            scores: self.scores.map(|value| value.map_or(u8::MAX, score)),
            shares: std::array::from_fn(|index| self.figures[index].map_or(u16::MAX, share)),
        });
    }

    /// The latest value of one of [`FIGURES`].
    pub fn figure(&self, name: &str) -> Option<f64> {
        self.figures[FIGURES.iter().position(|known| *known == name)?]
    }

    pub fn plots(&self) -> Plots {
        let scores = |alert: Alert| {
            let steps = self.points.iter().map(|point| point.scores[alert as usize]);
            steps.map(|steps| (steps != u8::MAX).then(|| f32::from(steps) / SCORE_STEPS)).collect()
        };
        let shares = |index: usize| {
            let steps = self.points.iter().map(|point| point.shares[index]);
            steps.map(|steps| (steps != u16::MAX).then(|| f32::from(steps) / SHARE_STEPS)).collect()
        };
        Plots {
            time: self.points.iter().map(|point| point.time).collect(),
            scores: Alert::ALL.into_iter().map(|alert| (alert, scores(alert))).collect(),
            shares: (0..SHARES).map(|index| (FIGURES[index], shares(index))).collect(),
        }
    }
}
