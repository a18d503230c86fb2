//! Groups of like frames.

use crate::monitor::camera::{Look, Measure, squared_distance};

/// The means of up to `count` groups of like rows, by Lloyd's algorithm from evenly spaced starts.
pub(super) fn centers<const N: usize>(rows: &[&[u8; N]], count: usize) -> Vec<[u8; N]> {
    const ROUNDS: usize = 5;
    /// More rows move a mean by less than its rounding.
    const MOST_ROWS: usize = 400;
    let rows: Vec<_> = rows.iter().step_by(rows.len().div_ceil(MOST_ROWS).max(1)).collect();
    let count = count.min(rows.len().div_ceil(4));
    let mut centers: Vec<_> =
        (0..count).map(|index| **rows[(2 * index + 1) * rows.len() / (2 * count)]).collect();
    for _ in 0..ROUNDS {
        let mut groups = vec![([0u32; N], 0u32); centers.len()];
        for row in &rows {
            let nearest = groups
                .iter_mut()
                .zip(&centers)
                .min_by_key(|(_, center)| squared_distance(&center[..], &row[..]));
            if let Some(((sums, members), _)) = nearest {
                sums.iter_mut().zip(row.iter()).for_each(|(sum, &code)| *sum += u32::from(code));
                *members += 1;
            }
        }
        // A mean of a few odd frames would make them normal.
        groups.retain(|&(_, members)| members > 0 && members as usize * count * 5 >= rows.len());
        centers = groups
            .iter()
            .map(|(sums, members)| sums.map(|sum| ((sum + members / 2) / members) as u8))
            .collect();
    }
    centers
}

/// The measures that tell day from night and colour from infrared.
const LIGHTING: [Measure; 5] =
    [Measure::Level, Measure::Highlights, Measure::Contrast, Measure::Warmth, Measure::Green];
/// A lighting that fewer frames share is no normal of its own.
const SMALLEST_SHARE: f32 = 0.08;
const FEWEST_FRAMES: usize = 12;

/// Splits frames, given by index, into at most `most` lightings, for as long as a split parts
/// groups that differ by about as much as a fault would.
pub(super) fn lightings(looks: &[Look], frames: Vec<usize>, most: usize) -> Vec<Vec<usize>> {
    let smallest = FEWEST_FRAMES.max((frames.len() as f32 * SMALLEST_SHARE) as usize);
    let mut groups = vec![frames];
    while groups.len() < most {
        let cuts = groups.iter().enumerate().flat_map(|(group, frames)| {
            LIGHTING.iter().filter_map(move |&measure| {
                Some((group, measure, best_cut(looks, frames, measure, smallest)?))
            })
        });
        let Some((group, measure, cut)) = cuts.max_by(|a, b| a.2.gain.total_cmp(&b.2.gain)) else {
            break;
        };
        let (above, below) =
            groups[group].iter().partition(|&&frame| looks[frame].measures[measure] > cut.at);
        groups[group] = above;
        groups.push(below);
    }
    groups.sort_by_key(|frames| std::cmp::Reverse(frames.len()));
    groups
}

struct Cut {
    at: f32,
    /// The variance that it explains, in least effects.
    gain: f32,
}

/// Otsu's threshold.
fn best_cut(looks: &[Look], frames: &[usize], measure: Measure, smallest: usize) -> Option<Cut> {
    let mut values: Vec<f32> = frames.iter().map(|&frame| looks[frame].measures[measure]).collect();
    values.sort_by(f32::total_cmp);
    let total: f32 = values.iter().sum();
    let mut below = 0.0;
    let cuts = values.windows(2).zip(1..).map(|(pair, count)| {
        below += pair[0];
        let rest = values.len() - count;
        let gap = ((total - below) / rest as f32 - below / count as f32) / measure.least_effect();
        let cut =
            Cut { at: pair[0], gain: gap * gap * (count * rest) as f32 / values.len() as f32 };
        (cut, count.min(rest) >= smallest && gap > 0.7 && pair[0] < pair[1])
    });
    // A best cut that is too lopsided marks a few odd frames, and the next best would only dilute them.
    cuts.max_by(|a, b| a.0.gain.total_cmp(&b.0.gain))
        .filter(|(_, sound)| *sound)
        .map(|(cut, _)| cut)
}
