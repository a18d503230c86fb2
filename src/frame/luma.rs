//! One row of any format and width, as a short line of luma.

use fearless_simd::{Level, dispatch, prelude::*};

use super::layout::Channel;
use super::scanner::Strip;
use super::vector::{load, store, window};

/// A row is halved until it has no more points than this.
pub(super) const MOST_POINTS: usize = 320;
/// Room to read a whole window around any point.
pub(super) const MARGIN: usize = 32;
/// Pixels that are converted at a time.
const PIECE: usize = 1024;
/// BT.601, in 256ths.
const WEIGHTS: [u16; 3] = [77, 150, 29];

/// Point `i` is at `i + 1`, and the end points are repeated on either side.
pub(super) type Line = [u8; 1 + MOST_POINTS + MARGIN];

/// How often a row of `width` pixels is halved.
pub(super) fn halvings(width: usize) -> usize {
    (0..).find(|halvings| width >> halvings <= MOST_POINTS).unwrap_or(0)
}

/// For YUV the line holds Y as it is coded, whatever its range.
#[inline(never)] // On their own, its loops fit in the registers.
pub(super) fn read_line(level: Level, strip: &Strip, y: usize, halvings: usize, line: &mut Line) {
    let (first, points) = (&strip.channels[0], strip.width >> halvings);
    let row = strip.row(first, y);
    if (first.step, halvings) == (1, 0) {
        line[1..=points].copy_from_slice(&row[..points]);
    } else if level.is_fallback() {
        plain_line(first, row, halvings, &mut line[1..=points]);
    } else {
        dispatch!(level, simd => vector_line(simd, first, row, halvings, points, &mut line[1..]));
    }
    (line[0], line[points + 1]) = (line[1], line[points]);
}

#[inline(always)]
fn vector_line<S: Simd>(
    simd: S,
    first: &Channel,
    row: &[u8],
    halvings: usize,
    points: usize,
    line: &mut [u8],
) {
    let (mut done, mut piece) = (0, None);
    if halvings > 0 {
        piece = Some([0; PIECE]);
    }
    while done < points {
        let count = (points - done).min(PIECE >> halvings);
        let luma = if let Some(piece) = &mut piece { &mut piece[..] } else { &mut *line };
        convert(simd, first, &row[(done << halvings) * first.step..], count << halvings, luma);
        if let Some(piece) = &mut piece {
            for still in (0..halvings).rev() {
                halve(simd, piece, count << still);
            }
            line[done..done + count].copy_from_slice(&piece[..count]);
        }
        done += count;
    }
}

/// The weights of a pixel's first three bytes.
fn weights(first: &Channel) -> [u16; 3] {
    match (first.step, first.offset) {
        (3 | 4, 0) => WEIGHTS,
        (3 | 4, _) => [WEIGHTS[2], WEIGHTS[1], WEIGHTS[0]],
        (_, 0) => [256, 0, 0],
        _ => [0, 256, 0],
    }
}

/// Converts `count` pixels, and more up to a whole vector.
#[inline(always)]
fn convert<S: Simd>(simd: S, first: &Channel, pixels: &[u8], count: usize, luma: &mut [u8]) {
    let (width, step) = (S::u8s::LEN, first.step);
    if step == 1 {
        return luma[..count].copy_from_slice(&pixels[..count]);
    }
    let [a, b, c] = weights(first);
    // A swizzle by these widens each pixel's first byte to 16 bits: an index past the end gives 0.
    let lanes = S::u16s::from_fn(
        simd,
        #[inline(always)]
        |lane| lane as u16,
    );
    let starts = (lanes * step as u16) | 0xff00;
    let indices: [S::u8s; 3] = [starts.bitcast(), (starts + 1).bitcast(), (starts + 2).bitcast()];
    let (mut x, mut end) = (0, None);
    while x < count {
        let bytes = window(pixels, x * step, 4 * width, &mut end);
        let low = weigh(simd, bytes, 0, indices, [a, b, c]);
        let high = weigh(simd, bytes, step.min(4) * width / 2, indices, [a, b, c]);
        store(low.relaxed_narrow(high), luma, x);
        x += width;
    }
}

/// The luma of the pixels from byte `at` on, one to a 16-bit lane.
#[inline(always)]
fn weigh<S: Simd>(
    simd: S,
    bytes: &[u8],
    at: usize,
    [first, second, third]: [S::u8s; 3],
    [a, b, c]: [u16; 3],
) -> S::u16s {
    let (low, high): (S::u8s, S::u8s) =
        (load(simd, bytes, at), load(simd, bytes, at + S::u8s::LEN));
    let first: S::u16s = low.concat_swizzle_dyn_precise(high, first).bitcast();
    let second: S::u16s = low.concat_swizzle_dyn_precise(high, second).bitcast();
    let third: S::u16s = low.concat_swizzle_dyn_precise(high, third).bitcast();
    (first * a + second * b + third * c + 128) >> 8
}

/// Leaves the means of the first `count` pairs at the start.
#[inline(always)]
fn halve<S: Simd>(simd: S, piece: &mut [u8; PIECE], count: usize) {
    let (width, mut x) = (S::u8s::LEN, 0);
    while x < count {
        let low: S::u8s = load(simd, piece, 2 * x);
        let (even, odd) = low.deinterleave(load::<S, S::u8s>(simd, piece, 2 * x + width));
        store(mean::<S, S::u8s>(even, odd), piece, x);
        x += width;
    }
}

/// Of each lane, rounded up.
#[inline(always)]
pub(super) fn mean<S: Simd, V: SimdInt<S, Element = u8>>(a: V, b: V) -> V {
    (a | b) - ((a ^ b) >> 1)
}

/// The same line for CPUs without vectors, or with none that Rust can name.
#[inline(never)] // Its stack is then free again for the probes.
fn plain_line(first: &Channel, row: &[u8], halvings: usize, line: &mut [u8]) {
    const PIECE: usize = 256;
    fn convert<const STEP: usize>(pixels: &[u8], [a, b, c]: [u16; 3], luma: &mut [u8]) {
        for (luma, pixel) in luma.iter_mut().zip(pixels.as_chunks::<STEP>().0) {
            let byte = |index: usize| u16::from(pixel[index.min(STEP - 1)]);
            *luma = ((a * byte(0) + b * byte(1) + c * byte(2) + 128) >> 8) as u8;
        }
    }
    let convert = [convert::<1>, convert::<2>, convert::<3>, convert::<4>][first.step - 1];
    let (mut wide, mut narrow) = (&mut [0; PIECE], &mut [0; PIECE]);
    for (pixels, out) in row.chunks(PIECE * first.step).zip(line.chunks_mut(PIECE >> halvings)) {
        convert(pixels, weights(first), &mut wide[..out.len() << halvings]);
        for _ in 0..halvings {
            for (half, &[left, right]) in narrow.iter_mut().zip(wide.as_chunks().0) {
                *half = ((u16::from(left) + u16::from(right) + 1) >> 1) as u8;
            }
            core::mem::swap(&mut wide, &mut narrow);
        }
        out.copy_from_slice(&wide[..out.len()]);
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{levels, random_bytes};
    use super::super::{Layout, PixelFormat};
    use super::*;

    #[test]
    fn vectors_give_the_plain_line_at_every_width() {
        let widths = [1, 31, 224, 320, 321, 641, 1023, 1025, 2049, 3840, 16_384];
        for (format, width) in PixelFormat::ALL.into_iter().flat_map(|f| widths.map(|w| (f, w))) {
            let layout = Layout::new(width as u32, 1, format).unwrap();
            let (first, row) = (layout.channels()[0], random_bytes(layout.stride(), 1));
            let (halvings, points) = (halvings(width), width >> halvings(width));
            let (mut plain, mut line) = ([0; MOST_POINTS], [0; MOST_POINTS + MARGIN]);
            plain_line(&first, &row, halvings, &mut plain[..points]);
            for level in levels() {
                dispatch!(level, simd => vector_line(simd, &first, &row, halvings, points, &mut line));
                assert_eq!(line[..points], plain[..points], "{format} at {width}");
            }
        }
    }
}
