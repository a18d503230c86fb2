//! What a detector sees of a road, one frame a second.

use fastrand::Rng;
use lenswatch::stats::numeric::gaussian;

pub const HOUR: usize = 3600;
pub const DAY: usize = 24 * HOUR;

/// Each frame's classes and scores, from Monday on. A vehicle stays for some seconds with a
/// confidence of its own. Nights have lorries and lower scores, weekdays have rush hours, and no two
/// days are equally busy.
pub fn road(seed: u64) -> impl Iterator<Item = Vec<(u32, f32)>> {
    let (mut rng, mut today, mut in_view) = (Rng::with_seed(seed), 1.0, Vec::new());
    (0..).map(move |second: usize| {
        let (weekday, hour) = (second / DAY % 7, (second % DAY) as f32 / HOUR as f32);
        if second.is_multiple_of(DAY) {
            today = (0.15 * gaussian(&mut rng)).exp() * [1.0, 0.6, 0.15][weekday.saturating_sub(4)];
        }
        let bump = |at: f32, width: f32| (-((hour - at) / width).powi(2)).exp();
        let rush = if weekday < 5 { bump(8.0, 1.0) + bump(17.5, 1.2) } else { 0.0 };
        let daylight = bump(13.0, 5.5);
        if rng.f32() < today * (0.003 + 0.08 * daylight + 0.4 * rush) {
            let class =
                if rng.f32() < 0.4 - 0.3 * daylight { 7 } else { 2 * u32::from(rng.f32() > 0.1) };
            let score = 0.7 + 0.1 * daylight - 0.01 * class as f32 + 0.06 * gaussian(&mut rng);
            in_view.push((second + rng.usize(3..15), class, score));
        }
        in_view.retain(|&(until, ..)| until > second);
        let seen = |&(_, class, score): &(_, u32, f32)| {
            (class, (score + 0.03 * gaussian(&mut rng)).min(1.0))
        };
        in_view.iter().map(seen).collect()
    })
}
