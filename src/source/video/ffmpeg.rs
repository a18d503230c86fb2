//! An `ffmpeg` process that decodes to YUV4MPEG2, so that nothing is converted to RGB.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use tracing::warn;

use super::log::Log;
use super::url::{CameraUrl, HIDDEN_URL};
use super::y4m::Y4m;
use crate::monitor::Millis;
use crate::source::input::Input;
use crate::source::{Progress, Sample, Source};

/// The decoder's own format where it is one of these, and timestamps in milliseconds.
const FILTERS: &str = "format=yuv420p|yuvj420p|yuv422p|yuvj422p|yuv444p|yuvj444p|gray,\
                       settb=1/1000,showinfo=checksum=0";

/// The option that keeps ffmpeg from repeating or dropping frames, as it is called since 5.1.
const FPS_MODE: &str = "-fps_mode";
/// Its name before that, which 9.0 no longer knows.
const OLD_FPS_MODE: &str = "-vsync";

/// What ffmpeg is to read.
#[derive(Clone)]
enum Target {
    File(PathBuf),
    Camera(CameraUrl),
}

pub(in crate::source) struct Ffmpeg {
    target: Target,
    process: Process,
    frames: Y4m,
    log: Log,

    /// The first frame's timestamp.
    origin: Option<i64>,
    has_resized: bool,
}

/// A child that does not outlive its owner.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Ffmpeg {
    pub fn file(path: &Path) -> Result<Self> {
        Self::start(Target::File(path.to_owned()), FPS_MODE)
    }

    pub fn rtsp(url: &CameraUrl) -> Result<Self> {
        Self::start(Target::Camera(url.clone()), FPS_MODE)
    }

    fn start(target: Target, fps_mode: &str) -> Result<Self> {
        let mut command = command();
        let script = target.add_input(&mut command);
        command.args(["-map", "0:V:0", "-vf", FILTERS, fps_mode, "passthrough"]);
        let child = command.args(["-f", "yuv4mpegpipe", "pipe:1"]).spawn();
        let mut process = Process(child.context("video needs the ffmpeg program; install it")?);
        let Child { stdin, stdout, stderr, .. } = &mut process.0;
        let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (stdin.take(), stdout.take(), stderr.take())
        else {
            bail!("ffmpeg has no pipes");
        };
        // If ffmpeg has ended already, its log says why.
        let _ = stdin.write_all(script.as_bytes());
        Ok(Self {
            process,
            frames: Y4m::new(Input::new(stdout.into())?),
            log: Log::new(Input::new(stderr.into())?),
            target,
            origin: None,
            has_resized: false,
        })
    }

    fn annotate(&mut self, sample: &mut Sample) -> Result<()> {
        let (Some(info), Some(layout)) = (self.log.frames.pop_front(), &mut sample.layout) else {
            return Ok(());
        };
        *layout = layout.with_color(layout.color().0, info.matrix);
        if let Some(millis) = info.millis {
            let origin = *self.origin.get_or_insert(millis);
            sample.time = Some(Millis(millis.saturating_sub(origin).max(0) as u64));
        }
        // ffmpeg scales to the first frame's size, which would hide the change.
        if let Some([width, height]) =
            info.size.filter(|&size| size != [layout.width(), layout.height()])
        {
            ensure!(matches!(self.target, Target::File(_)), "its frames are now {width}x{height}");
            if !std::mem::replace(&mut self.has_resized, true) {
                warn!("the video changes to {width}x{height}; it is scaled to its first size");
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Progress> {
        let status = self.process.0.wait()?;
        self.log.catch_up()?;
        match (&self.log.first_error, status.success() && self.origin.is_some()) {
            (Some(error), false) if error.starts_with("Unrecognized option 'fps_mode'") => {
                *self = Self::start(self.target.clone(), OLD_FPS_MODE)?;
                return Ok(Progress::Idle);
            }
            (Some(error), false) => bail!("ffmpeg says: {error}"),
            (Some(error), true) => {
                warn!("the video is damaged in {} places; the first: {error}", self.log.errors);
            }
            (None, _) => ensure!(status.success(), "ffmpeg ended with {status}"),
        }
        Ok(Progress::End)
    }
}

impl Target {
    /// Returns what must go to ffmpeg's stdin.
    fn add_input(&self, command: &mut Command) -> String {
        match self {
            Self::File(path) => {
                // The prefix keeps a name such as `-x` or `concat:a|b` a name.
                let mut input = OsString::from("file:");
                input.push(path);
                command.args(["-protocol_whitelist", "file", "-i"]).arg(input);
                String::new()
            }
            // The address goes in a script, since every user can read a process's arguments.
            Self::Camera(url) => {
                command.args(["-protocol_whitelist", "pipe,rtsp,rtsps,rtp,srtp,udp,tcp,tls"]);
                command.args([
                    "-analyzeduration",
                    "500000",
                    "-f",
                    "concat",
                    "-safe",
                    "0",
                    "-i",
                    "pipe:0",
                ]);
                format!(
                    "ffconcat version 1.0\nfile '{}'\noption rtsp_flags prefer_tcp\n\
                     option allowed_media_types video\noption timeout 10000000\n",
                    url.expose()
                )
            }
        }
    }
}

fn command() -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-nostdin", "-hide_banner", "-nostats", "-loglevel", "repeat+level+info"]);
    // FFREPORT would write the address to a file, and colours would change the log.
    command.env_remove(HIDDEN_URL).env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1");
    // In a group of its own, Ctrl-C reaches only us, and we decide what it means.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Source for Ffmpeg {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        let progress = self.frames.read(sample)?;
        self.log.catch_up()?;
        match progress {
            Progress::Ready => self.annotate(sample)?,
            Progress::End => return self.finish(),
            Progress::Idle => {}
        }
        Ok(progress)
    }
}
