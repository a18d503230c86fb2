//! Video4Linux cameras.

use std::fs::Metadata;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use linuxvideo::format::{Format, PixFormat, PixelFormat as FourCc};
use linuxvideo::stream::ReadStream;
use linuxvideo::{BufType, CapabilityFlags, Device};
use rustix::event::{PollFd, PollFlags};
use tracing::debug;

use crate::frame::{Frame, Layout, PixelFormat};
use crate::source::input::{PATIENCE, wait_for};
use crate::source::{Progress, RawFormat, Sample, Source, images};

/// V4L2's codes, best first. Those without a pixel format are JPEG.
const FORMATS: [(&[u8; 4], Option<PixelFormat>); 16] = {
    use PixelFormat::*;
    [
        (b"YUYV", Some(Yuyv422)),
        (b"UYVY", Some(Uyvy422)),
        (b"NV12", Some(Nv12)),
        (b"NV21", Some(Nv21)),
        (b"YU12", Some(Yuv420p)),
        (b"422P", Some(Yuv422p)),
        (b"RGB3", Some(Rgb24)),
        (b"BGR3", Some(Bgr24)),
        (b"XB24", Some(Rgb0)),
        (b"XR24", Some(Bgr0)),
        (b"AB24", Some(Rgba)),
        (b"AR24", Some(Bgra)),
        (b"MJPG", None),
        (b"JPEG", None),
        (b"GREY", Some(Gray)),
        (b"Y16 ", Some(Gray16le)),
    ]
};

/// The kernel gives all V4L2 devices this major number.
const VIDEO_MAJOR: u32 = 81;

pub(in crate::source) fn is_camera(file: &Metadata) -> bool {
    file.file_type().is_char_device() && rustix::fs::major(file.rdev()) == VIDEO_MAJOR
}

pub(in crate::source) struct Camera {
    stream: ReadStream,
    /// None where each frame is a JPEG.
    layout: Option<Layout>,
}

impl Camera {
    /// Asks for `wanted`, or else keeps the camera's size and, if it can be read, its format.
    pub fn open(path: &Path, wanted: Option<Layout>) -> Result<Self> {
        let device =
            Device::open(path).context("is it plugged in, and are you in the group `video`?")?;
        ensure!(
            device.capabilities()?.device_capabilities().contains(CapabilityFlags::VIDEO_CAPTURE),
            "it is no single-plane capture device; try another /dev/video, or pipe frames in with --live"
        );
        let Format::VideoCapture(current) = device.format(BufType::VIDEO_CAPTURE)? else {
            bail!("it has no capture format");
        };
        let offered = device.formats(BufType::VIDEO_CAPTURE).map_while(Result::ok);
        let offered: Vec<_> = offered.map(|format| format.pixel_format()).collect();
        let code = choose(current.pixel_format(), &offered, wanted.map(|layout| layout.format()))?;
        let (width, height) = wanted.map_or((current.width(), current.height()), |layout| {
            (layout.width(), layout.height())
        });
        let capture = device.video_capture(PixFormat::new(width, height, code)).context(
            "it refused the format; if another program has the camera, let that one push frames to unix:PATH",
        )?;
        let layout = layout_of(capture.format())?;
        if let Some(wanted) = wanted {
            let shape = |layout: Layout| RawFormat(layout).to_string();
            let granted = layout.map_or("JPEG".to_owned(), shape);
            ensure!(granted == shape(wanted), "it offers {granted} in place of {}", shape(wanted));
        }
        Ok(Self { stream: capture.into_stream()?, layout })
    }
}

fn choose(current: FourCc, offered: &[FourCc], wanted: Option<PixelFormat>) -> Result<FourCc> {
    let suitable = FORMATS.iter().filter(|(_, format)| wanted.is_none() || *format == wanted);
    let mut codes = suitable.map(|(code, _)| FourCc::from_fourcc(**code));
    let kept = codes.clone().find(|&code| code == current);
    kept.or_else(|| codes.find(|code| offered.contains(code))).with_context(|| {
        let wanted = wanted.map_or("a format that lenswatch reads", PixelFormat::name);
        format!("it offers {offered:?}, and none of those is {wanted}")
    })
}

/// A driver may grant another size or format than was asked for.
fn layout_of(granted: &PixFormat) -> Result<Option<Layout>> {
    let known = FORMATS.iter().find(|(code, _)| **code == granted.pixel_format().as_fourcc());
    let (_, format) = known.with_context(|| format!("it insists on {}", granted.pixel_format()))?;
    let Some(format) = *format else { return Ok(None) };
    let packed = Layout::new(granted.width(), granted.height(), format)?;
    Ok(Some(packed.with_stride(packed.stride().max(granted.bytes_per_line() as usize))?))
}

fn store(buffer: &[u8], layout: Option<Layout>, sample: &mut Sample) -> Result<()> {
    let Some(layout) = layout else {
        let (layout, pixels) = images::decode(buffer)?;
        (sample.layout, sample.pixels) = (Some(layout), pixels);
        return Ok(());
    };
    // A driver may round its buffers up.
    let frame = Frame::new(layout, &buffer[..buffer.len().min(layout.byte_len())])?;
    frame.bytes().clone_into(&mut sample.pixels);
    sample.layout = Some(layout);
    Ok(())
}

impl Source for Camera {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        if !wait_for(&mut [PollFd::new(&self.stream, PollFlags::IN)], PATIENCE)? {
            return Ok(Progress::Idle);
        }
        let stored = self.stream.dequeue(|buffer| {
            Ok((!buffer.is_error()).then(|| store(&buffer, self.layout, sample)))
        })?;
        // USB cameras lose a part of a frame now and then.
        let stored =
            stored.and_then(|stored| stored.inspect_err(|why| debug!("bad frame: {why:#}")).ok());
        Ok(if stored.is_some() { Progress::Ready } else { Progress::Idle })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_camera_keeps_a_readable_format_and_otherwise_gets_the_best_on_offer() {
        let [h264, jpeg, yuyv] = [b"H264", b"MJPG", b"YUYV"].map(|code| FourCc::from_fourcc(*code));
        let offered = [h264, jpeg, yuyv];
        assert_eq!(choose(jpeg, &offered, None).unwrap(), jpeg);
        assert_eq!(choose(h264, &offered, None).unwrap(), yuyv);
        assert_eq!(choose(jpeg, &offered, Some(PixelFormat::Yuyv422)).unwrap(), yuyv);
        let refusal = choose(jpeg, &offered, Some(PixelFormat::Nv12)).unwrap_err().to_string();
        assert!(refusal.contains("H264") && refusal.contains("nv12"), "{refusal}");
    }

    #[test]
    fn a_rounded_up_buffer_is_a_frame_and_a_short_one_is_not() {
        let (layout, mut sample) =
            (Layout::new(4, 2, PixelFormat::Yuyv422).ok(), Sample::default());
        store(&[7; 4096], layout, &mut sample).unwrap();
        assert_eq!(sample.frame().unwrap().bytes(), [7; 16]);
        assert!(store(&[7; 15], layout, &mut sample).is_err());
    }
}
