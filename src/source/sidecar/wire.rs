//! The packets that an app sends to the sidecar socket. `docs/sidecar.md` specifies them.
//!
//! The C client compiles this file on its own, so it may use only `std`, serde, thiserror and
//! the core.

use serde::{Deserialize, Serialize};

use crate::frame::{FrameError, Layout, Matrix, PixelFormat, Range};
use crate::outputs::{Detection, MAX_CLASSES, MAX_EMBEDDING, Outputs, Scale};

/// The first four bytes of a packet.
pub const MAGIC: [u8; 4] = *b"LWSC";
/// The protocol that this build speaks.
pub const VERSION: u32 = 1;
/// The longest packet. It fits the send buffer that Linux gives a socket by default.
pub const MAX_PACKET_BYTES: usize = 160 << 10;
/// The most boxes in one packet.
pub const MAX_DETECTIONS: usize = 4096;
/// The longest model id, context or class name.
pub const MAX_NAME_BYTES: usize = 128;
/// The most frames that an app may have sent without their acknowledgement.
pub const MAX_UNACKNOWLEDGED: usize = 8;

/// Why bytes are not a packet, or why one cannot be made.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum WireError {
    #[error("it is not a lenswatch packet")]
    Foreign,
    #[error("it is in protocol v{0}, but this build speaks v{VERSION}; upgrade the older side")]
    Version(u32),
    #[error("its header is not valid: {0}")]
    Header(#[from] serde_json::Error),
    #[error("its length disagrees with its header")]
    Length,
    #[error("it has {count} {what}, past the limit of {limit}")]
    Limit { what: &'static str, count: usize, limit: usize },
    #[error("{0}")]
    Mix(&'static str),
    #[error(transparent)]
    Frame(#[from] FrameError),
}

/// What a packet holds. Keys that this build does not know are ignored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Header {
    /// The layout of the frame whose memory file comes with the packet.
    pub frame: Option<FrameHeader>,
    /// What the scores are; logits if it is not said.
    pub scale: Option<Scale>,
    /// How many scores follow the header.
    pub scores: usize,
    /// How many numbers of the embedding follow those.
    pub embedding: usize,
    /// How many variances follow those.
    pub variances: usize,
    /// How many boxes follow, at six numbers each. `Some(0)` says that the detector found nothing.
    pub detections: Option<usize>,
    /// The true class.
    pub label: Option<u32>,
    /// Names the model.
    pub model_id: Option<String>,
    /// Names what the app is doing.
    pub context: Option<String>,
    /// They hold for the rest of the connection.
    pub class_names: Option<Vec<String>>,
    /// Observations that the app has dropped since its last packet.
    pub dropped: u32,
}

/// A [`Layout`] on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrameHeader {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// The order of bytes.
    pub format: PixelFormat,
    /// Bytes from one row to the next, if rows are padded.
    pub stride: Option<usize>,
    /// Of YUV frames; limited if it is not said.
    pub range: Option<Range>,
    /// Of YUV frames; BT.601 if it is not said.
    pub matrix: Option<Matrix>,
}

impl From<Layout> for FrameHeader {
    fn from(layout: Layout) -> Self {
        let (range, matrix) = layout.color();
        Self {
            width: layout.width(),
            height: layout.height(),
            format: layout.format(),
            stride: Some(layout.stride()),
            range: Some(range),
            matrix: Some(matrix),
        }
    }
}

impl FrameHeader {
    /// Refuses a size or stride that is past the limits.
    pub fn layout(&self) -> Result<Layout, FrameError> {
        let layout = Layout::new(self.width, self.height, self.format)?;
        let layout = layout.with_stride(self.stride.unwrap_or(layout.stride()))?;
        Ok(layout.with_color(self.range.unwrap_or_default(), self.matrix.unwrap_or_default()))
    }
}

impl Header {
    fn check(&self) -> Result<(), WireError> {
        let names = self.class_names.as_deref().unwrap_or_default();
        let all_names = names.iter().chain(&self.model_id).chain(&self.context);
        let longest = all_names.map(String::len).max().unwrap_or(0);
        within("bytes in a name", longest, MAX_NAME_BYTES)?;
        within("class names", names.len(), MAX_CLASSES)?;
        within("scores", self.scores, MAX_CLASSES)?;
        within("numbers in its embedding", self.embedding, MAX_EMBEDDING)?;
        within("boxes", self.detections.unwrap_or(0), MAX_DETECTIONS)?;
        if self.variances != 0 && self.variances != self.scores {
            return Err(WireError::Mix("it needs one variance for each logit, or none"));
        }
        match (self.detections.is_some(), self.scores + self.embedding > 0) {
            (true, true) => Err(WireError::Mix("it has both boxes and a classifier's outputs")),
            (false, false) if self.frame.is_none() => {
                Err(WireError::Mix("it has neither a frame nor a model's outputs"))
            }
            _ => Ok(()),
        }
    }
}

fn within(what: &'static str, count: usize, limit: usize) -> Result<(), WireError> {
    if count <= limit { Ok(()) } else { Err(WireError::Limit { what, count, limit }) }
}

/// Makes `packet` from `header` and `outputs`. It sets the header's scale and counts.
pub fn encode(
    header: &mut Header,
    outputs: Option<Outputs>,
    packet: &mut Vec<u8>,
) -> Result<(), WireError> {
    let (scale, arrays, boxes) = match outputs {
        Some(Outputs::Classes(c)) => {
            (Some(c.scale), [Some(c.scores), c.embedding, c.variances], None)
        }
        Some(Outputs::Detections(boxes)) => (None, [None; 3], Some(boxes)),
        None => (None, [None; 3], None),
    };
    let arrays = arrays.map(Option::unwrap_or_default);
    [header.scores, header.embedding, header.variances] = arrays.map(<[f32]>::len);
    (header.scale, header.detections) = (scale, boxes.map(<[Detection]>::len));
    header.check()?;

    let text = serde_json::to_vec(header)?;
    packet.clear();
    packet.extend([MAGIC, VERSION.to_le_bytes(), (text.len() as u32).to_le_bytes()].as_flattened());
    packet.extend(text);
    let boxes = boxes
        .unwrap_or_default()
        .iter()
        .flat_map(|found| [found.class as f32, found.score].into_iter().chain(found.bounds));
    packet.extend(arrays.into_iter().flatten().copied().chain(boxes).flat_map(f32::to_le_bytes));
    within("bytes", packet.len(), MAX_PACKET_BYTES)
}

/// A packet's header, and exactly as many numbers as that announces.
pub fn decode(packet: &[u8]) -> Result<(Header, impl Iterator<Item = f32>), WireError> {
    within("bytes", packet.len(), MAX_PACKET_BYTES)?;
    let rest = packet.strip_prefix(&MAGIC).ok_or(WireError::Foreign)?;
    let (version, rest) = rest.split_first_chunk().ok_or(WireError::Length)?;
    if u32::from_le_bytes(*version) != VERSION {
        return Err(WireError::Version(u32::from_le_bytes(*version)));
    }
    let (length, rest) = rest.split_first_chunk().ok_or(WireError::Length)?;
    let length = u32::from_le_bytes(*length) as usize;
    let (text, numbers) = rest.split_at_checked(length).ok_or(WireError::Length)?;
    let header: Header = serde_json::from_slice(text)?;
    header.check()?;
    header.frame.as_ref().map(FrameHeader::layout).transpose()?;
    let Header { scores, embedding, variances, detections, .. } = header;
    if numbers.len() != 4 * (scores + embedding + variances + 6 * detections.unwrap_or(0)) {
        return Err(WireError::Length);
    }
    Ok((header, numbers.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes))))
}
