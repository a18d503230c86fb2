//! Where a picture has edges, in a form that light does not change.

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

/// The sum of products of two reliefs, or of parts of them.
pub(super) fn dot(a: &[u8], b: &[u8]) -> i32 {
    let (mut a, mut b, mut sum) = (a, b, 0);
    if simd_level().is_fallback() {
        let done = a.len().min(b.len()) / 4 * 4;
        for fours in a.as_chunks().0.iter().zip(b.as_chunks().0) {
            sum += four_products(fours);
        }
        (a, b) = (&a[done..], &b[done..]);
    }
    a.iter().zip(b).fold(sum, |sum, (&a, &b)| sum.wrapping_add(product(a, b)))
}

/// The same, tile by tile.
pub(super) fn products(a: &Relief, b: &Relief) -> TileSums {
    const BAND: usize = COLUMNS * TILE_SIDE;
    let mut sums = [0; TILES];
    let bands = a.as_chunks::<BAND>().0.iter().zip(b.as_chunks::<BAND>().0);
    for ((a, b), sums) in bands.zip(sums.as_chunks_mut::<TILES_ACROSS>().0) {
        if simd_level().is_fallback() {
            for (a, b) in a.as_chunks::<COLUMNS>().0.iter().zip(b.as_chunks::<COLUMNS>().0) {
                let fours = a.as_chunks().0.iter().zip(b.as_chunks().0);
                sums.iter_mut().zip(fours).for_each(|(sum, fours)| *sum += four_products(fours));
            }
            continue;
        }
        let mut columns = [0i32; COLUMNS];
        for (x, column) in columns.iter_mut().enumerate() {
            *column = (0..TILE_SIDE).map(|y| product(a[y * COLUMNS + x], b[y * COLUMNS + x])).sum();
        }
        for (sum, four) in sums.iter_mut().zip(columns.as_chunks::<TILE_SIDE>().0) {
            *sum = four.iter().sum();
        }
    }
    sums
}

/// Whether a picture's edges match clearly better a little to one side than where they are.
pub(super) fn is_displaced(picture: &Relief, normal: &Relief) -> bool {
    const REACH: [isize; 2] = [6, 4];
    const PIECE: usize = 2 * COLUMNS;
    const PIECES: usize = ROWS / 2;
    // The squares from each piece onward.
    let [picture_left, normal_left] = [picture, normal].map(|relief| {
        let mut left = [0; PIECES + 1];
        for (index, piece) in relief.as_chunks::<PIECE>().0.iter().enumerate().rev() {
            left[index] = left[index + 1] + dot(piece, piece);
        }
        left
    });
    let norms = libm::sqrtf(picture_left[0] as f32 * normal_left[0] as f32);
    let needed = (0.35 * norms).max(dot(picture, normal) as f32 + 0.12 * norms) as i32;
    // Rows wrap into each other at the sides, which costs a little of the match.
    let matches = |offset: isize| {
        let starts = [(-offset).max(0) as usize, offset.max(0) as usize];
        let mut shared = 0;
        for done in (0..picture.len() - offset.unsigned_abs()).step_by(PIECE) {
            let (a, b) = (starts[0] + done, starts[1] + done);
            // Cauchy-Schwarz: most offsets are soon past saving.
            let lacking = i64::from((needed - shared).max(0));
            let most = i64::from(picture_left[a / PIECE]) * i64::from(normal_left[b / PIECE]);
            if lacking * lacking > most {
                return false;
            }
            shared += dot(&picture[a..picture.len().min(a + PIECE)], &normal[b..]);
        }
        shared > needed
    };
    let mut rows = (-REACH[1]..REACH[1] + 1).map(|dy| dy * COLUMNS as isize);
    rows.any(|row| (-REACH[0]..REACH[0] + 1).any(|dx| matches(row + dx)))
}
