use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use super::*;
use crate::monitor::Alert;

const NOW: u64 = 1_800_000_000;

fn event(change: &str, alert: Alert) -> EventMessage {
    let fields = serde_json::json!({
        "v": 1, "event": change, "alert": alert, "frame": 1, "device": "a", "boot": 0, "seq": 0,
    });
    serde_json::from_value(fields).unwrap()
}

fn incident() -> [EventMessage; 2] {
    [event("raised", Alert::TooDark), event("cleared", Alert::TooDark)]
}

fn started(folder: &Path) -> Outbox {
    let mut outbox = Outbox::open(folder).unwrap();
    outbox.set_capacity(Some(10));
    outbox.start(UNIX_EPOCH + Duration::from_secs(NOW));
    outbox
}

fn drain(outbox: &mut Outbox) -> Vec<Id> {
    let next = || outbox.oldest().inspect(|event| outbox.acknowledge(event));
    std::iter::from_fn(next).map(|event| (event.stamp.boot, event.stamp.seq)).collect()
}

#[test]
fn events_wait_over_restarts_until_they_are_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    started(folder.path()).push(&mut incident());
    started(folder.path()).push(&mut [event("raised", Alert::Frozen)]);
    assert_eq!(drain(&mut started(folder.path())), [(1, 1), (1, 2), (2, 1)]);
    let outbox = started(folder.path());
    assert_eq!((outbox.depth(), outbox.latest()), (0, (4, 0)));
    assert_eq!(
        outbox.open_incidents().iter().map(|e| e.alert).collect::<Vec<_>>(),
        [Alert::Frozen]
    );
}

#[test]
fn a_torn_last_record_costs_no_other_and_later_events_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    started(folder.path()).push(&mut incident());
    let path = folder.path().join("outbox");
    let whole = fs::read(&path).unwrap();
    for zeros in [0, 4096] {
        fs::write(&path, [&whole[..whole.len() - 20], &vec![0; zeros]].concat()).unwrap();
        started(folder.path()).push(&mut incident());
        assert_eq!(drain(&mut started(folder.path())), [(1, 1), (2, 1), (2, 2)]);
    }
}

#[test]
fn ids_still_grow_after_the_file_is_zeroed() {
    let folder = tempfile::tempdir().unwrap();
    for wreck in [&[][..], &[0; 500]] {
        fs::write(folder.path().join("outbox"), wreck).unwrap();
        let boot = started(folder.path()).latest().0;
        assert!(boot > NOW);
        assert_eq!(started(folder.path()).latest().0, boot + 1);
    }
}

#[test]
fn a_full_outbox_sheds_the_oldest_and_keeps_its_file_small() {
    let folder = tempfile::tempdir().unwrap();
    let mut outbox = started(folder.path());
    outbox.push(&mut [event("raised", Alert::Frozen)]);
    for _ in 0..20 {
        outbox.push(&mut vec![incident(); 50].concat());
    }
    assert_eq!(outbox.shed(), 1991);
    assert!(outbox.problems().any(|problem| problem.contains("1991")));
    assert!(fs::metadata(folder.path().join("outbox")).unwrap().len() < 80 << 10);
    let mut outbox = started(folder.path());
    assert_eq!(outbox.open_incidents()[0].alert, Alert::Frozen);
    assert_eq!(drain(&mut outbox), (1992..=2001).map(|seq| (1, seq)).collect::<Vec<_>>());
}

#[test]
fn events_wait_in_memory_while_the_disk_refuses_and_are_saved_when_it_returns() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("unmounted");
    let mut outbox = started(&folder);
    outbox.push(&mut incident());
    assert_eq!((outbox.depth(), outbox.problems().count()), (2, 1));
    fs::create_dir(&folder).unwrap();
    outbox.retry();
    assert_eq!(outbox.problems().count(), 0);
    assert_eq!(drain(&mut started(&folder)), [(0, 1000 * NOW + 1), (0, 1000 * NOW + 2)]);
}

#[test]
fn ids_grow_across_runs_that_can_never_write() {
    let parent = tempfile::tempdir().unwrap();
    let (folder, away) = (parent.path().join("state"), parent.path().join("away"));
    fs::create_dir(&folder).unwrap();
    let mut ids = Vec::new();
    for (second, is_writable) in (0..).zip([true, false, false, true]) {
        let mut outbox = Outbox::open(&folder).unwrap();
        if !is_writable {
            fs::rename(&folder, &away).unwrap();
        }
        outbox.start(UNIX_EPOCH + Duration::from_secs(NOW + second));
        let mut events = incident();
        outbox.push(&mut events);
        ids.extend(events.map(|event| (event.stamp.boot, event.stamp.seq)));
        if !is_writable {
            fs::rename(&away, &folder).unwrap();
        }
    }
    assert!(ids.is_sorted_by(|a, b| a < b), "{ids:?}");
}

#[test]
fn an_oversized_event_is_trimmed_and_the_next_follows() {
    let folder = tempfile::tempdir().unwrap();
    let mut outbox = started(folder.path());
    let mut events = incident();
    events[0].account.message = "€".repeat(4000);
    outbox.push(&mut events);
    assert!(json(&events[0]).len() < LONGEST_EVENT);
    assert_eq!(outbox.oldest().as_ref(), Some(&events[0]));
    assert_eq!(drain(&mut outbox).len(), 2);
}
