//! Whether a class's share differs between two samples.

use libm::{logf, sqrtf};

/// A class's share of a sample, and how many independent items the sample is worth.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// From 0 to 1.
    pub value: f32,
    /// The sample's effective size.
    pub of: f32,
}

impl Share {
    /// The likelihood-ratio χ², with one degree of freedom. Both samples count as noisy, so it is
    /// finite for a class that only one of them holds.
    pub fn chi_squared(self, other: Self) -> f32 {
        let pooled = (self.value * self.of + other.value * other.of) / (self.of + other.of);
        let both_ways = |share: Self| {
            share.surprise(pooled)
                + Self { value: 1.0 - share.value, ..share }.surprise(1.0 - pooled)
        };
        (2.0 * (both_ways(self) + both_ways(other))).max(0.0)
    }

    /// This share's term in the logarithm of a likelihood ratio.
    pub fn surprise(self, expected: f32) -> f32 {
        let Self { value, of } = self;
        if value > 0.0 && expected > 0.0 { of * value * logf(value / expected) } else { 0.0 }
    }

    /// The difference in standard deviations, alike for rare and common classes. It is the chord of
    /// which Cohen's h is the arc, and needs no trigonometry.
    pub fn effect(self, other: Self) -> f32 {
        let gap = |a: f32, b: f32| sqrtf(a.max(0.0)) - sqrtf(b.max(0.0));
        let (within, without) =
            (gap(self.value, other.value), gap(1.0 - self.value, 1.0 - other.value));
        2.0 * sqrtf(within * within + without * without)
    }
}
