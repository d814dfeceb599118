//! No arguments may make the core panic, hang or give NaN: `cargo fuzz run -s none calls`.
#![no_main]

use levelvote::{Accuracy, Hierarchy, Index, Kernel, Neighbors, Queries, RadiusGraph, Rows};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

/// Small integers give ties, and powers of two reach both ends of the range.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Number {
    Small(i8),
    Power(i16),
    Any(f64),
}

impl Number {
    fn get(&self) -> f64 {
        match *self {
            Self::Small(value) => f64::from(value) / 4.0,
            Self::Power(exponent) => 2f64.powi(i32::from(exponent) % 1080),
            Self::Any(value) => value,
        }
    }
}

#[derive(Arbitrary, Debug)]
enum Call {
    Nearest,
    Neighbors,
    RadiusGraph,
    CoreDistances,
    Density(u8),
    Dbscan,
    Tree { approximate: bool },
    Restore(Vec<[u8; 2]>),
}

#[derive(Arbitrary, Debug)]
struct Case {
    call: Call,
    dim: u8,
    len: u16,
    k: u8,
    numbers: [Number; 2],
    weights: Vec<Number>,
    queries: Vec<Number>,
    values: Vec<Number>,
}

/// Fills a large table from a short input, in a pattern that does not repeat.
fn stretch(numbers: &[Number], len: usize) -> Vec<f64> {
    let pick =
        |at: usize| (at.wrapping_mul(at).wrapping_mul(0x9e37_79b9) >> 16) % numbers.len().max(1);
    (0..len).filter_map(|at| numbers.get(pick(at))).map(Number::get).collect()
}

fn run(case: Case) -> levelvote::Result<Vec<f64>> {
    let dim = [0, 1, 2, 3, 5, 7, 21][usize::from(case.dim) % 7];
    let (len, k, [a, b]) =
        (usize::from(case.len) % 700, case.k.into(), case.numbers.map(|it| it.get()));
    let (values, new) = (stretch(&case.values, len * dim), stretch(&case.queries, 9 * dim));
    let (rows, weights) = (Rows::from_f64(&values, dim)?, stretch(&case.weights, len));
    let (index, _) = Index::build(rows, (!weights.is_empty()).then_some(&weights))?;
    let queries =
        if new.is_empty() { Queries::All } else { Queries::Rows(Rows::from_f64(&new, dim)?) };
    let walk = |tree: Hierarchy| {
        drop((tree.cut(a), tree.branches(b), tree.runt_sizes()));
        tree.ordering().1
    };
    Ok(match case.call {
        Call::Nearest => index.nearest(queries, k, a)?.distances,
        Call::Neighbors => Neighbors::of_rows(rows, k)?.distances,
        Call::RadiusGraph => RadiusGraph::of_rows(rows, a, 50_000)?.distances,
        Call::CoreDistances => index.core_distances(queries, a)?,
        Call::Density(kernel) => {
            let names = Kernel::names();
            index.log_density(queries, names[usize::from(kernel) % names.len()].parse()?, a, b)?
        }
        Call::Dbscan => index.dbscan(a, b)?.into_iter().map(f64::from).collect(),
        Call::Tree { approximate } => {
            let accuracy = if approximate { Accuracy::Approximate } else { Accuracy::Exact };
            walk(index.cluster_tree(k, accuracy)?.hierarchy)
        }
        Call::Restore(merges) => {
            let (heights, weights) =
                (stretch(&case.values, merges.len()), vec![a; merges.len() + 1]);
            walk(Hierarchy::restore(
                merges.iter().map(|it| it.map(u32::from)).collect(),
                heights,
                &weights,
            )?)
        }
    })
}

libfuzzer_sys::fuzz_target!(
    // One thread, so that coverage repeats.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |case: Case| assert!(!run(case).is_ok_and(|values| values.iter().any(|it| it.is_nan())))
);
