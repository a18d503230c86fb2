//! The view in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeLabelSet, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType;

use super::device::{AGENT_PROBLEM, Condition};
use super::registry::Verdict;
use super::view::{Row, View};
use super::{Moment, Shared};
use crate::monitor::Alert;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// The name in telemetry, the metric's, and its help.
const GAUGES: [(&str, &str, &str); 5] = [
    (
        "estimated_accuracy",
        "lenswatch_estimated_accuracy_ratio",
        "The model's accuracy, estimated without labels.",
    ),
    ("confidence", "lenswatch_confidence_ratio", "The model's mean confidence."),
    ("entropy", "lenswatch_entropy_nats", "The mean entropy of the model's predictions."),
    ("fps", "lenswatch_frame_rate_hertz", "The frames that the agent observes each second."),
    (
        "outbox_depth",
        "lenswatch_outbox_depth",
        "The messages that wait on the device for the broker.",
    ),
];
const COUNTERS: [(&str, &str, &str); 2] = [
    (
        "dropped_frames",
        "lenswatch_dropped_frames",
        "Frames that came faster than the agent took them.",
    ),
    ("shed_events", "lenswatch_shed_events", "Events that a full outbox gave up."),
];

pub fn render(shared: &Shared) -> String {
    let mut registry = prometheus_client::registry::Registry::default();
    registry.register_collector(Box::new(Scrape(shared.clone())));
    let mut page = String::new();
    prometheus_text::encode(&mut page, &registry).expect("a String never fills");
    page
}

struct Scrape(Shared);

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let registry = self.0.lock();
        let view = View::new(&registry, Moment::now());
        let mut families = Families(encoder);
        families.server(&view)?;
        families.conditions(&view)?;
        families.figures(&view.rows)
    }
}

struct Families<'a>(DescriptorEncoder<'a>);

impl Families<'_> {
    fn server(&mut self, view: &View) -> fmt::Result {
        let registry = view.registry;
        let connected = f64::from(registry.outage.is_none());
        let (name, help) =
            ("lenswatch_broker_connected", "Whether the fleet server hears the broker.");
        self.0.encode_descriptor(name, help, None, MetricType::Gauge)?.encode_gauge(&connected)?;
        let (name, help) =
            ("lenswatch_forgotten_devices", "Devices dropped to stay within --max-devices.");
        let mut forgotten = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        forgotten.encode_counter::<NoLabelSet, _, u64>(&registry.forgotten, None)?;
        let verdicts = Verdict::NAMES.into_iter().zip(registry.verdicts);
        let samples = verdicts.map(|(name, count)| ([("outcome", name)], count as f64));
        self.counter(
            "lenswatch_messages",
            "Messages from the broker, by what became of them.",
            samples,
        )
    }

    fn conditions(&mut self, view: &View) -> fmt::Result {
        let rows = || view.rows.iter();
        let counts = Condition::ALL.map(|it| ([("condition", it.name())], view.count(it) as f64));
        self.gauge("lenswatch_devices", "Devices in each condition.", counts)?;

        let mut shared = BTreeMap::new();
        for incident in &view.widespread {
            *shared.entry([("alert", incident.alert)]).or_default() += incident.devices as f64;
        }
        self.gauge("lenswatch_widespread_devices", "Devices in a fleet-wide incident.", shared)?;

        let troubles = rows().flat_map(|row| row.troubles.iter().map(|it| (row.name, it)));
        let alerts = troubles.filter(|(_, it)| it.alert != AGENT_PROBLEM);
        let alerts = alerts.map(|(name, it)| {
            let scope = if it.widespread { "fleet" } else { "device" };
            let (alert, severity) = (("alert", it.alert), ("severity", it.severity.name()));
            ([("device", name), alert, severity, ("scope", scope)], 1.0)
        });
        self.gauge(
            "lenswatch_alert_active",
            "1 for each open incident, and for being offline.",
            alerts,
        )?;

        let up = each(&view.rows, |row| Some(f64::from(row.condition != Condition::Offline)));
        self.gauge(
            "lenswatch_device_up",
            "0 once a device has been gone for --offline-after.",
            up,
        )?;
        let problems = each(&view.rows, |row| {
            let count = row.troubles.iter().filter(|it| it.alert == AGENT_PROBLEM).count();
            (count > 0).then_some(count as f64)
        });
        self.gauge(
            "lenswatch_agent_problems",
            "What hinders an agent, such as a full disk.",
            problems,
        )?;
        let started = view.registry.started;
        let seen = each(&view.rows, |row| Some(row.device.last_seen.unwrap_or(started) as f64));
        let help = "When a device last spoke, or else when the server started.";
        self.gauge("lenswatch_last_seen_timestamp_seconds", help, seen)?;
        let info = rows().filter_map(|Row { name, device, .. }| {
            let baseline = device.baseline.as_deref().unwrap_or_default();
            Some(([("device", *name), ("mode", device.mode?.name()), ("baseline", baseline)], 1.0))
        });
        self.gauge("lenswatch_device_info", "A device's mode and baseline.", info)
    }

    /// An offline device's last figures would draw a flat line, so they are left out.
    fn figures(&mut self, rows: &[Row]) -> fmt::Result {
        let is_live = |row: &Row| row.condition != Condition::Offline;
        let figure =
            |key| each(rows, move |row| row.device.history.figure(key).filter(|_| is_live(row)));
        for (key, name, help) in GAUGES {
            self.gauge(name, help, figure(key))?;
        }
        for (key, name, help) in COUNTERS {
            self.counter(name, help, figure(key))?;
        }
        let scores = rows.iter().filter(|row| is_live(row)).flat_map(|row| {
            Alert::ALL.into_iter().zip(row.device.history.scores).filter_map(|(alert, score)| {
                Some(([("device", row.name), ("alert", alert.name())], score?))
            })
        });
        self.gauge("lenswatch_score", "The evidence for an alert, whose threshold is 1.", scores)
    }

    fn gauge<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Gauge)?;
        samples
            .into_iter()
            .try_for_each(|(labels, value)| family.encode_family(&labels)?.encode_gauge(&value))
    }

    fn counter<L: EncodeLabelSet>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = (L, f64)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, MetricType::Counter)?;
        samples.into_iter().try_for_each(|(labels, value)| {
            family
                .encode_family(&labels)?
                .encode_counter::<NoLabelSet, _, u64>(&(value as u64), None)
        })
    }
}

/// A sample for each device that has a value.
fn each<'a>(
    rows: &'a [Row],
    value: impl Fn(&Row) -> Option<f64>,
) -> impl Iterator<Item = ([(&'static str, &'a str); 1], f64)> {
    rows.iter().filter_map(move |row| Some(([("device", row.name)], value(row)?)))
}
