//! Ten thousand devices through Mosquitto. With `--nocapture` it prints the times, which are not
//! asserted.

use std::fs::read_to_string;
use std::thread;
use std::time::{Duration, Instant};

use lenswatch::fleet::Simulation;
use lenswatch::message::Topic;

use crate::browser::Browser;
use crate::harness::{Client, Fleet, free_address, get, mosquitto};
use crate::samples::raised;

const DEVICES: usize = 10_000;
const INTERVAL: u32 = 10;
const SECONDS: i64 = 30;
const PROBES: u64 = 10;

fn timed(action: impl FnOnce()) -> Duration {
    let began = Instant::now();
    action();
    began.elapsed()
}

fn cpu_seconds(fleet: &Fleet) -> f64 {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = read_to_string(format!("/proc/{}/stat", fleet.process.0.id())).unwrap();
    let user_and_system =
        stat.split(' ').skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap());
    user_and_system.sum::<f64>() / TICKS_A_SECOND
}

fn peak_megabytes(fleet: &Fleet) -> u64 {
    let status = read_to_string(format!("/proc/{}/status", fleet.process.0.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1000
}

#[test]
#[ignore = "needs mosquitto and chromium"]
fn ten_thousand_devices_are_all_heard_in_bounded_memory() {
    let broker = free_address();
    let _mosquitto = mosquitto(broker);
    let fleet = Fleet::start(broker, &[]);
    let mut page = Browser::open(fleet.address);
    page.sees("#empty", "No device");

    let began = Instant::now();
    let devices =
        thread::spawn(move || Simulation::new(DEVICES, INTERVAL).publish(broker, 0..SECONDS));
    page.sees("#headline", "of 10,000 devices");
    let probe = Client::new(broker);
    let (mut alerts, mut scrapes) = (Vec::new(), Vec::new());
    for name in (0..PROBES).map(|index| format!("dock-{}", 1000 + index)) {
        thread::sleep(Duration::from_secs(2));
        alerts.push(timed(|| {
            probe.send(&format!("{name}/events"), &raised("signal_loss", 1));
            page.sees("#devices", &name);
        }));
        scrapes.push(timed(|| assert!(get(fleet.address, "/metrics").unwrap().contains(&name))));
    }
    let search = timed(|| {
        page.search("line-2417");
        page.sees("#devices .row", "line-2417");
    });
    let sent = devices.join().unwrap().unwrap();
    let load = cpu_seconds(&fleet) / began.elapsed().as_secs_f64();

    let (events, telemetry) =
        (sent[Topic::Events as usize] + PROBES, sent[Topic::Telemetry as usize]);
    assert!(telemetry > 29_000);
    let heard = fleet.overview_when(|it| {
        it["received"]["telemetry"] == telemetry && it["received"]["events"] == events
    });
    assert_eq!((&heard["total"], &heard["conditions"]["unknown"]), (&DEVICES.into(), &0.into()));
    let megabytes = peak_megabytes(&fleet);
    assert!(megabytes < 150, "{megabytes} MB");

    let rebuild = timed(|| {
        Fleet::start(broker, &[])
            .overview_when(|it| it["total"] == DEVICES && it["conditions"]["unknown"] == 0);
    });
    println!("sent {sent:?}; {megabytes} MB; {load:.3} of a core; alert to page {alerts:.0?}");
    println!(
        "scrapes {scrapes:.0?}; search {search:.0?}; rebuilt after a restart in {rebuild:.0?}"
    );
}
