//! An exponential with no branch or call, so that loops over it are quick.

use core::f32::consts::{LN_2, LOG2_E};

/// 2 to a power from −126 to 126, to about 1e-7.
#[inline(always)]
pub(crate) fn exp2(power: f32) -> f32 {
    // Adding this leaves the nearest integer, plus the exponent's bias, in the low bits.
    const ROUND: f32 = 12_582_912.0 + 127.0;
    let rounded = power + ROUND;
    let x = (power - (rounded - ROUND)) * LN_2;
    let high_terms = ((x * (1.0 / 720.0) + 1.0 / 120.0) * x + 1.0 / 24.0) * x + 1.0 / 6.0;
    (((high_terms * x + 0.5) * x + 1.0) * x + 1.0) * f32::from_bits(rounded.to_bits() << 23)
}

/// e to a power from −87 to 87.
#[inline(always)]
pub(crate) fn exp(power: f32) -> f32 {
    exp2(power * LOG2_E)
}
