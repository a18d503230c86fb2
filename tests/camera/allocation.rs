//! The core never touches the heap.

use lenswatch::calibrate::Recipe;
use lenswatch::frame::{Frame, Layout, PixelFormat, Scanner};
use lenswatch::monitor::{Millis, Monitor, Observation, Settings};
use lenswatch::outputs::{Classes, Outputs, Scale};

use crate::common::{Scene, scaled};
use crate::heap::ALLOCATIONS;
use crate::site::{Camera, observations, record};

fn outputs(row: &[f32; 12]) -> Option<Outputs<'_>> {
    Some(Outputs::Classes(Classes {
        scores: &row[..4],
        scale: Scale::Logits,
        embedding: Some(row),
        variances: None,
    }))
}

#[test]
fn a_frame_costs_no_allocation_from_pixels_to_events() {
    let mut rng = fastrand::Rng::with_seed(1);
    let rows: Vec<[f32; 12]> = (0..300).map(|_| [0; 12].map(|_| 8.0 * rng.f32() - 4.0)).collect();
    let reference = Camera::new(1).healthy(60);
    let seen = observations(&reference)
        .zip(&rows)
        .map(|(seen, row)| Observation { outputs: outputs(row), ..seen });
    let stored = record(seen).calibrate(&Recipe::default()).unwrap().baseline;
    let pixels = [
        Scene::new(1).frames(50),
        scaled(&Scene::new(1).frames(100), 0.2),
        Scene::new(2).frames(100),
    ]
    .concat();
    let mut memory = vec![0.0; Monitor::memory_len(&stored.view())];

    let before = ALLOCATIONS.get();
    assert!(before > 0, "the allocator is not counting");
    let baseline = stored.view();
    let layout = Layout::new(160, 120, PixelFormat::Rgb24).unwrap();
    let (mut scanner, mut events) = (Scanner::new(&[]), 0);
    let mut monitor = Monitor::new(&baseline, Settings::default(), &mut memory).unwrap();
    for ((bytes, row), frame) in pixels.chunks(layout.byte_len()).zip(&rows).zip(0..) {
        let fingerprint = scanner.scan(&Frame::new(layout, bytes).unwrap());
        let seen = Observation {
            time: Some(Millis(200 * frame)),
            fingerprint: Some(&fingerprint),
            outputs: outputs(row),
            ..Observation::default()
        };
        events += monitor.observe(&seen).len();
    }
    assert!(monitor.readings().mmd.is_some());
    assert_eq!(ALLOCATIONS.get(), before);
    assert!(events >= 3, "{events}");
}
