//! Each stage of the core, in few and in many dimensions: `cargo bench`.

use criterion::{Criterion, Throughput};
use levelvote::{Accuracy, Index, Kernel, Neighbors, Queries, RadiusGraph, Rows};

/// Twelve bell-shaped clusters.
fn blobs(len: usize, dim: usize, seed: u64) -> Vec<f64> {
    let mut rng = fastrand::Rng::with_seed(0);
    let centres: Vec<_> = (0..12 * dim).map(|_| 20.0 * rng.f64()).collect();
    rng.seed(seed);
    let values = centres.iter().cycle().take(len * dim);
    values.map(|centre| centre + (0..4).map(|_| rng.f64()).sum::<f64>()).collect()
}

fn stages(criterion: &mut Criterion, len: usize, dim: usize) -> levelvote::Result<()> {
    let (values, new) = (blobs(len, dim, 1), blobs(len, dim, 2));
    let rows = Rows::from_f64(&values, dim)?;
    let (index, _) = Index::build(rows, None)?;
    let mut cores = index.core_distances(Queries::All, 11.0)?;
    let radius = *cores.select_nth_unstable_by(len / 2, f64::total_cmp).1;
    let few = Queries::Rows(Rows::from_f64(&new[..1000 * dim], dim)?);
    let many = Queries::Rows(Rows::from_f64(&new, dim)?);
    // kiddo needs every point present, so leaving one out sends the same queries to the packet walk.
    let boxed =
        index.weighted((0..index.n_points()).map(|point| f64::from(point > 0)).collect())?;

    let mut group = criterion.benchmark_group(format!("{len}x{dim}"));
    group.sample_size(10).throughput(Throughput::Elements(len as u64));
    let mut time = |name: &str, stage: &dyn Fn() -> levelvote::Result<()>| {
        group.bench_function(name, |bencher| bencher.iter(|| stage().expect("the input is sound")));
    };
    let density =
        |kernel, bandwidth| index.log_density(Queries::All, kernel, bandwidth, 1e-3).map(drop);
    time("build", &|| Index::build(rows, None).map(drop));
    time("epanechnikov", &|| density(Kernel::Epanechnikov, radius));
    time("gaussian", &|| density(Kernel::Gaussian, radius / 4.0));
    time("knn", &|| Neighbors::of_rows(rows, 10).map(drop));
    time("radius graph", &|| RadiusGraph::of_rows(rows, radius, u64::MAX).map(drop));
    time("components", &|| index.components(radius).map(drop));
    time("dbscan", &|| index.dbscan(radius, 11.0).map(drop));
    time("tree", &|| index.cluster_tree(10, Accuracy::Exact).map(drop));
    time("approximate tree", &|| index.cluster_tree(10, Accuracy::Approximate).map(drop));
    time("nearest, many queries", &|| index.nearest(many, 1, f64::INFINITY).map(drop));
    time("nearest, 1000 queries", &|| index.nearest(few, 1, f64::INFINITY).map(drop));
    time("nearest, 1000 queries, in packets", &|| boxed.nearest(few, 1, f64::INFINITY).map(drop));
    Ok(())
}

fn main() -> levelvote::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    for (len, dim) in [(1_000_000, 2), (1_000_000, 3), (100_000, 8), (20_000, 128)] {
        stages(&mut criterion, len, dim)?;
    }
    criterion.final_summary();
    Ok(())
}
