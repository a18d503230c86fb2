//! Statistics and p-values that SciPy 1.17.1 gave for the same samples.

use lenswatch::analysis::Test;
use ndarray::{Array1, Array2, Axis, s};

use crate::data::{compare, joined, options};

/// Neither sample has ties, and their order shows no dependence.
fn samples() -> [Array2<f32>; 2] {
    let reference = Array1::from_iter((0..90).map(|i| (f64::from(i * 37 % 101) / 101.0) as f32));
    let query =
        Array1::from_iter((0..40).map(|i| (f64::from(i * 53 % 67) / 67.0 * 1.25 + 0.031) as f32));
    [reference, query].map(|values| values.insert_axis(Axis(1)))
}

fn assert_near(found: f64, expected: f64, tolerance: f64, what: Test) {
    assert!(
        (found / expected - 1.0).abs() < tolerance,
        "{what:?}: {found}, but SciPy gave {expected}"
    );
}

/// `None` where SciPy's p-value ignores the ties.
fn assert_agrees([reference, query]: [Array2<f32>; 2], expected: [(Test, f64, Option<f64>); 5]) {
    for (test, statistic, p_value) in expected {
        let result = compare(&reference, &query, &options(&[test]));
        let feature = &result.tests[0].features[0];
        assert_near(feature.statistic.unwrap(), statistic, 1e-5, test);
        if let Some(p_value) = p_value {
            // SciPy's KS is exact, and its AD interpolates a table. Ours are fitted distributions.
            let tolerance = if test == Test::Mwu { 1e-3 } else { 0.1 };
            assert_near(feature.p_value.unwrap(), p_value, tolerance, test);
        }
    }
}

#[test]
fn rank_tests_agree_with_scipy() {
    assert_agrees(
        samples(),
        [
            (Test::Ks, 0.255_556, Some(0.044_57)),
            (Test::Cvm, 0.609_209, Some(0.021_08)),
            (Test::Mwu, 1327.0, Some(0.017_15)),
            (Test::Ad, 4.694_112, Some(0.004_47)),
            // SciPy draws permutations for this one. It is the share of 600,000.
            (Test::Bws, 5.195_813, Some(0.002_92)),
        ],
    );
}

#[test]
fn rank_tests_agree_with_scipy_on_ties() {
    assert_agrees(
        samples().map(|values| (values * 8.0).round()),
        [
            (Test::Ks, 0.244_444, Some(0.061_36)),
            (Test::Cvm, 0.691_149, None),
            (Test::Mwu, 1339.5, Some(0.019_61)),
            (Test::Ad, 5.231_731, None),
            (Test::Bws, 6.572_647, None),
        ],
    );
}

#[test]
fn missing_values_do_not_swell_the_mann_whitney_statistic() {
    let [reference, query] = samples();
    let query = joined(query, Array2::from_elem((40, 1), f32::NAN));
    let statistic = compare(&reference, &query, &options(&[Test::Mwu])).tests[0].statistic;
    assert_near(statistic, 1.0 - 2.0 * 1327.0 / (90.0 * 40.0), 1e-9, Test::Mwu);
}

#[test]
fn distances_agree_with_scipy() {
    let [reference, query] = samples();
    let distance = compare(&reference, &query, &options(&[])).wasserstein_distance;
    assert_near(distance.unwrap(), 0.165_597_33, 1e-6, Test::Wasserstein);

    let [reference, query] =
        samples().map(|x| ndarray::concatenate![Axis(1), x, x.slice(s![..;-1, ..]).pow2()]);
    assert_near(
        compare(&reference, &query, &options(&[])).mmd_score.unwrap(),
        0.110_424,
        1e-3,
        Test::Mmd,
    );
}
