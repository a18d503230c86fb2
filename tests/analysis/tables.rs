//! Tables and their mistakes, through the command line.

use tempfile::TempDir;

use crate::common::{json_lines, output, refusal};
use crate::data::command;

/// `size` is 5 larger in the query.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut write = |name: &str, header: &str, line: &dyn Fn(usize, f32, f32) -> String| {
        let lines: String =
            (0..80).map(|index| line(index, rng.f32(), 100.0 * rng.f32()) + "\n").collect();
        std::fs::write(folder.path().join(name), format!("{header}\n{lines}")).unwrap();
    };
    write("reference.csv", "size,<b>weight", &|_, size, weight| format!("{size},{weight}"));
    write("query.csv", ",<b>weight,note,Size", &|index, size, weight| {
        format!("{index},{weight},fine,{}", size + 5.0)
    });
    write("other.csv", "size,height", &|_, size, height| format!("{size},{height}"));
    folder
}

#[test]
fn columns_are_matched_by_name_past_an_index_and_text() {
    let result =
        &json_lines(&mut command(&folder(), "drift query.csv --reference reference.csv"), b"")[0];
    let features = result["tests"][0]["features"].as_array().unwrap();
    let found = Vec::from_iter(
        features.iter().map(|one| (one["name"].as_str(), one["is_drifted"].as_bool())),
    );
    assert_eq!(found, [(Some("size"), Some(true)), (Some("<b>weight"), Some(false))]);
    assert_eq!(result["top_drift_features"][0], "size");
    assert!(result["estimated_accuracy"].is_null());
}

#[test]
fn embeddings_alone_are_compared_as_features() {
    let words = "drift --embeddings other.csv --reference-embeddings reference.csv";
    let result = &json_lines(&mut command(&folder(), words), b"")[0];
    assert_eq!((&result["features"], &result["is_drifted"]), (&"embeddings".into(), &false.into()));
}

#[test]
fn the_exit_code_and_the_first_words_give_the_verdict() {
    let folder = folder();
    for (query, code, verdict) in [("query", 1, "The inputs changed"), ("reference", 0, "No drift")]
    {
        let done = output(
            &mut command(&folder, &format!("drift {query}.csv --reference reference.csv")),
            b"",
        );
        assert_eq!(done.status.code(), Some(code));
        assert!(done.stdout.starts_with(verdict.as_bytes()));
    }
}

#[test]
fn a_column_s_name_stays_text_in_the_report() {
    let folder = folder();
    json_lines(
        &mut command(&folder, "drift query.csv --reference reference.csv --html page.html"),
        b"",
    );
    let page = std::fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(page.contains("&#60;b&#62;weight") && !page.contains("<b>weight"));
}

#[test]
fn mistakes_are_refused_with_their_fix() {
    let folder = folder();
    let cases = [
        ("drift query.csv", "--baseline FILE, or --reference"),
        ("drift other.csv --reference reference.csv", "named \"<b>weight\""),
        ("drift query.csv --reference reference.csv --alpha 5", "--alpha is 5"),
        ("drift query.csv --reference reference.csv --chunk 0", "--chunk is 0"),
        ("drift query.csv --reference reference.csv --test d3m", "--logits"),
        ("drift query.csv --reference reference.csv --test ks --threshold 1", "--threshold limits"),
        (
            "drift query.csv --reference reference.csv --chunk 50 --chunk-rule zscore",
            "smaller --chunk",
        ),
        ("ood query.csv --reference reference.csv --percentile 0.95", "such as 95"),
        (
            "ood query.csv --reference reference.csv --error-maps maps.npy",
            "--method reconstruction",
        ),
    ];
    for (words, hint) in cases {
        let message = refusal(&mut command(&folder, words), b"");
        assert!(message.contains(hint), "{words}: {message}");
    }
}
