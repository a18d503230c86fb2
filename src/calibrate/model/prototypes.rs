//! A few directions that stand for a normal's embeddings, by spherical k-means.

use crate::baseline::model::Reading;
use crate::outputs::embedding::{self, Direction, FOLDED_WIDTH};
use crate::stats::numeric::spaced;

/// Eight normals of this many fit in a small baseline. A model with many classes gets two a class.
const USUAL_PROTOTYPES: usize = 44;
const MOST_PROTOTYPES: usize = 256;
/// k-means reads at most so many rows.
const MOST_ROWS: usize = 4096;
const ITERATIONS: usize = 4;
const FOLDS: usize = 4;

/// A normal's prototypes, and how each row misses those that were fitted without it.
#[derive(Default)]
pub(super) struct Prototypes {
    /// Laid end to end.
    pub directions: Vec<u8>,
    pub distances: Vec<f32>,
    /// Empty without embeddings.
    pub sides: Vec<Direction>,
}

/// Where neighbours repeat each other, `is_serial`, a whole quarter is held out at a time.
pub(super) fn fit(readings: &[&Reading], is_serial: bool) -> Prototypes {
    if readings.first().is_none_or(|first| first.direction.is_empty()) {
        return Prototypes { distances: vec![0.0; readings.len()], ..Prototypes::default() };
    }
    let fold_of = |row: usize| if is_serial { row * FOLDS / readings.len() } else { row % FOLDS };
    let without: [_; FOLDS] = std::array::from_fn(|fold| {
        let others = (0..readings.len()).filter(|&row| fold_of(row) != fold);
        k_means(&Vec::from_iter(others.map(|row| readings[row])))
    });
    let misses = readings.iter().enumerate().map(|(row, reading)| {
        let (own, prototypes) = (&reading.direction, &without[fold_of(row)]);
        let nearest = embedding::nearest(own, prototypes);
        (nearest.distance, nearest.side(own, prototypes))
    });
    let (distances, sides) = misses.unzip();
    Prototypes { directions: k_means(readings), distances, sides }
}

/// Whether, within a class, embeddings that follow each other are nearer than others, as in video.
pub(super) fn are_serial(readings: &[&Reading]) -> bool {
    let rows = by_class(readings);
    let (mut near, mut far) = (0.0, 0.0);
    for class in rows.chunk_by(|a, b| a.class() == b.class()).filter(|class| class.len() >= 8) {
        let distance = |from: usize, ahead: usize| {
            let [a, b] = [from, (from + ahead) % class.len()].map(|at| &class[at].direction);
            f64::from(embedding::nearest(a, b).distance)
        };
        near += (0..class.len()).map(|from| distance(from, 1)).sum::<f64>();
        far += (0..class.len()).map(|from| distance(from, class.len() / 3)).sum::<f64>();
    }
    near < 0.9 * far
}

fn by_class<'a>(readings: &[&'a Reading<'a>]) -> Vec<&'a Reading<'a>> {
    let mut rows = readings.to_vec();
    rows.sort_by_key(|reading| reading.class());
    rows
}

fn k_means(readings: &[&Reading]) -> Vec<u8> {
    let rows = by_class(readings);
    let classes: Vec<_> = rows.chunk_by(|a, b| a.class() == b.class()).collect();
    let count = (2 * classes.len()).clamp(USUAL_PROTOTYPES, MOST_PROTOTYPES);
    let seeds = sample(&classes, count.min(rows.len().div_ceil(2)));
    let mut prototypes: Vec<u8> = seeds.concat();
    let rows = sample(&classes, MOST_ROWS);
    for _ in 0..ITERATIONS {
        let mut sums = vec![[0.0; FOLDED_WIDTH]; seeds.len()];
        for row in &rows {
            let Some(sums) = sums.get_mut(embedding::nearest(row, &prototypes).index) else {
                break;
            };
            sums.iter_mut().zip(*row).for_each(|(sum, &code)| *sum += f32::from(code as i8));
        }
        let width = prototypes.len() / seeds.len().max(1);
        for (prototype, sum) in prototypes.chunks_mut(width.max(1)).zip(&sums) {
            if sum.iter().any(|&value| value != 0.0) {
                prototype.copy_from_slice(&embedding::direction(&sum[..width]));
            }
        }
    }
    prototypes
}

/// Up to `count` directions. Each class's part goes with the root of its size, so rare ones get some.
fn sample<'a>(classes: &[&[&'a Reading]], count: usize) -> Vec<&'a [u8]> {
    let weight = |class: &[&Reading]| (class.len() as f64).sqrt();
    let total: f64 = classes.iter().map(|class| weight(class)).sum();
    let (mut directions, mut so_far) = (Vec::new(), 0.0);
    for class in classes {
        so_far += weight(class);
        let due =
            ((count as f64 * so_far / total).round() as usize).saturating_sub(directions.len());
        directions.extend(spaced(class.len(), due).iter().map(|&at| &class[at].direction[..]));
    }
    directions
}
