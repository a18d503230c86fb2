//! Summaries of a series, and the tails of common distributions.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::erf::{erfc, erfc_inv};

/// The sum of `term` over two series side by side, in lanes that vectorize.
#[inline(always)]
pub fn sum_pairs(a: &[f32], b: &[f32], term: impl Fn(f32, f32) -> f32) -> f64 {
    let len = a.len().min(b.len());
    let ((a, rest_a), (b, rest_b)) = (a[..len].as_chunks::<16>(), b[..len].as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..16 {
            lanes[lane] += term(a[lane], b[lane]);
        }
    }
    let rest = rest_a.iter().zip(rest_b).map(|(&a, &b)| term(a, b));
    lanes.iter().map(|&lane| f64::from(lane)).sum::<f64>() + rest.map(f64::from).sum::<f64>()
}

/// The mean, or 0 of nothing.
pub fn mean(values: &[f32]) -> f64 {
    let Some(&first) = values.first() else { return 0.0 };
    f64::from(first) + sum_pairs(values, values, |value, _| value - first) / values.len() as f64
}

/// The unbiased variance, or 0 of fewer than two values.
pub fn variance(values: &[f32]) -> f64 {
    let mean = mean(values) as f32;
    sum_pairs(values, values, |value, _| (value - mean).powi(2)) / (values.len().max(2) - 1) as f64
}

/// The finite values, rising.
pub fn sorted(values: &[f32]) -> Vec<f32> {
    // Integers sort twice as fast. The mapping keeps the order and is its own inverse.
    let flip = |bits: i32| bits ^ ((bits >> 31) as u32 >> 1) as i32;
    let mut keys = Vec::with_capacity(values.len());
    keys.extend(values.iter().filter(|v| v.is_finite()).map(|v| flip(v.to_bits() as i32)));
    keys.sort_unstable();
    keys.into_iter().map(|key| f32::from_bits(flip(key) as u32)).collect()
}

/// A quantile of sorted values, interpolated as NumPy does, or 0 of nothing.
pub fn quantile(sorted: &[f32], share: f64) -> f32 {
    let Some(last) = sorted.len().checked_sub(1) else { return 0.0 };
    let place = share * last as f64;
    let (low, high) = (sorted[place as usize], sorted[last.min(place as usize + 1)]);
    low + (high - low) * place.fract() as f32
}

/// The median of the finite values.
pub fn median(values: impl IntoIterator<Item = f32>) -> f32 {
    quantile(&sorted(&Vec::from_iter(values)), 0.5)
}

/// At most `most` of `0..len`, evenly spaced.
pub fn spaced(len: usize, most: usize) -> Vec<usize> {
    let count = len.min(most);
    (0..count).map(|index| (2 * index + 1) * len / (2 * count)).collect()
}

/// At most `most` of `items`, evenly spaced.
pub fn thinned<T: Copy>(items: &[T], most: usize) -> Vec<T> {
    spaced(items.len(), most).into_iter().map(|at| items[at]).collect()
}

/// The chance that a standard normal value exceeds `z`.
pub fn normal_tail(z: f64) -> f64 {
    erfc(z / std::f64::consts::SQRT_2) / 2.0
}

/// The inverse of [`normal_tail`], kept finite.
pub fn normal_score(tail: f64) -> f64 {
    std::f64::consts::SQRT_2 * erfc_inv(2.0 * tail.clamp(1e-300, 1.0 - 1e-16))
}

/// The chance that Student's t exceeds `t`.
pub fn student_tail(t: f64, freedom: f64) -> f64 {
    let student = StudentsT::new(0.0, 1.0, freedom.max(1.0)).ok().filter(|_| !t.is_nan());
    student.map_or(1.0, |student| student.sf(t))
}

/// Runs `work` compiled for this CPU's widest vectors. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    fearless_simd::dispatch!(fearless_simd::Level::new(), _ => work())
}

/// The indices of `values`, largest first.
pub fn ranked(values: impl IntoIterator<Item = f64>) -> Vec<usize> {
    let mut order: Vec<(usize, f64)> = values.into_iter().enumerate().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    order.into_iter().map(|(index, _)| index).collect()
}

/// A standard normal value.
pub fn gaussian(rng: &mut fastrand::Rng) -> f32 {
    (-2.0 * (1.0 - rng.f32()).ln()).sqrt() * (std::f32::consts::TAU * rng.f32()).cos()
}
