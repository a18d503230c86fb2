//! The metrics, the rules and the dashboard, as Prometheus reads them.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::common::output;
use crate::harness::{Client, Fleet, Process, broker, eventually, free_address, get};
use crate::samples::{raised, state, telemetry};

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/deploy");
const ODD_NAME: &str = "Tür \"3\" \\ {x}";

/// A fleet in which every metric has a sample.
fn busy_fleet() -> Fleet {
    let broker = broker();
    let (fleet, devices) =
        (Fleet::start(broker, &["--widespread-devices", "2"]), Client::new(broker));
    let mut hindered = state(&[raised("too_dark", 1), raised("frozen", 2)], 2);
    hindered.problems.push("The disk is full.".into());
    devices.send(&format!("{ODD_NAME}/state"), &hindered);
    devices.send("gate-4/state", &state(&[raised("too_dark", 1)], 1));
    let figures = json!({
        "score_frozen": 2.5, "estimated_accuracy": 0.8, "confidence": 0.9, "entropy": 0.3,
        "fps": 15, "outbox_depth": 0, "dropped_frames": 3, "shed_events": 0,
    });
    devices.send(&format!("{ODD_NAME}/telemetry"), &telemetry(figures));
    fleet.overview_when(|it| {
        it["conditions"]["alerting"] == 2
            && it["alerts"]["frozen"] == 1
            && it["received"]["telemetry"] == 1
    });
    fleet
}

fn promtool(arguments: &[&str], input: &str) {
    let result =
        output(Command::new("promtool").current_dir(DEPLOY).args(arguments), input.as_bytes());
    let said = [result.stdout, result.stderr].concat();
    assert!(result.status.success(), "{}", String::from_utf8_lossy(&said));
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value =
        serde_json::from_str(include_str!("../../deploy/grafana-dashboard.json")).unwrap();
    let targets = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["targets"].as_array().unwrap());
    targets.map(|target| target["expr"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_rules_and_the_dashboard_name_only_metrics_that_exist() {
    let metrics = get(busy_fleet().address, "/metrics").unwrap();
    let text =
        dashboard_queries().join(" ") + " " + include_str!("../../deploy/prometheus-rules.yml");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let names = Vec::from_iter(words.filter(|word| word.starts_with("lenswatch_")));
    assert!(names.len() > 15);
    for name in names {
        assert!(metrics.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name}");
    }
}

#[test]
#[ignore = "needs promtool"]
fn promtool_passes_the_metrics_the_rules_and_their_tests() {
    promtool(&["check", "metrics"], &get(busy_fleet().address, "/metrics").unwrap());
    promtool(&["check", "rules", "prometheus-rules.yml"], "");
    promtool(&["test", "rules", "prometheus-rules.test.yml"], "");
}

#[test]
#[ignore = "needs prometheus"]
fn prometheus_scrapes_the_metrics_fires_the_rules_and_answers_the_dashboard() {
    let (fleet, folder, address) = (busy_fleet(), tempfile::tempdir().unwrap(), free_address());
    let config = json!({
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": [format!("{DEPLOY}/prometheus-rules.yml")],
        "scrape_configs": [{"job_name": "lenswatch", "static_configs": [{"targets": [fleet.address]}]}],
    });
    std::fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = Command::new("prometheus");
    command.current_dir(&folder).args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    let _prometheus = Process::start(
        command.arg(format!("--web.listen-address={address}")).stderr(Stdio::null()),
    );
    let first_result = |query: &str| {
        let query = String::from_iter(url::form_urlencoded::byte_serialize(query.as_bytes()));
        eventually(|| {
            let body = get(address, &format!("/api/v1/query?query={query}"))?;
            serde_json::from_str::<Value>(&body).unwrap()["data"]["result"].get(0).cloned()
        })
    };
    let score = first_result("lenswatch_score");
    assert_eq!([&score["metric"]["device"], &score["value"][1]], [ODD_NAME, "2.5"]);
    assert_eq!(first_result("ALERTS{alertname='LenswatchAlert'}")["metric"]["alert"], "frozen");
    assert_eq!(
        first_result("ALERTS{alertname='LenswatchFleetWide'}")["metric"]["alert"],
        "too_dark"
    );
    for query in dashboard_queries() {
        first_result(
            &query
                .replace("$device", ODD_NAME.replace('\\', "\\\\").replace('"', "\\\"").as_str())
                .replace("$__rate_interval", "1m"),
        );
    }
}
