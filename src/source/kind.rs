//! What a SOURCE is, and how it is opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Source;
use super::images::{self, Entry, Images};
use super::input::Input;
use super::live::{Camera, Newest, Reconnecting, is_camera};
use super::npy::{Array, NpyFrames};
use super::raw::RawFrames;
use super::sidecar::Sidecar;
use super::video::{CameraUrl, Ffmpeg, Y4m, is_url, redact};
use crate::frame::{Layout, Region};

/// What the user said about all sources.
#[derive(Clone, Default)]
pub(crate) struct Setup {
    pub raw: Option<Layout>,
    pub live: bool,
    pub fail_fast: bool,
    pub ignore: Vec<Region>,
}

/// A SOURCE that is known to exist.
pub(crate) enum Kind {
    Folder(PathBuf, Arc<[Entry]>),
    /// Image files that were named one after another, as by a shell's `*.jpg`.
    Images(Vec<PathBuf>),
    Npy(PathBuf),
    Video(PathBuf),
    /// Raw frames or YUV4MPEG2, in a file or a pipe.
    Stream(PathBuf),
    LivePipe(PathBuf),
    Camera(PathBuf),
    Rtsp(CameraUrl),
    Sidecar(PathBuf),
}

/// Whether a SOURCE is a table of features rather than frames.
pub fn is_table(source: &str) -> bool {
    let path = Path::new(source);
    match extension(path).as_str() {
        "csv" | "tsv" | "txt" => !path.is_dir(),
        "npy" => Array::open(path).is_ok_and(|array| !array.holds_frames()),
        _ => false,
    }
}

/// In lower case, or empty.
pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

impl Kind {
    /// Fails on the first source that is missing, before any is read.
    pub fn of_all(sources: &[String], setup: &Setup) -> Result<Vec<Self>> {
        let mut kinds = Vec::new();
        for source in sources {
            let kind = Self::of(source, setup)
                .with_context(|| format!("cannot read {}", redact(source)))?;
            let name = kind.name();
            ensure!(
                !kind.is_live() || sources.len() == 1,
                "{name} is live, so it must be the only SOURCE"
            );
            ensure!(kind.is_live() || !setup.live, "--live is for pipes, and {name} is not one");
            match (kinds.last_mut(), kind) {
                (Some(Self::Images(before)), Self::Images(more)) => before.extend(more),
                (_, kind) => kinds.push(kind),
            }
        }
        Ok(kinds)
    }

    fn of(source: &str, setup: &Setup) -> Result<Self> {
        let pipe = if setup.live { Self::LivePipe } else { Self::Stream };
        let path = PathBuf::from(source);
        if let Some(socket) = source.strip_prefix("unix:") {
            // As in `unix:///run/x`, too.
            let socket = Path::new(socket).components().collect::<PathBuf>();
            ensure!(socket.file_name().is_some(), "write the socket's path after `unix:`");
            return Ok(Self::Sidecar(socket));
        } else if is_url(source) {
            return CameraUrl::parse(source).map(Self::Rtsp);
        } else if source == "-" {
            let is_typed = std::io::IsTerminal::is_terminal(&std::io::stdin());
            ensure!(!is_typed, "stdin is a terminal; pipe frames in, or name a file");
            return Ok(pipe(path));
        }
        let file = path.metadata()?;
        Ok(match extension(&path).as_str() {
            _ if file.is_dir() => Self::Folder(path.clone(), images::list(&path)?.into()),
            _ if is_camera(&file) => Self::Camera(path),
            _ if !file.is_file() => pipe(path),
            _ if is_table(source) => {
                bail!(
                    "it is a table, not frames; a model's outputs go after --logits or --probabilities"
                )
            }
            "npy" => Self::Npy(path),
            "npz" => bail!("it is an archive of arrays; save the frames with numpy.save"),
            "lwb" => bail!("it is a baseline; give it with --baseline"),
            "onnx" => bail!("it is a model; give it with --model"),
            "toml" => bail!("it holds settings; give it with --config"),
            _ if images::is_image_name(&path) => Self::Images(vec![path]),
            _ if setup.raw.is_some() => Self::Stream(path),
            "y4m" => Self::Stream(path),
            "raw" | "rgb" | "bgr" | "yuv" | "nv12" | "gray" => {
                bail!("bare frames do not say what they are; add --raw WxH:FORMAT")
            }
            _ => Self::Video(path),
        })
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::LivePipe(_) | Self::Camera(_) | Self::Rtsp(_) | Self::Sidecar(_))
    }

    /// For messages.
    pub fn name(&self) -> String {
        match self {
            Self::Stream(path) | Self::LivePipe(path) if path == Path::new("-") => "stdin".into(),
            Self::Folder(path, _)
            | Self::Npy(path)
            | Self::Video(path)
            | Self::Stream(path)
            | Self::LivePipe(path)
            | Self::Camera(path) => path.display().to_string(),
            Self::Images(paths) if paths.len() == 1 => paths[0].display().to_string(),
            Self::Images(paths) => format!("the list of {} images", paths.len()),
            Self::Rtsp(url) => redact(url.expose()),
            Self::Sidecar(path) => format!("unix:{}", path.display()),
        }
    }

    /// The path of each image below its folder, if this is a folder.
    pub fn folder_entries(&self) -> Option<impl Iterator<Item = &str>> {
        let Self::Folder(_, entries) = self else { return None };
        Some(entries.iter().map(|entry| entry.name.as_str()))
    }

    /// Never waits for a first frame.
    pub fn open(&self, setup: &Setup) -> Result<Box<dyn Source>> {
        let raw = setup.raw;
        Ok(match self {
            Self::Folder(_, entries) => Box::new(Images::new(entries.clone(), &setup.ignore)?),
            Self::Images(paths) => {
                let entry =
                    |path: &PathBuf| Entry { path: path.clone(), name: path.display().to_string() };
                Box::new(Images::new(paths.iter().map(entry).collect(), &setup.ignore)?)
            }
            Self::Npy(path) => Box::new(NpyFrames::open(path)?),
            Self::Video(path) => Box::new(Ffmpeg::file(path)?),
            Self::Stream(path) => open_stream(path, raw)?,
            Self::LivePipe(path) => Box::new(Newest::new(open_stream(path, raw)?)?),
            Self::Camera(path) => {
                let path = path.clone();
                self.keep_open(setup, move || Camera::open(&path, raw))?
            }
            Self::Rtsp(url) => {
                let url = url.clone();
                self.keep_open(setup, move || Ffmpeg::rtsp(&url))?
            }
            Self::Sidecar(path) => Box::new(Sidecar::open(path)?),
        })
    }

    fn keep_open<S: Source + 'static>(
        &self,
        setup: &Setup,
        open: impl FnMut() -> Result<S> + Send + 'static,
    ) -> Result<Box<dyn Source>> {
        Ok(Box::new(Newest::new(Box::new(Reconnecting::new(self.name(), setup.fail_fast, open)?))?))
    }
}

fn open_stream(path: &Path, raw: Option<Layout>) -> Result<Box<dyn Source>> {
    let input = Input::open(path)?;
    Ok(match raw.filter(|_| extension(path) != "y4m") {
        Some(layout) => Box::new(RawFrames::new(input, layout)?),
        None => Box::new(Y4m::new(input)),
    })
}
