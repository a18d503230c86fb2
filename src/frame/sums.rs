//! The vector kernel: sums and sums of squares over a rectangle of bytes.

use fearless_simd::{Level, Simd, dispatch, prelude::*};

use super::vector::{first_lanes, load, load_padded, prefetch_rows};

/// The first two powers of some values, summed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sums {
    pub count: u64,
    pub sum: u64,
    pub squares: u64,
}

impl Sums {
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// The mean and the population variance, or `None` of no values.
    pub fn mean_and_variance(&self) -> Option<(f32, f32)> {
        // In integers, since the difference of two nearly equal floats would lose a flat cell.
        let whole = self.sum.checked_div(self.count)?;
        let rest = self.sum - whole * self.count;
        let spread = self.squares - whole * (self.sum + rest);
        let fraction = rest as f32 / self.count as f32;
        let variance = spread as f32 / self.count as f32 - fraction * fraction;
        Some((whole as f32 + fraction, variance.max(0.0)))
    }
}

/// `rows` runs of `len` bytes, `stride` apart, that repeat every `period` bytes: 1, 2, 3 or 4.
#[derive(Clone, Copy)]
pub(super) struct Rectangle<'a> {
    pub bytes: &'a [u8],
    pub stride: usize,
    pub rows: usize,
    pub len: usize,
    pub period: usize,
}

/// Sets the first `period` of `sums` to the sums for each position within the period.
#[inline]
pub(super) fn sum(level: Level, area: Rectangle, sums: &mut [Sums; 4]) {
    let count = (area.rows * area.len / area.period) as u64;
    sums.iter_mut().take(area.period).for_each(|sums| *sums = Sums { count, sum: 0, squares: 0 });
    if level.is_fallback() {
        add_plainly(area, sums);
    } else {
        dispatch!(level, simd => add_by_vectors(simd, area, sums));
    }
}

/// For CPUs without vectors, on which the lanes below would only be in the way.
pub(super) fn add_plainly(area: Rectangle, sums: &mut [Sums; 4]) {
    fn add_row<const PERIOD: usize>(row: &[u8], sums: &mut [Sums; 4]) {
        let mut totals = [[0u32; PERIOD]; 2];
        for pixel in row.as_chunks::<PERIOD>().0 {
            for (position, value) in pixel.iter().map(|&value| u32::from(value)).enumerate() {
                totals[0][position] += value;
                totals[1][position] += value * value;
            }
        }
        for (position, sums) in sums.iter_mut().take(PERIOD).enumerate() {
            sums.sum += u64::from(totals[0][position]);
            sums.squares += u64::from(totals[1][position]);
        }
    }
    /// Unrolled, since a microcontroller's build unrolls nothing by itself.
    fn add_grey_row(row: &[u8], sums: &mut [Sums; 4]) {
        let (fours, rest) = row.as_chunks();
        let (mut sum, mut squares) = (0, 0);
        let mut add = |value: u8| {
            sum += u32::from(value);
            squares += u32::from(value) * u32::from(value);
        };
        for &[a, b, c, d] in fours {
            add(a);
            add(b);
            add(c);
            add(d);
        }
        rest.iter().copied().for_each(add);
        sums[0].add(Sums { count: 0, sum: sum.into(), squares: squares.into() });
    }
    let add_row = [add_grey_row, add_row::<2>, add_row::<3>, add_row::<4>][area.period - 1];
    for row in 0..area.rows {
        add_row(&area.bytes[row * area.stride..][..area.len], sums);
    }
}

/// The shortfalls of so many bytes fit in 32 bits. Four of the longest rows are no more.
const BYTES_A_FOLD: usize = 1 << 18;

/// Rows are fetched so far ahead, which covers the time that memory takes to answer.
const BYTES_AHEAD: usize = 16 << 10;

/// Each load starts on a period, so a lane always holds the same channel and no shuffle is needed.
/// With a period of 3, the last lane or two of a vector go to waste. Rows go four at a time.
#[inline(always)]
fn add_by_vectors<S: Simd>(simd: S, area: Rectangle, sums: &mut [Sums; 4]) {
    let Rectangle { bytes, stride, len, period, .. } = area;
    let (width, zero) = (S::u8s::LEN, S::u8s::splat(simd, 0));
    let step = width - (width % period).min(2);
    let last = len.saturating_sub(1) / step * step;
    let (reach, ahead) = (last + width, (BYTES_AHEAD / len.max(1)).clamp(4, 16) * stride);
    let tail: S::u8s = first_lanes(simd, len - last);
    let rows_a_fold = (BYTES_A_FOLD / len.max(1)) & !3;
    for top in (0..area.rows).step_by(rows_a_fold) {
        let (mut y, bottom) = (top, area.rows.min(top + rows_a_fold));
        let mut lanes = Lanes::new(simd);
        // The last vector reads past a row's end, which the end of the frame does not allow.
        while y + 4 <= bottom && (y + 3) * stride + reach <= bytes.len() {
            let rows = &bytes[y * stride..];
            let (a, b) = (&rows[..reach], &rows[stride..stride + reach]);
            let c = &rows[2 * stride..2 * stride + reach];
            let d = &rows[3 * stride..3 * stride + reach];
            let mut x = 0;
            while x < last {
                lanes.add([load(simd, a, x), load(simd, b, x), load(simd, c, x), load(simd, d, x)]);
                prefetch_rows(simd, rows, ahead + x, stride);
                x += step;
            }
            let [a, b, c, d]: [S::u8s; 4] = [
                load(simd, a, last),
                load(simd, b, last),
                load(simd, c, last),
                load(simd, d, last),
            ];
            lanes.add([a & tail, b & tail, c & tail, d & tail]);
            prefetch_rows(simd, rows, ahead + last, stride);
            y += 4;
        }
        for y in y..bottom {
            for x in (0..last).step_by(step) {
                lanes.add([load(simd, bytes, y * stride + x), zero, zero, zero]);
            }
            lanes.add([load_padded(simd, bytes, y * stride + last) & tail, zero, zero, zero]);
        }
        lanes.fold(simd, step, period, sums);
    }
}

/// Running sums for each byte lane. Arrays are of the two [`halves`].
struct Lanes<S: Simd> {
    sums: [Widened<S>; 2],
    /// Of `255 x − x²`. Unlike squares, four of those fit in 16 bits.
    shortfalls: [Widened<S>; 2],
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Widened { both: S::u32s::splat(simd, 0), high: S::u32s::splat(simd, 0) };
        Self { sums: [zero, zero], shortfalls: [zero, zero] }
    }

    #[inline(always)]
    fn add(&mut self, [a, b, c, d]: [S::u8s; 4]) {
        let [a, b, c, d] = [halves::<S>(a), halves::<S>(b), halves::<S>(c), halves::<S>(d)];
        self.add_half(0, [a.0, b.0, c.0, d.0]);
        self.add_half(1, [a.1, b.1, c.1, d.1]);
    }

    #[inline(always)]
    fn add_half(&mut self, half: usize, [a, b, c, d]: [S::u16s; 4]) {
        let sum = a + b + c + d;
        self.sums[half].add(sum);
        self.shortfalls[half].add(sum * 255 - (a * a + b * b + c * c + d * d));
    }

    /// Adds the first `used` lanes to their positions within the period.
    #[inline(always)]
    fn fold(self, simd: S, used: usize, period: usize, sums: &mut [Sums; 4]) {
        /// For each period, a 1 at the start of each.
        static STARTS: [[u8; 68]; 4] = {
            let (mut starts, mut index) = ([[0; 68]; 4], 0);
            while index < 4 * 68 {
                starts[index % 4][index / 4] = (index / 4 % (index % 4 + 1) == 0) as u8;
                index += 1;
            }
            starts
        };
        let used: S::u8s = first_lanes(simd, used);
        for (position, sums) in sums.iter_mut().take(period).enumerate() {
            let chosen = load::<S, S::u8s>(simd, &STARTS[period - 1], period - position) & used;
            let sum = u64::from(total(self.sums, chosen));
            sums.sum += sum;
            sums.squares += 255 * sum - u64::from(total(self.shortfalls, chosen));
        }
    }
}

/// A vector's bytes in 16-bit lanes, in whichever order this CPU gets them for less.
#[inline(always)]
fn halves<S: Simd>(bytes: S::u8s) -> (S::u16s, S::u16s) {
    if cfg!(target_arch = "aarch64") {
        return bytes.widen();
    }
    let pairs: S::u16s = bytes.bitcast();
    (pairs & 0xff, pairs >> 8)
}

/// The sum of the lanes for which `chosen` has a 1.
#[inline(always)]
fn total<S: Simd>(lanes: [Widened<S>; 2], chosen: S::u8s) -> u32 {
    let chosen = halves::<S>(chosen);
    (lanes[0].only(chosen.0) + lanes[1].only(chosen.1)).reduce_sum()
}

/// 32-bit sums of 16-bit lanes, in three operations an addition: the low halves' sum is what is
/// left of the wrapping sum of both halves once the high halves are taken out.
#[derive(Clone, Copy)]
struct Widened<S: Simd> {
    both: S::u32s,
    high: S::u32s,
}

impl<S: Simd> Widened<S> {
    #[inline(always)]
    fn add(&mut self, halves: S::u16s) {
        let words: S::u32s = halves.bitcast();
        self.both += words;
        self.high += words >> 16;
    }

    /// The sums of the 16-bit lanes for which `chosen` has a 1, added in pairs.
    #[inline(always)]
    fn only(self, chosen: S::u16s) -> S::u32s {
        let chosen: S::u32s = chosen.bitcast();
        (self.both - (self.high << 16)) * (chosen & 1) + self.high * (chosen >> 16)
    }
}
