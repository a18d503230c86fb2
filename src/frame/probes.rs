//! The sketch and the texture, from three lines of luma for each row of the sketch.

use core::ops::Range;

use fearless_simd::{Level, dispatch, i16x16, i16x32, i32x16, prelude::*, u8x32, u8x64, u16x16};

use super::fingerprint::{COLUMNS, Fingerprint, IGNORED, ROWS, TILE_SIDE, Texture};
use super::layout::Channel;
use super::luma::{self, Line};
use super::scanner::Strip;
use super::vector::{first_lanes, load, store};

const TILES_ACROSS: usize = COLUMNS / TILE_SIDE;
/// The most points of a line that go into a tile's texture, and into a point of the sketch.
const TILE_WINDOW: usize = luma::MARGIN;
const SKETCH_WINDOW: usize = 8;
/// Pixels in a run from which grain is measured.
const GRAIN_RUN: usize = 10;
/// The channel that each probe of a tile measures grain in, and how often each has its turn.
const GRAIN_CHANNELS: [usize; TILE_SIDE] = [0, 1, 0, 2];
const GRAIN_TURNS: [f32; 3] = [2.0, 1.0, 1.0];

/// The state of the probes while a frame goes by. It holds three short lines, never a frame.
pub(super) struct Probes {
    lines: [Line; 3],
    /// The next probe to finish, and the next row that has not been read.
    next: usize,
    unread: usize,
    /// Probes that have gone into each tile of the current row of tiles.
    counts: [u8; TILES_ACROSS],
    geometry: Geometry,
}

/// Where the probes of one frame size look.
#[derive(Default)]
struct Geometry {
    halvings: usize,
    /// Rows from the middle line of a probe to the other two.
    reach: usize,
    tiles: [Window; TILES_ACROSS],
    points: [Window; COLUMNS],
}

/// Some neighbouring points of a line.
#[derive(Clone, Copy, Default)]
struct Window {
    start: u16,
    len: u16,
}

impl Window {
    /// Up to `most` points in the middle of part `index` of `parts`.
    fn new(points: usize, index: usize, parts: usize, most: usize) -> Self {
        let (start, end) = (index * points / parts, (index + 1) * points / parts);
        let len = (end - start).clamp(1, most);
        Self { start: (start + (end - start).saturating_sub(len) / 2) as u16, len: len as u16 }
    }

    /// The pixels that it reads, with its two neighbours.
    fn columns(self, halvings: usize) -> Range<usize> {
        usize::from(self.start.saturating_sub(1)) << halvings
            ..usize::from(self.start + self.len + 1) << halvings
    }
}

impl Probes {
    pub fn new() -> Self {
        let lines = [[0; size_of::<Line>()]; 3];
        Self { lines, next: 0, unread: 0, counts: [0; TILES_ACROSS], geometry: Geometry::default() }
    }

    pub fn resize(&mut self, width: usize, height: usize) {
        let halvings = luma::halvings(width);
        let points = width >> halvings;
        self.geometry = Geometry {
            halvings,
            // Short enough that the lines of two probes never interleave.
            reach: (1 << halvings).min(height / (3 * ROWS)).max(1).min((height - 1) / 2),
            tiles: core::array::from_fn(|i| Window::new(points, i, TILES_ACROSS, TILE_WINDOW)),
            points: core::array::from_fn(|i| Window::new(points, i, COLUMNS, SKETCH_WINDOW)),
        };
    }

    pub fn restart(&mut self) {
        (self.next, self.unread, self.counts) = (0, 0, [0; TILES_ACROSS]);
    }

    pub fn add(&mut self, level: Level, strip: &Strip, out: &mut Fingerprint) {
        dispatch!(level, simd => self.add_inline(simd, strip, out));
    }

    #[inline(always)]
    fn add_inline<S: Simd>(&mut self, simd: S, strip: &Strip, out: &mut Fingerprint) {
        let Geometry { halvings, reach, .. } = self.geometry;
        while self.next < ROWS {
            let middle = (2 * self.next + 1) * strip.height / (2 * ROWS);
            let middle = middle.clamp(reach, strip.height - 1 - reach);
            let rows = [middle - reach, middle, middle + reach];
            let slots = rows.map(|y| y / reach.max(1) % 3);
            for (y, slot) in rows.into_iter().zip(slots) {
                if y >= strip.rows.end {
                    return;
                }
                if y >= self.unread {
                    luma::read_line(simd.level(), strip, y, halvings, &mut self.lines[slot]);
                    self.unread = y + 1;
                }
            }
            self.measure(simd, strip, slots, rows[0]..rows[2] + 1, out);
            self.next += 1;
        }
    }

    #[inline(always)]
    fn measure<S: Simd>(
        &mut self,
        simd: S,
        strip: &Strip,
        slots: [usize; 3],
        rows: Range<usize>,
        out: &mut Fingerprint,
    ) {
        let lines = [&self.lines[slots[0]], &self.lines[slots[1]], &self.lines[slots[2]]];
        let Geometry { halvings, tiles, points, .. } = &self.geometry;
        let ignored = |window: &Window| {
            !strip.mask.is_empty() && strip.mask.touches(window.columns(*halvings), rows.clone())
        };
        let (gain, black) = strip.yuv.map_or((1.0, 0.0), |yuv| (yuv.weights[0][0], yuv.zero[0]));

        let sketch = &mut out.sketch[self.next];
        match simd.level().is_fallback() {
            true => plain_sketch_row(lines, points, gain, black, sketch),
            false => sketch_row(simd, lines, points, gain, black, sketch),
        }
        if !strip.mask.is_empty() {
            sketch
                .iter_mut()
                .zip(points)
                .filter(|(_, at)| ignored(at))
                .for_each(|(point, _)| *point = IGNORED);
        }

        let turn = self.next % TILE_SIDE;
        let channel = &strip.channels[GRAIN_CHANNELS[turn]];
        let grain_weight = grain_weight(strip, GRAIN_CHANNELS[turn]);
        // A strip may hold only the probe's last row.
        let row = strip.row(channel, rows.end - 1);
        let textures = &mut out.tiles[self.next / TILE_SIDE];
        for ((texture, window), count) in textures.iter_mut().zip(tiles).zip(&mut self.counts) {
            if !ignored(window) {
                let scale = gain * gain / f32::from(window.len);
                let [slope, bend] = match simd.level().is_fallback() {
                    true => plain_differences(lines, *window),
                    false => differences(simd, lines, *window),
                };
                let add = |sums: [f32; 2], [across, down]: [i32; 2]| {
                    [sums[0] + across as f32 * scale, sums[1] + down as f32 * scale]
                };
                (texture.slope, texture.bend) =
                    (add(texture.slope, slope), add(texture.bend, bend));
                let start = usize::from(window.start) << halvings;
                let columns = start..start + (usize::from(window.len) << halvings);
                texture.grain += grain(simd, channel, row, columns) * grain_weight;
                *count += 1;
            }
            if turn == TILE_SIDE - 1 {
                let share = 1.0 / f32::from(core::mem::take(count).max(1));
                let mean = |[across, down]: [f32; 2]| [across * share, down * share];
                let (slope, bend) = (mean(texture.slope), mean(texture.bend));
                *texture = Texture { slope, bend, grain: texture.grain * share };
            }
        }
    }
}

#[inline(always)]
fn sketch_row<S: Simd>(
    simd: S,
    lines: [&Line; 3],
    points: &[Window; COLUMNS],
    gain: f32,
    black: f32,
    out: &mut [u8; COLUMNS],
) {
    const EVEN_BYTES: u64 = 0x00ff_00ff_00ff_00ff;
    let mut blend: Line = [0; size_of::<Line>()];
    let mut x = 0;
    while x <= usize::from(points[COLUMNS - 1].start) + SKETCH_WINDOW {
        let [up, middle, down]: [u8x32<S>; 3] =
            [load(simd, lines[0], x), load(simd, lines[1], x), load(simd, lines[2], x)];
        store(luma::mean(luma::mean(up, down), middle), &mut blend, x);
        x += 32;
    }
    let (mut words, mut lens) = ([0u64; COLUMNS], [0; COLUMNS]);
    for ((word, len), window) in words.iter_mut().zip(&mut lens).zip(points) {
        let bytes = blend[usize::from(window.start).min(luma::MOST_POINTS) + 1..].first_chunk();
        *len = window.len;
        *word = u64::from_le_bytes(bytes.copied().unwrap_or_default());
    }
    for ((point, &word), &len) in out.iter_mut().zip(&words).zip(&lens) {
        // Sums the window's bytes within one register.
        let word = word << (u32::from(64u16.wrapping_sub(len.wrapping_mul(8))) % 64);
        let pairs = (word & EVEN_BYTES).wrapping_add(word >> 8 & EVEN_BYTES);
        let fours = (pairs as u32).wrapping_add((pairs >> 32) as u32);
        let sum = (fours as u16).wrapping_add((fours >> 16) as u16);
        *point = mean_level(sum, len, gain, black);
    }
}

/// The same for CPUs without vectors, four bytes to a register.
#[inline(never)] // On its own, its loop fits in the registers.
fn plain_sketch_row(
    lines: [&Line; 3],
    points: &[Window; COLUMNS],
    gain: f32,
    black: f32,
    out: &mut [u8; COLUMNS],
) {
    let mean = |a: u32, b: u32| (a | b) - ((a ^ b) >> 1 & 0x7f7f_7f7f);
    let mut blend: Line = [0; size_of::<Line>()];
    let used = usize::from(points[COLUMNS - 1].start) + 1 + SKETCH_WINDOW;
    for index in 0..used.div_ceil(4).min(blend.len() / 4) {
        let four = |line: usize| u32::from_le_bytes(lines[line].as_chunks().0[index]);
        blend.as_chunks_mut().0[index] = mean(mean(four(0), four(2)), four(1)).to_le_bytes();
    }
    for (point, &window) in out.iter_mut().zip(points) {
        let bytes = &blend[usize::from(window.start) + 1..][..window.len.into()];
        *point =
            mean_level(bytes.iter().map(|&byte| u16::from(byte)).sum(), window.len, gain, black);
    }
}

#[inline(always)]
fn mean_level(sum: u16, len: u16, gain: f32, black: f32) -> u8 {
    let level = (f32::from(sum) / f32::from(len) - black) * gain;
    // Adding 2²³ leaves the nearest whole number in the low bits, and vectorizes where `as` does not.
    (level.clamp(1.0, 255.0) + 8_388_608.0).to_bits() as u8
}

/// The sums of squared slopes and of squared bends in a window, each across and down.
#[inline(always)]
fn differences<S: Simd>(simd: S, lines: [&Line; 3], window: Window) -> [[i32; 2]; 2] {
    let (start, len) = (usize::from(window.start), usize::from(window.len));
    let (left, right) = (points(simd, lines[1], start), points(simd, lines[1], start + 2));
    let (up, down) = (points(simd, lines[0], start + 1), points(simd, lines[2], start + 1));
    let twice = points(simd, lines[1], start + 1) << 1;
    let keep: i16x32<S> = first_lanes::<S, u8x64<S>>(simd, 2 * len).bitcast();
    let slopes = pairs(squares((left - right) & keep), squares((up - down) & keep));
    let bends = pairs(squares((left + right - twice) & keep), squares((up + down - twice) & keep));
    let all = pairs(slopes, bends);
    let all = pairs(all, all);
    let all = pairs(all, all);
    [[all[0], all[1]], [all[2], all[3]]]
}

/// A whole window of a line.
#[inline(always)]
fn points<S: Simd>(simd: S, line: &Line, start: usize) -> i16x32<S> {
    let (low, high) = load::<S, u8x32<S>>(simd, line, start).widen();
    low.combine(high).bitcast()
}

#[inline(always)]
fn squares<S: Simd>(values: i16x32<S>) -> i32x16<S> {
    values.pairwise_dot_product(values)
}

/// The sums of neighbouring lanes, of `a` and then of `b`. So several vectors are summed at once.
#[inline(always)]
fn pairs<S: Simd>(a: i32x16<S>, b: i32x16<S>) -> i32x16<S> {
    let (even, odd) = a.deinterleave(b);
    even + odd
}

/// The same for CPUs without vectors.
#[inline(never)] // On its own, its loop fits in the registers.
fn plain_differences(lines: [&Line; 3], window: Window) -> [[i32; 2]; 2] {
    let (start, len) = (usize::from(window.start), usize::from(window.len));
    let value = |line: usize, index: usize| i32::from(lines[line][start + index]);
    let (first, mut middle) = (value(1, 1) - value(1, 0), value(1, 1));
    // A slope across is the sum of two neighbouring steps and a bend their difference, so the
    // steps' squares and products give both.
    let (mut step, mut squares, mut products) = (first, 0, 0);
    let (mut slope, mut bend) = (0, 0);
    let (ups, downs) = (&lines[0][start + 1..][..len], &lines[2][start + 1..][..len]);
    for ((&up, &down), &right) in ups.iter().zip(downs).zip(&lines[1][start + 2..][..len]) {
        let (up, down, right) = (i32::from(up), i32::from(down), i32::from(right));
        slope += (up - down) * (up - down);
        bend += (up + down - 2 * middle) * (up + down - 2 * middle);
        products += step * (right - middle);
        (step, middle) = (right - middle, right);
        squares += step * step;
    }
    let both = 2 * squares + first * first - step * step;
    [[both + 2 * products, slope], [both - 2 * products, bend]]
}

/// The mean squared bend along a short run of one channel's own samples.
#[inline(always)]
fn grain<S: Simd>(simd: S, channel: &Channel, row: &[u8], columns: Range<usize>) -> f32 {
    let samples = columns.len() >> channel.across;
    if samples < GRAIN_RUN {
        return 0.0;
    }
    let first = (columns.start >> channel.across) + (samples - GRAIN_RUN) / 2;
    let bytes = &row[channel.offset + first * channel.step..];
    let sum = match bytes.first_chunk() {
        Some(bytes) if !simd.level().is_fallback() => bends(simd, bytes, channel.step),
        _ => plain_bends(bytes, channel.step),
    };
    sum as f32 * (1.0 / (GRAIN_RUN - 2) as f32)
}

/// The sum of squared bends in a run of samples that lie 1 to 4 bytes apart.
#[inline(always)]
fn bends<S: Simd>(simd: S, bytes: &[u8; 4 * GRAIN_RUN], step: usize) -> i32 {
    static SAMPLES: [[u8; 32]; 4] = {
        let (mut masks, mut index) = ([[0; 32]; 4], 0);
        while index < 4 * (GRAIN_RUN - 2) {
            masks[index % 4][index / 4 * (index % 4 + 1)] = 0xff;
            index += 1;
        }
        masks
    };
    let keep = u8x32::from_slice(simd, &SAMPLES[step - 1]);
    let left: u16x16<S> = (keep & load::<S, u8x32<S>>(simd, bytes, 0)).bitcast();
    let middle: u16x16<S> = (keep & load::<S, u8x32<S>>(simd, bytes, step)).bitcast();
    let right: u16x16<S> = (keep & load::<S, u8x32<S>>(simd, bytes, 2 * step)).bitcast();
    let even: i16x16<S> = ((left & 0xff) + (right & 0xff) - ((middle & 0xff) << 1)).bitcast();
    let odd: i16x16<S> = ((left >> 8) + (right >> 8) - (middle >> 8 << 1)).bitcast();
    (even.pairwise_dot_product(even) + odd.pairwise_dot_product(odd)).reduce_sum()
}

/// The same for CPUs without vectors, and at the end of a frame.
#[inline(always)]
fn plain_bends(bytes: &[u8], step: usize) -> i32 {
    let at = |index: usize| i32::from(bytes[index * step]);
    // Written out, since a microcontroller's build unrolls nothing by itself.
    let [j, i, h, g, f, e, d, c, b, a]: [_; GRAIN_RUN] =
        [at(9), at(8), at(7), at(6), at(5), at(4), at(3), at(2), at(1), at(0)];
    let bend = |left: i32, middle: i32, right: i32| {
        (left + right - 2 * middle) * (left + right - 2 * middle)
    };
    bend(a, b, c)
        + bend(b, c, d)
        + bend(c, d, e)
        + bend(d, e, f)
        + bend(e, f, g)
        + bend(f, g, h)
        + bend(g, h, i)
        + bend(h, i, j)
}

/// Weighs a channel's turn so that the mean over a tile's probes is the mean over R, G and B.
#[inline(always)]
fn grain_weight(strip: &Strip, channel: usize) -> f32 {
    let in_rgb = match strip.yuv {
        Some(yuv) => yuv.weights.iter().map(|row| row[channel] * row[channel]).sum(),
        None => 1.0,
    };
    in_rgb / 3.0 * TILE_SIDE as f32 / GRAIN_TURNS[channel]
}
