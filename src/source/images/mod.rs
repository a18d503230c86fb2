//! Image files, decoded and fingerprinted on all cores and delivered in order.

mod decode;
mod listing;

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use anyhow::Result;

use super::{POISONED, Progress, Sample, Source};
use crate::frame::{Region, Scanner};
pub(super) use decode::decode;
pub(crate) use listing::Entry;
pub(super) use listing::{is_image_name, list};

/// No further image is begun while so many, or so many bytes of pixels, wait to be read.
const AHEAD_IMAGES: usize = 256;
const AHEAD_BYTES: usize = 16 << 20;

pub(super) struct Images {
    shared: Arc<Shared>,
    next: usize,
    /// What the workers leave out, and whether that is still what the user wants.
    ignore: Vec<Region>,
    ignore_holds: bool,
}

struct Shared {
    entries: Arc<[Entry]>,
    queue: Mutex<Queue>,
    finished_one: Condvar,
    made_room: Condvar,
}

#[derive(Default)]
struct Queue {
    begun: usize,
    finished: HashMap<usize, Sample>,
    bytes: usize,
}

impl Images {
    pub fn new(entries: Arc<[Entry]>, ignore: &[Region]) -> Result<Self> {
        let workers = thread::available_parallelism().map_or(1, usize::from).min(entries.len());
        let (queue, finished_one, made_room) = Default::default();
        let shared = Arc::new(Shared { entries, queue, finished_one, made_room });
        let images = Self { shared, next: 0, ignore: ignore.to_vec(), ignore_holds: true };
        for _ in 0..workers {
            let (shared, scanner) = (images.shared.clone(), Scanner::new(ignore));
            thread::Builder::new().name("decode".into()).spawn(move || shared.work(scanner))?;
        }
        Ok(images)
    }
}

impl Shared {
    fn work(&self, mut scanner: Scanner) {
        while let Some(index) = self.claim() {
            let sample = load(&self.entries[index], &mut scanner);
            let mut queue = self.queue.lock().expect(POISONED);
            queue.bytes += sample.pixels.len();
            queue.finished.insert(index, sample);
            self.finished_one.notify_one();
        }
    }

    /// Images are begun in order, so the one that the reader needs never waits for room.
    fn claim(&self) -> Option<usize> {
        let is_full =
            |queue: &mut Queue| queue.finished.len() >= AHEAD_IMAGES || queue.bytes >= AHEAD_BYTES;
        let queue = self.queue.lock().expect(POISONED);
        let waits = |queue: &mut Queue| queue.begun < self.entries.len() && is_full(queue);
        let mut queue = self.made_room.wait_while(queue, waits).expect(POISONED);
        queue.begun += 1;
        (queue.begun <= self.entries.len()).then(|| queue.begun - 1)
    }
}

fn load(entry: &Entry, scanner: &mut Scanner) -> Sample {
    let mut sample = Sample { name: Some(entry.name.clone()), ..Sample::default() };
    match decode::decode_file(&entry.path) {
        Ok((layout, pixels)) => (sample.layout, sample.pixels) = (Some(layout), pixels),
        Err(error) => sample.unreadable = Some(format!("{error:#}")),
    }
    sample.fingerprint = sample.frame().map(|frame| scanner.scan(&frame));
    sample
}

impl Source for Images {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        if self.next == self.shared.entries.len() {
            return Ok(Progress::End);
        }
        let mut queue = self.shared.queue.lock().expect(POISONED);
        let found = loop {
            match queue.finished.remove(&self.next) {
                Some(found) => break found,
                None => queue = self.shared.finished_one.wait(queue).expect(POISONED),
            }
        };
        queue.bytes -= found.pixels.len();
        drop(queue);
        self.shared.made_room.notify_all();
        *sample = Sample { is_scanned: self.ignore_holds, ..found };
        self.next += 1;
        Ok(Progress::Ready)
    }

    fn length(&self) -> Option<u64> {
        Some(self.shared.entries.len() as u64)
    }

    fn set_ignore(&mut self, ignore: &[Region]) {
        self.ignore_holds = self.ignore == ignore;
    }
}

impl Drop for Images {
    fn drop(&mut self) {
        self.shared.queue.lock().expect(POISONED).begun = self.shared.entries.len();
        self.shared.made_room.notify_all();
    }
}
