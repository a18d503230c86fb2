//! Distances between two samples.

/// The Wasserstein-1 distance between two samples, each finite and in rising order: the area
/// between their distribution functions. It is 0 if either is empty.
pub fn wasserstein(a: &[f32], b: &[f32]) -> f32 {
    let (long, short) = if a.len() < b.len() { (b, a) } else { (a, b) };
    if short.is_empty() {
        return 0.0;
    }
    // That area also lies between the quantile functions, whose steps do not depend on the values:
    // each of `long` is `short.len()` units wide, and each of `short` is `long.len()`.
    let (step, unit) = (short.len(), 1.0 / (a.len() as f32 * b.len() as f32));
    let (mut rest, mut used, mut area, mut lost) = (long, 0, 0.0, 0.0);
    for &level in short {
        // Halved values cannot overflow a difference.
        let strip =
            |value: f32, width: usize| (value / 2.0 - level / 2.0).abs() * (width as f32 * unit);
        let (passed, into_last) = ((used + long.len()) / step, (used + long.len()) % step);
        let (whole, later) = rest.split_at(passed);
        let mut part = lost + strip(whole[0], step - used);
        part += whole[1..].iter().map(|&value| strip(value, step)).sum::<f32>();
        part += later.first().map_or(0.0, |&last| strip(last, into_last));
        (rest, used) = (later, into_last);
        // Kahan's summation, since a microcontroller has no `f64`.
        let sum = area + part;
        (area, lost) = (sum, part - (sum - area));
    }
    2.0 * area
}

/// The squared Euclidean distance between two rows.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The Gaussian kernel exp(−d² / 2σ²).
#[derive(Clone, Copy, Debug)]
pub struct Rbf {
    /// Halvings of the kernel per unit of d².
    rate: f32,
}

impl Rbf {
    /// A kernel of width `sigma`, which may be 0.
    pub fn new(sigma: f32) -> Self {
        Self { rate: core::f32::consts::LOG2_E / (2.0 * sigma * sigma).max(1e-30) }
    }

    /// The kernel at a squared distance, to about 1e-7. It has no branch or call, so loops over
    /// it vectorize.
    #[inline(always)]
    pub fn at(self, squared_distance: f32) -> f32 {
        // The floor keeps the kernel's fourth power out of the slow subnormal range.
        super::exponential::exp2((-self.rate * squared_distance).clamp(-30.0, 0.0))
    }

    /// The kernel's mean over pairs of different rows, or 1 with fewer than two rows.
    pub fn mean_within<R: AsRef<[f32]>>(self, mut rows: impl Iterator<Item = R> + Clone) -> f32 {
        let (mut sum, mut pairs) = (0.0, 0);
        while let Some(row) = rows.next() {
            let (more, count) = self.sum_from(row.as_ref(), rows.clone());
            (sum, pairs) = (sum + more, pairs + count);
        }
        if pairs == 0 { 1.0 } else { sum / pairs as f32 }
    }

    /// The kernel's mean over each row of `a` with each of `b`. `a` is walked only once.
    pub fn mean_between<A: AsRef<[f32]>, B: AsRef<[f32]>>(
        self,
        a: impl Iterator<Item = A>,
        b: impl Iterator<Item = B> + Clone,
    ) -> f32 {
        let sums = a.map(|row| self.sum_from(row.as_ref(), b.clone()));
        let (sum, pairs) = sums.fold((0.0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
        sum / pairs.max(1) as f32
    }

    fn sum_from<R: AsRef<[f32]>>(self, row: &[f32], others: impl Iterator<Item = R>) -> (f32, u32) {
        let values = others.map(|other| self.at(squared_distance(row, other.as_ref())));
        values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1))
    }
}

/// The unbiased MMD², from the kernel's means within each sample and between them.
pub fn mmd_squared(within_a: f32, within_b: f32, between: f32) -> f32 {
    (within_a - between) + (within_b - between)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wasserstein_is_the_area_between_the_distribution_functions() {
        assert_eq!(wasserstein(&[0.0, 1.0, 3.0], &[5.0, 6.0, 8.0]), 5.0);
        assert!((wasserstein(&[0.0, 0.0, 3.0], &[0.0, 2.0]) - 2.0 / 3.0).abs() < 1e-6);
        assert_eq!(wasserstein(&[], &[1.0]), 0.0);
    }

    #[test]
    fn wasserstein_pairs_up_quantiles_at_any_two_lengths() {
        let sample = |len: usize, step: f32| -> [f32; 12] {
            core::array::from_fn(|at| at.pow(2) as f32 * step / len as f32)
        };
        for (n, m) in (1..=12).flat_map(|n| (1..=12).map(move |m| (n, m))) {
            let (a, b) = (sample(n, 1.0), sample(m, 1.3));
            let plain = (0..n * m).map(|at| (a[at / m] - b[at / n]).abs()).sum::<f32>();
            assert!((wasserstein(&a[..n], &b[..m]) - plain / (n * m) as f32).abs() < 1e-4);
        }
    }

    #[test]
    fn the_kernel_is_the_exponential() {
        for step in 0..2000 {
            let squared = step as f32 * 0.1;
            let exact = libm::expf(-squared / 8.0);
            assert!((Rbf::new(2.0).at(squared) - exact).abs() < 3e-7, "at {squared}");
        }
        assert_eq!(Rbf::new(0.0).at(0.0), 1.0);
        assert!(Rbf::new(0.0).at(1.0) < 1e-8);
    }

    #[test]
    fn mmd_leaves_out_each_row_with_itself() {
        let (a, b, kernel) = ([[0.0], [1.0]], [[0.0], [2.0]], Rbf::new(1.0));
        let within = [a, b].map(|rows| kernel.mean_within(rows.iter()));
        let mmd = mmd_squared(within[0], within[1], kernel.mean_between(a.iter(), b.iter()));
        assert!((mmd - (libm::expf(-2.0) - 1.0) / 2.0).abs() < 1e-6);
    }
}
