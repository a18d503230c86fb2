//! YUV4MPEG2. A frame is read in place and may arrive in parts, which the y4m crate cannot do.

use anyhow::{Context, Result, bail, ensure};
use tracing::warn;

use crate::frame::{Layout, Matrix, PixelFormat, Range};
use crate::monitor::Millis;
use crate::source::input::Input;
use crate::source::raw::read_frame;
use crate::source::{Progress, Sample, Source};

const MAX_LINE_BYTES: usize = 1024;
const NOT_Y4M: &str = "it is not YUV4MPEG2; for bare frames add --raw WxH:FORMAT, \
                       or have ffmpeg write `-f yuv4mpegpipe`";

#[derive(Clone, Copy)]
struct Header {
    layout: Layout,
    /// So many frames in so many seconds.
    rate: Option<[u32; 2]>,
    /// Grey frames are otherwise taken to use all of 0 to 255.
    is_limited_grey: bool,
}

pub(in crate::source) struct Y4m {
    input: Input,
    header: Option<Header>,
    /// The stream's header or a frame's, as far as it has arrived.
    line: Vec<u8>,
    in_frame: bool,
    frames: u64,
}

impl Y4m {
    pub fn new(input: Input) -> Self {
        Self { input, header: None, line: Vec::new(), in_frame: false, frames: 0 }
    }

    /// Reads on to the first byte of a frame's pixels.
    fn find_frame(&mut self) -> Result<Progress> {
        while !self.in_frame {
            let progress = self.input.fill_line(&mut self.line, MAX_LINE_BYTES)?;
            let is_foreign =
                progress == Progress::End && self.header.is_none() && !self.line.is_empty();
            ensure!(!is_foreign, NOT_Y4M);
            if progress != Progress::Ready {
                return Ok(progress);
            }
            // A producer that restarts, or `cat` of several files, sends the header again.
            if self.header.is_none() || self.line.starts_with(b"YUV4MPEG2") {
                self.header = Some(parse_header(&String::from_utf8_lossy(&self.line))?);
            } else {
                let is_frame = self.line.starts_with(b"FRAME") && self.line.ends_with(b"\n");
                ensure!(is_frame, "it is damaged: frame {} has no FRAME mark", self.frames);
                self.in_frame = true;
            }
            self.line.clear();
        }
        Ok(Progress::Ready)
    }
}

impl Source for Y4m {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        self.input.renew_patience();
        let progress = self.find_frame()?;
        let (Progress::Ready, Some(header)) = (progress, self.header) else { return Ok(progress) };
        let progress = read_frame(&mut self.input, header.layout, sample)?;
        if progress == Progress::End {
            let (arrived, whole) = (self.input.partial(), header.layout.byte_len());
            warn!("left out the last frame, which ends after {arrived} of its {whole} bytes");
        } else if progress == Progress::Ready {
            if header.is_limited_grey {
                sample.pixels.iter_mut().for_each(|code| *code = to_full_range(*code));
            }
            sample.time = header.rate.map(|[frames, seconds]| {
                Millis(
                    (self.frames as f64 * 1000.0 * f64::from(seconds) / f64::from(frames)).round()
                        as u64,
                )
            });
            (self.in_frame, self.frames) = (false, self.frames + 1);
        }
        Ok(progress)
    }
}

fn to_full_range(code: u8) -> u8 {
    ((u16::from(code.clamp(16, 235) - 16) * 255 + 109) / 219) as u8
}

fn parse_header(line: &str) -> Result<Header> {
    let parameters = line.strip_prefix("YUV4MPEG2 ").context(NOT_Y4M)?;
    let value = |key| parameters.split_ascii_whitespace().find_map(|word| word.strip_prefix(key));
    let side = |key| {
        value(key)
            .and_then(|side| side.parse().ok())
            .context("its header has no valid width and height")
    };
    let format = match value("C").unwrap_or("420") {
        "420" | "420jpeg" | "420mpeg2" | "420paldv" => PixelFormat::Yuv420p,
        "422" => PixelFormat::Yuv422p,
        "444" => PixelFormat::Yuv444p,
        "mono" => PixelFormat::Gray,
        "mono16" => PixelFormat::Gray16le,
        other => bail!(
            "its colour space {other:?} is not supported; have ffmpeg write `-pix_fmt yuv420p`"
        ),
    };
    let stated = value("XCOLORRANGE=");
    let range = if stated == Some("FULL") { Range::Full } else { Range::Limited };
    let rate = value("F").and_then(|rate| rate.split_once(':'));
    let rate =
        rate.and_then(|(frames, seconds)| Some([frames.parse().ok()?, seconds.parse().ok()?]));
    Ok(Header {
        layout: Layout::new(side("W")?, side("H")?, format)?.with_color(range, Matrix::default()),
        rate: rate.filter(|rate| !rate.contains(&0)),
        is_limited_grey: format == PixelFormat::Gray && stated == Some("LIMITED"),
    })
}
