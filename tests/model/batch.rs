//! The `drift` command's tests on a model's outputs.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::common::{json_lines, lenswatch, refusal};
use crate::world::*;

const TESTS: [&str; 4] = ["d3m", "d3m-max", "entropy", "labels"];

fn write(path: &Path, rows: impl Iterator<Item = Vec<f32>>) {
    let line = |row: Vec<f32>| Vec::from_iter(row.iter().map(f32::to_string)).join(",") + "\n";
    std::fs::write(path, String::from_iter(rows.map(line))).unwrap();
}

/// A folder with a reference, as files and as a baseline.
struct Desk(TempDir);

impl Desk {
    fn new(reference: &[Said]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        desk.save("reference", reference);
        learn(reference, 0.0).save(&desk.0.path().join("baseline")).unwrap();
        desk
    }

    fn save(&self, name: &str, frames: &[Said]) {
        let path = |part: &str| self.0.path().join(format!("{name}-{part}.csv"));
        write(&path("logits"), frames.iter().map(|said| said.scores.clone()));
        write(&path("embeddings"), frames.iter().map(|said| said.embedding.clone()));
        write(&path("labels"), frames.iter().map(|said| vec![said.label.unwrap() as f32]));
    }

    fn command(&self, words: &str) -> Command {
        let mut command = lenswatch();
        command.current_dir(self.0.path()).args(words.split_whitespace());
        command
    }

    fn drift(&self, words: &str) -> Value {
        json_lines(&mut self.command(&format!("drift {QUERY} {words}")), &[]).remove(0)
    }

    /// The share of the query's chunks that a test flags.
    fn rate(&self, test: &str, chunk: usize) -> f64 {
        let report = self.drift(&format!("--baseline baseline --test {test} --chunk {chunk}"));
        let chunks = report["chunks"].as_array().unwrap();
        chunks.iter().filter(|chunk| chunk["is_drifted"] == true).count() as f64
            / chunks.len() as f64
    }
}

const QUERY: &str = "--logits query-logits.csv --embeddings query-embeddings.csv";
const REFERENCE: &str = "--reference-logits reference-logits.csv \
    --reference-embeddings reference-embeddings.csv --reference-labels reference-labels.csv";

#[test]
fn each_test_holds_its_level_with_a_small_reference_and_on_video() {
    for (rows, inertia, chunk) in [(120, 0.0, 20), (1500, 0.9, 100)] {
        let mut rates = [0.0; 4];
        for seed in 0..12 {
            let mut model = Classifier::new(3, seed);
            model.inertia = inertia;
            let desk = Desk::new(&model.any(rows));
            desk.save("query", &model.any(30 * chunk));
            rates
                .iter_mut()
                .zip(TESTS)
                .for_each(|(rate, test)| *rate += desk.rate(test, chunk) / 12.0);
        }
        println!("{rows} rows, inertia {inertia}, chunks of {chunk}: {rates:.3?}");
        assert!(rates.iter().all(|&rate| rate < 0.1));
    }
}

#[test]
fn harm_is_found_against_a_baseline_and_against_the_reference_itself() {
    let mut model = Classifier::new(5, 1);
    let desk = Desk::new(&model.any(2000));
    let hazy = model.hazy(1000);
    desk.save("query", &hazy);
    for test in &TESTS[..3] {
        assert!(desk.rate(test, 25) > 0.9, "{test}");
        assert_eq!(desk.drift(&format!("{REFERENCE} --test {test}"))["is_drifted"], true);
    }
    let [stored, exact] = ["--baseline baseline", REFERENCE].map(|reference| {
        desk.drift(&format!("{reference} --test d3m"))["estimated_accuracy"].as_f64().unwrap()
    });
    assert!(stored == exact && stored < 0.9, "{stored} {exact}");
}

#[test]
fn a_window_of_one_class_is_a_shift_of_labels_alone() {
    let mut model = Classifier::new(3, 2);
    model.clarity = 5.0;
    let desk = Desk::new(&model.any(2000));
    desk.save("query", &model.of(&[0, 1], 60));
    assert_eq!(desk.drift("--baseline baseline --test d3m")["is_drifted"], false);
    for more in ["", "--labels query-labels.csv"] {
        let report = desk.drift(&format!("--baseline baseline --test labels {more}"));
        let class = &report["tests"][0]["features"][1];
        assert!(report["is_drifted"] == true && class["name"] == "class 1", "{report}");
        assert_eq!(class["is_drifted"], true);
    }
}

#[test]
fn a_class_that_only_one_side_holds_gives_a_small_finite_score() {
    let mut model = Classifier::new(3, 3);
    model.clarity = 8.0;
    let mut with_one =
        |rare| [model.of(&[1], 50), vec![model.see(rare)], model.of(&[1], 49)].concat();
    let desk = Desk::new(&with_one(1));
    desk.save("query", &with_one(2));
    let report = desk.drift("--baseline baseline --test labels");
    assert_eq!(report["is_drifted"], false);
    assert!(report["tests"][0]["statistic"].as_f64().unwrap() < 3.0);
}

#[test]
fn probabilities_passed_as_logits_are_a_mismatch_and_not_drift() {
    let mut model = Classifier::new(3, 4);
    let desk = Desk::new(&model.any(200));
    desk.save("query", &Vec::from_iter(model.any(50).into_iter().map(Said::with_softmax)));
    let message = refusal(&mut desk.command(&format!("drift {QUERY} --baseline baseline")), &[]);
    assert!(message.contains("input_mismatch") && message.contains("look like probabilities"));
}

#[test]
fn named_columns_are_matched_by_name() {
    let mut model = Classifier::new(3, 5);
    let desk = Desk::new(&model.any(10));
    let mut save = |file: &str, header: &str, order: [usize; 3]| {
        let path = desk.0.path().join(file);
        write(
            &path,
            model.of(&[8, 1, 1], 500).iter().map(|said| order.map(|c| said.scores[c]).into()),
        );
        std::fs::write(&path, format!("{header}\n{}", std::fs::read_to_string(&path).unwrap()))
            .unwrap();
    };
    save("first.csv", "water,desert,cloud", [0, 1, 2]);
    save("reordered.csv", "cloud,water,desert", [2, 0, 1]);
    save("other.csv", "water,desert,snow", [0, 1, 2]);
    json_lines(&mut desk.command("baseline --logits first.csv -o named"), &[]);
    let run =
        |file| json_lines(&mut desk.command(&format!("run --logits {file} --baseline named")), &[]);
    assert_eq!(run("reordered.csv").len(), 1, "only the summary");
    assert_eq!(run("other.csv").last().unwrap()["active"], serde_json::json!(["input_mismatch"]));
}

#[test]
fn strange_embeddings_are_out_of_distribution_by_the_baseline() {
    let mut model = Classifier::new(3, 6);
    let desk = Desk::new(&model.any(1000));
    let usual = model.any(500);
    model.novelty = 4.0;
    desk.save("query", &[usual, model.any(100)].concat());
    let report = json_lines(&mut desk.command(&format!("ood {QUERY} --baseline baseline")), &[]);
    let (usual, strange) = report[0]["samples"].as_array().unwrap().split_at(500);
    let flagged = |samples: &[Value]| samples.iter().filter(|one| one["is_ood"] == true).count();
    assert!((5..50).contains(&flagged(usual)) && flagged(strange) > 95);
}
