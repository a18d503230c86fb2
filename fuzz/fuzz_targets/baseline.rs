//! A baseline that parses must also be safe to monitor with, and to put into words.
#![no_main]

use std::sync::LazyLock;

use lenswatch::baseline::Baseline;
use lenswatch::frame::{Fingerprint, Frame, Layout, PixelFormat, Scanner};
use lenswatch::message::{EventMessage, Stamp};
use lenswatch::monitor::{Alert, Hold, Millis, Monitor, Observation, Settings};
use lenswatch::outputs::{Classes, Detection, Outputs, Scale, Signature};
use lenswatch_fuzz::checksum;

static PICTURES: LazyLock<[Fingerprint; 2]> = LazyLock::new(|| {
    let layout = Layout::new(160, 120, PixelFormat::Gray).unwrap();
    [251, 7].map(|levels| {
        let pixels = Vec::from_iter((0..160 * 120).map(|at: u32| (at * at / 97 % levels) as u8));
        Scanner::new(&[]).scan(&Frame::new(layout, &pixels).unwrap())
    })
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Baseline::parse(bytes);
    let Some((header, body)) = bytes.split_at_checked(10) else { return };
    if let Ok(baseline) = Baseline::parse(&[&header[..6], &checksum(body), body].concat()) {
        watch(&baseline);
    }
});

fn watch(baseline: &Baseline) {
    let _ = Scanner::new(&baseline.origin.ignore);
    let mut settings = Settings::default();
    Alert::ALL.into_iter().for_each(|alert| settings[alert].hold = Hold::Frames(1));
    let mut memory = vec![0.0; Monitor::memory_len(baseline)];
    let mut monitor = Monitor::new(baseline, settings, &mut memory).unwrap();
    let numbers = Vec::from_iter((0..4096).map(|at| (at % 7) as f32));
    let boxes = [Detection { class: 1, score: 0.5, bounds: [1.0; 4] }];
    let outputs = baseline.model.as_ref().map(|model| match model.signature {
        Signature::Classifier { scores, embedding, has_variances } => Outputs::Classes(Classes {
            scores: &numbers[..scores as usize],
            scale: Scale::Logits,
            embedding: (embedding > 0).then(|| &numbers[..embedding as usize]),
            variances: has_variances.then(|| &numbers[..scores as usize]),
        }),
        Signature::Detector => Outputs::Detections(&boxes),
    });
    for frame in 0..40 {
        let (time, fingerprint) = (Some(Millis(100 * frame as u64)), PICTURES.get(frame / 2));
        let seen = Observation { time, fingerprint, outputs, ..Observation::default() };
        for event in monitor.observe(&seen) {
            EventMessage::new(&event, baseline, Stamp::default());
        }
    }
    monitor.readings();
}
