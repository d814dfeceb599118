//! Gathers queries into packets of near neighbours, and runs a search on each in parallel.

use std::ops::Range;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::packet::{Packet, Stack};
use super::{Cells, Index};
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

    /// The squared radius that every query stays within, if there is one.
    fn radius(&self) -> Option<f64> {
        None
    }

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
        let starts = matches!(queries, Queries::All).then_some(&self.tree.packets[..]);
        let n_packets = starts.map_or(len.div_ceil(LANES), |starts| starts.len() - 1);
        let screen = match search.radius() {
            Some(reach) => self.screen(len, reach)?.zip(Some(reach)),
            None => None,
        };
        let batch = Batch { index: self, screen, queries, len, order: order.as_deref(), starts };
        let task = (n_packets / (8 * rayon::current_num_threads())).clamp(4, TASK);
        (0..n_packets).into_par_iter().step_by(task).with_max_len(8).try_for_each(|first| {
            let packets = first..n_packets.min(first + task);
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
            Some(keyed.par_iter().with_min_len(4 * GRAIN).map(|&entry| entry as u32).collect())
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
    screen: Option<(&'a Cells, f64)>,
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

    /// For each packet, a bit for each point that it may reach; nothing without a screen.
    fn shortlists(&self, packets: Range<usize>) -> Result<Vec<Vec<u64>>> {
        let Some((cells, reach)) = self.screen else { return Ok(Vec::new()) };
        let mut lists = vec![vec![0; self.index.n_points().div_ceil(64)]; packets.len()];
        let (mut owners, mut coordinates) = (Vec::new(), Vec::new());
        for (list, (slots, len)) in packets.map(|packet| self.slots(packet)).enumerate() {
            let slots = slots[..len].iter().map(|&slot| slot as usize);
            owners.extend(std::iter::repeat_n(list, len));
            match self.queries {
                Queries::Rows(rows) => coordinates.extend(rows.gather(slots)),
                queries => slots
                    .filter_map(|slot| queries.point(slot))
                    .for_each(|point| coordinates.extend(self.index.tree.point::<0>(point))),
            }
        }
        cells.mark_within(&coordinates, reach, |query, point| {
            lists[owners[query]][point / 64] |= 1 << (point % 64)
        })?;
        Ok(lists)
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
        let shortlists = self.shortlists(packets.clone())?;
        for (at, packet) in packets.enumerate() {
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
                let point = index.tree.point::<D>(points[lane] as usize);
                columns.iter_mut().zip(point).for_each(|(column, &value)| column[lane] = value);
            }
            let middle = len / 2;
            let anchor = match points[middle] {
                NONE => index.tree.span(index.tree.home(|axis| columns[axis][middle])).start,
                point => point as usize,
            };
            let packet = Packet::<S, D> {
                simd,
                index,
                len,
                shortlist: shortlists.get(at).map(Vec::as_slice),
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
