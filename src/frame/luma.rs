//! One row of any format and width, as a short line of luma.

use super::scanner::Strip;

/// A row is halved until it has no more points than this.
pub(super) const MOST_POINTS: usize = 320;
/// Room to read a whole window around any point.
pub(super) const MARGIN: usize = 32;
/// Pixels that are converted at a time.
const PIECE: usize = 256;

/// Point `i` is at `i + 1`, and the end points are repeated on either side.
pub(super) type Line = [u8; 1 + MOST_POINTS + MARGIN];

/// How often a row of `width` pixels is halved.
pub(super) fn halvings(width: usize) -> usize {
    (0..).find(|halvings| width >> halvings <= MOST_POINTS).unwrap_or(0)
}

/// For YUV the line holds Y as it is coded, whatever its range.
#[inline(always)]
pub(super) fn read_line(strip: &Strip, y: usize, halvings: usize, line: &mut Line) {
    let first = &strip.channels[0];
    let points = strip.width >> halvings;
    let row = &strip.row(first, y)[..(points << halvings) * first.step];
    if halvings == 0 {
        convert(strip, row, &mut line[1..=points]);
    } else {
        let (mut wide, mut narrow) = (&mut [0; PIECE], &mut [0; PIECE]);
        for (pixels, out) in
            row.chunks(PIECE * first.step).zip(line[1..=points].chunks_mut(PIECE >> halvings))
        {
            convert(strip, pixels, &mut wide[..out.len() << halvings]);
            for _ in 0..halvings {
                for (half, &pair) in narrow.iter_mut().zip(wide.as_chunks().0) {
                    let pair = u16::from_le_bytes(pair);
                    *half = ((pair & 0xff) + (pair >> 8)).div_ceil(2) as u8;
                }
                core::mem::swap(&mut wide, &mut narrow);
            }
            out.copy_from_slice(&wide[..out.len()]);
        }
    }
    (line[0], line[points + 1]) = (line[1], line[points]);
}

#[inline(always)]
fn convert(strip: &Strip, pixels: &[u8], luma: &mut [u8]) {
    /// BT.601, in 256ths.
    const WEIGHTS: [u16; 3] = [77, 150, 29];
    let first = &strip.channels[0];
    let [a, b, c] = if first.offset == 0 { WEIGHTS } else { [WEIGHTS[2], WEIGHTS[1], WEIGHTS[0]] };
    let weigh = |x: u8, y: u8, z: u8| {
        let sum = a.wrapping_mul(x.into()).wrapping_add(b.wrapping_mul(y.into()));
        (sum.wrapping_add(c.wrapping_mul(z.into())).wrapping_add(128) >> 8) as u8
    };
    let shift = 8 * first.offset as u32;
    match first.step {
        1 => luma.copy_from_slice(pixels),
        2 => each(pixels, luma, |&pair| (u16::from_le_bytes(pair) >> (shift % 16)) as u8),
        3 => each(pixels, luma, |pixel: &[u8; 3]| weigh(pixel[0], pixel[1], pixel[2])),
        // Within one word, which needs no shuffle. The first and third bytes share a product.
        _ => each(pixels, luma, |&pixel| {
            let pixel = u32::from_le_bytes(pixel);
            let outer = (pixel & 0x00ff_00ff).wrapping_mul(u32::from(a) << 16 | u32::from(c)) >> 16;
            ((outer + (pixel >> 8 & 0xff) * u32::from(b) + 128) >> 8) as u8
        }),
    }
}

#[inline(always)]
fn each<const BYTES: usize>(pixels: &[u8], luma: &mut [u8], convert: impl Fn(&[u8; BYTES]) -> u8) {
    // In blocks, since a build for size vectorizes only loops that have no remainder.
    let (blocks, rest) = pixels.as_chunks().0.as_chunks::<32>();
    let (luma_blocks, luma_rest) = luma.as_chunks_mut::<32>();
    for (luma, pixels) in luma_blocks.iter_mut().zip(blocks) {
        let mut block = [0; 32];
        block.iter_mut().zip(pixels).for_each(|(luma, pixel)| *luma = convert(pixel));
        *luma = block;
    }
    luma_rest.iter_mut().zip(rest).for_each(|(luma, pixel)| *luma = convert(pixel));
}
