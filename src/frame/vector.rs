//! Vectors in and out of slices.
//!
//! The slim binary is built for size, where the compiler neither vectorizes a loop nor inlines a
//! closure or an iterator by itself. So the frame's inner loops name their vectors, count with
//! `while` and call only what is marked to be inlined.

use fearless_simd::prelude::*;

/// The bytes in the widest vector.
pub(super) const WIDEST: usize = 64;

#[inline(always)]
pub(super) fn load<S: Simd, V: SimdBase<S, Element = u8>>(simd: S, bytes: &[u8], at: usize) -> V {
    V::from_slice(simd, &bytes[at..at + V::LEN])
}

/// Stores nothing where it does not fit, since a build for size would not inline the panic.
#[inline(always)]
pub(super) fn store<S: Simd, V: SimdBase<S, Element = u8>>(vector: V, bytes: &mut [u8], at: usize) {
    if let Some(place) = bytes.get_mut(at..at + V::LEN) {
        vector.store_slice(place);
    }
}

/// `len` bytes from `at` on, at most four vectors. At the end of a frame, they are a copy in `end`
/// that is filled up with zeros.
#[inline(always)]
pub(super) fn window<'a>(
    bytes: &'a [u8],
    at: usize,
    len: usize,
    end: &'a mut Option<[u8; 4 * WIDEST]>,
) -> &'a [u8] {
    #[cold]
    #[inline(never)]
    fn pad<'a>(rest: &[u8], end: &'a mut Option<[u8; 4 * WIDEST]>) -> &'a [u8; 4 * WIDEST] {
        let padded = end.insert([0; 4 * WIDEST]);
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }
    if at <= bytes.len() && len <= bytes.len() - at {
        &bytes[at..at + len]
    } else {
        &pad(&bytes[at..], end)[..len]
    }
}

/// A vector, filled up with zeros past the end.
#[inline(always)]
pub(super) fn load_padded<S: Simd>(simd: S, bytes: &[u8], at: usize) -> S::u8s {
    load(simd, window(bytes, at, S::u8s::LEN, &mut None), 0)
}

/// A mask of the first `count` byte lanes.
#[inline(always)]
pub(super) fn first_lanes<S: Simd, V: SimdBase<S, Element = u8>>(simd: S, count: usize) -> V {
    static ONES_THEN_ZEROS: [[u8; WIDEST]; 2] = [[0xff; WIDEST], [0; WIDEST]];
    load(simd, ONES_THEN_ZEROS.as_flattened(), WIDEST.saturating_sub(count))
}

/// Asks the cache for byte `at` and the same in three more rows, which may lie past the end. The CPU
/// guesses badly when a third of each row is read, and a 4K frame then takes twice as long.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(super) fn prefetch_rows<S: Simd>(simd: S, bytes: &[u8], at: usize, stride: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn ask(_sse2: Sse2, bytes: &[u8], at: usize) {
                _mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(at).cast());
            }
        );
        ask(sse2, bytes, at);
        ask(sse2, bytes, at + stride);
        ask(sse2, bytes, at + 2 * stride);
        ask(sse2, bytes, at + 3 * stride);
    }
}
