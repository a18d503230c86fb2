//! Which rows `ood` flags.

use lenswatch::analysis::{
    Architecture, Batch, Fusion, Method, Metric, Ood, OodOptions, Reference, ood,
};
use lenswatch::stats::numeric::sorted;
use ndarray::{Array2, array};

use crate::data::{Tables, batch, joined};

const METHODS: [Method; 3] = [Method::Knn, Method::Reconstruction, Method::Classifier];

fn options(method: Method) -> OodOptions {
    OodOptions { method, repeats: 1, ..OodOptions::default() }
}

fn score(reference: &Array2<f32>, query: &Array2<f32>, options: &OodOptions) -> Ood {
    ood(Reference::Batch(&batch(reference)), &batch(query), options).unwrap()
}

/// None may panic or give a score that is no number.
pub fn try_every_method(reference: &Batch, query: &Batch) {
    for method in METHODS {
        if let Ok(result) = ood(Reference::Batch(reference), query, &options(method)) {
            assert!(result.samples.iter().all(|sample| sample.score.is_finite()), "{result:?}");
        }
    }
}

/// The first 200 rows are ordinary, and the last 20 are not.
fn assert_separates(result: &Ood, what: &dyn std::fmt::Debug) {
    let [ordinary, strange] = [0..200, 200..220]
        .map(|rows| result.samples[rows].iter().filter(|sample| sample.is_ood).count());
    assert!(ordinary <= 24 && strange >= 18, "{what:?} flagged {ordinary} and {strange}");
}

#[test]
fn the_classifier_flags_few_rows_of_an_ordinary_query_that_is_smaller_than_the_reference() {
    let mut tables = Tables::new(7);
    let flagged = (0..20).map(|_| {
        score(&tables.related(1000), &tables.related(200), &options(Method::Classifier)).ood_n
    });
    let share = flagged.sum::<usize>() as f32 / (20.0 * 200.0);
    assert!(share < 0.07, "{share}");
}

#[test]
fn every_method_flags_a_new_kind_of_row() {
    let mut tables = Tables::new(1);
    let (reference, query) =
        (tables.related(600), joined(tables.related(200), tables.related(20) + 3.0));
    for method in METHODS {
        assert_separates(&score(&reference, &query, &options(method)), &method);
    }
}

#[test]
fn every_method_flags_a_lone_outlier() {
    let mut tables = Tables::new(2);
    let (reference, query) =
        (tables.related(600), joined(tables.related(100), tables.unrelated(1) * 6.0));
    for method in METHODS {
        let mut options = options(method);
        options.knn.metric = Some(Metric::Euclidean);
        let result = score(&reference, &query, &options);
        let first = result.strangest().next().unwrap();
        assert!(first.index == 100 && first.is_ood, "{method:?}: {result}");
    }
}

#[test]
fn every_autoencoder_and_fusion_flags_broken_correlations() {
    let mut tables = Tables::new(3);
    let (reference, query) =
        (tables.related(600), joined(tables.related(200), tables.unrelated(20)));
    for architecture in [Architecture::Ae, Architecture::Vae] {
        for (gmm, fusion) in [
            (None, Fusion::Standardized),
            (Some(3), Fusion::Standardized),
            (Some(3), Fusion::Percentile),
        ] {
            let mut options = options(Method::Reconstruction);
            (
                options.autoencoder.architecture,
                options.autoencoder.gmm,
                options.autoencoder.fusion,
            ) = (architecture, gmm, fusion);
            assert_separates(&score(&reference, &query, &options), &options.autoencoder);
        }
    }
}

#[test]
fn a_mixture_flags_rows_between_two_modes() {
    let mut tables = Tables::new(4);
    let mut modes = |rows| tables.noise(rows, 8) * 0.3 + tables.noise(rows, 1).signum() * 3.0;
    let (reference, ordinary) = (modes(600), modes(200));
    let query = joined(ordinary, tables.noise(20, 8) * 0.3);
    let mut options = options(Method::Reconstruction);
    (options.autoencoder.gmm, options.autoencoder.gmm_weight) = (Some(2), 1.0);
    assert_separates(&score(&reference, &query, &options), &"the mixture");
}

#[test]
fn thresholds_hold_on_autocorrelated_rows() {
    let mut tables = Tables::new(5);
    let (reference, query) = (tables.video(2000, 0.9), tables.video(2000, 0.9));
    for method in METHODS {
        let flagged = score(&reference, &query, &options(method)).ood_n;
        assert!(flagged <= 240, "{method:?} flagged {flagged}");
    }
}

#[test]
fn the_knn_score_is_the_mean_distance_to_the_nearest() {
    let (reference, query) = (array![[1.0, 0.0], [0.0, 2.0], [-5.0, 0.0]], array![[3.0, 0.0]]);
    for (metric, expected) in
        [(Metric::Euclidean, (2.0 + 13.0_f32.sqrt()) / 2.0), (Metric::Cosine, 0.5)]
    {
        let mut options = options(Method::Knn);
        (options.knn.k, options.knn.metric) = (2, Some(metric));
        assert!((score(&reference, &query, &options).samples[0].score - expected).abs() < 1e-5);
    }
}

#[test]
fn the_tiled_search_finds_what_a_plain_one_does() {
    let mut tables = Tables::new(6);
    let (reference, query) = (tables.noise(2100, 5), tables.noise(130, 5));
    for k in [1, 10, 40] {
        let mut options = options(Method::Knn);
        (options.knn.k, options.knn.metric) = (k, Some(Metric::Euclidean));
        for (sample, row) in score(&reference, &query, &options).samples.iter().zip(query.rows()) {
            let mut distances =
                (&reference - &row).pow2().sum_axis(ndarray::Axis(1)).sqrt().to_vec();
            distances.sort_by(f32::total_cmp);
            assert!((sample.score - distances[..k].iter().sum::<f32>() / k as f32).abs() < 1e-4);
        }
    }
}

#[test]
fn the_knn_threshold_is_a_percentile_of_each_reference_row_s_distance_to_the_others() {
    let reference = Tables::new(7).noise(301, 5);
    let own = reference.rows().into_iter().map(|row| {
        let distances = (&reference - &row).pow2().sum_axis(ndarray::Axis(1)).sqrt();
        sorted(&distances.to_vec())[1..=10].iter().sum::<f32>() / 10.0
    });
    let own = sorted(&Vec::from_iter(own));
    for percentile in [10, 50, 95, 100] {
        let mut options = options(Method::Knn);
        (options.percentile, options.knn.metric) = (percentile as f64, Some(Metric::Euclidean));
        let threshold = score(&reference, &reference, &options).threshold;
        assert!((threshold - own[3 * percentile]).abs() < 1e-4, "at {percentile}");
    }
}
