//! The model's part of a stored baseline.

use lenswatch::calibrate::StoredBaseline;
use lenswatch::monitor::Alert;

use crate::world::*;

/// Every later release must read these as they are. One was recorded from 3,000 labelled frames of
/// `Classifier::new(4, 1)`, and the other from 3,000 frames with one box each, at a score of 0.85.
const CLASSIFIER_1: &[u8] = include_bytes!("classifier-1.lwb");
const DETECTOR_1: &[u8] = include_bytes!("detector-1.lwb");

fn open(bytes: &[u8]) -> StoredBaseline {
    let stored = StoredBaseline::new(bytes.to_vec()).unwrap();
    assert_eq!(stored.view().to_bytes(), bytes);
    stored
}

#[test]
fn a_stored_classifier_of_version_1_gives_the_same_verdicts() {
    let (stored, mut model) = (open(CLASSIFIER_1), Classifier::new(4, 2));
    let events = watch(&stored, [model.any(2000), model.hazy(200)].concat(), 10.0);
    let event = only(&events, Alert::ModelDegraded);
    assert!(event.frame >= 2000 && event.account.estimated_accuracy.is_some());
}

#[test]
fn a_stored_detector_of_version_1_gives_the_same_verdicts() {
    let frames = [0.85, 0.5].map(|score| vec![Said::found([(0, score)]); 1000]);
    let events = watch(&open(DETECTOR_1), frames.concat(), 10.0);
    assert!(only(&events, Alert::ModelDegraded).frame >= 1000);
}
