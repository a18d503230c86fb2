//! Files to read, and feeds read to their end.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use lenswatch::feed::{Feed, FeedOptions, Item, Step};
use lenswatch::frame::Fingerprint;
use lenswatch::outputs::{Detection, Outputs};

/// For what must happen, however loaded the machine is.
pub const DEADLINE: Duration = Duration::from_secs(120);

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = PathBuf::from(self.path(name));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self.path(name)
    }

    pub fn option(&self, name: &str, content: impl AsRef<[u8]>) -> Option<PathBuf> {
        Some(self.write(name, content).into())
    }
}

/// The bytes of a `.npy` file.
pub fn npy(dtype: &str, shape: &[u64], is_fortran: bool, data: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|len| format!("{len},")).collect();
    let order = if is_fortran { "True" } else { "False" };
    let header =
        format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

pub fn png(width: u32, height: u32, rgb: &[u8]) -> Vec<u8> {
    encoded(
        image::RgbImage::from_raw(width, height, rgb.to_vec()).unwrap(),
        image::ImageFormat::Png,
    )
}

pub fn encoded(image: impl Into<image::DynamicImage>, format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn raw(format: &str) -> FeedOptions {
    FeedOptions { raw: Some(format.parse().unwrap()), ..FeedOptions::default() }
}

/// An item that owns its parts.
#[derive(Debug, Default)]
pub struct Seen {
    pub fingerprint: Option<Fingerprint>,
    pub rgb: Vec<u8>,
    pub millis: Option<u64>,
    pub name: String,
    pub label: Option<u32>,
    pub starts_source: bool,
    pub scores: Vec<f32>,
    pub embedding: Vec<f32>,
    pub variances: Vec<f32>,
    pub detections: Option<Vec<Detection>>,
    pub model_id: Option<String>,
    pub context: Option<String>,
}

impl Seen {
    fn of(Item { observation, frame, name, label, starts_source, .. }: Item) -> Self {
        let mut seen = Self {
            fingerprint: observation.fingerprint.cloned(),
            rgb: frame.map(|frame| frame.to_rgb()).unwrap_or_default(),
            millis: observation.time.map(|time| time.0),
            name: name.unwrap_or_default().to_owned(),
            label,
            starts_source,
            model_id: observation.model_id.map(str::to_owned),
            context: observation.context.map(str::to_owned),
            ..Self::default()
        };
        match observation.outputs {
            Some(Outputs::Classes(said)) => {
                seen.scores = said.scores.to_vec();
                seen.embedding = said.embedding.unwrap_or_default().to_vec();
                seen.variances = said.variances.unwrap_or_default().to_vec();
            }
            Some(Outputs::Detections(boxes)) => seen.detections = Some(boxes.to_vec()),
            None => {}
        }
        seen
    }

    pub fn size(&self) -> [u32; 2] {
        self.fingerprint.as_ref().unwrap().size
    }

    /// The largest difference between a colour moment of this and of `other`, in levels of 255.
    pub fn distance(&self, other: &Self) -> f32 {
        let [ours, theirs] = [self, other].map(|seen| seen.fingerprint.as_ref().unwrap().moments());
        ours.iter().zip(theirs).map(|(a, b)| 255.0 * (a - b).abs()).fold(0.0, f32::max)
    }
}

pub fn open(sources: &[&str], options: &FeedOptions) -> anyhow::Result<Feed> {
    Feed::open(&Vec::from_iter(sources.iter().map(|source| source.to_string())), options, &[], None)
}

/// Waits for the next item, or `None` at the end.
pub fn next(feed: &mut Feed) -> anyhow::Result<Option<Seen>> {
    let start = Instant::now();
    loop {
        match feed.next()? {
            Step::Item(item) => return Ok(Some(Seen::of(item))),
            Step::End => return Ok(None),
            Step::Idle => assert!(start.elapsed() < DEADLINE, "nothing came"),
        }
    }
}

pub fn drain(feed: &mut Feed) -> anyhow::Result<Vec<Seen>> {
    std::iter::from_fn(|| next(feed).transpose()).collect()
}

pub fn read(sources: &[&str], options: &FeedOptions) -> Vec<Seen> {
    drain(&mut open(sources, options).unwrap()).unwrap()
}

#[track_caller]
pub fn assert_refused(sources: &[&str], options: &FeedOptions, words: &[&str]) {
    let Err(error) = open(sources, options).and_then(|mut feed| drain(&mut feed)) else {
        panic!("{sources:?} was read");
    };
    assert_says(&format!("{error:#}"), words);
}

#[track_caller]
pub fn assert_says(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} not in: {message}");
}
