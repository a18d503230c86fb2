//! The vector kernel: sums and sums of squares over a rectangle of bytes.

use fearless_simd::{Level, Simd, dispatch, prelude::*};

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

/// A 16-bit lane holds the sum of so many bytes.
const NARROW_ADDS: usize = 256;

/// Each load starts on a period, so a lane always holds the same channel and no shuffle is needed.
/// With a period of 3, the last lane or two of a vector go to waste.
#[inline(always)]
fn add_by_vectors<S: Simd>(simd: S, area: Rectangle, sums: &mut [Sums; 4]) {
    let width = S::u8s::LEN;
    let step = width - (width % area.period).min(2);
    for left in (0..area.len).step_by(step * NARROW_ADDS) {
        let len = (area.len - left).min(step * NARROW_ADDS);
        let whole = (len - 1) / step;
        let tail: S::u8s = first_lanes(simd, len - whole * step);
        let rows_a_flush = NARROW_ADDS / (whole + 1);
        let mut lanes = Lanes::new(simd);
        for (flushes, top) in (0..area.rows).step_by(rows_a_flush).enumerate() {
            for row in top..area.rows.min(top + rows_a_flush) {
                let mut bytes = &area.bytes[row * area.stride + left..];
                // Four at a time, with one check of the length.
                let mut to_do = whole;
                while to_do >= 4 && bytes.len() >= 4 * width {
                    for _ in 0..4 {
                        lanes.add(S::u8s::from_slice(simd, &bytes[..width]));
                        bytes = &bytes[step..];
                    }
                    to_do -= 4;
                }
                for _ in 0..to_do {
                    lanes.add(load(simd, bytes));
                    bytes = &bytes[step..];
                }
                lanes.add(load(simd, bytes) & tail);
            }
            lanes.flush(simd);
            // A 32-bit lane holds no more squares.
            if flushes % NARROW_ADDS == NARROW_ADDS - 1 {
                core::mem::replace(&mut lanes, Lanes::new(simd)).fold(step, area.period, sums);
            }
        }
        lanes.fold(step, area.period, sums);
    }
}

/// A mask of the first `count` byte lanes.
#[inline(always)]
pub(super) fn first_lanes<S: Simd, V: SimdBase<S, Element = u8>>(simd: S, count: usize) -> V {
    static ONES_THEN_ZEROS: [[u8; 64]; 2] = [[0xff; 64], [0; 64]];
    V::from_slice(simd, &ONES_THEN_ZEROS.as_flattened()[64usize.saturating_sub(count)..][..V::LEN])
}

/// A vector from the start of `bytes`, filled up with zeros at the end of the frame.
#[inline(always)]
fn load<S: Simd>(simd: S, bytes: &[u8]) -> S::u8s {
    #[cold]
    fn padded(bytes: &[u8]) -> [u8; 64] {
        let mut padded = [0; 64];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }
    match bytes.get(..S::u8s::LEN) {
        Some(bytes) => S::u8s::from_slice(simd, bytes),
        None => S::u8s::from_slice(simd, &padded(bytes)[..S::u8s::LEN]),
    }
}

/// Running sums for each byte lane. Arrays are of the even bytes, then the odd.
struct Lanes<S: Simd> {
    recent: [S::u16s; 2],
    sums: [Widened<S>; 2],
    squares: [Widened<S>; 2],
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let zero = Widened { both: S::u32s::splat(simd, 0), high: S::u32s::splat(simd, 0) };
        Self { recent: [S::u16s::splat(simd, 0); 2], sums: [zero; 2], squares: [zero; 2] }
    }

    #[inline(always)]
    fn add(&mut self, bytes: S::u8s) {
        let pairs: S::u16s = bytes.bitcast();
        let (even, odd) = (pairs & 0xff, pairs >> 8);
        self.recent = [self.recent[0] + even, self.recent[1] + odd];
        self.squares[0].add(even * even);
        self.squares[1].add(odd * odd);
    }

    #[inline(always)]
    fn flush(&mut self, simd: S) {
        self.sums[0].add(self.recent[0]);
        self.sums[1].add(self.recent[1]);
        self.recent = [S::u16s::splat(simd, 0); 2];
    }

    /// Adds the first `used` lanes to their positions within the period.
    #[inline(always)]
    fn fold(self, used: usize, period: usize, sums: &mut [Sums; 4]) {
        let by_byte = |[even, odd]: [Widened<S>; 2]| [even.low(), odd.low(), even.high, odd.high];
        let (values, squares) = (by_byte(self.sums), by_byte(self.squares));
        if period != 3 {
            // Every fourth byte is of one position, so a whole vector is.
            for (byte, (values, squares)) in values.iter().zip(&squares).enumerate() {
                let sums = &mut sums[byte & (period - 1)];
                sums.sum += total::<S>(*values);
                sums.squares += total::<S>(*squares);
            }
            return;
        }
        for (position, sums) in sums.iter_mut().take(3).enumerate() {
            for lane in (position..used).step_by(3) {
                sums.sum += u64::from(values[lane % 4][lane / 4]);
                sums.squares += u64::from(squares[lane % 4][lane / 4]);
            }
        }
    }
}

/// In two halves, since the sum may pass 32 bits.
#[inline(always)]
fn total<S: Simd>(lanes: S::u32s) -> u64 {
    u64::from((lanes & 0xffff).reduce_sum()) + (u64::from((lanes >> 16).reduce_sum()) << 16)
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

    #[inline(always)]
    fn low(self) -> S::u32s {
        self.both - (self.high << 16)
    }
}
