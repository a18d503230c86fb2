//! Baselines that grow: accepted states, and learning on site.

use lenswatch::calibrate::{Recipe, Recorder, StoredBaseline};
use lenswatch::monitor::Alert;

use crate::world::*;

fn accept(old: &StoredBaseline, frames: &[Said]) -> StoredBaseline {
    let unlabelled = frames.iter().map(|said| Said { label: None, ..said.clone() });
    record(unlabelled, 10.0).extend(&old.view(), &[], &Recipe::default()).unwrap().baseline
}

#[test]
fn an_accepted_state_is_healthy_and_so_is_the_old_one() {
    type State = fn(&mut Classifier, usize) -> Vec<Said>;
    let strange: State = |model, count| {
        model.novelty = 4.0;
        let frames = model.any(count);
        model.novelty = 0.0;
        frames
    };
    let states: [State; 3] = [|model, count| model.of(&[9, 1], count), Classifier::hazy, strange];
    for state in states {
        let mut model = Classifier::new(5, 1);
        let old = learn(model.any(2000), 10.0);
        assert!(!watch(&old, state(&mut model, 1000), 10.0).is_empty());
        let new = accept(&old, &state(&mut model, 300));
        let by_turns = (0..5).flat_map(|_| [state(&mut model, 2000), model.any(2000)].concat());
        assert_quiet(&watch(&new, by_turns, 10.0));
    }
}

#[test]
fn harm_is_still_caught_after_another_mix_is_accepted() {
    let mut model = Classifier::new(5, 2);
    let baseline = accept(&learn(model.any(2000), 10.0), &model.of(&[9, 1], 300));
    only(&watch(&baseline, model.hazy(300), 10.0), Alert::ModelDegraded);
    only(&watch(&baseline, model.of(&[0, 0, 1], 1000), 10.0), Alert::LabelShift);
}

#[test]
fn accuracy_from_the_desk_goes_with_the_class_mix_of_the_site() {
    let mut model = Classifier::new(2, 3);
    let desk = learn(model.any(2000), 0.0);
    only(&watch(&desk, model.of(&[99, 1], 1000), 10.0), Alert::LabelShift);
    let unlabelled = model.of(&[99, 1], 3000).into_iter().map(|said| Said { label: None, ..said });
    let site = record(unlabelled, 10.0).settle(&desk.view(), &Recipe::default()).unwrap().baseline;
    assert_quiet(&watch(&site, model.of(&[99, 1], 50_000), 10.0));
    only(&watch(&site, model.of(&[1, 1], 500), 10.0), Alert::LabelShift);
    model.clarity = 1.5;
    let events = watch(&site, model.of(&[99, 1], 500), 10.0);
    only(&events, Alert::ModelDegraded);
    let accuracy = |of: &StoredBaseline| of.view().model.unwrap().accuracy.unwrap().reference;
    assert_eq!(accuracy(&site), accuracy(&desk));
}

#[test]
fn eight_normals_of_a_ten_class_model_fit_in_30_kib() {
    let mut model = Classifier::new(10, 4);
    let mut wide = |count| -> Vec<_> {
        let widen = |said: Said| Said { embedding: said.embedding.repeat(30), ..said };
        model.any(count).into_iter().map(widen).collect()
    };
    let full = (1..8).fold(learn(wide(2000), 10.0), |old, _| accept(&old, &wide(400)));
    assert_eq!(full.view().normals.len(), 8);
    assert!(full.bytes().len() <= 30 * 1024, "{}", full.bytes().len());
}

#[test]
fn a_long_reference_is_sampled_in_bounded_memory_and_survives_a_checkpoint() {
    let mut model = Classifier::new(10, 5);
    let recorder = record((0..150).flat_map(|_| model.any(1000)), 10.0);
    let checkpoint = postcard::to_stdvec(&recorder).unwrap();
    assert!(checkpoint.len() < 8 << 20, "{}", checkpoint.len());
    let restored: Recorder = postcard::from_bytes(&checkpoint).unwrap();
    let [a, b] =
        [recorder, restored].map(|one| one.calibrate(&Recipe::default()).unwrap().baseline);
    assert!(a == b);
}
