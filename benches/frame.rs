//! Times the frame path in process, for `benches/run.py`.
//!
//! `frame FILE WxH:FORMAT` reads raw frames and prints one JSON object: the seconds that a frame
//! takes, and the answers for the caller to check.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fearless_simd::{Level, dispatch};
use lenswatch::calibrate::{Recipe, Recorder, StoredBaseline};
use lenswatch::frame::{Fingerprint, Frame, Layout, Scanner};
use lenswatch::monitor::{Millis, Monitor, Observation, Settings};
use lenswatch::source::RawFormat;
use serde_json::json;

const REFERENCE_FRAMES: usize = 600;
const MILLIS_A_FRAME: u64 = 100;
/// With fewer, formats that run the same code differ by a tenth at 4K.
const LEAST_ROUNDS: usize = 20;
const LEAST_TIME: Duration = Duration::from_millis(100);

fn main() -> Result<()> {
    // `cargo bench` adds a flag of its own.
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [path, format] = &arguments[..] else {
        eprintln!("this is one part of `python3 benches/run.py`, which gives it its frames");
        return Ok(());
    };
    let RawFormat(layout) = format.parse()?;
    let bytes = std::fs::read(path)?;
    let frames = bytes.chunks(layout.byte_len()).map(|bytes| Frame::new(layout, bytes));
    let frames = frames.collect::<Result<Vec<_>, _>>()?;
    ensure!(!frames.is_empty(), "{path} is empty");

    let mut scanner = Scanner::new(&[]);
    let fingerprints: Vec<_> = frames.iter().map(|frame| scanner.scan(frame)).collect();
    let stored = learn(&fingerprints)?;
    let baseline = stored.view();
    let mut memory = vec![0.0; Monitor::memory_len(&baseline)];
    let mut monitor = Monitor::new(&baseline, Settings::default(), &mut memory)?;

    let mut events = 0;
    let path = time(layout, &frames, |frame| {
        events += monitor.observe(&observation(monitor.frames(), &scanner.scan(frame))).len();
    })?;
    let scan = time(layout, &frames, |frame| scanner.scan(frame))?;
    let moments = time(layout, &frames, |frame| scanner.moments(frame))?;
    let level = Level::new();
    let read = time(layout, &frames, |frame| dispatch!(level, _ => read_all(frame.bytes())))?;
    ensure!(scanner.moments(&frames[0]) == fingerprints[0].cells, "the moments differ");

    let seconds = json!({ "path": path, "scan": scan, "moments": moments, "read": read });
    let answer = fingerprints[0].moments().to_vec();
    println!("{}", json!({ "seconds": seconds, "moments": answer, "events": events }));
    Ok(())
}

fn observation(index: u64, fingerprint: &Fingerprint) -> Observation<'_> {
    let time = Some(Millis(index * MILLIS_A_FRAME));
    Observation { time, fingerprint: Some(fingerprint), ..Observation::default() }
}

fn learn(fingerprints: &[Fingerprint]) -> Result<StoredBaseline> {
    let mut recorder = Recorder::default();
    for fingerprint in fingerprints.iter().cycle().take(REFERENCE_FRAMES) {
        recorder.push(&observation(recorder.frames(), fingerprint), None)?;
    }
    Ok(recorder.calibrate(&Recipe::default())?.baseline)
}

/// The mean of each frame's least time. A frame is first copied, untimed, into the one buffer that
/// a source would deliver it in.
fn time<T>(layout: Layout, frames: &[Frame], mut work: impl FnMut(&Frame) -> T) -> Result<f64> {
    let mut buffer = vec![0; layout.byte_len()];
    let mut least = vec![Duration::MAX; frames.len()];
    let (began, mut rounds) = (Instant::now(), 0);
    while rounds < LEAST_ROUNDS || began.elapsed() < LEAST_TIME {
        for (frame, least) in frames.iter().zip(&mut least) {
            buffer.copy_from_slice(frame.bytes());
            let frame = Frame::new(layout, &buffer)?;
            let start = Instant::now();
            black_box(work(black_box(&frame)));
            *least = start.elapsed().min(*least);
        }
        rounds += 1;
    }
    Ok(least.iter().sum::<Duration>().as_secs_f64() / frames.len() as f64)
}

/// The least that any pass over a frame can do.
#[inline(always)]
fn read_all(bytes: &[u8]) -> u64 {
    bytes.as_chunks().0.iter().fold(0, |all, &word| all ^ u64::from_ne_bytes(word))
}
