//! The crate's public calls against brute force, on seeded random inputs.

mod cloud;

use cloud::{Cloud, clouds};
use levelvote::{
    Accuracy, Error, Hierarchy, Index, Kernel, NONE, Neighbors, Queries, RadiusGraph, Rows,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_back_end_finds_the_nearest_points(cloud in clouds(), k in 1..80usize, len in 1..200usize) {
        let index = cloud.index();
        let points = Cloud::of(&index);
        let queries = cloud.midpoints(len);
        let found = index.nearest(Queries::Rows(queries.rows()), k, f64::INFINITY)?;
        for (query, found) in queries.iter().zip(found.indices.chunks(k)) {
            let mut expected: Vec<u32> = (0..index.n_points() as u32).collect();
            let squares = points.squares_from(query);
            expected.sort_by(|&a, &b| squares[a as usize].total_cmp(&squares[b as usize]));
            expected.resize(k, NONE);
            prop_assert_eq!(found, expected);
        }
    }

    #[test]
    fn graphs_over_rows_count_copies(cloud in clouds(), pick: usize) {
        let (distances, len) = (cloud.distances(), cloud.len());
        let (k, radius) = (1 + pick % (len - 1), distances[0][pick % len]);
        let nearest = Neighbors::of_rows(cloud.rows(), k)?;
        let graph = RadiusGraph::of_rows(cloud.rows(), radius, u64::MAX)?;
        for (row, mut distances) in distances.into_iter().enumerate() {
            distances[row] = f64::INFINITY;
            let within: Vec<_> = (0..len as u32).filter(|&it| distances[it as usize] <= radius).collect();
            prop_assert_eq!(&graph.indices[graph.starts[row] as usize..graph.starts[row + 1] as usize], within);
            distances.sort_by(f64::total_cmp);
            prop_assert_eq!(&nearest.distances[row * k..][..k], &distances[..k]);
        }
    }

    #[test]
    fn densities_are_kernel_sums(cloud in clouds(), pick: usize) {
        let (index, point_of_row) = Index::build(cloud.rows(), None)?;
        let distances = cloud.distances();
        let bandwidth = distances[0][pick % cloud.len()].max(0.1);
        for kernel in [Kernel::Epanechnikov, Kernel::Gaussian] {
            let term = |distance: &f64| match (kernel, (distance / bandwidth).powi(2)) {
                (Kernel::Gaussian, square) => (-square / 2.0).exp(),
                (_, square) => (1.0 - square).max(0.0),
            };
            let expected = |row: usize| distances[row].iter().map(term).sum::<f64>().ln();
            let found = index.log_density(Queries::All, kernel, bandwidth, 1e-10)?;
            let offset = |row: usize| found[point_of_row[row] as usize] - expected(row);
            prop_assert!((0..cloud.len()).all(|row| (offset(row) - offset(0)).abs() < 1e-9));
        }
    }

    #[test]
    fn components_are_those_of_a_flood_fill(cloud in clouds(), rank in 0..6usize, absent in 2..9usize) {
        let index = cloud.index();
        let index = index.weighted((1..=index.n_points()).map(|it| (it % absent) as f64).collect())?;
        let distances = Cloud::of(&index).distances();
        let mut sorted = distances[0].clone();
        sorted.sort_by(f64::total_cmp);
        let radius = sorted[rank % sorted.len()];
        let mut expected = vec![NONE; index.n_points()];
        for label in 0.. {
            let is_open = |point: usize, labels: &[u32]| labels[point] == NONE && index.weights()[point] > 0.0;
            let Some(seed) = (0..expected.len()).find(|&it| is_open(it, &expected)) else { break };
            let mut stack = vec![seed];
            while let Some(point) = stack.pop() {
                if is_open(point, &expected) {
                    expected[point] = label;
                    stack.extend((0..expected.len()).filter(|&it| distances[point][it] <= radius));
                }
            }
        }
        prop_assert_eq!(index.components(radius)?, expected);
    }

    #[test]
    fn a_summary_counts_each_cluster(cloud in clouds(), run in 1..9usize) {
        let index = cloud.index();
        let points = 0..index.n_points();
        let clusters: Vec<_> = points.clone().map(|it| [0, NONE, 1, 0, 2][it / run % 5]).collect();
        let density: Vec<_> = points.clone().map(|it| (it * it % 7) as f64).collect();
        let summary = index.cluster_summary(&clusters, &density)?;
        prop_assert!(clusters.iter().all(|&it| it == NONE || (it as usize) < summary.sizes.len()));
        for (cluster, (&size, &peak)) in (0..).zip(summary.sizes.iter().zip(&summary.peaks)) {
            let members = points.clone().filter(|&it| clusters[it] == cluster);
            prop_assert_eq!(size, members.clone().map(|it| index.weights()[it]).sum::<f64>());
            prop_assert_eq!(Some(peak as usize), members.min_by(|&a, &b| density[b].total_cmp(&density[a])));
        }
    }

    #[test]
    fn the_spanning_tree_is_prims(cloud in clouds(), pick in 0..40usize) {
        let k = 1 + pick % (cloud.len() - 1);
        let index = cloud.index();
        let tree = index.cluster_tree(k, Accuracy::Exact)?;
        let points = Cloud::of(&index);
        let core = |point| {
            let mut squares = cloud.squares_from(point);
            squares.select_nth_unstable_by(k, f64::total_cmp).1.sqrt()
        };
        let (cores, distances): (Vec<_>, _) = (points.iter().map(core).collect(), points.distances());
        let mut open: Vec<_> = (1..points.len()).map(|point| (f64::INFINITY, point)).collect();
        let (mut last, mut heights) = (0, Vec::new());
        while !open.is_empty() {
            for (height, point) in &mut open {
                *height = height.min(distances[last][*point].max(cores[last]).max(cores[*point]));
            }
            open.sort_by(|a, b| b.0.total_cmp(&a.0));
            let (height, point) = open.pop().unwrap();
            heights.push(height);
            last = point;
        }
        heights.sort_by(f64::total_cmp);
        prop_assert_eq!(tree.core_distances, cores);
        prop_assert_eq!(tree.hierarchy.heights(), heights);
    }
}

#[test]
fn bad_input_is_an_error() {
    let rows = |values| Rows::from_f64(values, 1);
    assert!(matches!(rows(&[0.0, f64::NAN]), Err(Error::NotFinite { row: 1, column: 0, .. })));
    assert!(matches!(Rows::from_f32(&[0.0; 3], 2), Err(Error::Length { .. })));
    let build = |values, weights| Index::build(rows(values)?, weights).map(|(index, _)| index);
    assert!(matches!(build(&[], None), Err(Error::Empty)));
    assert!(matches!(build(&[0.0, 1e200], None), Err(Error::TooLarge { row: 1, .. })));
    assert!(matches!(build(&[0.0, 1e-200], None), Err(Error::TooSmall(_))));
    assert!(matches!(build(&[0.0], Some(&[-1.0])), Err(Error::Weight { row: 0, .. })));
    let index = build(&[0.0, 1.0], None).unwrap();
    assert!(matches!(index.components(f64::NAN), Err(Error::Parameter { .. })));
    assert_eq!(index.holds(Queries::Points(&[2]), 1.0, 1.0), Err(Error::NoSuchPoint(2)));
    let cycle = Hierarchy::restore(vec![[0, 1], [1, 2]], vec![1.0; 2], &[1.0; 3]);
    assert!(matches!(cycle, Err(Error::Damaged(_))));
}
