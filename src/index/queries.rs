//! Gathers queries into packets of near neighbours, and runs a search on each in parallel.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Index;
use super::packet::{Packet, Stack};
use crate::error::require_length;
use crate::runtime::simd::{LANES, Lanes, known, specialize};
use crate::runtime::{GRAIN, interrupt};
use crate::{Error, NONE, Result, Rows};

/// The places that a search is asked about. Answers come in the same order.
#[derive(Clone, Copy, Debug)]
pub enum Queries<'a> {
    /// Every point of the index.
    All,
    /// These points of the index.
    Points(&'a [u32]),
    /// New rows.
    Rows(Rows<'a>),
}

impl Queries<'_> {
    /// The point of the index that a query is, unless it is a new row.
    pub(crate) fn point(&self, slot: usize) -> Option<usize> {
        match self {
            Self::All => Some(slot),
            Self::Points(points) => Some(points[slot] as usize),
            Self::Rows(_) => None,
        }
    }
}

/// A job that is done one packet at a time. `run` must be inlined, to be vectorised.
pub trait Search: Sync {
    type Scratch: Default;

    fn run<S: Simd, const D: usize>(
        &self,
        packet: &Packet<S, D>,
        stack: &mut Stack<S>,
        scratch: &mut Self::Scratch,
    );
}

/// The packets in one task: enough to pay for its scratch space, few enough to share out.
const TASK: usize = 32;

impl Index {
    /// The number of queries, once they are known to fit this index.
    pub(crate) fn count(&self, queries: Queries) -> Result<usize> {
        match queries {
            Queries::All => Ok(self.n_points()),
            Queries::Points(points) => match points.iter().max() {
                Some(&last) if last as usize >= self.n_points() => Err(Error::NoSuchPoint(last)),
                _ => Ok(points.len()),
            },
            Queries::Rows(rows) => {
                require_length("columns", self.dim(), rows.dim()).map(|()| rows.len())
            }
        }
    }

    /// Calls `job` on the queries in the ascending `slots`.
    pub(crate) fn with_subset(
        &self,
        queries: Queries,
        slots: &[u32],
        job: impl FnOnce(Queries) -> Result<()>,
    ) -> Result<()> {
        let each = slots.iter().map(|&slot| slot as usize);
        match queries {
            _ if slots.len() == self.count(queries)? => job(queries),
            Queries::All => job(Queries::Points(slots)),
            Queries::Points(points) => {
                job(Queries::Points(&each.map(|slot| points[slot]).collect::<Vec<_>>()))
            }
            Queries::Rows(rows) => {
                job(Queries::Rows(Rows::from_f64(&rows.gather(each), rows.dim())?))
            }
        }
    }

    pub(crate) fn search(&self, queries: Queries, search: &impl Search) -> Result<()> {
        let len = self.count(queries)?;
        let order = self.spatial_order(queries);
        let in_packets = |span: Range<usize>| {
            span.clone().step_by(LANES).map(move |at| at as u32..span.end.min(at + LANES) as u32)
        };
        let packets: Vec<_> = match queries {
            Queries::All => (0..self.tree.nodes.len())
                .filter(|&node| self.tree.children(node).is_none())
                .flat_map(|leaf| in_packets(self.tree.span(leaf)))
                .collect(),
            _ => in_packets(0..len).collect(),
        };
        let batch = Batch { index: self, queries, order: order.as_deref() };
        let task = (packets.len() / (8 * rayon::current_num_threads())).clamp(4, TASK);
        packets.par_chunks(task).with_max_len(8).try_for_each(|packets| {
            specialize!(self.dim(), |simd, D| batch.run::<_, D, _>(simd, packets, search))
        })
    }

    /// The queries' slots in tree order, unless they are in it already.
    fn spatial_order(&self, queries: Queries) -> Option<Vec<u32>> {
        let sorted = |len: usize, key: &(dyn Fn(usize) -> usize + Sync)| {
            let slots = (0..len).into_par_iter().with_min_len(GRAIN);
            let mut keyed: Vec<_> =
                slots.map(|slot| (key(slot) as u64) << 32 | slot as u64).collect();
            keyed.par_sort_unstable();
            Some(keyed.iter().map(|&entry| entry as u32).collect())
        };
        match queries {
            Queries::Points(points) if !points.is_sorted() => {
                sorted(points.len(), &|slot| points[slot] as usize)
            }
            Queries::Rows(rows) => {
                sorted(rows.len(), &|row| self.tree.home(|axis| rows.get(row, axis)))
            }
            _ => None,
        }
    }
}

struct Batch<'a> {
    index: &'a Index,
    queries: Queries<'a>,
    order: Option<&'a [u32]>,
}

impl Batch<'_> {
    #[inline(always)]
    fn run<S: Simd, const D: usize, Job: Search>(
        &self,
        simd: S,
        packets: &[Range<u32>],
        search: &Job,
    ) -> Result<()> {
        let index = self.index;
        let mut columns = vec![Lanes::splat(simd, 0.0); known::<D>(index.dim())];
        let mut stack = Stack::new(simd);
        let mut scratch = Job::Scratch::default();
        for span in packets {
            interrupt::check()?;
            let (mut slots, mut points) = ([0; LANES], [NONE; LANES]);
            for lane in 0..LANES {
                let at = (span.start + lane as u32).min(span.end - 1);
                let slot = self.order.map_or(at, |order| order[at as usize]);
                slots[lane] = slot;
                points[lane] = match self.queries {
                    Queries::All => slot,
                    Queries::Points(points) => points[slot as usize],
                    Queries::Rows(rows) => {
                        for (axis, column) in columns.iter_mut().enumerate() {
                            column[lane] = rows.get(slot as usize, axis);
                        }
                        continue;
                    }
                };
                let point = index.tree.point::<D>(points[lane] as usize);
                columns.iter_mut().zip(point).for_each(|(column, &value)| column[lane] = value);
            }
            let middle = span.len() / 2;
            let anchor = match points[middle] {
                NONE => index.tree.span(index.tree.home(|axis| columns[axis][middle])).start,
                point => point as usize,
            };
            let packet = Packet::<S, D> {
                simd,
                index,
                len: span.len(),
                slots,
                points,
                anchor,
                columns: &columns,
            };
            search.run(&packet, &mut stack, &mut scratch);
        }
        Ok(())
    }
}
