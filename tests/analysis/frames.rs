//! Footage against a baseline or a reference, and its report.

use lenswatch::analysis::{Batch, DriftOptions, ReadOptions, Reference, drift};
use lenswatch::calibrate::{Recipe, StoredBaseline};
use tempfile::TempDir;

use crate::common::{Scene, json_lines, output, refusal};
use crate::data::{command, paste, picture, save_all};

/// Stills of one scene: `healthy`, `same`, and `patched`, whose second half has a patch.
fn footage() -> TempDir {
    let (folder, mut scene) = (TempDir::new().unwrap(), Scene::new(1));
    let mut pictures = Vec::from_iter((0..240).map(|_| picture(&mut scene)));
    fastrand::Rng::with_seed(1).shuffle(&mut pictures);
    let mut pictures = pictures.into_iter();
    save_all(&folder.path().join("healthy"), pictures.by_ref().take(160));
    save_all(&folder.path().join("same"), pictures.by_ref().take(40));
    let patched =
        pictures.enumerate().map(|(index, one)| if index < 20 { one } else { paste(one) });
    save_all(&folder.path().join("patched"), patched);
    folder
}

#[test]
fn a_baseline_is_fitted_saved_loaded_and_used() {
    let folder = footage();
    let read = |name: &str| {
        Batch::read(
            &[folder.path().join(name).display().to_string()],
            &ReadOptions::default(),
            None,
        )
        .unwrap()
    };
    let file = folder.path().join("camera.lwb");
    read("healthy").calibrate(&Recipe::default()).unwrap().baseline.save(&file).unwrap();
    let stored = StoredBaseline::load(&file).unwrap();
    let options = DriftOptions { chunk: Some(10), ..DriftOptions::default() };
    let test = |name| drift(Reference::Baseline(&stored.view()), &read(name), &options).unwrap();

    assert!(!test("same").is_drifted);
    let result = test("patched");
    assert!(
        result.is_drifted && result.top_drift_features[0].starts_with("bottom_right."),
        "{result}"
    );
    assert_eq!((result.reference_n, result.onset), (160, Some(20)));
}

#[test]
fn tests_that_need_more_than_a_baseline_say_so() {
    let folder = footage();
    json_lines(&mut command(&folder, "baseline healthy -o camera.lwb"), b"");
    for words in [
        "drift --test classifier",
        "drift --test reconstruction",
        "ood --method classifier",
        "ood --method reconstruction",
    ] {
        let message =
            refusal(&mut command(&folder, &format!("{words} same --baseline camera.lwb")), b"");
        assert!(message.contains("use --reference"), "{words}: {message}");
    }
    let result = &json_lines(&mut command(&folder, "ood patched --baseline camera.lwb"), b"")[0];
    assert_eq!(
        (&result["samples"][39]["name"], &result["samples"][39]["is_ood"]),
        (&"39.bmp".into(), &true.into())
    );
}

#[test]
fn the_error_map_lights_up_a_pasted_patch() {
    let folder = footage();
    json_lines(
        &mut command(
            &folder,
            "ood patched --reference healthy --method reconstruction --epochs 5 --error-maps maps.npy",
        ),
        b"",
    );
    let bytes = std::fs::read(folder.path().join("maps.npy")).unwrap();
    let file = npyz::NpyFile::new(&bytes[..]).unwrap();
    assert_eq!(file.shape(), [40, 24, 32]);
    let maps =
        ndarray::Array3::<f32>::from_shape_vec((40, 24, 32), file.into_vec().unwrap()).unwrap();
    let (whole, patch) =
        (maps.slice(ndarray::s![39, .., ..]), maps.slice(ndarray::s![39, 17..23, 24..30]));
    assert!(patch.sum() > 0.8 * whole.sum(), "{} of {}", patch.sum(), whole.sum());
}

#[test]
fn an_ignored_region_counts_in_neither_fingerprints_nor_pixels() {
    let folder = footage();
    for features in ["fingerprints", "pixels"] {
        let words = format!("drift patched --reference healthy --test mmd --features {features}");
        let is_drifted = |more: &str| {
            json_lines(&mut command(&folder, &format!("{words}{more}")), b"")[0]["is_drifted"]
                == true
        };
        assert!(is_drifted("") && !is_drifted(" --ignore 70,65,30,35"), "{features}");
    }
}

#[test]
fn the_report_says_when_it_holds_pictures_and_keeps_names_as_text() {
    let folder = footage();
    let black = image::RgbImage::new(160, 120);
    black.save(folder.path().join("patched/<script>.jpg")).unwrap();
    for (words, has_pictures) in [("drift", true), ("ood", true), ("drift --no-images", false)] {
        let words = format!("{words} patched --reference healthy --epochs 2 --html page.html");
        let said = String::from_utf8(output(&mut command(&folder, &words), b"").stderr).unwrap();
        let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
        assert_eq!(said.contains("holds pictures"), has_pictures, "{said}");
        assert_eq!(page.contains("data:image"), has_pictures);
        assert!(
            page.contains("&#60;script&#62;.jpg")
                && !page.contains("<script")
                && !page.contains("://")
        );
        let places = ["<h1>", ">When<", ">Where in", ">The features", ">The strangest"]
            .map(|part| page.find(part).unwrap());
        assert!(places.is_sorted());
    }
}
