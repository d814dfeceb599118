//! Gathers queries into packets of near neighbours, and runs a search on each in parallel.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::Index;
use super::boxes::Boxes;
use super::packet::{Packet, Stack};
use crate::error::require_length;
use crate::real::{either, wide};
use crate::runtime::memory::require_memory;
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
                require_memory(slots.len(), 4)?;
                job(Queries::Points(&each.map(|slot| points[slot]).collect::<Vec<_>>()))
            }
            Queries::Rows(rows) => {
                require_memory(slots.len(), 8 * rows.dim())?;
                job(Queries::Rows(Rows::from_f64(&rows.gather(each), rows.dim())?))
            }
        }
    }

    /// The coordinates of the queries in the `slots`.
    pub(super) fn gather(
        &self,
        queries: Queries,
        slots: impl ExactSizeIterator<Item = usize>,
    ) -> Vec<f64> {
        match queries {
            Queries::All => self.points().gather(slots),
            Queries::Points(points) => {
                self.points().gather(slots.map(|slot| points[slot] as usize))
            }
            Queries::Rows(rows) => rows.gather(slots),
        }
    }

    pub(crate) fn search(&self, queries: Queries, search: &impl Search) -> Result<()> {
        let len = self.count(queries)?;
        let boxes = self.boxes()?;
        let order = self.spatial_order(boxes, queries)?;
        let starts = matches!(queries, Queries::All).then_some(&self.tree.packets[..]);
        let n_packets = starts.map_or(len.div_ceil(LANES), |starts| starts.len() - 1);
        let batch = Batch { index: self, boxes, queries, len, order: order.as_deref(), starts };
        let task = (n_packets / (8 * rayon::current_num_threads())).clamp(4, TASK);
        (0..n_packets).into_par_iter().step_by(task).with_max_len(8).try_for_each(|first| {
            let packets = first..n_packets.min(first + task);
            specialize!(self.dim(), |simd, D| batch.run::<_, D, _>(simd, packets, search))
        })
    }

    /// The queries' slots in tree order, unless they are in it already.
    fn spatial_order(&self, boxes: &Boxes, queries: Queries) -> Result<Option<Vec<u32>>> {
        let sorted = |len: usize, key: &(dyn Fn(usize) -> usize + Sync)| {
            require_memory(len, 12)?;
            let slots = (0..len).into_par_iter().with_min_len(GRAIN);
            let mut keyed: Vec<_> =
                slots.map(|slot| (key(slot) as u64) << 32 | slot as u64).collect();
            keyed.par_sort_unstable();
            Ok(Some(keyed.par_iter().with_min_len(4 * GRAIN).map(|&entry| entry as u32).collect()))
        };
        match queries {
            Queries::Points(points) if !points.is_sorted() => {
                sorted(points.len(), &|slot| points[slot] as usize)
            }
            Queries::Rows(rows) => {
                sorted(rows.len(), &|row| boxes.home(&self.tree, |axis| rows.get(row, axis)))
            }
            _ => Ok(None),
        }
    }
}

struct Batch<'a> {
    index: &'a Index,
    queries: Queries<'a>,
    boxes: &'a Boxes,
    len: usize,
    order: Option<&'a [u32]>,
    /// Where each packet starts, unless all are full.
    starts: Option<&'a [u32]>,
}

impl Batch<'_> {
    /// The slots of a packet's queries, with the last repeated, and their number.
    #[inline(always)]
    fn slots(&self, packet: usize) -> ([u32; LANES], usize) {
        let start = |packet: usize| {
            self.starts.map_or(self.len.min(packet * LANES), |it| it[packet] as usize)
        };
        let (first, end) = (start(packet), start(packet + 1));
        let slot = |at: usize| self.order.map_or(at as u32, |order| order[at]);
        (std::array::from_fn(|lane| slot((first + lane).min(end - 1))), end - first)
    }

    #[inline(always)]
    fn run<S: Simd, const D: usize, Job: Search>(
        &self,
        simd: S,
        packets: Range<usize>,
        search: &Job,
    ) -> Result<()> {
        let index = self.index;
        let mut columns = vec![Lanes::splat(simd, 0.0); known::<D>(index.dim())];
        let mut stack = Stack::new(simd);
        let mut scratch = Job::Scratch::default();
        for packet in packets {
            interrupt::check()?;
            let ((slots, len), mut points) = (self.slots(packet), [NONE; LANES]);
            for (lane, &slot) in slots.iter().enumerate() {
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
                either!(index.tree.point::<D>(points[lane] as usize), |point| {
                    columns.iter_mut().zip(wide(point)).for_each(|(column, it)| column[lane] = it);
                });
            }
            let middle = len / 2;
            let anchor = match points[middle] {
                NONE => {
                    let home = self.boxes.home(&index.tree, |axis| columns[axis][middle]);
                    index.tree.span(home).start
                }
                point => point as usize,
            };
            let packet = Packet::<S, D> {
                simd,
                index,
                len,
                boxes: self.boxes,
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
