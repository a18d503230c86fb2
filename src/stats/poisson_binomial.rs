//! How many of some independent trials succeed, each with its own chance.

use libm::{erfc, exp, pow, sqrt};

/// Up to so many trials, the distribution is computed exactly.
const MOST_EXACT: usize = 128;

/// The expected largest count of successes in `draws` independent runs of the trials.
///
/// If one run's count has the distribution function F, the largest of K has F^K.
pub fn expected_maximum(chances: &[f32], draws: u32) -> f64 {
    let exceeds = |below: f64| match below {
        // F^K is nil here, and powers are dear.
        below if (1.0 - below) * f64::from(draws) > 40.0 => 1.0,
        below => 1.0 - pow(below.clamp(0.0, 1.0), f64::from(draws)),
    };
    if chances.len() <= MOST_EXACT {
        let mut below = 0.0;
        let masses = masses(chances);
        let tails = masses[..chances.len()].iter().map(|mass| {
            below += mass;
            exceeds(below)
        });
        return tails.sum();
    }
    let [mean, variance, third] = chances.iter().fold([0.0; 3], |[mean, variance, third], &p| {
        let (p, spread) = (f64::from(p), f64::from(p * (1.0 - p)));
        [mean + p, variance + spread, third + spread * (1.0 - 2.0 * p)]
    });
    let spread = sqrt(variance).max(0.1);
    let skew = (third / (spread * spread * spread)).clamp(-1.0, 1.0);
    let first = (mean - 6.0 * spread).max(0.0) as usize;
    let end = chances.len().min((mean + 9.0 * spread) as usize + 1);
    let below = |count: usize| skewed_normal((count as f64 + 0.5 - mean) / spread, skew);
    first as f64 + (first..end).map(|count| exceeds(below(count))).sum::<f64>()
}

/// The chance of each count.
fn masses(chances: &[f32]) -> [f64; MOST_EXACT + 1] {
    let mut masses = [0.0; MOST_EXACT + 1];
    masses[0] = 1.0;
    for (trials, &chance) in chances.iter().enumerate() {
        let (chance, mut fewer) = (f64::from(chance), 0.0);
        for mass in &mut masses[..trials + 2] {
            (*mass, fewer) = (*mass * (1.0 - chance) + fewer * chance, *mass);
        }
    }
    masses
}

/// The normal distribution function, with Edgeworth's correction for skew.
fn skewed_normal(z: f64, skew: f64) -> f64 {
    let density = exp(-z * z / 2.0) / sqrt(core::f64::consts::TAU);
    erfc(-z / core::f64::consts::SQRT_2) / 2.0 + skew * (1.0 - z * z) * density / 6.0
}
