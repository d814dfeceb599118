//! All the pairs of rows within a radius.

use std::cell::RefCell;

use super::copies::Copies;
use crate::points::squared_radius;
use crate::runtime::slots::Slots;
use crate::{Error, Queries, Result, Rows};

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
    static ENTRIES: RefCell<Vec<(u32, f64)>> = const { RefCell::new(Vec::new()) };
}

impl RadiusGraph {
    /// Counts the entries first, and refuses more than `max_entries` or than fit an `i32`.
    pub fn of_rows(rows: Rows, radius: f64, max_entries: u64) -> Result<Self> {
        let reach = squared_radius(radius)?;
        let copies = Copies::build(rows)?;
        let within = copies.index.weight_within(Queries::All, radius)?;
        let degrees = copies.point_of_row.iter().map(|&point| within[point as usize] as u32 - 1);
        let mut entries = 0;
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
        copies.index.each_within(Queries::All, reach, &|point, found| {
            if let Some(row) = copies.row_ahead_of(point) {
                indices.prefetch(starts[row] as usize..starts[row + 1] as usize);
                distances.prefetch(starts[row] as usize..starts[row + 1] as usize);
            }
            ENTRIES.with_borrow_mut(|near| {
                let own = copies.rows_of(point);
                near.clear();
                near.extend(own.iter().map(|&row| (row, 0.0)));
                for neighbor in &*found {
                    let distance = neighbor.squared.sqrt();
                    near.extend(
                        copies.rows_of(neighbor.point as usize).iter().map(|&row| (row, distance)),
                    );
                }
                near.sort_unstable_by_key(|&(row, _)| row);
                for &row in own {
                    let others = near.iter().filter(|&&(other, _)| other != row);
                    for (entry, &(other, distance)) in (starts[row as usize] as usize..).zip(others)
                    {
                        indices.set(entry, other);
                        distances.set(entry, distance);
                    }
                }
            });
        })?;
        Ok(Self { starts, indices: indices.into_vec(), distances: distances.into_vec() })
    }
}
