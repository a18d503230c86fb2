//! A detector on a road, for a week of learning and a month of watching.

use std::fs;

use crate::common::road::{DAY, HOUR, road};
use crate::site::{Site, names};

const ROAD: &str = "detections = 'road.jsonl'\nfps = 1\nlearn = '7d'\nbudget = 1\n\
                    baseline = 'site.lwb'\nstate_dir = 'state'\n";

fn line(found: Vec<(u32, f32)>) -> String {
    let one = |(class, score)| format!(r#"{{"class":{class},"score":{score}}}"#);
    format!("[{}]\n", Vec::from_iter(found.into_iter().map(one)).join(","))
}

#[test]
fn a_month_of_traffic_keeps_its_budget_and_a_silent_detector_is_still_caught() {
    const MONTHS: usize = 3;
    let healthy = (7 + 30) * DAY + 9 * HOUR;
    let mut false_incidents = Vec::new();
    for seed in 0..MONTHS as u64 {
        let site = Site::empty();
        site.configure(ROAD);
        let frames = road(seed).take(healthy).chain(vec![Vec::new(); DAY]);
        fs::write(site.path("road.jsonl"), String::from_iter(frames.map(line))).unwrap();
        let mut events = site.replay(b"");
        assert!(site.path("site.lwb").exists());

        events.retain(|event| event["event"] == "raised");
        let last = events.pop().expect("the silence was missed");
        let hours = (last["frame"].as_f64().unwrap() - healthy as f64) / HOUR as f64;
        println!("seed {seed}: {:?}, then the silence after {hours:.1} h", names(&events));
        assert!(last["alert"] == "model_degraded" && (0.0..12.0).contains(&hours), "{last}");
        false_incidents.extend(events);
    }
    assert!(false_incidents.len() <= MONTHS, "{false_incidents:?}");
}
