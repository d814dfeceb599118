//! What the scores of one query in one block say about its true distances.

/// The length of every offset once it is scaled for rounding. Any product then fits an `i32`.
pub const STEPS: f64 = 32_000.0;
/// The error of a score in `f32`, against the squared sum of the two offsets' lengths.
const ROUNDING: f64 = 5e-7;
/// Offsets that are this much shorter than the block's radius are lost to underflow.
const UNDERFLOW: f64 = 1e-15;

/// A score is `q·p - p·p / 2` for rounded offsets q and p, in units of the block's radius: the
/// nearer, the higher. A length is not squared, and a distance is.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// The query's true length from the block's origin.
    pub length: f64,
    /// The square of that length after rounding.
    pub squared: f64,
    pub scale: Scale,
}

/// What the queries of one block share.
#[derive(Clone, Copy)]
pub struct Scale {
    /// The fall in distance for each unit of score.
    unit: f64,
    /// The most by which rounding moves an offset, as a share of its length.
    relative_error: f64,
    /// The length that underflow may hide.
    underflow: f64,
}

impl Scale {
    pub fn new(radius: f64, dim: usize) -> Self {
        let relative_error = 0.5 * (dim as f64).sqrt() / STEPS;
        Self { unit: 2.0 * radius.powi(2), relative_error, underflow: UNDERFLOW * radius }
    }
}

impl Bounds {
    /// How far apart an estimate and the true distance may be, given either of them or more.
    #[inline(always)]
    pub fn error(&self, squared: f64) -> f64 {
        let Scale { relative_error, underflow, .. } = self.scale;
        // A point's offset is no longer than the query's plus the distance between them.
        let both =
            (2.0 * self.length + squared.abs().sqrt() + underflow) * (1.001 + 2.0 * relative_error);
        let (moved, distance) = (relative_error * both, both - 2.0 * self.length);
        moved * (2.0 * distance + moved) + ROUNDING * both * both + underflow * underflow
    }

    /// The distance between the rounded offsets.
    #[inline(always)]
    pub fn estimate(&self, score: f32) -> f64 {
        self.squared - self.scale.unit * f64::from(score)
    }

    /// The least and the greatest distance that a score allows.
    #[inline(always)]
    pub fn interval(&self, score: f32) -> [f64; 2] {
        let estimate = self.estimate(score);
        let error = self.error(estimate);
        [estimate - error, estimate + error]
    }

    /// No point within `max_squared` scores less.
    #[inline(always)]
    pub fn least(&self, max_squared: f64) -> f32 {
        self.score(max_squared + self.error(max_squared))
    }

    /// Any point that scores more is within `max_squared`.
    #[inline(always)]
    pub fn sure(&self, max_squared: f64) -> f32 {
        self.score(max_squared - self.error(max_squared))
    }

    #[inline(always)]
    fn score(&self, estimate: f64) -> f32 {
        ((self.squared - estimate) / self.scale.unit) as f32
    }
}
