//! Drains a source on a thread of its own, so that a slow reader never stalls the producer.

use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::Result;

use crate::source::input::PATIENCE;
use crate::source::{POISONED, Progress, Sample, Source};

/// Delivers the newest frame and counts the others. Buffers change hands; no pixel is copied.
pub(in crate::source) struct Newest {
    shared: Arc<(Mutex<Slot>, Condvar)>,
    drain: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Slot {
    sample: Sample,
    is_fresh: bool,
    dropped: u64,
    ending: Option<Result<Progress>>,
    is_abandoned: bool,
}

impl Newest {
    pub fn new(source: Box<dyn Source>) -> Result<Self> {
        let shared = Arc::<(Mutex<Slot>, Condvar)>::default();
        let theirs = shared.clone();
        let drain =
            thread::Builder::new().name("capture".into()).spawn(move || drain(source, &theirs))?;
        Ok(Self { shared, drain: Some(drain) })
    }
}

fn drain(mut source: Box<dyn Source>, (slot, changed): &(Mutex<Slot>, Condvar)) {
    let mut sample = Sample::default();
    loop {
        let progress = source.read(&mut sample);
        let mut slot = slot.lock().expect(POISONED);
        match progress {
            Ok(Progress::Idle) => {}
            Ok(Progress::Ready) => {
                std::mem::swap(&mut slot.sample, &mut sample);
                slot.dropped += u64::from(std::mem::replace(&mut slot.is_fresh, true));
            }
            ending => slot.ending = Some(ending),
        }
        changed.notify_one();
        if slot.ending.is_some() || slot.is_abandoned {
            return;
        }
    }
}

impl Source for Newest {
    fn read(&mut self, sample: &mut Sample) -> Result<Progress> {
        let (slot, changed) = &*self.shared;
        let is_empty = |slot: &mut Slot| !slot.is_fresh && slot.ending.is_none();
        let slot = slot.lock().expect(POISONED);
        let (mut slot, _) = changed.wait_timeout_while(slot, PATIENCE, is_empty).expect(POISONED);
        if std::mem::take(&mut slot.is_fresh) {
            std::mem::swap(&mut slot.sample, sample);
            return Ok(Progress::Ready);
        }
        match &mut slot.ending {
            Some(ending) => std::mem::replace(ending, Ok(Progress::End)),
            None => Ok(Progress::Idle),
        }
    }

    fn dropped(&self) -> u64 {
        self.shared.0.lock().expect(POISONED).dropped
    }
}

impl Drop for Newest {
    /// Waits for the source to close, so that the camera is free and ffmpeg has ended.
    fn drop(&mut self) {
        self.shared.0.lock().expect(POISONED).is_abandoned = true;
        self.drain.take().map(JoinHandle::join);
    }
}
