//! A camera's folder, and an agent that runs in it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

use crate::common::{self, Scene};

pub const FRAME_BYTES: usize = 160 * 120 * 3;
/// Frames on stdin. Tests wait for the agent as long as they must, so a silent pipe is no fault.
pub const PIPE: &str =
    "source = '-'\nraw = '160x120:rgb24'\nfps = 5\nalerts.signal_loss.enabled = false\n";
pub const WATCH: &str = "baseline = 'site.lwb'\ndevice = 'gate'\nstate_dir = 'state'\n";

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Events as `raised too_dark`.
pub fn names(events: &[Value]) -> Vec<String> {
    let name =
        |event: &Value| Some(format!("{} {}", event["event"].as_str()?, event["alert"].as_str()?));
    events.iter().filter_map(name).collect()
}

pub fn id(event: &Value) -> (u64, u64) {
    (event["boot"].as_u64().unwrap(), event["seq"].as_u64().unwrap())
}

pub struct Site {
    folder: TempDir,
    pub scene: Scene,
}

impl Site {
    pub fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), scene: Scene::new(1) }
    }

    /// With `site.lwb`, and `run.toml` of [`PIPE`], [`WATCH`] and `more`.
    pub fn new(more: &str) -> Self {
        let mut site = Self::empty();
        let reference = site.scene.frames(300);
        site.record(&reference, "site.lwb");
        site.configure(&[PIPE, WATCH, more].concat());
        site
    }

    pub fn record(&self, frames: &[u8], file: &str) {
        common::json_lines(
            &mut self.command(&format!("baseline - --raw 160x120:rgb24 --fps 5 -o {file}")),
            frames,
        );
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn configure(&self, text: &str) {
        fs::write(self.path("run.toml"), text).unwrap();
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = common::lenswatch();
        command.args(words.split_whitespace()).current_dir(&self.folder);
        command.env("XDG_STATE_HOME", self.path("home")).env_remove("STATE_DIRECTORY");
        command.env_remove("NOTIFY_SOCKET").env_remove("LENSWATCH_MQTT_PASSWORD");
        command
    }

    pub fn healthy(&mut self, frames: usize) -> Vec<u8> {
        self.scene.frames(frames)
    }

    pub fn dark(&mut self, frames: usize) -> Vec<u8> {
        common::scaled(&self.scene.frames(frames), 0.03)
    }

    /// Raises `too_dark` and clears it.
    pub fn incident(&mut self) -> Vec<u8> {
        [self.dark(40), self.healthy(60)].concat()
    }

    /// What a whole run on these frames prints.
    pub fn replay(&self, frames: &[u8]) -> Vec<Value> {
        common::json_lines(&mut self.command("run --config run.toml"), frames)
    }

    pub fn start(&self) -> Agent {
        self.spawn(&mut self.command("run --config run.toml --json"))
    }

    pub fn spawn(&self, command: &mut Command) -> Agent {
        let log = self.path(&format!("{}.log", fastrand::u64(..)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();
        let printed = Arc::<Mutex<Vec<Value>>>::default();
        let (stdout, lines) = (BufReader::new(child.stdout.take().unwrap()), printed.clone());
        let reader = thread::spawn(move || {
            for line in stdout.lines() {
                lines.lock().unwrap().push(serde_json::from_str(&line.unwrap()).unwrap());
            }
        });
        Agent { child, printed, reader: Some(reader), log, state_dir: self.path("state"), sent: 0 }
    }

    /// The answer to `lenswatch ctl`, which must succeed.
    pub fn ctl(&self, action: &str) -> Value {
        common::json_lines(&mut self.command(&format!("ctl {action} --state-dir state")), b"")
            .remove(0)
    }

    pub fn ctl_refusal(&self, action: &str) -> String {
        common::refusal(&mut self.command(&format!("ctl {action} --state-dir state")), b"")
    }
}

pub struct Agent {
    pub child: Child,
    printed: Arc<Mutex<Vec<Value>>>,
    reader: Option<JoinHandle<()>>,
    log: PathBuf,
    state_dir: PathBuf,
    sent: u64,
}

impl Agent {
    pub fn write(&mut self, bytes: &[u8]) {
        self.child.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    /// Returns the status once the agent has judged these frames.
    pub fn show(&mut self, frames: &[u8]) -> Value {
        self.write(frames);
        self.wait_for_more((frames.len() / FRAME_BYTES) as u64)
    }

    pub fn wait_for_more(&mut self, frames: u64) -> Value {
        self.sent += frames;
        self.status_when("the agent has seen the frames", |status| status["frames"] == self.sent)
    }

    #[track_caller]
    pub fn status_when(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        use lenswatch::agent::control::{Request, ask};
        let mut status = Value::Null;
        eventually(what, || {
            assert!(!self.reader.as_ref().unwrap().is_finished(), "the agent has ended");
            let reply = ask(&self.state_dir, &Request::Status).ok();
            status = serde_json::to_value(reply).unwrap();
            !status.is_null() && holds(&status)
        });
        status
    }

    pub fn printed(&self) -> Vec<Value> {
        self.printed.lock().unwrap().clone()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Ends it by SIGTERM, which must be clean, and returns all that it printed.
    pub fn stop(mut self) -> Vec<Value> {
        self.signal(Signal::TERM);
        eventually("the agent ends", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
        self.kill()
    }

    /// Ends it by SIGKILL, and returns all that it printed.
    pub fn kill(mut self) -> Vec<Value> {
        self.child.kill().unwrap();
        self.reader.take().unwrap().join().unwrap();
        self.printed()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if thread::panicking() {
            eprintln!("{}{:?}", self.log(), names(&self.printed()));
        }
    }
}

/// The names of the active alerts in a state.
pub fn active(state: &Value) -> Vec<&str> {
    state["active"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["alert"].as_str().unwrap())
        .collect()
}
