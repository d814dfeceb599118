//! All the pairs of rows within a radius.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::copies::Copies;
use crate::index::{Neighbor, spaced};
use crate::points::squared_radius;
use crate::runtime::memory::require_memory;
use crate::runtime::slots::Slots;
use crate::{Error, Index, NONE, Queries, Result, Rows};

/// A symmetric matrix of distances in compressed sparse rows, without the diagonal.
#[derive(Clone, Debug, PartialEq)]
pub struct RadiusGraph {
    /// Where each row's entries start, and then their total.
    pub starts: Vec<u32>,
    /// The other row of each entry, ascending within a row.
    pub indices: Vec<u32>,
    /// The distance of each entry. It is 0 between copies of a row.
    pub distances: Vec<f64>,
}

thread_local! {
    /// A point's neighbours: each one's row, and below it the place of its distance.
    static ENTRIES: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

impl RadiusGraph {
    /// Counts the entries first, and refuses more than `max_entries` or than fit an `i32`.
    pub fn of_rows(rows: Rows, radius: f64, max_entries: u64) -> Result<Self> {
        let max_squared = squared_radius(radius)?;
        let copies = Copies::build(rows)?;
        let (within, kept) = count_within(&copies.index, radius)?;
        let degrees = copies.point_of_row.iter().map(|&point| within[point as usize] as u32 - 1);
        let mut entries = 0;
        require_memory(rows.len(), 4)?;
        let mut starts = vec![0];
        starts.extend(degrees.map(|degree| {
            entries += u64::from(degree);
            entries as u32
        }));
        let limit = max_entries.min(i32::MAX as u64);
        if entries > limit {
            return Err(Error::GraphTooLarge { entries, limit });
        }

        let (indices, distances) =
            (Slots::zeroed(entries as usize)?, Slots::zeroed(entries as usize)?);
        let fill = |point: usize, found: &mut [Neighbor]| {
            if let Some(row) = copies.row_ahead_of(point) {
                indices.prefetch(starts[row] as usize..starts[row + 1] as usize);
                distances.prefetch(starts[row] as usize..starts[row + 1] as usize);
            }
            ENTRIES.with_borrow_mut(|near| {
                let own = copies.rows_of(point);
                near.clear();
                for (place, neighbor) in (0..).zip(&*found) {
                    let rows = copies.rows_of(neighbor.point as usize).iter();
                    near.extend(rows.map(|&row| u64::from(row) << 32 | place));
                }
                near.extend(own.iter().map(|&row| u64::from(row) << 32 | u64::from(NONE)));
                near.sort_unstable();
                for &row in own {
                    let others = near.iter().filter(|&&key| (key >> 32) as u32 != row);
                    for (entry, &key) in (starts[row as usize] as usize..).zip(others) {
                        indices.set(entry, (key >> 32) as u32);
                        distances.set(
                            entry,
                            found.get(key as u32 as usize).map_or(0.0, |it| it.squared.sqrt()),
                        );
                    }
                }
            });
        };
        match kept {
            Some(lists) => {
                lists.into_par_iter().for_each(|(point, mut found)| fill(point, &mut found))
            }
            None => copies.index.each_within(Queries::All, max_squared, &fill)?,
        }
        Ok(Self { starts, indices: indices.into_vec(), distances: distances.into_vec() })
    }
}

type Lists = Vec<(usize, Vec<Neighbor>)>;

/// The weight within `radius` of each point. In many dimensions, counting costs nearly as much as
/// listing, so there the lists are kept too, unless they would dwarf the points.
fn count_within(index: &Index, radius: f64) -> Result<(Vec<f64>, Option<Lists>)> {
    let (max_squared, len) = (squared_radius(radius)?, index.n_points());
    let sample = spaced(len, 48);
    let is_sparse =
        |within: Vec<f64>| within.iter().sum::<f64>() < (sample.len() * index.dim()) as f64;
    if index.cells_for(max_squared)?.is_none()
        || !is_sparse(index.weight_within(Queries::Points(&sample), radius)?)
    {
        return Ok((index.weight_within(Queries::All, radius)?, None));
    }
    require_memory(len, 40 + 2 * index.dim() * size_of::<Neighbor>())?;
    let (within, lists) = (Slots::zeroed(len)?, Mutex::new(Vec::with_capacity(len)));
    let (listed, room) = (AtomicUsize::new(0), 2 * len * index.dim());
    index.each_within(Queries::All, max_squared, &|point, found| {
        let others: f64 = found.iter().map(|it| index.weights()[it.point as usize]).sum();
        within.set(point, index.weights()[point] + others);
        if listed.fetch_add(found.len(), Relaxed) <= room {
            let list = (point, found.to_vec());
            lists.lock().unwrap_or_else(PoisonError::into_inner).push(list);
        }
    })?;
    let lists = lists.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((within.into_vec(), (lists.len() == len).then_some(lists)))
}
