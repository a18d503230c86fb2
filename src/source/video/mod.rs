//! YUV4MPEG2 streams, and video files and RTSP through the `ffmpeg` program.

mod ffmpeg;
mod log;
mod url;
mod y4m;

pub(super) use ffmpeg::Ffmpeg;
pub(super) use url::{CameraUrl, is_url};
pub(crate) use url::{hide_camera_url, identity, redact};
pub(super) use y4m::Y4m;
