//! The choice of vector instructions, made once at run time.

use std::sync::LazyLock;

use fearless_simd::{Level, f64x8, mask64x8, prelude::*};

/// Queries are answered this many at a time, one in each lane of a vector.
pub const LANES: usize = 8;

/// One number for each query of a packet.
pub type Lanes<S> = f64x8<S>;

/// The levels that this processor can run, the best first.
fn available() -> Vec<(&'static str, Level)> {
    #[cfg(target_arch = "x86_64")]
    let wider = {
        let best = Level::new();
        [
            best.as_avx512().map(|simd| ("avx512", simd.level())),
            best.as_avx2().map(|simd| ("avx2", simd.level())),
            best.as_sse4_2().map(|simd| ("sse4.2", simd.level())),
        ]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let wider = [None; 0];
    wider.into_iter().flatten().chain([("baseline", Level::baseline())]).collect()
}

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let levels = available();
    let wanted = std::env::var("LEVELVOTE_SIMD").unwrap_or_default();
    *levels.iter().find(|(name, _)| *name == wanted).unwrap_or(&levels[0])
});

pub fn level() -> Level {
    CHOSEN.1
}

/// The vector instructions in use: `avx512`, `avx2`, `sse4.2` or `baseline` (SSE2 or NEON).
///
/// It is the best that the processor has, unless `LEVELVOTE_SIMD` names another that it has.
pub fn vector_level() -> &'static str {
    CHOSEN.0
}

/// Compiles `$body` for each vector level and runs the chosen one. `$D` is a constant: the
/// dimension where unrolling over it pays, and otherwise 0. All that it calls must be inlined.
macro_rules! specialize {
    ($dim:expr, |$simd:pat_param, $D:ident| $body:expr) => {
        $crate::runtime::simd::specialize!(@each $dim, $simd, $D, $body, 2 => 2, 3 => 3, 4 => 4, 5 => 5, _ => 0)
    };
    (@each $dim:expr, $simd:pat_param, $D:ident, $body:expr, $($case:pat => $value:literal),*) => {
        match $dim {
            $($case => {
                const $D: usize = $value;
                fearless_simd::dispatch!($crate::runtime::simd::level(), $simd => $body)
            })*
        }
    };
}
pub(crate) use specialize;

/// The dimension, as a constant where [`specialize`] gave one.
#[inline(always)]
pub const fn known<const D: usize>(dim: usize) -> usize {
    if D == 0 { dim } else { D }
}

/// Bit i is set if lane i is.
#[inline(always)]
pub fn bits<S: Simd>(mask: mask64x8<S>) -> u8 {
    mask.to_bitmask() as u8
}

/// The positions of the set bits.
#[inline(always)]
pub fn each_bit(bits: impl Into<u64>) -> impl Iterator<Item = usize> + Clone {
    let mut bits: u64 = bits.into();
    std::iter::from_fn(move || {
        let at = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        at
    })
}
