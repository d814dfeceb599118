//! Coordinates of either precision, and the one definition of distance.

use bytemuck::Pod;
use fearless_simd::prelude::*;

use crate::runtime::simd::{LANES, Lanes};

/// A coordinate as it is stored. All arithmetic is in `f64`.
pub trait Real: Pod + PartialOrd + Into<f64> + Send + Sync {
    /// Exact for a value that came from this type.
    fn narrow(value: f64) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
}

macro_rules! real {
    ($($float:ty),*) => {$(
        impl Real for $float {
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                self.min(other)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}
real!(f32, f64);

/// Something made of `f32` or of `f64`.
#[derive(Clone, Copy, Debug)]
pub enum Precision<Single, Double> {
    Single(Single),
    Double(Double),
}

pub type Values<'a> = Precision<&'a [f32], &'a [f64]>;

/// Compiles `$body` for each precision.
macro_rules! either {
    ($subject:expr, |$inner:pat_param| $body:expr) => {
        match $subject {
            $crate::real::Precision::Single($inner) => $body,
            $crate::real::Precision::Double($inner) => $body,
        }
    };
}
pub(crate) use either;

#[inline(always)]
pub fn wide<T: Real>(values: &[T]) -> impl ExactSizeIterator<Item = f64> {
    values.iter().map(|&value| value.into())
}

/// Every back end adds the same terms in the same order, with no fused multiply-add, so that
/// distances agree to the bit on every processor.
#[inline(always)]
pub fn squared_distance<T: Real>(a: impl Iterator<Item = f64>, b: &[T]) -> f64 {
    a.zip(wide(b)).fold(0.0, |sum, (a, b)| sum + (a - b) * (a - b))
}

/// The same but for rounding, summed in an order that vectorises. It never settles a tie.
#[inline(always)]
pub fn quick_squared_distance<S: Simd, T: Real>(simd: S, a: &[f64], b: &[T]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [Lanes::splat(simd, 0.0); 2];
    for (a, b) in a.iter().zip(b) {
        let step = Lanes::load_array_ref(simd, a) - Lanes::from_fn(simd, |lane| b[lane].into());
        // The two sums take turns, so that an addition need not wait for the last.
        sums = [sums[1], sums[0] + step * step];
    }
    let [a, b, c, d, e, f, g, h] = (sums[0] + sums[1]).to_array();
    ((a + e) + (c + g)) + ((b + f) + (d + h)) + squared_distance(wide(a_rest), b_rest)
}
