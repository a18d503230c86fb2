//! How often the tests cry drift without any, and how often they find it.

use lenswatch::analysis::{DriftOptions, Test};
use ndarray::Array2;

use crate::data::{FEATURE_TESTS, Tables, compare, options};

const CHUNK: usize = 50;

fn flagged_share(reference: &Array2<f32>, query: &Array2<f32>, tests: &[Test]) -> f64 {
    let chunks =
        compare(reference, query, &DriftOptions { chunk: Some(CHUNK), ..options(tests) }).chunks;
    chunks.iter().filter(|chunk| chunk.is_drifted).count() as f64 / chunks.len() as f64
}

/// Of 60 chunks at a level of 0.05, more than nine are flagged less than once in a thousand.
fn assert_every_test_holds_its_level(mut make: impl FnMut(usize) -> Array2<f32>) {
    let (reference, query) = (make(1500), make(60 * CHUNK));
    for test in FEATURE_TESTS {
        let share = flagged_share(&reference, &query, &[test]);
        assert!(share <= 0.15, "{test:?} flagged {share}");
    }
}

#[test]
fn levels_hold_on_independent_rows() {
    let mut tables = Tables::new(1);
    assert_every_test_holds_its_level(|rows| tables.related(rows));
}

#[test]
fn levels_hold_on_autocorrelated_rows() {
    let mut tables = Tables::new(2);
    assert_every_test_holds_its_level(|rows| tables.video(rows, 0.9));
}

#[test]
fn levels_hold_on_ties_rare_values_constants_and_gaps() {
    let mut tables = Tables::new(3);
    assert_every_test_holds_its_level(|rows| {
        let mut values = tables.related(rows).round();
        values.column_mut(0).fill(7.0);
        values.column_mut(1).mapv_inplace(|_| f32::from(tables.0.f32() < 0.005));
        values.column_mut(2).mapv_inplace(|value| if tables.0.bool() { value } else { f32::NAN });
        values
    });
}

#[test]
fn the_verdict_holds_its_level_on_whole_batches_of_video() {
    let mut tables = Tables::new(4);
    for (memory, rows) in [(0.5, 400), (0.9, 60), (0.98, 400)] {
        let mut is_drifted = || {
            compare(&tables.video(400, memory), &tables.video(rows, memory), &options(&[]))
                .is_drifted
        };
        let alarms = (0..40).filter(|_| is_drifted()).count();
        assert!(alarms <= 5, "{alarms} of 40 at a memory of {memory}");
    }
}

#[test]
fn the_resampled_tests_each_hold_their_level_over_many_references_of_video() {
    const REFERENCES: usize = 150;
    let mut tables = Tables::new(9);
    for memory in [0.6, 0.9] {
        for test in [Test::Wasserstein, Test::Mmd] {
            let mut share = || {
                let reference = tables.video(400, memory);
                flagged_share(&reference, &tables.video(10 * CHUNK, memory), &[test])
            };
            let share = (0..REFERENCES).map(|_| share()).sum::<f64>() / REFERENCES as f64;
            assert!(share <= 0.05, "{test:?} flagged {share} at a memory of {memory}");
        }
    }
}

#[test]
fn many_features_and_tests_share_one_false_alarm_budget() {
    let mut tables = Tables::new(5);
    let (reference, query) = (tables.noise(1000, 64), tables.noise(1000 * CHUNK, 64));
    let share = flagged_share(&reference, &query, &[]);
    assert!(share <= 0.065, "{share}");
}

#[test]
fn a_higher_frame_rate_makes_alarms_no_likelier() {
    let mut tables = Tables::new(6);
    let share = flagged_share(&tables.video(1500, 0.5), &tables.video(60 * CHUNK, 0.97), &[]);
    assert!(share <= 0.15, "{share}");
}

#[test]
fn every_test_finds_a_shift() {
    let mut tables = Tables::new(7);
    let (reference, query) = (tables.related(600), tables.related(10 * CHUNK) + 0.7);
    for test in FEATURE_TESTS {
        assert!(flagged_share(&reference, &query, &[test]) >= 0.9, "{test:?}");
    }
}

#[test]
fn joint_tests_see_correlations_alone_change() {
    let mut tables = Tables::new(8);
    let (reference, query) = (tables.related(600), tables.unrelated(150));
    for test in [Test::Mmd, Test::Classifier, Test::Knn, Test::Reconstruction] {
        assert!(compare(&reference, &query, &options(&[test])).is_drifted, "{test:?}");
    }
    assert!(!compare(&reference, &query, &options(&[Test::Ks])).is_drifted);
}
