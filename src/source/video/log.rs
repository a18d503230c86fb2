//! ffmpeg's log, in which the `showinfo` filter says what YUV4MPEG2 cannot: each frame's time,
//! its size before any scaling, and the colour matrix.

use std::collections::VecDeque;

use anyhow::Result;
use tracing::debug;

use super::url::redact_all;
use crate::frame::Matrix;
use crate::source::Progress;
use crate::source::input::Input;

const MAX_LINE_BYTES: usize = 16 << 10;

/// What `showinfo` said of one frame.
#[derive(Clone, Copy, Default)]
pub(super) struct FrameInfo {
    pub millis: Option<i64>,
    pub size: Option<[u32; 2]>,
    pub matrix: Matrix,
}

pub(super) struct Log {
    input: Input,
    line: Vec<u8>,
    pub frames: VecDeque<FrameInfo>,
    pub errors: u64,
    /// The first is usually the cause of the others.
    pub first_error: Option<String>,
}

impl Log {
    pub fn new(input: Input) -> Self {
        Self { input, line: Vec::new(), frames: VecDeque::new(), errors: 0, first_error: None }
    }

    /// Reads what is there, without waiting. ffmpeg logs a frame before it writes it.
    pub fn catch_up(&mut self) -> Result<()> {
        while self.input.fill_line(&mut self.line, MAX_LINE_BYTES)? == Progress::Ready {
            let line = std::mem::take(&mut self.line);
            self.take_in(String::from_utf8_lossy(&line).trim());
        }
        Ok(())
    }

    fn take_in(&mut self, line: &str) {
        let value = |key| line.split_once(key).and_then(|(_, rest)| rest.split_whitespace().next());
        if let Some((_, message)) = line.split_once("[error] ").or(line.split_once("[fatal] ")) {
            let message = redact_all(message);
            debug!("ffmpeg: {message}");
            self.errors += 1;
            self.first_error.get_or_insert(message);
        } else if !line.starts_with("[Parsed_showinfo") {
        } else if line.contains("] n:") {
            let size = value(" s:").and_then(|size| size.split_once('x'));
            self.frames.push_back(FrameInfo {
                millis: value(" pts:").and_then(|pts| pts.parse().ok()),
                size: size
                    .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?])),
                matrix: Matrix::default(),
            });
        } else if let (Some(space), Some(frame)) = (value(" color_space:"), self.frames.back_mut())
        {
            // Of the two matrices that frames can have, BT.709 is the nearer to the others here.
            let is_high_definition =
                matches!(space, "bt709" | "smpte240m" | "bt2020nc" | "bt2020c");
            frame.matrix = if is_high_definition { Matrix::Bt709 } else { Matrix::Bt601 };
        }
    }
}
