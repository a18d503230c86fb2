//! The page in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::harness::{Client, Fleet, broker, until};
use crate::samples::{cleared, raised, state, telemetry};

#[test]
#[ignore = "needs chromium"]
fn an_operator_follows_an_incident_from_the_list_to_its_plots() {
    let broker = broker();
    let (fleet, devices) = (Fleet::start(broker, &[]), Client::new(broker));
    let mut page = Browser::open(fleet.address);
    page.sees("#empty", "No device has reported yet");

    devices.send("dock-1/state", &state(&[], 0));
    devices.send("gate-3/state", &state(&[raised("too_blurry", 1)], 1));
    for index in 1..=5 {
        devices.send(&format!("yard-{index}/state"), &state(&[raised("low_contrast", 1)], 1));
    }
    page.sees("#headline", "6 of 7 devices need attention");
    page.sees("#widespread", "Low contrast on 5 devices");
    page.sees("#devices .row", "Clean or refocus the lens.");
    assert_eq!(page.count("#devices .row"), 2);

    page.click("#widespread a");
    until(|| page.count("#devices .row") == 5);
    page.click("#conditions a:last-child");
    page.sees("#devices .row", "dock-1");
    page.click("#conditions a");
    page.sees("#devices .row", "gate-3");
    page.search("YARD-4");
    page.sees("#devices .row", "yard-4");
    page.search("blurry");
    page.sees("#devices .row", "gate-3");

    page.click("#devices .row");
    page.sees("#device", "No scores yet");
    for score in [0.2, 3.1] {
        let figures = json!({"score_too_blurry": score, "estimated_accuracy": 0.9 - score / 10.0});
        devices.send("gate-3/telemetry", &telemetry(figures));
    }
    page.sees("#device figure", "59 %");
    page.sees("#device figure.major", "3.10");
    assert_eq!(page.count("#device path.line[d*=L]"), 2);
    devices.send("gate-3/events", &cleared("too_blurry", 2));
    page.sees("#device .calm", "Healthy");
    page.sees("#device > :last-child", "Too blurry");
    assert_eq!(page.errors, [json!(null); 0]);

    drop(fleet);
    page.sees("#notices", "This view is not live");
}

#[test]
#[ignore = "needs chromium"]
fn names_and_messages_stay_text_and_fit_a_phone() {
    let name = format!("<img src=x onerror=alert(1)>&\"'%20{}", "w".repeat(120));
    let mut event = raised("frozen", 1);
    event.account.message = "<script>alert(2)</script><h6>loud</h6>".into();
    let broker = broker();
    Client::new(broker).send(&format!("{name}/state"), &state(&[event.clone()], 1));
    let fleet = Fleet::start(broker, &[]);
    let mut page = Browser::open(fleet.address);
    let phone = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
    page.call("Emulation.setDeviceMetricsOverride", phone);
    for section in ["#overview", "#device"] {
        page.sees(section, &name);
        page.sees(section, &event.account.message);
        assert_eq!(page.count("main img, main script, main h6"), 0);
        assert_eq!(page.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
        page.click("#devices .row");
    }
    assert_eq!(page.errors, [json!(null); 0]);
}
