//! A model's outputs and the true classes, from files.

use lenswatch::feed::{FeedOptions, OutputFiles};
use lenswatch::outputs::Detection;

use crate::common::{json_lines, lenswatch};
use crate::files::{Folder, assert_refused, npy, raw, read};

fn with(outputs: OutputFiles) -> FeedOptions {
    FeedOptions { outputs, ..FeedOptions::default() }
}

/// Scores under `names`, for frames that show `classes` in turn.
fn sheet(names: [&str; 3], classes: &[&str], rows: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(1);
    let row = |class: &&str| {
        let sure = 0.7 + 0.25 * rng.f32();
        names
            .map(|name| if name == *class { sure } else { (1.0 - sure) / 2.0 }.to_string())
            .join(",")
    };
    let rows = classes.iter().cycle().take(rows).map(row);
    std::iter::once(names.join(",")).chain(rows).collect::<Vec<_>>().join("\n")
}

#[test]
fn named_columns_are_matched_by_name_and_other_classes_are_a_mismatch() {
    let folder = Folder::new();
    let (baseline, mix) =
        (folder.path("a.lwb"), ["water", "water", "water", "desert", "water", "cloud"]);
    let reference = folder.write("a.csv", sheet(["water", "desert", "cloud"], &mix, 1200));
    json_lines(lenswatch().args(["baseline", "--probabilities", &reference, "-o", &baseline]), b"");
    let alerts = |sheet: String| {
        let file = folder.write("b.csv", sheet);
        let lines = json_lines(
            lenswatch().args(["run", "--probabilities", &file, "--baseline", &baseline]),
            b"",
        );
        Vec::from_iter(lines.iter().filter_map(|line| line["alert"].as_str().map(str::to_owned)))
    };
    assert_eq!(alerts(sheet(["cloud", "desert", "water"], &mix, 1200)), [""; 0]);
    assert_eq!(alerts(sheet(["cloud", "desert", "water"], &["water"], 10)), [""; 0]);
    assert_eq!(
        alerts(sheet(["water", "desert", "snow"], &["water", "snow"], 100)),
        ["input_mismatch"]
    );
}

#[test]
fn variances_and_labels_follow_the_order_of_classes() {
    let folder = Folder::new();
    let mut options = with(OutputFiles {
        logits: folder.option("logits.csv", "Dog,Cat\n1,2\n3,4\n"),
        variances: folder.option("variances.csv", "cat,dog\n20,10\n40,30\n"),
        embeddings: folder.option("embeddings.npy", npy("|u1", &[2, 1], false, &[8, 9])),
        labels: folder.option("labels.csv", "file,label\na.jpg,dog\nb.jpg,\n"),
        ..OutputFiles::default()
    });
    options.model.class_names = folder.option("names", "cat\ndog\n");
    let seen = read(&[], &options);
    assert_eq!(
        [&seen[1].scores[..], &seen[1].variances, &seen[1].embedding].concat(),
        [4.0, 3.0, 40.0, 30.0, 9.0]
    );
    assert_eq!([seen[0].label, seen[1].label], [Some(1), None]);
}

#[test]
fn labels_are_indexes_names_or_one_hot_rows() {
    let folder = Folder::new();
    let options = |name, content: &[u8]| {
        let mut options =
            with(OutputFiles { labels: folder.option(name, content), ..OutputFiles::default() });
        options.model.class_names = folder.option("names", "stop sign\ncar\n");
        options
    };
    let files: [(&str, &[u8]); 6] = [
        ("a.txt", b"1\n0\n"),
        ("a.txt", b"car\nstop sign\n"),
        ("a.csv", b"label\nCar\nstop_sign\n"),
        ("a.csv", b",0\n0,1.0\n1,0.0\n"),
        ("a.csv", b"a.jpg,1\nb.jpg,0\n"),
        ("a.npy", &npy("|b1", &[2, 2], false, &[0, 1, 1, 0])),
    ];
    for (name, content) in files {
        let labels =
            Vec::from_iter(read(&[], &options(name, content)).iter().map(|seen| seen.label));
        assert_eq!(labels, [Some(1), Some(0)], "{}", String::from_utf8_lossy(content));
    }
    assert_refused(&[], &options("a.txt", b"car\nbus\n"), &["line 2", "bus"]);
    assert_refused(&[], &options("a.txt", b"1\n0.5\n"), &["row 2", "0.5"]);
}

#[test]
fn detections_are_one_frame_a_line() {
    let folder = Folder::new();
    let options = |text: &str| {
        with(OutputFiles { detections: folder.option("a.jsonl", text), ..OutputFiles::default() })
    };
    let seen = read(
        &[],
        &options("\u{feff}[]\r\n\r\n[{\"class\":2.0,\"score\":0.5,\"box\":[1,2,3,4],\"id\":7}]"),
    );
    let found = Detection { class: 2, score: 0.5, bounds: [1.0, 2.0, 3.0, 4.0] };
    assert_eq!(
        Vec::from_iter(seen.into_iter().map(|seen| seen.detections.unwrap())),
        [vec![], vec![found]]
    );
    assert_refused(&[], &options("[]\n[{\"class\":1}]\n"), &["a.jsonl", "line 2", "score"]);
    assert_refused(&[], &options("[{\"class\":1,\"score\":90}]\n"), &["line 1", "90"]);
    assert_refused(&[], &options(""), &["a.jsonl", "no rows"]);
}

#[test]
fn row_counts_that_disagree_name_both_sides() {
    let folder = Folder::new();
    let frames = folder.write("frames", [0; 3]);
    let logits = |name, content: &[u8]| FeedOptions {
        outputs: OutputFiles { logits: folder.option(name, content), ..OutputFiles::default() },
        ..raw("1x1:gray")
    };
    let two = logits("two.npy", &npy("|u1", &[2, 2], false, &[0; 4]));
    assert_refused(&[&frames], &two, &["two.npy has 2 rows", "frames has 3"]);
    assert_refused(&[&frames], &logits("two.csv", b"1,2\n3,4\n"), &["two.csv ends after 2 rows"]);
    assert_refused(
        &[&frames],
        &logits("four.csv", b"1\n2\n3\n4\n"),
        &["after 3 rows", "four.csv goes on"],
    );
    let wide = logits("wide.npy", &npy("|u1", &[1, 4097], false, &[0; 4097]));
    assert_refused(&[], &wide, &["4097", "limit of 4096"]);
}
