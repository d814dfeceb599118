//! Disjoint sets that many threads join at once, with no locks (Anderson and Woll, 1991).

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::runtime::memory::require_memory;
use crate::runtime::slots::Slots;
use crate::{NONE, Result};

/// A parent is never after its child, so any stale read still leads to the right set.
pub struct UnionFind(Vec<AtomicU32>);

impl UnionFind {
    pub fn new(len: usize) -> Result<Self> {
        require_memory(len, 4)?;
        Ok(Self((0..len as u32).map(AtomicU32::new).collect()))
    }

    #[inline(always)]
    fn parent(&self, item: u32) -> u32 {
        self.0[item as usize].load(Relaxed)
    }

    #[inline(always)]
    pub fn find(&self, mut item: u32) -> u32 {
        let mut parent = self.parent(item);
        loop {
            let above = self.parent(parent);
            if above == parent {
                return parent;
            }
            self.0[item as usize].store(above, Relaxed);
            (item, parent) = (parent, above);
        }
    }

    /// Joins two sets and returns their root.
    #[inline]
    pub fn union(&self, mut a: u32, mut b: u32) -> u32 {
        loop {
            (a, b) = (self.find(a), self.find(b));
            // The smaller index always becomes the root, so labels do not depend on thread timing.
            let (root, child) = (a.min(b), a.max(b));
            if a == b
                || self.0[child as usize].compare_exchange(child, root, Relaxed, Relaxed).is_ok()
            {
                return root;
            }
        }
    }

    /// Numbers the sets by their first items, and counts them. A set whose first item is not
    /// `present` gets [`NONE`].
    pub fn into_labels(self, present: impl Fn(usize) -> bool) -> (Vec<u32>, usize) {
        let mut labels: Vec<u32> = self.0.into_iter().map(AtomicU32::into_inner).collect();
        let mut count = 0;
        for item in 0..labels.len() {
            let parent = labels[item] as usize;
            let starts_set = parent == item && present(item);
            let fresh = if starts_set { count } else { NONE };
            labels[item] = std::hint::select_unpredictable(parent == item, fresh, labels[parent]);
            count += u32::from(starts_set);
        }
        (labels, count as usize)
    }
}

/// Remembers which groups of items have been seen to lie in one set.
pub struct RootCache<'a> {
    pub sets: &'a UnionFind,
    /// For such a group, one of its items plus 1; otherwise 0.
    items: Slots<u32>,
}

impl<'a> RootCache<'a> {
    pub fn new(sets: &'a UnionFind, n_groups: usize) -> Result<Self> {
        Ok(Self { sets, items: Slots::zeroed(n_groups)? })
    }

    #[inline(always)]
    pub fn known_root(&self, group: usize) -> Option<u32> {
        self.items.get(group).checked_sub(1).map(|item| self.sets.find(item))
    }

    /// The known root, or else the one on which the roots of all the group's parts agree.
    #[inline(always)]
    pub fn common_root(
        &self,
        group: usize,
        mut roots: impl Iterator<Item = Option<u32>>,
    ) -> Option<u32> {
        if let Some(root) = self.known_root(group) {
            return Some(root);
        }
        let root = roots.next()??;
        roots.all(|other| other == Some(root)).then(|| {
            self.items.set(group, root + 1);
            root
        })
    }
}
