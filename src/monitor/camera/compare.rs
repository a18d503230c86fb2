//! A picture beside one normal.

use super::cover::Cover;
use super::look::{Look, PALETTE_UNIT};
use super::measure::{Measure, Measures, ranked};
use super::relief::{self, TileSums};
use crate::baseline::camera::{CameraNormal, Palette, Relief};
use crate::frame::{FEATURES, TILES};

/// The relief of a normal that is most like a picture's.
#[derive(Clone, Copy)]
pub(crate) struct Match<'a> {
    pub relief: &'a Relief,
    pub cosine: f32,
}

impl<'a> Match<'a> {
    /// `None` only if there are no reliefs.
    pub fn best(look: &Look, reliefs: &'a [Relief]) -> Option<Self> {
        let energy = look.energy.iter().sum::<i32>() as f32;
        let matches = reliefs.iter().map(|relief| {
            let norms = libm::sqrtf(energy * relief::dot(relief, relief) as f32);
            Self { relief, cosine: relief::dot(&look.relief, relief) as f32 / norms.max(1.0) }
        });
        matches.max_by(|a, b| a.cosine.total_cmp(&b.cosine))
    }
}

/// All measures of a picture, those that need a normal included.
pub(crate) struct Comparison<'a> {
    pub relief: &'a Relief,
    pub measures: Measures,
    pub cover: Cover,
}

impl<'a> Comparison<'a> {
    pub fn new(look: &Look, normal: &CameraNormal, best: Match<'a>) -> Self {
        let (shared, expected) = (
            relief::products(&look.relief, best.relief),
            relief::products(best.relief, best.relief),
        );
        let cover = Cover::find(look, normal, &shared, &expected);
        let mut measures = look.measures;
        measures[Measure::Likeness] = likeness(&look.energy, &shared, &expected);
        measures[Measure::Cover] =
            cover.patch.count_ones() as f32 / look.open.count_ones().max(1) as f32;
        let palettes = normal.palettes().iter();
        measures[Measure::Layout] =
            palettes.clone().map(|palette| layout(look, palette)).fold(-1.0, f32::max);
        let nearest = palettes.min_by_key(|palette| {
            squared_distance(&look.palette[..FEATURES], &palette[..FEATURES])
        });
        measures[Measure::Novelty] = nearest.map_or(0.0, |palette| novelty(look, palette));
        Self { relief: best.relief, measures, cover }
    }
}

/// Edges that the picture has gained, such as those of a passing car, do not count against it,
/// and nor does a loss of strength that all its edges share.
fn likeness(energy: &TileSums, shared: &TileSums, expected: &TileSums) -> f32 {
    let [energy, shared, expected] =
        [energy, shared, expected].map(|sums| sums.iter().sum::<i32>() as f32);
    (shared / libm::sqrtf(expected * energy.min(expected)).max(1.0)).min(1.0)
}

/// Pearson's correlation, which no change of exposure or contrast moves much.
fn layout(look: &Look, palette: &Palette) -> f32 {
    let mut sums = [0i32; 5];
    for (&a, &b) in look.levels().iter().zip(&palette[FEATURES..]) {
        let (a, b) = (i32::from(a), i32::from(b));
        sums = [sums[0] + a, sums[1] + b, sums[2] + a * a, sums[3] + b * b, sums[4] + a * b];
    }
    let [a, b, aa, bb, ab] = sums;
    let spread = |product: i32, x: i32, y: i32| (TILES as i32 * product - x * y) as f32;
    spread(ab, a, b) / libm::sqrtf(spread(aa, a, a) * spread(bb, b, b)).max(1.0)
}

/// The distance that four of the nine cells reach, so that one person or car is no new scene.
fn novelty(look: &Look, palette: &Palette) -> f32 {
    const MOMENTS: usize = FEATURES / 9;
    let cells: [u8; 9] = core::array::from_fn(|cell| {
        let span = cell * MOMENTS..(cell + 1) * MOMENTS;
        libm::sqrtf(
            squared_distance(&look.palette[span.clone()], &palette[span]) as f32 / MOMENTS as f32,
        ) as u8
    });
    f32::from(ranked(&cells, 5)) / PALETTE_UNIT
}

pub(crate) fn squared_distance(a: &[u8], b: &[u8]) -> u32 {
    a.iter().zip(b).map(|(&a, &b)| u32::from(a.abs_diff(b)).pow(2)).sum()
}
