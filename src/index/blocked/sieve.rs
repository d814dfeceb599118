//! The nearest points through the cells: bounds sift them, and the few left are measured.

use fearless_simd::prelude::*;

use super::products::{Line, WIDTH};
use super::{Catch, Cells, Hits, Panel, Probe};
use crate::index::nearest::{Neighbor, Sink};
use crate::{Index, NONE, Queries, Result};

/// What to look for. All distances are squared.
pub struct Sieve<'a> {
    pub index: &'a Index,
    pub queries: Queries<'a>,
    /// `usize::MAX` for all that are in reach.
    pub k: usize,
    /// How far the query in a slot looks.
    pub reach: &'a (dyn Fn(usize) -> f64 + Sync),
    pub groups: Option<Groups<'a>>,
    /// The most cells that a query opens besides its own.
    pub probes: usize,
    /// Takes the best k and a few others, which may be out of reach, in no order.
    pub sink: Sink<'a>,
}

/// Makes a query skip its own group, and rank a point by its floor where that is the larger.
pub struct Groups<'a> {
    of_point: &'a [u32],
    floors: &'a [f64],
    lines: Vec<Line<u32>>,
    /// The one group that each panel and each cell holds, or [`NONE`].
    of_panel: Vec<u32>,
    of_cell: Vec<u32>,
}

impl<'a> Groups<'a> {
    pub fn new(cells: &Cells, of_point: &'a [u32], floors: &'a [f64]) -> Self {
        let lines = cells.by_panel(|members| {
            Line(std::array::from_fn(|lane| {
                of_point[members[lane.min(members.len() - 1)] as usize]
            }))
        });
        let of_panel: Vec<_> = lines.iter().map(|line| sole_group(&line.0)).collect();
        let of_cell =
            cells.first_panels.windows(2).map(|it| sole_group(&of_panel[it[0]..it[1]])).collect();
        Self { of_point, floors, lines, of_panel, of_cell }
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

pub struct Finds {
    /// The query's own point, or [`NONE`].
    own: u32,
    /// Upper bounds, among them the k least.
    uppers: Vec<f64>,
    /// Points and their lower bounds.
    candidates: Vec<Neighbor>,
}

impl Sieve<'_> {
    pub fn run(&self, cells: &Cells) -> Result<()> {
        self.index.sweep(cells, self.queries, self)
    }

    /// Draws the reach in to the k-th least of the upper bounds.
    #[inline]
    fn tighten(&self, uppers: &mut Vec<f64>) -> f64 {
        let kth = *uppers.select_nth_unstable_by_key(self.k - 1, |it| it.to_bits()).1;
        uppers.truncate(self.k);
        kth
    }
}

impl Catch for Sieve<'_> {
    type Haul = Finds;

    fn starts(&self, probe: &mut Probe) -> Finds {
        let own = self.queries.point(probe.slot);
        probe.reach = (self.reach)(probe.slot);
        probe.group = own.zip(self.groups.as_ref()).map_or(NONE, |(own, it)| it.of_point[own]);
        let room = if self.k < usize::MAX { self.k } else { 0 };
        Finds {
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
    fn opens(&self, probe: &Probe, cell: u32) -> bool {
        self.groups.as_ref().is_none_or(|groups| groups.of_cell[cell as usize] != probe.group)
    }

    #[inline(always)]
    fn group_of(&self, panel: Panel) -> u32 {
        self.groups.as_ref().map_or(NONE, |groups| groups.of_panel[panel.number])
    }

    #[inline(always)]
    fn takes<S: Simd>(&self, simd: S, probe: &mut Probe, finds: &mut Finds, mut hits: Hits) {
        if let Some(groups) = &self.groups {
            hits.lanes &= !groups.lanes_in(simd, hits.panel.number, probe.group);
        }
        for (point, score) in hits.each() {
            let floor = self.groups.as_ref().map_or(0.0, |groups| groups.floors[point as usize]);
            let [lower, upper] = hits.gauge.bounds(score);
            let (lower, upper) = (lower.max(floor), upper.max(floor));
            if point == finds.own || lower > probe.reach {
                continue;
            }
            finds.candidates.push(Neighbor { squared: lower, point });
            if self.k < usize::MAX {
                finds.uppers.push(upper);
                if finds.uppers.len() > self.k + self.k / 2 {
                    probe.reach = probe.reach.min(self.tighten(&mut finds.uppers));
                }
            }
        }
    }

    fn ends(&self, probe: &Probe, Finds { mut uppers, mut candidates, .. }: Finds) {
        let reach = if uppers.len() < self.k { probe.reach } else { self.tighten(&mut uppers) };
        candidates.retain(|it| it.squared <= reach);
        self.index.tree.measure(probe.coordinates, &mut candidates);
        (self.sink)(probe.slot, &mut candidates);
    }
}
