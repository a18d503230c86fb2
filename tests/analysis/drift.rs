//! What `drift` says of particular batches.

use lenswatch::analysis::{ChunkRule, Correction, DriftOptions, Reference, Shift, Test, drift};
use ndarray::{Array2, s};

use crate::data::{FEATURE_TESTS, Tables, batch, compare, joined, options};

#[test]
fn a_feature_without_data_does_not_hide_another_s_drift() {
    let mut tables = Tables::new(1);
    let (mut reference, mut query) = (tables.noise(200, 3), tables.noise(60, 3));
    reference.column_mut(0).fill(f32::NAN);
    query[[1, 1]] = f32::INFINITY;
    query.column_mut(2).mapv_inplace(|value| value + 5.0);
    let result = compare(&reference, &query, &options(&FEATURE_TESTS));

    assert!(result.is_drifted);
    assert_eq!(result.top_drift_features, ["2", "1"]);
    let verdicts =
        Vec::from_iter(result.tests[0].features.iter().map(|feature| feature.is_drifted));
    assert_eq!(verdicts, [None, Some(false), Some(true)]);
    assert!(result.warnings[0].contains("201 values") && result.warnings[1].contains("No data"));
    assert!(
        result
            .tests
            .iter()
            .all(|test| (test.statistic + test.effect + test.p_value.unwrap()).is_finite())
    );
}

#[test]
fn a_constant_column_drifts_only_when_its_value_changes() {
    let zeros = Array2::zeros((50, 1));
    for (query, expected) in [(zeros.clone(), false), (Array2::ones((50, 1)), true)] {
        for test in compare(&zeros, &query, &options(&FEATURE_TESTS)).tests {
            assert_eq!(test.is_drifted, expected, "{test:?}");
            assert!((test.statistic + test.effect + test.p_value.unwrap()).is_finite(), "{test:?}");
        }
    }
}

#[test]
fn a_trivial_shift_in_a_huge_batch_is_no_drift() {
    let mut tables = Tables::new(2);
    let (reference, query) = (tables.noise(100_000, 1), tables.noise(100_000, 1) + 0.03);
    let result = compare(&reference, &query, &options(&[]));
    assert!(!result.is_drifted && result.tests[0].p_value.unwrap() < 1e-3, "{result}");
    assert!(
        (result.tests[0].effect - 0.03).abs() < 0.01
            && result.reading.contains("not enough to matter")
    );
    assert!(
        compare(&reference, &query, &DriftOptions { min_effect: 0.01, ..options(&[Test::Ks]) })
            .is_drifted
    );
}

#[test]
fn p_values_have_no_floor_and_are_never_zero_by_permutation() {
    let mut tables = Tables::new(3);
    let (reference, mut query) = (tables.noise(200, 600), tables.noise(60, 600));
    query.column_mut(7).mapv_inplace(|value| value + 2.0);
    for test in [Test::Ad, Test::Bws] {
        assert!(compare(&reference, &query, &options(&[test])).is_drifted, "{test:?}");
    }
    let p_value =
        compare(&reference, &(query + 9.0), &options(&[Test::Mmd])).tests[0].p_value.unwrap();
    assert!(p_value > 0.0 && p_value < 1e-4, "{p_value}");
}

#[test]
fn fdr_flags_more_features_than_bonferroni() {
    let mut tables = Tables::new(4);
    let (reference, query) = (tables.noise(500, 40), tables.noise(100, 40) + 0.3);
    let flagged = |correction| {
        let result =
            compare(&reference, &query, &DriftOptions { correction, ..options(&[Test::Mwu]) });
        result.tests[0].features.iter().filter(|feature| feature.is_drifted == Some(true)).count()
    };
    assert!(flagged(Correction::Fdr) >= flagged(Correction::Bonferroni) + 10);
}

#[test]
fn the_classifier_names_the_feature_that_moved() {
    let mut tables = Tables::new(5);
    let (reference, mut query) = (tables.noise(400, 20), tables.noise(100, 20));
    query.column_mut(17).mapv_inplace(|value| value + 3.0);
    let result = compare(&reference, &query, &options(&[Test::Classifier]));
    assert!(
        result.tests[0].statistic > 0.9 && result.tests[0].features[17].statistic.unwrap() > 0.5
    );
    assert_eq!(result.shifts, [Shift::Covariate]);
}

#[test]
fn knn_notices_a_frozen_window() {
    let reference = Tables::new(6).related(500);
    let result = compare(&reference, &Array2::zeros((64, 12)), &options(&[Test::Knn]));
    assert!(result.is_drifted && result.tests[0].reading.contains("freezes"));
}

#[test]
fn a_fixed_threshold_replaces_calibration() {
    let mut tables = Tables::new(7);
    let (reference, query) = (tables.related(300), tables.related(300) + 0.5);
    for (threshold, expected) in [(0.3, true), (0.8, false)] {
        let result = compare(
            &reference,
            &query,
            &DriftOptions { threshold: Some(threshold), ..options(&[]) },
        );
        assert_eq!(
            (result.is_drifted, result.threshold, result.alpha),
            (expected, Some(threshold), None)
        );
    }
}

#[test]
fn both_chunk_rules_say_where_the_drift_began() {
    let mut tables = Tables::new(8);
    let (reference, query) =
        (tables.related(1000), joined(tables.related(300), tables.related(225) + 1.5));
    for (chunk_rule, test) in [
        (ChunkRule::Alpha, Test::Ks),
        (ChunkRule::Zscore, Test::Knn),
        (ChunkRule::Zscore, Test::Reconstruction),
    ] {
        let result = compare(
            &reference,
            &query,
            &DriftOptions { chunk: Some(50), chunk_rule, ..options(&[test]) },
        );
        assert_eq!(result.onset, Some(300), "{result}");
        assert_eq!(result.chunks.last().map(|chunk| (chunk.start, chunk.end)), Some((500, 525)));
        assert_eq!(result.tests[0].chunk_bound.is_some(), chunk_rule == ChunkRule::Zscore);
    }
}

#[test]
fn less_than_one_chunk_is_still_tested() {
    let mut tables = Tables::new(9);
    let options = DriftOptions { chunk: Some(100), ..options(&[]) };
    let result = compare(&tables.related(300), &(tables.related(30) + 2.0), &options);
    assert!(result.is_drifted && result.chunks.len() == 1 && result.chunks[0].is_drifted);
}

#[test]
fn a_large_change_against_a_short_clip_is_not_called_no_drift() {
    let clip = Tables::new(10).video(200, 0.999);
    let (reference, query) =
        (clip.slice(s![..100, ..]).to_owned(), &clip.slice(s![100.., ..]) + 3.0);
    let result = compare(&reference, &query, &options(&[Test::Ks]));
    assert!(result.is_inconclusive && result.warnings[0].contains("longer"), "{result}");
}

#[test]
fn tiny_and_extreme_tables_give_an_answer_or_an_error() {
    let mut tables = Tables::new(11);
    let odd = [f32::NAN, f32::INFINITY, f32::MAX, f32::MIN, 0.0, 1e-40, 1.0];
    for round in 0..150 {
        let columns = tables.0.usize(1..4);
        let mut table = |most: usize| {
            let rows = tables.0.usize(..most);
            batch(
                &tables
                    .noise(rows, columns)
                    .mapv(|value| *odd.get(tables.0.usize(..7 + round % 30)).unwrap_or(&value)),
            )
        };
        let (reference, query) = (table(30), table(12));
        for test in FEATURE_TESTS {
            let options = DriftOptions { chunk: Some(3), ..options(&[test]) };
            if let Ok(result) = drift(Reference::Batch(&reference), &query, &options) {
                assert!(
                    result.tests[0].p_value.is_none_or(|p| (0.0..=1.0).contains(&p)),
                    "{result}"
                );
            }
        }
        crate::ood::try_every_method(&reference, &query);
    }
}
