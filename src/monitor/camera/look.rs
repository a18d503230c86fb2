//! What can be said of a picture without a baseline.

use fearless_simd::dispatch;

use super::measure::{Measure, Measures, byte, ranked, stops};
use super::relief::{self, TileSums};
use crate::baseline::camera::{Palette, Relief};
use crate::frame::{FEATURES, Fingerprint, IGNORED, Sketch, TILES, Texture, simd_level};

/// Codes in one stop, for the levels and detail of tiles.
pub(crate) const CODES_A_STOP: f32 = 24.0;
/// The code of a colour moment that equals the picture's mean level.
pub(crate) const PALETTE_UNIT: f32 = 64.0;
/// Added to a level before a ratio is taken, since near black a step of 1 is a large one.
pub(crate) const PEDESTAL: f32 = 6.0;

/// A fingerprint, made ready for comparison.
#[derive(Clone)]
pub(crate) struct Look {
    /// Those that need a normal are 0.
    pub measures: Measures,
    pub relief: Relief,
    /// The relief's squares, summed by tile.
    pub energy: TileSums,
    pub palette: Palette,
    /// Each tile's coarse detail, relative to its level.
    pub detail: [u8; TILES],
    /// A bit for each tile that is not ignored.
    pub open: u64,
}

#[cfg(feature = "agent")]
impl crate::baseline::camera::CameraNormal<'_> {
    /// The usual mean luma, from 0 to 1.
    pub fn brightness(&self) -> f32 {
        (self.band(Measure::Level as usize).usual.exp2() - PEDESTAL).max(0.0) / 255.0
    }
}

impl Measures {
    /// The measures of a picture on its own. Those that need a normal are 0.
    pub fn of(fingerprint: &Fingerprint) -> Self {
        Look::of(fingerprint).measures
    }
}

impl Look {
    #[inline(never)] // Its stack is then free again for the diagnosis.
    pub fn of(fingerprint: &Fingerprint) -> Self {
        dispatch!(simd_level(), _ => Self::of_inline(fingerprint))
    }

    #[inline(always)]
    fn of_inline(fingerprint: &Fingerprint) -> Self {
        let sketch = &fingerprint.sketch;
        let mut measures = Measures::default();
        let (mean, has_ignored) = exposure(sketch, &mut measures);
        color(fingerprint, &mut measures);

        let mut relief = [0; size_of::<Relief>()];
        let survey = relief::survey(sketch, has_ignored, &mut relief);
        let energy = relief::products(&relief, &relief);
        let mut palette = [0; size_of::<Palette>()];
        for (code, moment) in palette.iter_mut().zip(fingerprint.moments()) {
            *code = byte(moment * (255.0 * PALETTE_UNIT / (mean + 2.0 * PEDESTAL)));
        }
        let (mut detail, mut open) = ([0; TILES], 0);
        let (mut levels, mut coarse) = ([0.0; TILES], [0.0; TILES]);
        for tile in 0..TILES {
            let points = f32::from(survey.points[tile].max(1));
            levels[tile] = f32::from(survey.levels[tile]) / points + PEDESTAL;
            coarse[tile] = f32::from(survey.edges[tile]) / points + 1.0;
            palette[FEATURES + tile] = byte(stops(levels[tile]) * CODES_A_STOP);
            detail[tile] = byte((stops(coarse[tile] / levels[tile]) + 8.5) * CODES_A_STOP);
        }
        for (tile, &points) in survey.points.iter().enumerate() {
            open |= u64::from(points >= 6) << tile;
        }
        let points: u32 = survey.points.iter().map(|&points| u32::from(points)).sum();
        measures[Measure::Structure] =
            libm::sqrtf(energy.iter().sum::<i32>() as f32 / points.max(1) as f32) / relief::LIMIT;
        texture(fingerprint.tiles.as_flattened(), &levels, &coarse, open, &mut measures);
        Self { measures, relief, energy, palette, detail, open }
    }

    pub fn levels(&self) -> &[u8] {
        &self.palette[FEATURES..]
    }

    pub fn is_black(&self) -> bool {
        self.measures[Measure::Highlights] < stops(14.0 + PEDESTAL)
    }

    /// Black, white or featureless, so that nothing but that can be told of it.
    pub fn is_blank(&self) -> bool {
        let measures = &self.measures;
        self.is_black()
            || measures[Measure::Clipped] > 0.9
            || measures[Measure::Contrast] < stops(0.05)
    }
}

/// Returns the mean level, and whether any point is ignored.
fn exposure(sketch: &Sketch, measures: &mut Measures) -> (f32, bool) {
    const WHITE: usize = 248;
    let points = sketch.as_flattened();
    let mut histogram = [0u16; 256];
    let mut sum = 0;
    for &point in points {
        histogram[usize::from(point)] += 1;
        sum += u32::from(point);
    }
    let count =
        (points.len() as u16 - core::mem::take(&mut histogram[usize::from(IGNORED)])).max(1);
    let past_twentieth = |sum: &mut u16, &more: &u16| {
        *sum += more;
        (*sum <= count / 20).then_some(())
    };
    let shadows = histogram.iter().scan(0, past_twentieth).count() as f32;
    let highlights =
        (255.0 - histogram.iter().rev().scan(0, past_twentieth).count() as f32).max(0.0);
    let mean = sum as f32 / f32::from(count);
    measures[Measure::Level] = stops(mean + PEDESTAL);
    measures[Measure::Highlights] = stops(highlights + PEDESTAL);
    measures[Measure::Clipped] =
        f32::from(histogram[WHITE..].iter().sum::<u16>()) / f32::from(count);
    measures[Measure::Contrast] =
        stops(((highlights - shadows).max(0.0) + 1.0) / (highlights + PEDESTAL));
    (mean, usize::from(count) < points.len())
}

/// Of the whole picture's mean colour.
fn color(fingerprint: &Fingerprint, measures: &mut Measures) {
    let mean = |channel: usize| {
        fingerprint.cells.iter().map(|cell| cell[channel][0]).sum::<f32>() * (255.0 / 9.0)
    };
    let [red, green, blue] = [0, 1, 2].map(|channel| stops(mean(channel) + PEDESTAL));
    measures[Measure::Warmth] = red - blue;
    measures[Measure::Green] = green - (red + blue) / 2.0;
}

#[inline(always)]
fn texture(
    tiles: &[Texture],
    levels: &[f32; TILES],
    coarse: &[f32; TILES],
    open: u64,
    measures: &mut Measures,
) {
    /// The bend of noise with a deviation of 2 levels. Less than that is no fault.
    const FAINT_NOISE: f32 = 24.0;
    let telling: [bool; TILES] = core::array::from_fn(|tile| open >> tile & 1 == 1);
    let rank = telling.iter().filter(|&&telling| telling).count() / 5;
    let mut codes = [[0; TILES]; 3];
    for (tile, texture) in tiles.iter().enumerate().take(TILES) {
        for (codes, value) in
            codes.iter_mut().zip([texture.bend[0], texture.bend[1], texture.grain])
        {
            codes[tile] = if telling[tile] { byte(stops(value + 1.0) * 12.0) } else { u8::MAX };
        }
    }
    let floors = codes.map(|codes| match ranked(&codes, rank) {
        u8::MAX => 0.0,
        code => libm::expf(f32::from(code) * (core::f32::consts::LN_2 / 12.0)) - 1.0,
    });
    measures[Measure::NoiseAcross] = stops(floors[0] + FAINT_NOISE);
    measures[Measure::NoiseDown] = stops(floors[1] + FAINT_NOISE);
    measures[Measure::Grain] = stops(floors[2] + FAINT_NOISE);
    for (axis, measure) in [Measure::SharpAcross, Measure::SharpDown].into_iter().enumerate() {
        measures[measure] = sharpness(tiles, levels, axis, floors[axis]);
    }
    let fine = |tile: usize| {
        stops(
            (tiles[tile].bend[0] + tiles[tile].bend[1] + 2.0) / (coarse[tile] * coarse[tile] + 4.0),
        )
    };
    let counted = || (0..TILES).filter(|&tile| telling[tile]);
    measures[Measure::Fineness] =
        counted().map(fine).sum::<f32>() / (2 * counted().count().max(1)) as f32;
}

/// Each tile with an edge has one vote, so a crisp overlay cannot hide a blurred scene. The noise
/// is taken out first, since a sensor adds it after the lens has blurred.
#[inline(always)]
fn sharpness(tiles: &[Texture], levels: &[f32; TILES], axis: usize, noise: f32) -> f32 {
    let (mut votes, mut weights) = ([0.0; TILES], [0.0; TILES]);
    for (tile, texture) in tiles.iter().enumerate().take(TILES) {
        let slope = (texture.slope[axis] - noise / 3.0).max(0.0);
        let bend = (texture.bend[axis] - noise).max(0.0);
        let faint = levels[tile] * levels[tile] * 0.002 + noise;
        weights[tile] = slope / (slope + faint);
        votes[tile] = weights[tile] * libm::sqrtf((bend / (slope + 0.5)).min(3.0));
    }
    stops((votes.iter().sum::<f32>() + 0.05) / (weights.iter().sum::<f32>() + 0.5) + 0.05)
}
