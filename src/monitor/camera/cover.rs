//! Finds a patch of the picture that something hides.

use super::look::{CODES_A_STOP, Look};
use super::measure::ranked;
use super::relief::TileSums;
use crate::baseline::camera::CameraNormal;
use crate::frame::{COLUMNS, TILE_SIDE, TILES};

const ACROSS: usize = COLUMNS / TILE_SIDE;
/// The top row of tiles, and the left column.
const ROW: u64 = 0xff;
const COLUMN: u64 = 0x0101_0101_0101;
/// How far beyond its bands a tile's level, and its detail, must be to count as changed.
const LEVEL_MARGIN: i32 = (0.45 * CODES_A_STOP) as i32;
const DETAIL_MARGIN: i32 = (0.55 * CODES_A_STOP) as i32;
/// The energy of a tile's relief below which it has no edge to recognize.
const PLAIN: i32 = 16 * 7 * 7;

/// Sets of tiles, a bit each.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cover {
    /// The largest connected patch that is unlike the normal.
    pub patch: u64,
    /// Tiles whose edges are where they belong, and those that should have such edges.
    pub matched: u64,
    pub edged: u64,
    /// Tiles whose level and detail are as usual.
    pub intact: u64,
    /// How much brighter than usual the tiles in plain view are, in codes.
    pub exposure: i32,
}

impl Cover {
    pub fn find(
        look: &Look,
        normal: &CameraNormal,
        shared: &TileSums,
        expected: &TileSums,
    ) -> Self {
        let tiles_where = |test: &dyn Fn(usize) -> bool| {
            (0..TILES).fold(0, |set, tile| set | u64::from(test(tile)) << tile) & look.open
        };
        let edged = tiles_where(&|tile| expected[tile] > PLAIN);
        // A cosine over 0.7, in integers.
        let matched = edged
            & tiles_where(&|tile| {
                let (shared, norms) = (
                    i64::from(shared[tile]),
                    i64::from(expected[tile]) * i64::from(look.energy[tile]),
                );
                shared > 0 && 2 * shared * shared > norms
            });
        let level = |tile: usize| i32::from(look.levels()[tile]);
        let flat = tiles_where(&|tile| {
            i32::from(look.detail[tile]) + DETAIL_MARGIN < i32::from(normal.tile(tile).least_detail)
        });

        let in_view = [matched & !flat, look.open & !flat, look.open];
        let in_view =
            in_view.into_iter().find(|tiles| tiles.count_ones() >= 4).unwrap_or(look.open);
        let gains: [u8; TILES] = core::array::from_fn(|tile| {
            let gain = 128 + level(tile) - i32::from(normal.tile(tile).level[1]);
            if in_view >> tile & 1 == 1 { gain.clamp(0, 255) as u8 } else { u8::MAX }
        });
        let exposure = i32::from(ranked(&gains, in_view.count_ones() as usize / 2)) - 128;
        let shifted = tiles_where(&|tile| {
            let [low, _, high] = normal.tile(tile).level.map(i32::from);
            // On a plain wall a shadow cannot be told from a cover, so it takes more.
            let margin = LEVEL_MARGIN + LEVEL_MARGIN / 2 * i32::from(edged >> tile & 1 == 0);
            !(low - margin..=high + margin).contains(&(level(tile) - exposure))
        });
        let changed = (flat | shifted) & !matched;
        Self {
            patch: largest_patch(changed),
            matched,
            edged,
            intact: look.open & !(flat | shifted),
            exposure,
        }
    }
}

impl Cover {
    /// Whether the edges along one side of the picture are where they belong.
    pub fn holds_a_side(&self) -> bool {
        [ROW, ROW << (TILES - 2 * ACROSS)]
            .map(|row| row | row << ACROSS)
            .into_iter()
            .chain([3 * COLUMN, (3 * COLUMN) << (ACROSS - 2)])
            .any(|side| self.holds(side))
    }

    /// Whether that is so along any one row, such as a skyline.
    pub fn holds_a_row(&self) -> bool {
        (0..TILES).step_by(ACROSS).any(|first| self.holds(ROW << first))
    }

    fn holds(&self, tiles: u64) -> bool {
        let matched = (self.matched & tiles).count_ones();
        matched >= 4 && 3 * matched >= 2 * (self.edged & tiles).count_ones()
    }
}

/// A set of tiles with its neighbours on four sides.
pub(super) fn grown(tiles: u64) -> u64 {
    let sideways = (tiles << 1 & !COLUMN) | (tiles & !COLUMN) >> 1;
    (tiles | sideways | tiles << ACROSS | tiles >> ACROSS) & ((1 << TILES) - 1)
}

pub(super) fn largest_patch(mut tiles: u64) -> u64 {
    let mut largest = 0u64;
    while tiles != 0 {
        let (mut patch, mut before) = (1 << tiles.trailing_zeros(), 0);
        while patch != before {
            (before, patch) = (patch, grown(patch) & tiles);
        }
        tiles &= !patch;
        largest = core::cmp::max_by_key(largest, patch, |patch| patch.count_ones());
    }
    largest
}
