//! Sources that need other programs: ffmpeg, an RTSP server, GStreamer and Python.

use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use lenswatch::feed::FeedOptions;

use crate::common::{json_lines, lenswatch, refusal};
use crate::files::{DEADLINE, Folder, assert_refused, assert_says, drain, next, open, raw, read};

/// Red on the left and green on the right, at 10 frames a second.
const HALVES: &str = "color=0xc82828:96x48:10,format=rgb24,pad=192:48:0:0:0x28b43c";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}\n{stdout}\n{stderr}");
}

fn ffmpeg(options: &str, output: &str) -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-y", "-loglevel", "error"]).args(options.split(' ')).arg(output);
    command
}

fn video(folder: &Folder, name: &str, options: &str) -> String {
    succeed(&mut ffmpeg(
        &format!("-f lavfi -i {HALVES} -frames:v 5 {options}"),
        &folder.path(name),
    ));
    folder.path(name)
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_has_its_true_colours_in_any_range_matrix_and_depth() {
    let folder = Folder::new();
    let truth = read(&[&video(&folder, "truth", "-f rawvideo")], &raw("192x48:rgb24")).remove(0);
    for options in [
        "-pix_fmt yuv420p",
        "-pix_fmt yuvj422p -c:v mjpeg",
        "-pix_fmt yuv420p -vf scale=out_color_matrix=bt709 -colorspace bt709",
        "-pix_fmt yuv420p10le -vf scale=out_color_matrix=bt709:out_range=pc -colorspace bt709 -color_range pc",
        "-c:v png",
    ] {
        let seen = read(&[&video(&folder, "a.mkv", options)], &FeedOptions::default());
        assert_eq!(seen.len(), 5);
        assert!(seen[0].distance(&truth) < 4.0, "{options}: {}", seen[0].distance(&truth));
    }
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_video_keeps_its_timestamps_and_is_turned_upright() {
    let (folder, none) = (Folder::new(), FeedOptions::default());
    let uneven = video(&folder, "uneven.mp4", "-vf setpts=N*N/10/TB -fps_mode passthrough");
    let times = Vec::from_iter(read(&[&uneven], &none).iter().map(|seen| seen.millis.unwrap()));
    assert_eq!(times, [0, 100, 400, 900, 1600]);

    // The track's matrix, set by hand: the option that writes it differs between ffmpeg's versions.
    let mut bytes = std::fs::read(uneven).unwrap();
    let matrix = bytes.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    bytes[matrix..][..20]
        .copy_from_slice(&[0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes).concat());
    let seen = read(&[&folder.write("turned.mp4", bytes)], &none).remove(0);
    assert_eq!(seen.size(), [48, 192]);
    assert!(seen.rgb[0] > 150, "red is on top");
}

#[test]
#[ignore = "needs ffmpeg"]
fn a_file_name_means_nothing_to_ffmpeg_and_a_bad_file_is_refused() {
    let folder = Folder::new();
    let name = "concat:-a 'b'|%d.mp4";
    std::fs::rename(video(&folder, "a.mp4", "-pix_fmt yuv420p"), folder.path(name)).unwrap();
    let shown = json_lines(lenswatch().current_dir(folder.path("")).args(["inspect", name]), b"");
    assert_eq!(shown[0]["width"], 192);
    assert_refused(
        &[&folder.write("b.mp4", [7; 999])],
        &FeedOptions::default(),
        &["b.mp4", "ffmpeg says"],
    );
}

/// A server on loopback that lets only `admin` read, and a publisher of frames `width` wide.
fn camera(folder: &Folder, port: u16, width: u32) -> [Running; 2] {
    let config = format!(
        "rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\nrtmp: no\nhls: no\nwebrtc: no\nsrt: no\n\
         authInternalUsers:\n- user: any\n  permissions: [{{action: publish}}]\n\
         - user: admin\n  pass: 'hun@ter#2'\n  permissions: [{{action: read}}]\npaths:\n  gate:\n"
    );
    let mut server = Command::new("mediamtx");
    server
        .arg(folder.write("server.yml", config))
        .current_dir(folder.path(""))
        .stdout(Stdio::null());
    let server = Running(server.spawn().unwrap());
    let start = Instant::now();
    while TcpStream::connect(("127.0.0.1", port)).is_err() {
        assert!(start.elapsed() < DEADLINE, "the server did not start");
        std::thread::sleep(Duration::from_millis(20));
    }
    let options = format!(
        "-re -f lavfi -i {HALVES} -s {width}x48 -pix_fmt yuv420p -c:v libx264 -tune zerolatency -g 5 \
         -f rtsp -rtsp_transport tcp"
    );
    [Running(ffmpeg(&options, &format!("rtsp://127.0.0.1:{port}/gate")).spawn().unwrap()), server]
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
#[ignore = "needs ffmpeg and mediamtx"]
fn rtsp_comes_back_after_the_camera_restarts() {
    let (folder, port) = (Folder::new(), free_port());
    let first = camera(&folder, port, 192);
    let mut feed =
        open(&[&format!("rtsp://admin:hun@ter#2@127.0.0.1:{port}/gate")], &FeedOptions::default())
            .unwrap();
    let seen = next(&mut feed).unwrap().unwrap();
    assert!(feed.is_live() && seen.size() == [192, 48] && seen.rgb[0] > 150);
    drop(first);
    let _second = camera(&folder, port, 96);
    while next(&mut feed).unwrap().unwrap().size() != [96, 48] {}
}

#[test]
#[ignore = "needs ffmpeg and mediamtx"]
fn a_password_reaches_neither_the_log_nor_the_process_list() {
    let (folder, port) = (Folder::new(), free_port());
    let _camera = camera(&folder, port, 192);
    let address = format!("rtsp://admin:mistaken@127.0.0.1:{port}/gate?password=mistaken");
    let refused =
        refusal(lenswatch().args(["baseline", &address, "-o", &folder.path("a.lwb")]), b"");
    assert!(refused.contains("ffmpeg says") && !refused.contains("mistaken"), "{refused}");

    let mut command = lenswatch();
    command.args([
        "run",
        &address,
        "--verbose",
        "--learn",
        "1h",
        "--state-dir",
        &folder.path("state"),
    ]);
    command.stdout(Stdio::null());
    let mut agent = Running(command.stderr(Stdio::piped()).spawn().unwrap());
    let (mut log, mut stderr) = (String::new(), agent.0.stderr.take().unwrap());
    // The server refuses the login only once the publisher has arrived.
    while !(log.contains("attempt 2") && log.contains("401")) {
        assert!((&mut stderr).take(1).read_to_string(&mut log).unwrap() > 0, "{log}");
    }
    assert_says(&log, &[&format!("rtsp://127.0.0.1:{port}/...")]);
    assert!(!log.contains("mistaken"), "{log}");

    // Its own arguments, then those of the next ffmpeg that it starts.
    let arguments =
        |id: &str| std::fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
    let (id, start) = (agent.0.id().to_string(), Instant::now());
    let mut shown = arguments(&id);
    while !shown.contains("ffmpeg") {
        assert!(start.elapsed() < DEADLINE, "no ffmpeg was seen");
        for thread in std::fs::read_dir(format!("/proc/{id}/task")).unwrap() {
            let children =
                std::fs::read_to_string(thread.unwrap().path().join("children")).unwrap();
            shown.extend(children.split_whitespace().map(arguments));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(shown.contains("--learn") && !shown.contains("mistaken"), "{shown}");
}

#[test]
#[ignore = "needs gst-launch-1.0"]
fn the_gstreamer_recipe_delivers_frames_and_never_stalls_its_pipeline() {
    let pipeline = |folder: &Folder| {
        let recipe = format!(
            "-q videotestsrc num-buffers=60 pattern=red ! video/x-raw,format=I420,width=320,height=240 ! tee name=t \
             t. ! queue ! filesink buffer-mode=unbuffered location={} \
             t. ! queue leaky=downstream max-size-buffers=1 ! videoconvert ! video/x-raw,format=I420 \
             ! y4menc ! fdsink sync=false async=false",
            folder.path("main")
        );
        Running(
            Command::new("gst-launch-1.0")
                .args(recipe.split(' '))
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        )
    };
    let folder = Folder::new();
    let mut running = pipeline(&folder);
    // With nobody reading the pipe, the user's own branch still gets every frame.
    let start = Instant::now();
    while std::fs::metadata(folder.path("main")).map_or(0, |file| file.len())
        < 60 * 320 * 240 * 3 / 2
    {
        assert!(start.elapsed() < DEADLINE, "the pipeline stalled");
        std::thread::sleep(Duration::from_millis(20));
    }
    let pipe = running.0.stdout.take().unwrap();
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&pipe));
    let mut feed =
        open(&[&path], &FeedOptions { live: Some(true), ..FeedOptions::default() }).unwrap();
    let seen = drain(&mut feed).unwrap();
    assert!(seen[0].size() == [320, 240] && seen[0].rgb[0] > 250 && seen[0].rgb[1] < 5);
}

#[test]
#[ignore = "needs python3 with venv and pip"]
fn the_python_client_passes_its_tests_in_a_fresh_environment() {
    let (folder, client) = (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/clients/python"));
    succeed(Command::new("python3").args(["-m", "venv", &folder.path("")]));
    let python = || Command::new(folder.path("bin/python"));
    succeed(python().args(["-m", "pip", "install", "--quiet", "--no-compile", client, "pytest"]));
    let pytest = ["-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", client];
    succeed(python().args(pytest).env("LENSWATCH", env!("CARGO_BIN_EXE_lenswatch")));
}
