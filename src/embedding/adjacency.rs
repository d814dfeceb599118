//! A k-NN graph with its edges in both directions.

use crate::runtime::memory::zeroed;
use crate::{Error, Result};

/// For each node, those that it lists and those that list it. A mutual pair stands twice.
pub struct Adjacency {
    starts: Vec<usize>,
    others: Vec<u32>,
}

impl Adjacency {
    pub fn new(neighbors: &[u32], k: usize) -> Result<Self> {
        let mut starts: Vec<usize> = zeroed(neighbors.len() / k + 1)?;
        let (_, degrees) = starts.split_last_mut().expect("it is not empty");
        degrees.fill(k);
        for &other in neighbors {
            *degrees.get_mut(other as usize).ok_or(Error::NoSuchPoint(other))? += 1;
        }
        // Each entry is first the end of its node's list, and falls to the start as that fills.
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut others = zeroed(total)?;
        for (node, listed) in (0..).zip(neighbors.chunks_exact(k)) {
            for (from, to) in listed.iter().flat_map(|&other| [(node, other), (other, node)]) {
                starts[from as usize] -= 1;
                others[starts[from as usize]] = to;
            }
        }
        Ok(Self { starts, others })
    }

    #[inline]
    pub fn around(&self, node: usize) -> &[u32] {
        &self.others[self.starts[node]..self.starts[node + 1]]
    }
}
