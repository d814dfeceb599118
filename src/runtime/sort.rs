//! A parallel bucket sort, for large items that one number nearly orders.

use bytemuck::Zeroable;
use rayon::prelude::*;

use super::memory::{require_memory, zeroed};
use crate::Result;

const BUCKET_BITS: u32 = 11;
const BUCKETS: usize = 1 << BUCKET_BITS;
/// The low bits of a word, which hold an item's place in its bucket.
const PLACE: u64 = 0xffff;

/// The items in order. A lower `key` must mean a lower item.
pub fn sorted<T: Ord + Copy + Zeroable + Send + Sync>(
    mut items: Vec<T>,
    key: impl Fn(&T) -> u64 + Sync,
) -> Result<Vec<T>> {
    if items.len() < 8 * BUCKETS {
        items.par_sort_unstable();
        return Ok(items);
    }
    let mut sample: Vec<_> = items.iter().step_by(items.len() / 1000).map(&key).collect();
    sample.sort_unstable();
    // The two outer buckets take the outliers, which would stretch the others.
    let (low, high) = (sample[2], sample[sample.len() - 3]);
    let shift = ((high - low) >> BUCKET_BITS).checked_ilog2().map_or(0, |bits| bits + 1);
    let bucket_of = |item: &T| ((key(item).clamp(low, high) - low) >> shift) as usize;

    let chunks = items.par_chunks(items.len().div_ceil(rayon::current_num_threads()).max(BUCKETS));
    let count = |chunk: &[T]| {
        let mut counts = vec![0; BUCKETS];
        chunk.iter().for_each(|item| counts[bucket_of(item)] += 1);
        counts
    };
    let counts: Vec<Vec<usize>> = chunks.clone().map(count).collect();
    let mut sorted = zeroed(items.len())?;
    require_memory(
        counts.len(),
        32 * BUCKETS + (size_of::<T>() + 8) * items.len().min(PLACE as usize),
    )?;
    let (mut rest, mut places) =
        (&mut sorted[..], Vec::from_iter(counts.iter().map(|_| Vec::new())));
    for bucket in 0..BUCKETS {
        for (places, counts) in places.iter_mut().zip(&counts) {
            places.extend(rest.split_off_mut(..counts[bucket]).map(|part| part.iter_mut()));
        }
    }
    chunks.zip(places).for_each(|(chunk, mut places)| {
        for item in chunk {
            *places[bucket_of(item)].next().expect("it was counted") = *item;
        }
    });

    let mut rest = &mut sorted[..];
    let size = |bucket: usize| counts.iter().map(|counts| counts[bucket]).sum();
    let buckets: Vec<_> = (0..BUCKETS).filter_map(|at| rest.split_off_mut(..size(at))).collect();
    buckets.into_par_iter().with_max_len(16).for_each(|bucket| sort_bucket(bucket, &key));
    Ok(sorted)
}

/// Sorts words, which is far quicker than items, and compares items only where those tie.
fn sort_bucket<T: Ord + Copy + Send>(bucket: &mut [T], key: impl Fn(&T) -> u64) {
    if bucket.len() as u64 > PLACE {
        return bucket.par_sort_unstable();
    }
    let items = bucket.to_vec();
    let mut words: Vec<_> = (0..).zip(&items).map(|(at, item)| key(item) & !PLACE | at).collect();
    words.sort_unstable();
    bucket.iter_mut().zip(words).for_each(|(to, word)| *to = items[(word & PLACE) as usize]);
    bucket.chunk_by_mut(|a, b| key(a) ^ key(b) <= PLACE).for_each(<[T]>::sort_unstable);
}

#[test]
fn it_agrees_with_the_standard_sort() {
    let mut rng = fastrand::Rng::with_seed(0);
    for (len, bits) in [(100, 64), (20_000, 64), (20_000, 11), (30_000, 24), (140_000, 1)] {
        let mut items: Vec<_> =
            (0..len).map(|_| [rng.u64(..) >> (64 - bits), rng.u64(..)]).collect();
        let found = sorted(items.clone(), |item| item[0]).unwrap();
        items.sort();
        assert_eq!(found, items);
    }
}
