//! What changed: where in the picture, and in which features.

use crate::analysis::columns::map_columns;
use crate::analysis::pair::{Pair, Side};
use crate::analysis::univariate::Marginal;
use crate::analysis::{FeatureKind, figure};
use crate::stats::numeric::{mean, quantile, ranked, sorted};

const SHOWN: usize = 6;
const BINS: usize = 24;
/// A cell is drawn at full strength from this W1 on, or at the largest if that is more.
const STRONG: f64 = 0.05;
/// Under this W1, about three grey levels, a cell's change gets no name.
const SLIGHT: f64 = 0.01;

/// One column in the reference and in some rows of the query, both sorted.
struct Column {
    values: [Vec<f32>; 2],
    distance: f64,
    effect: f64,
}

fn columns<T: Send>(pair: &Pair, rows: &[usize], keep: impl Fn(Column) -> T + Sync) -> Vec<T> {
    map_columns(
        [Side::Reference, Side::Query].map(|side| pair.matrix(side)),
        |[reference, query]| {
            let query = sorted(&Vec::from_iter(rows.iter().map(|&row| query.series[row])));
            let marginal = Marginal::of(reference);
            let (distance, effect) = marginal.shift(&query);
            keep(Column { values: [marginal.sorted, query], distance, effect })
        },
    )
}

/// The 3×3 grid of the fingerprint.
pub(super) struct Map {
    pub cells: Vec<Cell>,
    /// A frame of the reference and one of the query, as URLs.
    pub examples: [Option<String>; 2],
}

pub(super) struct Cell {
    /// Its moments' mean W1, in percent of full scale.
    pub change: f64,
    /// From 0 to 1.
    pub strength: f64,
    pub word: &'static str,
}

impl Map {
    /// `pair` holds fingerprints.
    pub fn new(pair: &Pair, rows: &[usize], examples: [Option<String>; 2]) -> Self {
        let moves = columns(pair, rows, |column| {
            [column.distance, mean(&column.values[1]) - mean(&column.values[0])]
        });
        let cells = moves.as_chunks::<6>().0;
        let distance =
            |cell: &[[f64; 2]; 6]| cell.iter().map(|[distance, _]| distance).sum::<f64>() / 6.0;
        let full = cells.iter().map(distance).fold(STRONG, f64::max);
        let cell = |cell: &[[f64; 2]; 6]| Cell {
            change: 100.0 * distance(cell),
            strength: distance(cell) / full,
            word: if distance(cell) < SLIGHT {
                ""
            } else {
                name_change(cell.map(|[_, rise]| rise), distance(cell))
            },
        };
        Self { cells: cells.iter().map(cell).collect(), examples }
    }
}

/// The main way in which a cell's mean and deviation of red, green and blue rose.
fn name_change(
    [red, red_spread, green, green_spread, blue, blue_spread]: [f64; 6],
    distance: f64,
) -> &'static str {
    let (light, spread) =
        ((red + green + blue) / 3.0, (red_spread + green_spread + blue_spread) / 3.0);
    let ways = [
        (light, ["brighter", "darker"]),
        (spread, ["busier", "flatter"]),
        ((red - blue) / 2.0, ["redder", "bluer"]),
        (green - light, ["greener", "less green"]),
        (distance / 2.0, ["varies"; 2]),
    ];
    let (rise, words) = ways[ranked(ways.map(|(rise, _)| rise.abs()))[0]];
    words[usize::from(rise < 0.0)]
}

/// One feature's distribution on both sides.
pub(super) struct Histogram {
    pub name: String,
    pub summary: String,
    /// SVG paths in percent of the plot, of the reference and the query.
    pub outlines: [String; 2],
    pub ends: [String; 2],
}

impl Histogram {
    pub fn of_top_features(pair: &Pair, rows: &[usize]) -> Vec<Self> {
        let found = columns(pair, rows, |column| {
            (pair.kind.size_of_move(column.distance, column.effect), Self::new(&column))
        });
        let order = ranked(found.iter().map(|(size, _)| *size));
        let mut found: Vec<Option<Self>> =
            found.into_iter().map(|(size, plot)| (size > 0.0).then_some(plot)).collect();
        let is_numbered =
            |at: usize| pair.kind != FeatureKind::Fingerprints && pair.names[at] == at.to_string();
        let name = |at: usize| {
            format!("{}{}", if is_numbered(at) { "column " } else { "" }, pair.names[at])
        };
        order
            .into_iter()
            .take(SHOWN)
            .filter_map(|at| Some(Self { name: name(at), ..found[at].take()? }))
            .collect()
    }

    fn new(column: &Column) -> Self {
        // The outer bins take in the outliers, which would otherwise squeeze the rest into one.
        let end = |share: f64| column.values.each_ref().map(|values| quantile(values, share));
        let (low, high) = (
            end(0.005).into_iter().fold(f32::MAX, f32::min),
            end(0.995).into_iter().fold(f32::MIN, f32::max),
        );
        let shares = column.values.each_ref().map(|values| {
            let mut shares = [0.0; BINS];
            for value in values {
                let bin = ((value - low) / (high - low) * BINS as f32) as usize;
                shares[bin.min(BINS - 1)] += 1.0 / values.len() as f32;
            }
            shares
        });
        let top = shares.as_flattened().iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let outline = |shares: [f32; BINS]| {
            let step = |(bin, share): (usize, f32)| {
                format!(
                    "V{:.1}H{:.1}",
                    100.0 - 96.0 * share / top,
                    (100 * (bin + 1)) as f32 / BINS as f32
                )
            };
            format!("M0 100{}V100", shares.into_iter().enumerate().map(step).collect::<String>())
        };
        let [before, after] = column.values.each_ref().map(|values| figure(quantile(values, 0.5)));
        let summary = format!("median {before} → {after}, effect {}", figure(column.effect));
        Self {
            name: String::new(),
            summary,
            outlines: shares.map(outline),
            ends: [low, high].map(figure),
        }
    }
}
