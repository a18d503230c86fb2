use crate::common::{lenswatch, output};

#[test]
fn the_manual_leaves_out_the_commands_that_a_build_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let ran =
        output(lenswatch().args(["manual", "--without", "drift,fleet"]).arg(folder.path()), &[]);
    assert!(ran.status.success());
    let read = |name| std::fs::read_to_string(folder.path().join(name)).ok();
    assert!(read("lenswatch-run.1").unwrap().contains("baseline"));
    assert!(read("lenswatch-drift.1").is_none() && read("lenswatch-manual.1").is_none());
    for script in ["lenswatch.bash", "_lenswatch", "lenswatch.fish"].map(read).map(Option::unwrap) {
        assert!(script.contains("doctor") && !script.contains("offline-after"));
    }
}
