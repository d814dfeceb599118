//! Sums of a kernel over the points near each query.

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Kernel;
use super::cells::CellSum;
use crate::error::require;
use crate::index::{Packet, Search, Stack, Visitor};
use crate::points::squared_radius;
use crate::runtime::memory::require_memory;
use crate::runtime::simd::{Lanes, bits};
use crate::runtime::{GRAIN, slots::Slots};
use crate::{Index, MAX_COORDINATE, Queries, Result};

/// The fewest points for which it pays to check whether a node can be added whole.
const WHOLE: usize = 256;

impl Index {
    /// The logarithm of the kernel estimate of the density, which integrates to 1.
    ///
    /// A compact kernel is summed exactly. The others leave out far points, and so fall short of
    /// the density by at most `rtol` of it.
    pub fn log_density(
        &self,
        queries: Queries,
        kernel: Kernel,
        bandwidth: f64,
        rtol: f64,
    ) -> Result<Vec<f64>> {
        let usable = (1.0 / MAX_COORDINATE..=MAX_COORDINATE).contains(&bandwidth);
        require(usable, "bandwidth", "positive, from 1e-150 to 1e150", bandwidth)?;
        require((0.0..1.0).contains(&rtol), "rtol", "at least 0 and under 1", rtol)?;
        let total = self.total_weight();
        require(total > 0.0, "the sum of the weights", "above zero", total)?;
        // Terms are relative to the nearest point's, so that far queries do not underflow.
        let own_is_nearest = self.all_present() && !matches!(queries, Queries::Rows(_));
        let nearest = (!kernel.is_compact() && !own_is_nearest)
            .then(|| self.squared_core_distances(queries, f64::MIN_POSITIVE))
            .transpose()?;
        let log_scale =
            total.ln() + kernel.log_volume(self.dim()) + self.dim() as f64 * bandwidth.ln();
        let sum = Sum { kernel, bandwidth, rtol, nearest, ..Sum::ball(bandwidth)? };
        sum.each(self, queries, |sum, shift| sum.ln() - shift - log_scale)
    }

    /// The weight within `radius` of each query, a point's own included.
    pub fn weight_within(&self, queries: Queries, radius: f64) -> Result<Vec<f64>> {
        Sum::ball(radius)?.each(self, queries, |sum, _| sum)
    }

    /// Whether at least `weight` lies within `radius` of each query. It stops counting there.
    pub fn holds(&self, queries: Queries, radius: f64, weight: f64) -> Result<Vec<bool>> {
        require(!weight.is_nan(), "the weight", "a number", weight)?;
        let sums =
            Sum { enough: weight, ..Sum::ball(radius)? }.each(self, queries, |sum, _| sum)?;
        require_memory(sums.len(), 1)?;
        Ok(sums.par_iter().with_min_len(4 * GRAIN).map(|&sum| sum >= weight).collect())
    }
}

struct Sum {
    kernel: Kernel,
    bandwidth: f64,
    max_squared: f64,
    enough: f64,
    rtol: f64,
    /// Each query's squared distance to its nearest point, where that is not 0.
    nearest: Option<Vec<f64>>,
}

impl Sum {
    fn ball(radius: f64) -> Result<Self> {
        let (max_squared, enough) = (squared_radius(radius)?, f64::INFINITY);
        Ok(Self {
            kernel: Kernel::Ball,
            bandwidth: radius,
            max_squared,
            enough,
            rtol: 0.0,
            nearest: None,
        })
    }

    /// `finish` takes a query's sum, and the logarithm of the factor that it was multiplied by.
    fn each(
        self,
        index: &Index,
        queries: Queries,
        finish: impl Fn(f64, f64) -> f64 + Sync,
    ) -> Result<Vec<f64>> {
        let out = Slots::zeroed(index.count(queries)?)?;
        let job: SumInto = (self, &|slot, sum, shift| out.set(slot, finish(sum, shift)));
        let (Sum { kernel, bandwidth, max_squared, enough, .. }, sink) = job;
        match kernel.is_compact().then(|| index.cells_for(max_squared)).transpose()?.flatten() {
            Some(cells) => {
                let sink = &|slot, sum| sink(slot, sum, 0.0);
                let scale = bandwidth.powi(-2);
                index.scan_cells(
                    cells,
                    queries,
                    &CellSum { index, kernel, scale, max_squared, enough, sink },
                )
            }
            None => index.search(queries, &job),
        }?;
        Ok(out.into_vec())
    }
}

type SumInto<'a> = (Sum, &'a (dyn Fn(usize, f64, f64) + Sync));

impl Search for SumInto<'_> {
    type Scratch = ();

    #[inline(always)]
    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        (): &mut (),
    ) {
        let (job, sink) = self;
        let scale = job.bandwidth.powi(-2);
        let zero = packet.splat(0.0);
        let shift = job.nearest.as_ref().map_or(zero, |nearest| {
            let squared = Lanes::from_fn(packet.simd, |lane| nearest[packet.slots[lane] as usize]);
            job.kernel.decay(squared * scale).min(f64::MAX)
        });
        let max_squared =
            packet.splat(if job.kernel.is_compact() { job.max_squared } else { f64::MAX });
        let slope = match job.kernel {
            Kernel::Ball => Some(0.0),
            Kernel::Epanechnikov => Some(scale),
            _ => None,
        };
        let (sum, leaf_sum, last_cut) = (zero, zero, zero);
        let mut visitor =
            SumVisitor { packet, job, scale, slope, shift, max_squared, sum, leaf_sum, last_cut };
        packet.walk(stack, &mut visitor);
        for lane in 0..packet.len {
            sink(packet.slots[lane] as usize, visitor.sum[lane], shift[lane]);
        }
    }
}

struct SumVisitor<'a, S: Simd, const D: usize> {
    packet: &'a Packet<'a, S, D>,
    job: &'a Sum,
    /// Turns a squared distance into u².
    scale: f64,
    /// For a kernel that falls from 1 in a straight line as the squared distance grows, its slope.
    slope: Option<f64>,
    shift: Lanes<S>,
    max_squared: Lanes<S>,
    sum: Lanes<S>,
    /// Kept apart from `sum`, which lives across calls and so is not held in a register.
    leaf_sum: Lanes<S>,
    /// The sum when an unbounded kernel's radius was last cut.
    last_cut: Lanes<S>,
}

impl<S: Simd, const D: usize> SumVisitor<'_, S, D> {
    /// Shrinks the radius to where all the weight together would add only `rtol` of the sum.
    #[inline(always)]
    fn cut_tail(&mut self) {
        self.last_cut = self.sum;
        let mut decay = self.shift;
        let allowed = self.sum * (self.job.rtol / self.packet.index.total_weight());
        for lane in 0..decay.len() {
            decay[lane] -= allowed[lane].ln();
        }
        // The margin keeps the nearest point in range when the shift swamps the rest.
        self.max_squared = self.job.kernel.undo_decay(decay) * ((1.0 + 1e-12) / self.scale);
    }
}

impl<S: Simd, const D: usize> Visitor<S> for SumVisitor<'_, S, D> {
    #[inline(always)]
    fn max_squared(&self) -> Lanes<S> {
        self.max_squared
    }

    #[inline(always)]
    fn enter_node(&mut self, node: usize, near: u8) -> bool {
        let index = self.packet.index;
        if self.slope.is_none() || index.tree.span(node).len() < WHOLE {
            return true;
        }
        let inside = self.packet.farthest(node).simd_le(self.max_squared);
        if bits(inside) != near {
            return true;
        }
        let mut mean = self.packet.splat(1.0);
        if self.job.kernel == Kernel::Epanechnikov {
            // Without memory for the moments, the points are added one by one.
            let Some(moments) = index.moments(self.packet.boxes) else { return true };
            let (boxes, columns) = (self.packet.boxes, self.packet.columns());
            let squared = moments.mean_square::<S, D>(boxes, columns, node);
            mean = self.job.kernel.at(squared * self.scale, self.shift);
        }
        self.sum = inside.select(self.sum + mean * index.node_weights[node], self.sum);
        self.finish_leaf();
        false
    }

    #[inline(always)]
    fn visit_point(&mut self, point: usize, distance: Lanes<S>) {
        let value = match self.slope {
            Some(slope) => (self.packet.splat(1.0) - distance * slope).max(0.0),
            None => self.job.kernel.at(distance * self.scale, self.shift),
        };
        let term = value * self.packet.index.weights()[point];
        self.leaf_sum += distance.simd_le(self.max_squared).select(term, self.packet.splat(0.0));
    }

    #[inline(always)]
    fn finish_leaf(&mut self) {
        self.sum += std::mem::replace(&mut self.leaf_sum, self.packet.splat(0.0));
        if self.job.kernel.is_compact() {
            self.max_squared =
                self.sum.simd_ge(self.job.enough).select(self.packet.splat(-1.0), self.max_squared);
        } else if self.sum.simd_gt(self.last_cut * 2.0).any_true() {
            self.cut_tail();
        }
    }
}
