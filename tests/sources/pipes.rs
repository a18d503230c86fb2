//! Pipes, whose frames come in parts, late or never.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use lenswatch::feed::{Feed, FeedOptions, Step};
use serde_json::Value;

use crate::common::{Scene, json_lines, lenswatch, refusal};
use crate::files::{Folder, assert_says, drain, next, open, raw};

/// A feed on a named pipe, and the pipe's other end. The feed is opened before there is a writer.
fn pipe(folder: &Folder, options: &FeedOptions) -> (Feed, File) {
    let path = folder.path("pipe");
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, 0o600.into()).unwrap();
    let mut feed = open(&[&path], options).unwrap();
    assert!(matches!(feed.next().unwrap(), Step::Idle));
    (feed, File::options().write(true).open(path).unwrap())
}

#[test]
fn a_frame_may_arrive_in_parts_and_a_partial_last_one_is_left_out() {
    let streams: [(FeedOptions, [&[u8]; 4]); 2] = [
        (raw("2x1:gray"), [b"", b"", b"\x01", b"\x02\x03"]),
        (
            FeedOptions::default(),
            [b"YUV4MPEG2 W2", b" H1 Cmono\nFRA", b"ME\n\x01", b"\x02FRAME\n\x03"],
        ),
    ];
    for (options, [parts @ .., last]) in streams {
        let folder = Folder::new();
        let (mut feed, mut writer) = pipe(&folder, &options);
        for part in parts {
            writer.write_all(part).unwrap();
            assert!(matches!(feed.next().unwrap(), Step::Idle));
        }
        writer.write_all(last).unwrap();
        assert_eq!(next(&mut feed).unwrap().unwrap().rgb, [1, 1, 1, 2, 2, 2]);
        drop(writer);
        assert!(next(&mut feed).unwrap().is_none());
    }
}

#[test]
fn a_live_pipe_never_stalls_its_producer_and_counts_what_it_drops() {
    let folder = Folder::new();
    let (mut feed, mut writer) =
        pipe(&folder, &FeedOptions { live: Some(true), ..raw("640x480:gray") });
    // Far more than a pipe holds, while nothing takes a frame from the feed.
    (0..50).for_each(|level| writer.write_all(&vec![level; 640 * 480]).unwrap());
    drop(writer);
    let seen = drain(&mut feed).unwrap();
    assert_eq!(seen.last().unwrap().rgb[0], 49);
    assert!(seen.len() < 10 && seen.len() as u64 + feed.dropped() == 50);
}

#[test]
fn a_silent_pipe_is_signal_loss_until_frames_return() {
    let (folder, mut scene) = (Folder::new(), Scene::new(1));
    let (baseline, format) = (folder.path("a.lwb"), scene.raw());
    let source = ["-", "--raw", &format, "--fps", "10"];
    json_lines(
        lenswatch().arg("baseline").args(source).args(["-o", &baseline]),
        &scene.frames(200),
    );
    let config = folder.write("a.toml", "[alerts.signal_loss]\nhold = \"1s\"\n");
    let mut run = lenswatch();
    run.arg("run").args(source).args(["--baseline", &baseline, "--config", &config, "--json"]);
    let mut agent = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = agent.stdin.take().unwrap();
    let lines = BufReader::new(agent.stdout.take().unwrap()).lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());

    stdin.write_all(&scene.frames(20)).unwrap();
    assert!(events.any(|event| event["event"] == "raised"
        && event["alert"] == "signal_loss"
        && event["frame"] == 20));
    stdin.write_all(&scene.frames(2)[..160 * 120 * 4]).unwrap();
    drop(stdin);
    assert!(events.any(|event| event["event"] == "cleared" && event["alert"] == "signal_loss"));
    assert_eq!(events.last().unwrap()["frames"], 21);
    assert!(agent.wait().unwrap().success());
}

#[test]
fn stdin_without_a_whole_frame_says_what_was_expected() {
    let inspect =
        |args: &[&str], input: &[u8]| refusal(lenswatch().args(["inspect", "-"]).args(args), input);
    assert_says(&inspect(&["--raw", "4x4:rgb24"], &[0; 16]), &["16 bytes", "48"]);
    assert_says(&inspect(&["--raw", "4x4:rgb24"], b""), &["stdin is empty"]);
    assert_says(&inspect(&[], &[7; 5000]), &["YUV4MPEG2", "--raw"]);
}
