//! Finds two rings among scattered points: `cargo run --release --example rings`.

use std::f64::consts::TAU;

use levelvote::{Accuracy, Index, Kernel, NONE, Queries, Rows};

fn main() -> levelvote::Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut values = Vec::new();
    for row in 0..1_000_000 {
        let radius = match row % 50 {
            0 => 4.0 * rng.f64().sqrt(),
            odd_or_even => f64::from(1 + odd_or_even % 2) + 0.2 * rng.f64(),
        };
        let (sine, cosine) = (TAU * rng.f64()).sin_cos();
        values.extend([radius * cosine, radius * sine]);
    }
    let (index, point_of_row) = Index::build(Rows::from_f64(&values, 2)?, None)?;

    // A level set, and its components.
    let log_density = index.log_density(Queries::All, Kernel::Epanechnikov, 0.03, 0.0)?;
    let dense = log_density.iter().map(|&it| f64::from(it.exp() > 0.05)).collect();
    let labels = index.weighted(dense)?.components(0.03)?;
    let mut sizes = std::collections::BTreeMap::new();
    for point in point_of_row {
        *sizes.entry(labels[point as usize]).or_insert(0) += 1;
    }
    println!("outside the level set: {} rows", sizes.remove(&NONE).unwrap_or(0));
    println!("rows in each cluster: {sizes:?}");

    // Every level at once: one split has a large runt size, so there are two clusters.
    let mut runt_sizes = index.cluster_tree(10, Accuracy::Exact)?.hierarchy.runt_sizes();
    runt_sizes.sort_by(|a, b| b.total_cmp(a));
    println!("largest runt sizes: {:?}", &runt_sizes[..3]);
    Ok(())
}
