//! Where a picture has edges, in a form that light does not change.

use fearless_simd::{Simd, dispatch, i16x16, i32x8, prelude::*, u8x32};

use super::measure::nearest_byte;
use crate::baseline::camera::Relief;
use crate::frame::{COLUMNS, IGNORED, ROWS, Sketch, TILE_SIDE, TILES, simd_level};

/// The code of a flat point, and how far an edge can take a code from it.
const FLAT: u8 = 128;
pub(super) const LIMIT: f32 = 63.0;
const TILES_ACROSS: usize = COLUMNS / TILE_SIDE;

pub(crate) type TileSums = [i32; TILES];

/// Sums over the points of each tile that are not ignored.
pub(super) struct Survey {
    pub points: [u16; TILES],
    pub levels: [u16; TILES],
    /// Of how far each point stands out from its four neighbours, fourfold.
    pub edges: [u16; TILES],
}

/// Fills in the relief: each point with its neighbours, less the points beyond those. That is coarse
/// enough to bear a swaying mount. Strong edges saturate, so a faint ground counts beside a lamp.
pub(super) fn survey(sketch: &Sketch, has_ignored: bool, relief: &mut Relief) -> Survey {
    dispatch!(simd_level(), _ => survey_inline(sketch, has_ignored, relief))
}

#[inline(always)]
fn survey_inline(sketch: &Sketch, has_ignored: bool, relief: &mut Relief) -> Survey {
    let mut survey = Survey { points: [0; TILES], levels: [0; TILES], edges: [0; TILES] };
    let mut columns = [[0u16; COLUMNS]; 3];
    for (y, codes) in relief.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
        let [above, up, down, below] =
            [-2, -1, 1, 2].map(|dy| &sketch[y.saturating_add_signed(dy).min(ROWS - 1)]);
        let mut row = [sketch[y][0]; COLUMNS + 4];
        row[2..][..COLUMNS].copy_from_slice(&sketch[y]);
        row[COLUMNS + 2..].fill(sketch[y][COLUMNS - 1]);
        for x in 0..COLUMNS {
            let (point, near, far) = (
                row[x + 2],
                [up[x], down[x], row[x + 1], row[x + 3]],
                [above[x], below[x], row[x], row[x + 4]],
            );
            let least = |[a, b, c, d]: [u8; 4]| a.min(b).min(c.min(d));
            let whole = !has_ignored || point.min(least(near)).min(least(far)) != IGNORED;
            let sum =
                |[a, b, c, d]: [u8; 4]| i16::from(a) + i16::from(b) + i16::from(c) + i16::from(d);
            let (own, near, far) = (4 * i16::from(point), sum(near), sum(far));
            let (edge, broad) = if whole { (own - near, own + near - 2 * far) } else { (0, 0) };
            let knee = f32::from(near + 48) * 0.08;
            codes[x] = nearest_byte(
                f32::from(FLAT) + LIMIT * f32::from(broad) / (f32::from(broad.abs()) + knee),
            );
            columns[0][x] += u16::from(whole);
            columns[1][x] += if whole { u16::from(point) } else { 0 };
            columns[2][x] += edge.unsigned_abs();
        }
        if y % TILE_SIDE == TILE_SIDE - 1 {
            let sums = [&mut survey.points, &mut survey.levels, &mut survey.edges];
            for (tiles, columns) in sums.into_iter().zip(&mut columns) {
                let tiles = &mut tiles[y / TILE_SIDE * TILES_ACROSS..];
                for (tile, four) in tiles.iter_mut().zip(columns.as_chunks::<TILE_SIDE>().0) {
                    *tile = four.iter().sum();
                }
                columns.fill(0);
            }
        }
    }
    survey
}

#[inline(always)]
fn product(a: u8, b: u8) -> i32 {
    i32::from((a ^ FLAT) as i8).wrapping_mul(i32::from((b ^ FLAT) as i8))
}

/// For CPUs without vectors, whose builds unroll nothing by themselves.
#[inline(always)]
fn four_products((&[a, b, c, d], &[w, x, y, z]): (&[u8; 4], &[u8; 4])) -> i32 {
    let height = |code: u8| i32::from(code) - i32::from(FLAT);
    height(a) * height(w) + height(b) * height(x) + height(c) * height(y) + height(d) * height(z)
}

/// The products of two rows, summed by tile.
#[inline(always)]
fn row_products<S: Simd>(simd: S, a: &[u8; COLUMNS], b: &[u8; COLUMNS]) -> i32x8<S> {
    let a: i16x16<S> = (u8x32::from_slice(simd, a) ^ FLAT).bitcast();
    let b: i16x16<S> = (u8x32::from_slice(simd, b) ^ FLAT).bitcast();
    (a << 8 >> 8).pairwise_dot_product(b << 8 >> 8) + (a >> 8).pairwise_dot_product(b >> 8)
}

/// The same over several rows.
#[inline(always)]
fn column_products<S: Simd>(simd: S, a: &[[u8; COLUMNS]], b: &[[u8; COLUMNS]]) -> i32x8<S> {
    let mut sums = i32x8::splat(simd, 0);
    for (a, b) in a.iter().zip(b) {
        sums += row_products(simd, a, b);
    }
    sums
}

/// The sum of products of two reliefs, or of parts of them.
pub(super) fn dot(a: &[u8], b: &[u8]) -> i32 {
    let len = a.len().min(b.len());
    let ((rows_a, rest_a), (rows_b, rest_b)) =
        (a[..len].as_chunks::<COLUMNS>(), b[..len].as_chunks::<COLUMNS>());
    let add = |sum: i32, (&a, &b)| sum.wrapping_add(product(a, b));
    let mut sum = rest_a.iter().zip(rest_b).fold(0, add);
    if simd_level().is_fallback() {
        let [a, b] = [rows_a, rows_b].map(|rows| rows.as_flattened().as_chunks().0.as_chunks().0);
        for ([a, b], [x, y]) in a.iter().zip(b) {
            sum += four_products((a, x));
            sum += four_products((b, y));
        }
        return sum;
    }
    sum + dispatch!(simd_level(), simd => column_products(simd, rows_a, rows_b).reduce_sum())
}

/// The same, tile by tile.
pub(crate) fn products(a: &Relief, b: &Relief) -> TileSums {
    const BAND: usize = COLUMNS * TILE_SIDE;
    let mut sums = [0; TILES];
    let bands = a.as_chunks::<BAND>().0.iter().zip(b.as_chunks::<BAND>().0);
    for ((a, b), sums) in bands.zip(sums.as_chunks_mut::<TILES_ACROSS>().0) {
        let (a, b) = (a.as_chunks::<COLUMNS>().0, b.as_chunks::<COLUMNS>().0);
        if simd_level().is_fallback() {
            for (a, b) in a.iter().zip(b) {
                let fours = a.as_chunks().0.iter().zip(b.as_chunks().0);
                sums.iter_mut().zip(fours).for_each(|(sum, fours)| *sum += four_products(fours));
            }
        } else {
            dispatch!(simd_level(), simd => column_products(simd, a, b).store_slice(sums));
        }
    }
    sums
}

/// Whether a picture's edges match clearly better a little to one side than where they are.
pub(super) fn is_displaced(picture: &Relief, normal: &Relief) -> bool {
    const REACH: [isize; 2] = [6, 4];
    // Rows wrap into each other at the sides, which costs a little of the match.
    let shared = |[dx, dy]: [isize; 2]| match dy * COLUMNS as isize + dx {
        offset if offset < 0 => dot(&picture[offset.unsigned_abs()..], normal),
        offset => dot(picture, &normal[offset.unsigned_abs()..]),
    };
    let norms = libm::sqrtf(dot(picture, picture) as f32 * dot(normal, normal) as f32);
    let needed = (0.35 * norms).max(shared([0, 0]) as f32 + 0.12 * norms);
    let best_around = |[x, y]: [isize; 2], [across, down]: [isize; 2], step: isize| {
        let mut best = (i32::MIN, [x, y]);
        for dy in -down..down + 1 {
            for dx in -across..across + 1 {
                let offset = [x + dx * step, y + dy * step];
                let sum = shared(offset);
                if sum > best.0 {
                    best = (sum, offset);
                }
            }
        }
        best
    };
    // Every other offset first, then the neighbours of the best.
    let best = || best_around(best_around([0, 0], REACH.map(|reach| reach / 2), 2).1, [1, 1], 1).0;
    needed < norms && best() as f32 > needed
}
