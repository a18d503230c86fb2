//! `pause`, `accept`, `rollback` and SIGHUP against a running agent.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;

use crate::common::Scene;
use crate::mock::{Manner, Mock};
use crate::site::{PIPE, Site, WATCH, active, eventually, names};

/// Another place is `moved` to a fixed camera, which takes `--force`.
const ACCEPT: &str = "accept --force";

#[test]
fn a_line_paused_every_night_raises_nothing_but_a_lamp_that_fails_by_day_does() {
    let mut site = Site::new("");
    let mut agent = site.start();
    for _ in 0..3 {
        agent.show(&site.healthy(50));
        assert_eq!(site.ctl("pause 12h")["mode"], "paused");
        agent.show(&site.dark(100));
        assert_eq!(site.ctl("resume")["mode"], "watching");
    }
    assert_eq!(agent.show(&site.healthy(50))["seq"], 0);
    agent.show(&site.dark(40));
    let printed = agent.stop();
    assert_eq!(names(&printed), ["raised too_dark"]);
    assert_eq!(printed[0]["since_frame"], 500, "paused frames are counted");
}

#[test]
fn a_pause_is_published_stops_the_silence_timer_outlives_a_kill_and_can_end_by_itself() {
    let mock = Mock::start(Manner::Polite);
    let site = Site::new(&mock.setting());
    let agent = site.start();
    agent.status_when("it runs", |_| true);
    site.ctl("pause");
    eventually("the state says so", || {
        mock.retained("/state").is_some_and(|state| state.contains("paused"))
    });
    agent.kill();

    site.configure(&[PIPE, WATCH].concat().replace("enabled = false", "hold = '1ms'"));
    let agent = site.start();
    for _ in 0..5 {
        let status = agent.status_when("it runs", |_| true);
        assert!(status["mode"] == "paused" && active(&status).is_empty());
    }
    site.ctl("pause 200ms");
    agent.status_when("it watches again", |status| active(status) == ["signal_loss"]);
}

#[test]
fn a_new_scene_is_accepted_for_good_until_it_is_rolled_back() {
    let mut site = Site::new("");
    let (mut elsewhere, file) = (Scene::new(2), fs::read(site.path("site.lwb")).unwrap());
    let mut agent = site.start();
    let first = agent.show(&site.healthy(100))["baseline"].clone();
    let alerts = active(&agent.show(&elsewhere.frames(300))).join(" ");
    assert!(alerts == "moved" || alerts == "scene_drift", "{alerts}");
    let accepted = site.ctl(ACCEPT);
    assert!(active(&accepted).is_empty() && accepted["baseline"] != first);
    agent.show(&elsewhere.frames(200));
    assert_eq!(names(&agent.kill()), [format!("raised {alerts}"), format!("cleared {alerts}")]);

    let mut agent = site.start();
    agent.show(&elsewhere.frames(200));
    assert_eq!(agent.show(&site.healthy(200))["seq"], 0, "both scenes are normal");
    assert_eq!(site.ctl("rollback")["baseline"], first);
    assert_eq!(active(&agent.show(&elsewhere.frames(100))), [alerts]);
    assert!(site.ctl_refusal("rollback").contains("no earlier baseline"));
    assert_eq!(fs::read(site.path("site.lwb")).unwrap(), file);
}

#[test]
fn a_camera_fault_is_accepted_only_by_force() {
    let mut site = Site::new("");
    let mut agent = site.start();
    agent.show(&site.healthy(3));
    assert!(site.ctl_refusal("accept").contains("only 3 frames"));
    let dim = |site: &mut Site| crate::common::scaled(&site.healthy(200), 0.2);
    assert_eq!(active(&agent.show(&dim(&mut site))), ["too_dark"]);
    assert!(site.ctl_refusal("accept").contains("--force"));
    site.ctl("accept --force");
    assert!(active(&agent.show(&dim(&mut site))).is_empty());
}

#[test]
fn a_full_baseline_gives_up_the_normal_that_is_unused_for_longest() {
    let mut site = Site::new("");
    let mut agent = site.start();
    for seed in 2..=9 {
        agent.show(&site.healthy(60));
        agent.show(&Scene::new(seed).frames(160));
        site.ctl(ACCEPT);
    }
    assert!(active(&agent.show(&site.healthy(100))).is_empty(), "the oldest is still in use");
    assert!(active(&agent.show(&Scene::new(9).frames(100))).is_empty());
    assert!(!active(&agent.show(&Scene::new(2).frames(100))).is_empty());
}

#[test]
fn a_kill_at_any_moment_of_a_change_leaves_a_whole_baseline() {
    let site = Site::new("");
    let frames = Scene::new(2).frames(30);
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..30 {
        let mut agent = site.start();
        let status = agent.show(&frames);
        let file = site.path(status["baseline_file"].as_str().unwrap());
        let baseline = lenswatch::calibrate::StoredBaseline::load(&file).unwrap();
        assert_eq!(status["baseline"], format!("{:08x}", baseline.view().id));
        let action =
            rng.choice([r#"{"action":"accept","force":true}"#, r#"{"action":"rollback"}"#]);
        let mut socket = UnixStream::connect(site.path("state/control.sock")).unwrap();
        writeln!(socket, "{}", action.unwrap()).unwrap();
        // Frames keep the agent awake, so that it starts on the request at once.
        agent.write(&frames[..frames.len() / 3]);
        std::thread::sleep(Duration::from_micros(rng.u64(..15_000)));
        agent.kill();
    }
}

#[test]
fn a_malformed_request_is_answered_and_does_no_harm() {
    let site = Site::new("");
    let agent = site.start();
    agent.status_when("it runs", |_| true);
    let long = "[".repeat(4096);
    for request in [
        "{}\n",
        "status\n",
        "{\"action\":\"pause\",\"seconds\":-1}\n",
        "{\"action\":\"pause\",\"secs\":1}\n",
        &long,
    ] {
        let mut socket = UnixStream::connect(site.path("state/control.sock")).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        let reply: Value = BufReader::new(socket).lines().next().unwrap().unwrap().parse().unwrap();
        assert!(
            reply["ok"] == false && reply["error"].is_string() && reply["mode"] == "watching",
            "{reply}"
        );
    }
}

#[test]
fn sighup_takes_a_new_configuration_baseline_and_broker_but_not_bad_ones() {
    let mut site = Site::new("");
    let mut agent = site.start();
    let first = agent.show(&site.healthy(10))["baseline"].clone();
    let refusal = |cause: &str| {
        agent.signal(Signal::HUP);
        let says_so = |status: &Value| status["problems"].to_string().contains(cause);
        assert_eq!(agent.status_when("it refuses", says_so)["baseline"], first);
    };
    site.configure(&[PIPE, WATCH, "presett = 'outdoor'"].concat());
    refusal("presett");
    let mock = Mock::start(Manner::Polite);
    site.configure(&[PIPE, WATCH, &mock.setting(), "alerts.too_dark.severity = 'minor'"].concat());
    fs::write(site.path("site.lwb"), "").unwrap();
    refusal("site.lwb");

    fs::remove_file(site.path("site.lwb")).unwrap();
    site.scene = Scene::new(2);
    let reference = site.healthy(300);
    site.record(&reference, "site.lwb");
    agent.signal(Signal::HUP);
    agent.status_when("it reloads", |status| {
        status["baseline"] != first && status["problems"].is_null()
    });
    agent.show(&[site.healthy(100), site.dark(40)].concat());
    agent.stop();
    let events = mock.json("/events");
    assert!(names(&events) == ["raised too_dark"] && events[0]["severity"] == "minor");
}
