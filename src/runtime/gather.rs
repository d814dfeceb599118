//! Building one vector from the work of many threads.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::GRAIN;

/// The parts, end to end.
pub fn concat<T: Zeroable + Copy + Send + Sync>(parts: &[&[T]]) -> Vec<T> {
    let mut whole = bytemuck::zeroed_vec(parts.iter().map(|part| part.len()).sum());
    let mut rest = &mut whole[..];
    let places: Vec<_> = parts.iter().filter_map(|part| rest.split_off_mut(..part.len())).collect();
    places
        .into_par_iter()
        .zip(parts)
        .with_min_len(4)
        .for_each(|(place, part)| place.copy_from_slice(part));
    whole
}

/// The numbers below `len` that are kept, in order.
pub fn positions_where(len: usize, keep: impl Fn(usize) -> bool + Sync) -> Vec<u32> {
    // `keep` may cost far more in some places than in others, so the tasks stay short.
    let chunks =
        (0..len).into_par_iter().step_by(GRAIN).with_min_len(4).with_max_len(8).map(|start| {
            // Every number is written and only the kept ones are counted, so nothing branches.
            let (mut kept, mut count) = ([0; GRAIN], 0);
            for at in start..len.min(start + GRAIN) {
                kept[count % GRAIN] = at as u32;
                count += usize::from(keep(at));
            }
            kept[..count].to_vec()
        });
    concat(&chunks.collect::<Vec<_>>().iter().map(Vec::as_slice).collect::<Vec<_>>())
}
