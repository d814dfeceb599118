//! The nearest points by filter and refine: bounds rule out most, and the rest are measured.

use fearless_simd::prelude::*;

use super::cells::Cells;
use super::products::{Line, WIDTH};
use super::scan::{CellVisitor, Hits, Panel, Query};
use crate::index::neighbor::{Neighbor, Sink};
use crate::{Index, NONE, Queries, Result};

/// What to look for. All distances are squared.
pub struct CellNearest<'a> {
    pub index: &'a Index,
    pub queries: Queries<'a>,
    /// `usize::MAX` for all that are in range.
    pub k: usize,
    /// How far the query in a slot looks.
    pub max_squared: &'a (dyn Fn(usize) -> f64 + Sync),
    pub groups: Option<Groups<'a>>,
    /// The most cells that a query opens besides its own.
    pub probes: usize,
    /// Takes the best k and a few others, which may be out of range, in no order.
    pub sink: Sink<'a>,
}

/// Makes a query skip its own group, and rank a point by its lower bound if that is larger.
pub struct Groups<'a> {
    of_point: &'a [u32],
    lower_bounds: &'a [f64],
    lines: Vec<Line<u32>>,
    /// The one group that each panel and each cell holds, or [`NONE`].
    of_panel: Vec<u32>,
    of_cell: Vec<u32>,
}

impl<'a> Groups<'a> {
    pub fn new(cells: &Cells, of_point: &'a [u32], lower_bounds: &'a [f64]) -> Self {
        let lines = cells.by_panel(|members| {
            Line(std::array::from_fn(|lane| {
                of_point[members[lane.min(members.len() - 1)] as usize]
            }))
        });
        let of_panel: Vec<_> = lines.iter().map(|line| sole_group(&line.0)).collect();
        let of_cell =
            cells.first_panels.windows(2).map(|it| sole_group(&of_panel[it[0]..it[1]])).collect();
        Self { of_point, lower_bounds, lines, of_panel, of_cell }
    }

    /// A bit for each lane of a panel that is in the group.
    #[inline(always)]
    fn lanes_in<S: Simd>(&self, simd: S, panel: usize, group: u32) -> u64 {
        let mut bits = 0;
        for at in (0..WIDTH).step_by(S::u32s::LEN) {
            let groups = S::u32s::from_slice(simd, &self.lines[panel].0[at..at + S::u32s::LEN]);
            bits |= groups.simd_eq(group).to_bitmask() << at;
        }
        bits
    }
}

/// The one group that all are in, or [`NONE`].
#[inline]
pub fn sole_group(groups: &[u32]) -> u32 {
    groups.iter().copied().reduce(|a, b| if a == b { a } else { NONE }).unwrap_or(NONE)
}

pub struct Candidates {
    /// The query's own point, or [`NONE`].
    own: u32,
    /// Upper bounds, among them the k least.
    uppers: Vec<f64>,
    /// Points and their lower bounds.
    candidates: Vec<Neighbor>,
}

impl CellNearest<'_> {
    pub fn run(&self, cells: &Cells) -> Result<()> {
        self.index.scan_cells(cells, self.queries, self)
    }

    /// Keeps the k least of the upper bounds, and gives the greatest of them.
    #[inline]
    fn tighten(&self, uppers: &mut Vec<f64>) -> f64 {
        let kth = *uppers.select_nth_unstable_by_key(self.k - 1, |it| it.to_bits()).1;
        uppers.truncate(self.k);
        kth
    }
}

impl CellVisitor for CellNearest<'_> {
    type State = Candidates;

    fn start(&self, query: &mut Query) -> Candidates {
        let own = self.queries.point(query.slot);
        query.max_squared = (self.max_squared)(query.slot);
        query.group = own.zip(self.groups.as_ref()).map_or(NONE, |(own, it)| it.of_point[own]);
        let room = if self.k < usize::MAX { self.k } else { 0 };
        Candidates {
            own: own.map_or(NONE, |own| own as u32),
            uppers: Vec::with_capacity(2 * room),
            candidates: Vec::with_capacity(3 * room + 32),
        }
    }

    fn count(&self) -> Option<usize> {
        let own = usize::from(!matches!(self.queries, Queries::Rows(_)));
        (self.k < usize::MAX && self.groups.is_none()).then(|| self.k + own)
    }

    fn probes(&self) -> usize {
        self.probes
    }

    #[inline(always)]
    fn needs_cell(&self, query: &Query, cell: u32) -> bool {
        self.groups.as_ref().is_none_or(|groups| groups.of_cell[cell as usize] != query.group)
    }

    #[inline(always)]
    fn group_of(&self, panel: Panel) -> u32 {
        self.groups.as_ref().map_or(NONE, |groups| groups.of_panel[panel.number])
    }

    #[inline(always)]
    fn visit_panel<S: Simd>(
        &self,
        simd: S,
        query: &mut Query,
        found: &mut Candidates,
        mut hits: Hits,
    ) {
        if let Some(groups) = &self.groups {
            hits.lanes &= !groups.lanes_in(simd, hits.panel.number, query.group);
        }
        for (point, score) in hits.each() {
            let lower_bound =
                self.groups.as_ref().map_or(0.0, |groups| groups.lower_bounds[point as usize]);
            let [lower, upper] = hits.bounds.interval(score);
            let (lower, upper) = (lower.max(lower_bound), upper.max(lower_bound));
            if point == found.own || lower > query.max_squared {
                continue;
            }
            found.candidates.push(Neighbor { squared: lower, point });
            if self.k < usize::MAX {
                found.uppers.push(upper);
                if found.uppers.len() > self.k + self.k / 2 {
                    query.max_squared = query.max_squared.min(self.tighten(&mut found.uppers));
                }
            }
        }
    }

    fn finish(&self, query: &Query, Candidates { mut uppers, mut candidates, .. }: Candidates) {
        let max_squared =
            if uppers.len() < self.k { query.max_squared } else { self.tighten(&mut uppers) };
        candidates.retain(|it| it.squared <= max_squared);
        self.index.tree.measure(query.coordinates, &mut candidates);
        (self.sink)(query.slot, &mut candidates);
    }
}
