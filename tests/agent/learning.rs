//! `--learn` and `relearn`.

use std::fs;

use serde_json::Value;

use crate::common::{self, Scene};
use crate::site::{FRAME_BYTES, PIPE, Site, WATCH, active, eventually, names};

fn learner(goal: &str) -> Site {
    let site = Site::empty();
    site.configure(&format!("{PIPE}{WATCH}learn = '{goal}'"));
    site
}

fn trials(site: &mut Site) -> Vec<u8> {
    [site.healthy(100), site.incident(), Scene::new(2).frames(100), site.healthy(100)].concat()
}

fn verdicts(events: &[Value]) -> Vec<(String, Value)> {
    names(events).into_iter().zip(events.iter().map(|event| event["frame"].clone())).collect()
}

#[test]
fn it_learns_then_watches_and_does_not_learn_again() {
    let mut site = learner("1m");
    let mut agent = site.start();
    let halfway = agent.show(&site.healthy(151));
    assert!(halfway["mode"] == "learning" && halfway["baseline"].is_null());
    assert_eq!(halfway["learning"], serde_json::json!({"seconds": 30, "of_seconds": 60}));
    assert!(site.ctl_refusal("accept").contains("still learning"));
    assert_eq!(agent.show(&site.healthy(200))["mode"], "watching");
    assert_eq!(active(&agent.show(&Scene::new(2).frames(100))).len(), 1);
    agent.stop();
    let file = fs::read(site.path("site.lwb")).unwrap();
    let frames = Scene::new(2).frames(400);
    assert_eq!(site.replay(&frames).last().unwrap()["active"].as_array().unwrap().len(), 1);
    assert_eq!(fs::read(site.path("site.lwb")).unwrap(), file);
}

#[test]
fn gross_faults_are_raised_while_learning_and_are_not_learned() {
    let mut site = learner("2m");
    let mut agent = site.start();
    agent.show(&site.healthy(200));
    let status = agent.show(&site.dark(1000));
    assert!(active(&status) == ["too_dark"] && status["mode"] == "learning");
    agent.show(&site.healthy(60));
    assert_eq!(active(&agent.show(&site.healthy(1).repeat(400))), ["frozen"]);
    assert_eq!(agent.show(&site.healthy(500))["mode"], "watching");
    assert_eq!(active(&agent.show(&site.dark(40))), ["too_dark"]);
}

#[test]
fn learning_over_five_restarts_gives_the_verdicts_of_one_spell() {
    let (mut whole, split) = (learner("2m"), learner("2m"));
    let (reference, trials) = (whole.healthy(630), trials(&mut whole));
    whole.replay(&reference);
    for sitting in reference.chunks(105 * FRAME_BYTES) {
        assert!(!split.path("site.lwb").exists());
        split.replay(sitting);
    }
    let expected = verdicts(&whole.replay(&trials));
    assert_eq!(expected.len(), 4, "{expected:?}");
    assert_eq!(verdicts(&split.replay(&trials)), expected);
}

#[test]
fn a_kill_costs_under_an_hour_of_learning_and_a_damaged_checkpoint_is_not_used() {
    let mut site = learner("1d");
    let start = |site: &Site| site.spawn(&mut site.command("run -c run.toml --json --fps 1/60"));
    let mut agent = start(&site);
    agent.show(&site.healthy(90));
    eventually("the checkpoint is written", || site.path("state/learning").exists());
    agent.kill();
    assert_eq!(start(&site).show(b"")["learning"]["seconds"], 3600);
    fs::write(site.path("state/learning"), [0; 100]).unwrap();
    assert_eq!(start(&site).show(b"")["learning"]["seconds"], 0);
}

#[test]
fn a_source_without_time_learns_by_frames() {
    let mut site = Site::empty();
    let frames = site.healthy(120);
    let run =
        |goal: &str| site.command(&format!("run - --raw 160x120:rgb24 -b site.lwb --learn {goal}"));
    assert!(common::refusal(&mut run("1m"), &frames).contains("--fps"));
    common::json_lines(&mut run("100frames"), &frames);
    assert!(site.path("site.lwb").exists());
}

#[test]
fn a_replaced_camera_is_relearned_across_a_restart() {
    let mut site = Site::new("");
    let mut replacement = Scene::new(2);
    let mut agent = site.start();
    let first = agent.show(&replacement.frames(100))["baseline"].clone();
    assert!(active(&site.ctl("relearn")).is_empty());
    assert_eq!(site.ctl("rollback")["mode"], "watching");
    assert_eq!(site.ctl("relearn 1m")["mode"], "learning");
    agent.show(&replacement.frames(200));
    agent.stop();

    let mut agent = site.start();
    let status = agent.show(&replacement.frames(250));
    assert!(status["mode"] == "watching" && status["baseline"] != first && status["seq"] == 0);
    assert_eq!(active(&agent.show(&site.healthy(100))).len(), 1, "the old view is forgotten");
    site.ctl("rollback");
    assert!(active(&agent.show(&site.healthy(100))).is_empty());
}
