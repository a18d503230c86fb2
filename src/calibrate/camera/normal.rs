//! One lighting's frames become a [`CameraNormal`].

use std::cell::LazyCell;

use super::Reference;
use super::clusters::centers;
use crate::baseline::camera::{
    Band, CameraNormal, MAX_PALETTES, MAX_RELIEFS, MEASURES, Repeats, TileBands,
};
use crate::frame::TILES;
use crate::monitor::camera::{Comparison, Look, Match, Measure, Measures, products};
use crate::stats::dependence::Dependence;
use crate::stats::numeric::{quantile, sorted};

/// Each frame is measured against reliefs and palettes from the other blocks of time.
const FOLDS: usize = 4;
/// A view is fixed if nine in ten held-out frames are at least this like their relief.
const FIXED_COSINE: f32 = 0.45;
/// Seconds in which a road can look the same. Over longer, it is a fixed view's light that changes steadily.
const SHORT_DRIVE: f32 = 600.0;

/// The storage behind a [`CameraNormal`].
#[derive(Clone, Default)]
pub(in crate::calibrate) struct OwnedNormal {
    pub(super) fixed: bool,
    pub(super) repeats: Repeats,
    pub(super) strange_rate: f32,
    bands: Vec<u8>,
    tiles: Vec<u8>,
    reliefs: Vec<u8>,
    palettes: Vec<u8>,
}

/// How far limits stand from the reference.
#[derive(Clone, Copy)]
pub(super) enum Limits {
    /// Around its bulk, to find the frames that do not belong.
    Core,
    /// Beyond all that lasted, and far enough that chance raises at most `budget` incidents a month.
    Wide { budget: f32 },
}

impl OwnedNormal {
    pub fn view(&self) -> CameraNormal<'_> {
        let Self { fixed, repeats, strange_rate, bands, tiles, reliefs, palettes } = self;
        CameraNormal {
            fixed: *fixed,
            repeats: *repeats,
            strange_rate: *strange_rate,
            bands,
            tiles,
            reliefs,
            palettes,
        }
    }

    /// `frames` are indices into the reference, rising, and not empty.
    pub(super) fn fit(reference: &Reference, frames: &[usize], limits: Limits) -> Self {
        let looks: Vec<&Look> = frames.iter().map(|&frame| &reference.looks[frame]).collect();
        let mut normal = Self { bands: vec![0; 6 * MEASURES], ..Self::default() };
        let trim = if matches!(limits, Limits::Core) { 0.12 } else { 0.07 };
        // The tiles' bands are of levels less exposure, which is itself measured from the bands.
        normal.set_views(&looks);
        normal.set_tiles(&looks, &vec![0; looks.len()], trim);
        let exposures: Vec<i32> =
            looks.iter().map(|look| normal.compare(look).1.cover.exposure).collect();
        normal.set_tiles(&looks, &exposures, trim);

        let held_out = normal.held_out(&looks);
        normal.fixed = quantile(&in_order(held_out.iter().map(|(cosine, _)| *cosine)), 0.1)
            > FIXED_COSINE
            && !(reference.seconds < SHORT_DRIVE && slides_past(&looks));
        let bands = Measure::ALL.map(|measure| {
            let values: Vec<f32> = held_out.iter().map(|(_, measures)| measures[measure]).collect();
            band(
                measure,
                &values,
                &reference.sustained(frames, &values),
                trim,
                limits,
                reference.seconds_of(frames),
            )
        });
        normal.bands = bands.iter().flat_map(|band| band.to_bytes()).flatten().collect();
        normal
    }

    /// Such as "a fixed view at 46 % brightness".
    pub fn describe(&self) -> String {
        let view = if self.fixed { "a fixed view" } else { "a changing view (no `moved` alert)" };
        format!("{view} at {:.0} % brightness", 100.0 * self.view().brightness())
    }

    /// The cosine of the best relief, and all measures.
    pub(super) fn compare(&self, look: &Look) -> (f32, Comparison<'_>) {
        let view = self.view();
        let best = Match::best(look, self.reliefs.as_chunks().0)
            .expect("a normal has at least one relief");
        (best.cosine, Comparison::new(look, &view, best))
    }

    fn held_out(&self, looks: &[&Look]) -> Vec<(f32, Measures)> {
        let fold_len = looks.len().div_ceil(FOLDS);
        let folds = looks.chunks(fold_len).enumerate().flat_map(|(fold, held)| {
            let others =
                [&looks[..fold * fold_len], &looks[fold * fold_len + held.len()..]].concat();
            let mut normal = self.clone();
            if !others.is_empty() {
                normal.set_views(&others);
            }
            held.iter().map(move |look| {
                let (cosine, comparison) = normal.compare(look);
                (cosine, comparison.measures)
            })
        });
        folds.collect()
    }

    fn set_views(&mut self, looks: &[&Look]) {
        let (reliefs, palettes): (Vec<_>, Vec<_>) =
            looks.iter().map(|look| (&look.relief, &look.palette)).unzip();
        self.reliefs = centers(&reliefs, MAX_RELIEFS).concat();
        self.palettes = centers(&palettes, MAX_PALETTES).concat();
    }

    fn set_tiles(&mut self, looks: &[&Look], exposures: &[i32], trim: f64) {
        let bands = (0..TILES).map(|tile| {
            let levels = looks
                .iter()
                .zip(exposures)
                .map(|(look, exposure)| (i32::from(look.levels()[tile]) - exposure) as f32);
            let (levels, details) =
                (in_order(levels), in_order(looks.iter().map(|look| look.detail[tile].into())));
            let level = [trim, 0.5, 1.0 - trim].map(|share| quantile(&levels, share) as u8);
            TileBands { level, least_detail: quantile(&details, trim) as u8 }
        });
        self.tiles = bands.flat_map(TileBands::to_bytes).collect();
    }
}

/// Whether the view changes steadily with time, as the road ahead of a car does even while the
/// horizon and the lanes stay in place. A fixed view has some background that does not, however
/// busy the rest, and noise lowers the likeness of near and far frames alike.
fn slides_past(looks: &[&Look]) -> bool {
    let background = |(a, b): (&&Look, &&Look)| {
        let shared = products(&a.relief, &b.relief);
        let cosine = |tile: usize| {
            shared[tile] as f32 / (a.energy[tile] as f32 * b.energy[tile] as f32).sqrt().max(1.0)
        };
        quantile(&in_order((0..TILES).map(cosine)), 0.8)
    };
    let whole =
        |(a, b): (&&Look, &&Look)| Match::best(a, &[b.relief]).map_or(0.0, |best| best.cosine);
    let pairs = |lag: usize| looks.iter().zip(looks.iter().skip(lag));
    let [near, far] =
        [3, looks.len() / 2].map(|lag| quantile(&in_order(pairs(lag).map(background)), 0.8));
    quantile(&in_order(pairs(3).map(whole)), 0.8) < 0.9 && near < 0.99 && far < near - 0.02
}

fn in_order(values: impl Iterator<Item = f32>) -> Vec<f32> {
    sorted(&values.collect::<Vec<_>>())
}

/// Each limit is the further of two: the least effect beyond what the reference showed, and the
/// reach of chance, if what lasts for a hold is taken to have a normal tail.
fn band(
    measure: Measure,
    values: &[f32],
    sustained: &[f32],
    trim: f64,
    limits: Limits,
    seconds: f32,
) -> Band {
    let (all, lasting) = (sorted(values), sorted(sustained));
    let usual = quantile(&all, 0.5);
    let independent = LazyCell::new(|| Dependence::of(values).effective(values.len()) as f32);
    let reach = |side: f32| {
        let toward = |sorted: &[f32], share: f64| {
            side * (quantile(sorted, if side > 0.0 { share } else { 1.0 - share }) - usual)
        };
        let bulk = toward(&all, 1.0 - trim);
        match limits {
            Limits::Core => bulk + measure.least_effect(),
            Limits::Wide { budget } => {
                // 1.28 deviations from the middle to the 90th percentile.
                let deviation = (toward(&lasting, 0.9) - toward(&lasting, 0.5)) / 1.28;
                let chance = deviation * deviations(*independent, seconds, budget);
                // Likeness ends at 0, so its tail is short.
                let chance =
                    if measure == Measure::Likeness { chance.min(0.7 * usual) } else { chance };
                // The longer the reference, the less of healthy life lies beyond what it showed.
                let margin = measure.least_effect() * (0.5 + 0.5 * 100.0 / (100.0 + *independent));
                (bulk.max(toward(&lasting, 1.0)) + margin)
                    .max(chance)
                    .max(1.1 * measure.least_effect())
            }
        }
    };
    Band { low: usual - reach(-1.0), usual, high: usual + reach(1.0) }
}

/// How many deviations out a limit must be for all measures together to keep the budget.
fn deviations(independent: f32, seconds: f32, budget: f32) -> f32 {
    const MONTH: f32 = 30.0 * 86_400.0;
    let chances = independent * MONTH / seconds.max(1.0) * MEASURES as f32;
    // Rice: a smooth normal process crosses z about exp(−z² / 2) times for each independent look.
    (2.0 * (chances / budget).max(2.0).ln()).sqrt()
}
