//! Where a picture has edges, in a form that light does not change.

use super::measure::byte;
use crate::baseline::camera::Relief;
use crate::frame::{COLUMNS, IGNORED, ROWS, Sketch, TILE_SIDE, TILES};

/// The code of a flat point, and how far an edge can take a code from it.
pub(crate) const FLAT: u8 = 128;
pub(super) const LIMIT: f32 = 63.0;

pub(crate) type TileSums = [i32; TILES];

/// Sums over the points of each tile that are not ignored.
pub(super) struct Survey {
    pub points: [u16; TILES],
    pub levels: [u16; TILES],
    /// Of how far each point stands out from its four neighbours, fourfold.
    pub edges: [u16; TILES],
}

/// Fills in the relief. Strong edges saturate, so that a faint ground counts beside a bright lamp.
pub(super) fn survey(sketch: &Sketch, relief: &mut Relief) -> Survey {
    let mut survey = Survey { points: [0; TILES], levels: [0; TILES], edges: [0; TILES] };
    let mut columns = [[0u16; COLUMNS]; 3];
    for (y, codes) in relief.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
        let (up, row, down) =
            (&sketch[y.saturating_sub(1)], &sketch[y], &sketch[(y + 1).min(ROWS - 1)]);
        let (mut left, mut right) = (*row, *row);
        left[1..].copy_from_slice(&row[..COLUMNS - 1]);
        right[..COLUMNS - 1].copy_from_slice(&row[1..]);
        for x in 0..COLUMNS {
            let whole = row[x].min(up[x]).min(down[x]).min(left[x]).min(right[x]) != IGNORED;
            let around =
                i16::from(up[x]) + i16::from(down[x]) + i16::from(left[x]) + i16::from(right[x]);
            let edge = if whole { 4 * i16::from(row[x]) - around } else { 0 };
            let knee = f32::from(around + 48) * 0.04;
            codes[x] =
                byte(f32::from(FLAT) + LIMIT * f32::from(edge) / (f32::from(edge.abs()) + knee));
            columns[0][x] += u16::from(row[x] != IGNORED);
            columns[1][x] += u16::from(row[x]);
            columns[2][x] += edge.unsigned_abs();
        }
        if y % TILE_SIDE == TILE_SIDE - 1 {
            let first = y / TILE_SIDE * (COLUMNS / TILE_SIDE);
            for (tiles, columns) in [&mut survey.points, &mut survey.levels, &mut survey.edges]
                .into_iter()
                .zip(&mut columns)
            {
                for (tile, four) in
                    tiles[first..].iter_mut().zip(columns.as_chunks::<TILE_SIDE>().0)
                {
                    *tile = four.iter().sum();
                }
                columns.fill(0);
            }
        }
    }
    survey
}

#[inline]
fn product(a: u8, b: u8) -> i32 {
    i32::from((a ^ FLAT) as i8).wrapping_mul(i32::from((b ^ FLAT) as i8))
}

/// The sum of products of two reliefs.
pub(crate) fn dot(a: &Relief, b: &Relief) -> i32 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.wrapping_add(product(a, b)))
}

/// The same, tile by tile.
pub(super) fn products(a: &Relief, b: &Relief) -> TileSums {
    const BAND: usize = COLUMNS * TILE_SIDE;
    let mut sums = [0; TILES];
    let bands = a.as_chunks::<BAND>().0.iter().zip(b.as_chunks::<BAND>().0);
    for ((a, b), sums) in bands.zip(sums.as_chunks_mut::<{ COLUMNS / TILE_SIDE }>().0) {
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
