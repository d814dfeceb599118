//! The kernels: their shapes, and the volumes under them.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};
use std::str::FromStr;

use fearless_simd::{prelude::*, u64x8};
use libm::lgamma;

use crate::runtime::simd::Lanes;
use crate::{Error, Result};

/// A radial kernel, as a function of u, the distance in bandwidths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    /// 1 up to u = 1.
    Ball,
    /// 1 - u² up to u = 1.
    Epanechnikov,
    /// (1 - u²)² up to u = 1.
    Biweight,
    /// (1 - u²)³ up to u = 1.
    Triweight,
    /// 1 - u up to u = 1.
    Linear,
    /// cos(πu / 2) up to u = 1.
    Cosine,
    /// exp(-u² / 2).
    Gaussian,
    /// exp(-u).
    Exponential,
}

const NAMES: [(&str, Kernel); 9] = [
    ("ball", Kernel::Ball),
    ("tophat", Kernel::Ball),
    ("epanechnikov", Kernel::Epanechnikov),
    ("biweight", Kernel::Biweight),
    ("triweight", Kernel::Triweight),
    ("linear", Kernel::Linear),
    ("cosine", Kernel::Cosine),
    ("gaussian", Kernel::Gaussian),
    ("exponential", Kernel::Exponential),
];

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = NAMES.iter().find(|(known, _)| *known == name);
        known.map(|&(_, kernel)| kernel).ok_or_else(|| Error::UnknownKernel(name.into()))
    }
}

impl Kernel {
    /// The names that parse as kernels.
    pub fn names() -> Vec<&'static str> {
        NAMES.iter().map(|&(name, _)| name).collect()
    }

    pub(super) fn is_compact(self) -> bool {
        !matches!(self, Self::Gaussian | Self::Exponential)
    }

    /// The logarithm of the kernel's integral over `dim` dimensions, at bandwidth 1.
    pub(super) fn log_volume(self, dim: usize) -> f64 {
        let d = dim as f64;
        let ball = d / 2.0 * PI.ln() - lgamma(d / 2.0 + 1.0);
        let of_power = |p: f64| lgamma(p + 1.0) + lgamma(d / 2.0 + 1.0) - lgamma(d / 2.0 + p + 1.0);
        ball + match self {
            Self::Ball => 0.0,
            Self::Epanechnikov => of_power(1.0),
            Self::Biweight => of_power(2.0),
            Self::Triweight => of_power(3.0),
            Self::Linear => -(d + 1.0).ln(),
            Self::Cosine => {
                // The sine's series in 1 - u, integrated term by term, has no cancellation.
                let terms = (1..30).scan(1.0, |term, n| {
                    *term *= FRAC_PI_2 / (d + f64::from(n));
                    Some(*term * [0.0, 1.0, 0.0, -1.0][n as usize % 4])
                });
                terms.sum::<f64>().ln()
            }
            Self::Gaussian => d / 2.0 * LN_2 + lgamma(d / 2.0 + 1.0),
            Self::Exponential => lgamma(d + 1.0),
        }
    }

    /// Minus the logarithm of a kernel with unbounded support, at u².
    #[inline(always)]
    pub(super) fn decay<S: Simd>(self, squared: Lanes<S>) -> Lanes<S> {
        if self == Self::Gaussian { squared * 0.5 } else { squared.sqrt() }
    }

    /// The u² at which [`decay`](Self::decay) has a given value.
    #[inline(always)]
    pub(super) fn undo_decay<S: Simd>(self, decay: Lanes<S>) -> Lanes<S> {
        if self == Self::Gaussian { decay * 2.0 } else { decay * decay }
    }

    /// The kernel at u², inside its support. An unbounded one is multiplied by exp(`shift`).
    #[inline(always)]
    pub(super) fn at<S: Simd>(self, squared: Lanes<S>, shift: Lanes<S>) -> Lanes<S> {
        let one = Lanes::splat(squared.simd, 1.0);
        let rest = (one - squared).max(0.0);
        match self {
            Self::Ball => one,
            Self::Epanechnikov => rest,
            Self::Biweight => rest * rest,
            Self::Triweight => rest * rest * rest,
            Self::Linear => (one - squared.sqrt()).max(0.0),
            Self::Cosine => sine((one - squared.sqrt()).max(0.0) * FRAC_PI_2),
            Self::Gaussian | Self::Exponential => exp(shift - self.decay(squared)),
        }
    }
}

/// 1 / n!, for Taylor series.
const TAYLOR: [f64; 22] = {
    let mut terms = [1.0; 22];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// sin(x) for x from 0 to π / 2.
#[inline(always)]
fn sine<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (step, mut sum) = (-(x * x), Lanes::splat(x.simd, 0.0));
    for n in (0..TAYLOR.len() / 2).rev() {
        sum = sum * step + TAYLOR[2 * n + 1];
    }
    sum * x
}

/// exp(x) for x up to 0, with a relative error under 1e-13. It stops falling near 1e-304.
#[inline(always)]
fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // Adding this rounds to an integer, and leaves that integer plus 1023 in the last bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let x = x.max(-700.0).min(0.0);
    let rounded = x * LOG2_E + ROUNDER;
    let rest = x - (rounded - ROUNDER) * LN_2;
    let mut sum = Lanes::splat(x.simd, TAYLOR[11]);
    for n in (0..11).rev() {
        sum = sum * rest + TAYLOR[n];
    }
    sum * (rounded.bitcast::<u64x8<S>>() << 52).bitcast::<Lanes<S>>()
}
