//! Life on a device: restarts, silence, flash, disks, systemd and memory.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::time::{Duration, SystemTime};

use crate::common;
use crate::mock::{Manner, Mock};
use crate::site::{FRAME_BYTES, PIPE, Site, WATCH, active, eventually, id, names};

#[test]
fn with_no_broker_and_no_state_folder_nothing_persists() {
    let mut site = Site::new("");
    site.configure(&format!("{PIPE}baseline = 'site.lwb'"));
    let frames = site.incident();
    assert_eq!(site.replay(&frames)[..2].iter().map(id).collect::<Vec<_>>(), [(0, 1), (0, 2)]);
    assert_eq!(fs::read_dir(site.path("")).unwrap().count(), 2);
}

#[test]
fn an_open_incident_is_carried_over_a_restart_or_cleared() {
    let mut site = Site::new("");
    let (dark, healthy) = (site.dark(40), site.healthy(60));
    assert_eq!(names(&site.replay(&dark)), ["raised too_dark"]);
    let carried = site.replay(&dark);
    assert!(names(&carried).is_empty() && carried[0]["active"][0] == "too_dark");
    assert_eq!(names(&site.replay(&healthy)), ["cleared too_dark"]);

    site.replay(&dark);
    site.configure(&[PIPE, WATCH, "alerts.too_dark.enabled = false"].concat());
    assert_eq!(names(&site.replay(&dark[..FRAME_BYTES])), ["cleared too_dark"]);
}

#[test]
fn a_silent_pipe_is_signal_loss_and_half_a_frame_is_discarded() {
    let mut site = Site::new("");
    site.configure(&[PIPE, WATCH].concat().replace("enabled = false", "hold = '300ms'"));
    let mut agent = site.start();
    agent.show(&site.healthy(20));
    agent.status_when("the signal is lost", |status| active(status) == ["signal_loss"]);
    let before = agent.printed().len();
    agent.show(&site.healthy(1));
    eventually("it clears", || {
        names(&agent.printed()[before..]).contains(&"cleared signal_loss".into())
    });
    agent.write(&site.healthy(1)[..FRAME_BYTES / 2]);
    assert!(agent.child.wait().unwrap().success());
    assert_eq!(agent.kill().last().unwrap()["frames"], 21);
}

#[test]
fn a_healthy_day_writes_nothing() {
    let mock = Mock::start(Manner::Polite);
    let mut site = Site::new(&(mock.setting() + "telemetry = '10ms'"));
    let mut agent = site.spawn(&mut site.command("run -c run.toml --json --fps 1/60"));
    agent.status_when("it is connected", |status| status["connected"] == true);
    let folder = site.path("state");
    let files = || -> Vec<(u64, SystemTime)> {
        let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
        let described = paths.chain([folder.clone()]).map(|path| path.metadata().unwrap());
        described.map(|file| (file.len(), file.modified().unwrap())).collect()
    };
    let before = files();
    (0..24).for_each(|_| drop(agent.show(&site.healthy(60))));
    eventually("telemetry flows", || mock.on("/telemetry").len() > 2);
    assert_eq!(files(), before);
    assert!(agent.printed().is_empty());
}

#[test]
fn with_a_state_folder_that_cannot_be_written_it_watches_and_says_so() {
    let mock = Mock::start(Manner::Polite);
    let mut site = Site::new(&mock.setting());
    fs::write(site.path("state"), "a file is in the way").unwrap();
    let frames = site.incident();
    let printed = site.replay(&frames);
    assert_eq!(names(&mock.json("/events")), ["raised too_dark", "cleared too_dark"]);
    assert!(id(&printed[0]).1 > 1 << 20, "an id that an earlier run may have used");
    assert!(mock.retained("/state").unwrap().contains("cannot write the outbox"));
}

#[test]
fn learning_leaves_a_damaged_baseline_alone_and_names_it() {
    let site = Site::new("learn = '1m'");
    let whole = fs::read(site.path("site.lwb")).unwrap();
    for wreck in [&[][..], &whole[..whole.len() / 2], &vec![0; whole.len()]] {
        fs::write(site.path("site.lwb"), wreck).unwrap();
        assert!(common::refusal(&mut site.command("run -c run.toml"), b"").contains("site.lwb"));
        assert_eq!(fs::read(site.path("site.lwb")).unwrap(), wreck);
    }
}

#[test]
fn a_second_agent_cannot_take_the_state_folder_or_a_stranger_its_socket() {
    let site = Site::new("");
    let agent = site.start();
    agent.status_when("it runs", |_| true);
    assert!(common::refusal(&mut site.command("run -c run.toml"), b"").contains("another agent"));
    assert_eq!(site.ctl("status")["mode"], "watching");
    assert_eq!(
        site.path("state/control.sock").metadata().unwrap().permissions().mode() & 0o777,
        0o660
    );
}

#[test]
fn systemd_hears_of_readiness_life_and_the_end() {
    let site = Site::new("");
    let socket = UnixDatagram::bind(site.path("notify")).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    let hear = |word: &str| {
        let mut notice = [0; 64];
        while socket.recv(&mut notice).is_ok_and(|_| !notice.starts_with(word.as_bytes())) {}
        assert!(notice.starts_with(word.as_bytes()), "{word} never came");
    };
    // The watchdog counts only for the process that WATCHDOG_PID names.
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        "WATCHDOG_PID=$$ exec \"$0\" run -c run.toml --json",
        env!("CARGO_BIN_EXE_lenswatch"),
    ]);
    shell.current_dir(site.path("")).env("NOTIFY_SOCKET", site.path("notify"));
    let agent = site.spawn(shell.env("WATCHDOG_USEC", "900000"));
    ["READY=1", "WATCHDOG=1", "WATCHDOG=1"].into_iter().for_each(hear);
    agent.signal(rustix::process::Signal::HUP);
    ["RELOADING=1", "READY=1"].into_iter().for_each(hear);
    assert_eq!(agent.stop().last().unwrap()["event"], "summary");
    hear("STOPPING=1");
}

#[test]
fn evidence_is_the_newest_frames_that_raised_incidents() {
    let mut site = Site::new("evidence = 'seen'\nevidence_frames = 2");
    fs::create_dir(site.path("seen")).unwrap();
    fs::write(site.path("seen/mine.jpg"), "").unwrap();
    let frames = site.incident().repeat(3);
    site.replay(&frames);
    let mut files: Vec<_> =
        fs::read_dir(site.path("seen")).unwrap().map(|file| file.unwrap().file_name()).collect();
    files.sort();
    assert_eq!(files, ["lenswatch-1-3-too_dark.jpg", "lenswatch-1-5-too_dark.jpg", "mine.jpg"]);
    let picture = image::open(site.path("seen").join(&files[0])).unwrap().into_luma8();
    assert!(picture.dimensions() == (160, 120) && picture.iter().all(|&luma| luma < 20));
}

#[test]
#[ignore = "needs a minute"]
fn memory_is_flat_over_ten_million_observations() {
    let mock = Mock::start(Manner::Polite);
    let site = Site::empty();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut rows = |count: usize, margin: f32| -> Vec<u8> {
        (0..count)
            .flat_map(|_| format!("0,{:.2}\n", margin * (0.5 + rng.f32())).into_bytes())
            .collect()
    };
    fs::write(site.path("reference.csv"), rows(5000, 6.0)).unwrap();
    common::json_lines(&mut site.command("baseline --logits reference.csv -o site.lwb"), b"");
    let spell = [rows(98_000, 6.0), rows(2000, 0.5)].concat();
    let mut file = fs::File::create(site.path("stream.csv")).unwrap();
    (0..130).for_each(|_| file.write_all(&spell).unwrap());
    site.configure(
        &[WATCH, "logits = 'stream.csv'\nfps = 30\ntelemetry = '100ms'\n", &mock.setting()]
            .concat(),
    );

    let agent = site.start();
    let peak_kib_at = |frames: u64| -> u64 {
        let deadline = std::time::Instant::now() + Duration::from_secs(1200);
        while agent.status_when("it runs", |_| true)["frames"].as_u64() < Some(frames) {
            assert!(std::time::Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(10));
        }
        let status = fs::read_to_string(format!("/proc/{}/status", agent.child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    };
    let (early, late) = (peak_kib_at(500_000), peak_kib_at(10_000_000));
    eprintln!("peak memory: {early} KiB at 500,000 and {late} KiB at 10,000,000");
    assert!(late <= early + 1024);
    assert!(agent.printed().len() >= 100, "the run had no incidents");
}
