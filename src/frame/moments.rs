//! The 54 colour moments.

use core::ops::Range;

use fearless_simd::Level;

use super::Layout;
use super::layout::Channel;
use super::scanner::Strip;
use super::sums::{self, Rectangle, Sums};
use super::yuv::Correlations;

/// One of three bands along a side. The first `side % 3` bands get one more pixel.
pub(super) fn band(side: usize, index: usize) -> Range<usize> {
    let edge = |index: usize| side / 3 * index + index.min(side % 3);
    edge(index)..edge(index + 1)
}

/// The sums so far, by cell and channel.
#[derive(Default)]
pub(super) struct Moments {
    sums: [[Sums; 3]; 9],
    correlations: Correlations,
}

impl Moments {
    /// In place: a fresh `Moments` would pass through a microcontroller's stack.
    pub fn clear(&mut self) {
        self.sums.as_flattened_mut().fill(Sums::default());
        self.correlations.clear();
    }

    pub fn add(&mut self, level: Level, strip: &Strip) {
        let mut scratch = [Sums::default(); 4];
        for (index, cells) in self.sums.as_chunks_mut::<3>().0.iter_mut().enumerate() {
            let rows = band(strip.height, index);
            let rows = rows.start.max(strip.rows.start)..rows.end.min(strip.rows.end);
            if rows.is_empty() {
                continue;
            }
            for (index, sums) in cells.iter_mut().enumerate() {
                strip.mask.for_each_open(
                    band(strip.width, index),
                    rows.clone(),
                    |columns, rows| {
                        add_area(level, strip, columns, rows, &mut scratch, sums);
                    },
                );
            }
        }
        if strip.yuv.is_some() {
            self.correlations.add(level, strip);
        }
    }

    /// A cell without pixels reads as black.
    pub fn finish(&self, layout: &Layout) -> [[[f32; 2]; 3]; 9] {
        let yuv = layout.yuv_to_rgb();
        core::array::from_fn(|cell| {
            let [Some(a), Some(b), Some(c)] = self.sums[cell].map(|sums| sums.mean_and_variance())
            else {
                return Default::default();
            };
            let rgb = match &yuv {
                Some(yuv) => self.correlations.to_rgb(cell, [a, b, c], yuv),
                None => [a, b, c],
            };
            rgb.map(|(mean, variance)| [mean / 255.0, libm::sqrtf(variance) / 255.0])
        })
    }
}

/// Reads each plane once, for all the channels that it holds.
fn add_area(
    level: Level,
    strip: &Strip,
    columns: Range<usize>,
    rows: Range<usize>,
    by_position: &mut [Sums; 4],
    sums: &mut [Sums; 3],
) {
    for (index, channel) in strip.channels.iter().enumerate() {
        // Of the channels in a plane, the last has the longest period.
        let shares_plane = |other: &&Channel| other.plane == channel.plane;
        let unit = strip.channels.iter().rfind(shares_plane).unwrap_or(channel);
        if index == 0 || strip.channels[index - 1].plane != channel.plane {
            let shrunk =
                |span: &Range<usize>, by: usize| span.end.div_ceil(1 << by) - (span.start >> by);
            let area = Rectangle {
                bytes: &strip.row(unit, rows.start)[(columns.start >> unit.across) * unit.step..],
                stride: unit.plane.stride,
                rows: shrunk(&rows, unit.plane.down),
                len: shrunk(&columns, unit.across) * unit.step,
                period: unit.step,
            };
            sums::sum(level, area, by_position);
        }
        for position in (channel.offset..unit.step).step_by(channel.step) {
            sums[index].add(by_position[position]);
        }
    }
}
