//! What a search for neighbours gives.

/// A point and its squared distance from a query. The nearer, then the earlier, comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Neighbor {
    pub squared: f64,
    pub point: u32,
}

impl Neighbor {
    /// Sorts as the neighbour does, since the bits of non-negative floats are in order.
    pub fn key(&self) -> (u64, u32) {
        (self.squared.to_bits(), self.point)
    }
}

/// Takes a query's slot and its neighbours, which it may reorder.
pub type Sink<'a> = &'a (dyn Fn(usize, &mut [Neighbor]) + Sync);
