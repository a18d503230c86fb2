use crate::common::{lenswatch, output, refusal};

fn render(arguments: &[&str]) -> Vec<u8> {
    output(lenswatch().args(["demo", "--render", "healthy"]).args(arguments), &[]).stdout
}

#[test]
fn a_seed_always_gives_the_same_frames() {
    let frames = |seed| render(&["--frames", "3", "--seed", seed]);
    assert_eq!(frames("7").len(), 3 * 160 * 120 * 3);
    assert!(frames("7") == frames("7") && frames("7") != frames("8"));
}

#[test]
fn each_frame_has_a_label() {
    let file = tempfile::NamedTempFile::new().unwrap();
    render(&["--frames", "100", "--labels", file.path().to_str().unwrap()]);
    let labels = std::fs::read_to_string(&file).unwrap();
    assert_eq!(labels.lines().count(), 100);
    assert!(["0", "1", "2", "3"].iter().all(|class| labels.contains(class)));
}

#[test]
fn labels_that_cannot_be_written_are_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = lenswatch();
    demo.args(["demo", "--render", "dark", "--frames", "1", "--labels"]).arg(folder.path());
    assert!(refusal(&mut demo, &[]).contains("cannot write"));
}
