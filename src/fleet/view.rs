//! The fleet at one moment, as the page, the JSON and the metrics show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Moment;
use super::device::{AGENT_PROBLEM, Condition, Device, OFFLINE, Trouble};
use super::history::FIGURES;
use super::registry::{Registry, Verdict};
use super::widespread::{self, Widespread};
use crate::message::{PAYLOAD_VERSION, Topic};
use crate::monitor::Alert;

pub struct View<'a> {
    pub registry: &'a Registry,
    pub rows: Vec<Row<'a>>,
    pub widespread: Vec<Widespread>,
    now: Moment,
}

pub struct Row<'a> {
    pub name: &'a str,
    pub device: &'a Device,
    pub condition: Condition,
    /// The one to act on comes first.
    pub troubles: Vec<Trouble<'a>>,
}

/// Which devices to list.
#[derive(Default)]
pub struct Query {
    words: Vec<String>,
    condition: Option<String>,
    alert: Option<String>,
    /// Leaves out the devices that a fleet-wide incident wholly accounts for.
    fold: bool,
    offset: usize,
    limit: Option<usize>,
}

impl<'a> View<'a> {
    pub fn new(registry: &'a Registry, now: Moment) -> Self {
        let options = &registry.options;
        let row = |(name, device): (&'a std::sync::Arc<str>, &'a Device)| Row {
            name,
            device,
            condition: device.condition(now, options.offline_after),
            troubles: device.troubles(now, options.offline_after),
        };
        let mut rows: Vec<_> = registry.devices.iter().map(row).collect();
        let least = options.widespread_devices.map(|count| count as usize);
        let least = least.unwrap_or(widespread::least_devices(rows.len()));
        let troubles = rows.iter_mut().flat_map(|Row { name, troubles, .. }| {
            troubles.iter_mut().map(|trouble| (*name, trouble))
        });
        let widespread = widespread::find(troubles, least, options.widespread_within.as_secs());
        rows.iter_mut().for_each(Row::order_troubles);
        Self { registry, rows, widespread, now }
    }

    pub fn count(&self, condition: Condition) -> usize {
        self.rows.iter().filter(|row| row.condition == condition).count()
    }

    /// The totals, and the devices that match: those that need attention first.
    pub fn overview(&self, query: &Query) -> Value {
        let mut listed: Vec<_> = (self.rows.iter().filter(|row| query.matches(row)))
            .map(|row| (row.rank(), row))
            .collect();
        let matching = listed.len();
        let end = query.offset.saturating_add(query.limit.unwrap_or(matching));
        if end < matching {
            listed.select_nth_unstable_by(end, |a, b| a.0.cmp(&b.0));
            listed.truncate(end);
        }
        listed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut alerts = BTreeMap::<_, usize>::new();
        for trouble in self.rows.iter().flat_map(|row| &row.troubles) {
            *alerts.entry(trouble.alert).or_default() += 1;
        }
        let registry = self.registry;
        json!({
            "v": PAYLOAD_VERSION,
            "now": self.now.unix,
            "broker": {"connected": registry.outage.is_none(), "error": registry.outage},
            "total": self.rows.len(),
            "conditions": BTreeMap::from(Condition::ALL.map(|it| (it.name(), self.count(it)))),
            "alerts": alerts,
            "widespread": self.widespread,
            "messages": BTreeMap::from_iter(Verdict::NAMES.into_iter().zip(registry.verdicts)),
            "received": BTreeMap::from_iter(Topic::ALL.map(Topic::name).into_iter().zip(registry.received)),
            "forgotten": registry.forgotten,
            "incomplete": registry.is_incomplete,
            "matching": matching,
            "devices": Vec::from_iter(listed.iter().skip(query.offset).map(|(_, row)| row.summary())),
        })
    }

    /// One device's line of the overview, with its past.
    pub fn detail(&self, name: &str) -> Option<Value> {
        let row = self.rows.iter().find(|row| row.name == name)?;
        let history = &row.device.history;
        let mut detail = row.summary();
        detail["v"] = PAYLOAD_VERSION.into();
        detail["now"] = self.now.unix.into();
        detail["incidents"] = json!(Vec::from_iter(row.device.incidents.all().iter().rev()));
        detail["figures"] = json!(BTreeMap::from(FIGURES.map(|name| (name, history.figure(name)))));
        detail["scores"] = json!(BTreeMap::from_iter(Alert::ALL.into_iter().zip(history.scores)));
        detail["plots"] = json!(history.plots());
        Some(detail)
    }
}

impl Row<'_> {
    /// A consequence is widespread if its cause is. Being offline comes first, as the rest is stale.
    fn order_troubles(&mut self) {
        for index in 0..self.troubles.len() {
            if let Some(cause) = self.troubles[index].cause {
                let shared =
                    self.troubles.iter().any(|it| it.alert == cause.name() && it.widespread);
                self.troubles[index].widespread = shared;
            }
        }
        self.troubles.sort_by_key(|it| {
            (it.widespread, it.alert != OFFLINE, it.cause.is_some(), Reverse(it.severity))
        });
    }

    /// A device's own trouble before a shared one, then the gravest, then the newest.
    fn rank(&self) -> impl Ord {
        let own = self.troubles.iter().filter(|trouble| !trouble.widespread);
        let urgency = own.map(|trouble| (trouble.severity, trouble.since)).max();
        (Reverse(urgency), self.condition, &self.device.sort_key, self.name)
    }

    fn summary(&self) -> Value {
        let device = self.device;
        json!({
            "name": self.name,
            "condition": self.condition.name(),
            "connected": device.is_connected(),
            "troubles": self.troubles,
            "mode": device.mode,
            "learning": device.learning,
            "baseline": device.baseline,
            "last_seen": device.last_seen,
            "estimated_accuracy": device.history.figure("estimated_accuracy"),
        })
    }

    fn mentions(&self, word: &str) -> bool {
        let has = |text: &str| text.to_lowercase().contains(word);
        has(self.name)
            || self.device.baseline.as_deref() == Some(word)
            || self.troubles.iter().any(|trouble| has(trouble.alert) || has(trouble.message))
    }
}

impl Query {
    /// From a URL's query string.
    pub fn parse(text: &str) -> Result<Self> {
        let mut query = Self::default();
        let pairs = url::form_urlencoded::parse(text.as_bytes());
        for (key, value) in pairs.filter(|(_, value)| !value.is_empty()) {
            let number = || {
                value.parse().with_context(|| format!("{key} is {value:?}; give a whole number"))
            };
            let one_of = |names: &[&str]| {
                ensure!(
                    names.contains(&&*value),
                    "{key} is {value:?}; give one of {}",
                    names.join(", ")
                );
                Ok(Some(value.to_string()))
            };
            match &*key {
                "search" => {
                    query.words = value.split_whitespace().take(8).map(str::to_lowercase).collect()
                }
                "condition" => query.condition = one_of(&Condition::ALL.map(Condition::name))?,
                "alert" => {
                    query.alert = one_of(
                        &[&Alert::ALL.map(Alert::name)[..], &[OFFLINE, AGENT_PROBLEM]].concat(),
                    )?;
                }
                "fold" => query.fold = one_of(&["true", "false"])?.is_some_and(|it| it == "true"),
                "offset" => query.offset = number()?,
                "limit" => query.limit = Some(number()?),
                _ => bail!(
                    "{key:?} is no parameter; use search, condition, alert, fold, offset or limit"
                ),
            }
        }
        Ok(query)
    }

    fn matches(&self, row: &Row) -> bool {
        let is_folded = self.fold && row.troubles.first().is_some_and(|first| first.widespread);
        !is_folded
            && self.condition.as_ref().is_none_or(|name| name == row.condition.name())
            && self.alert.as_ref().is_none_or(|name| row.troubles.iter().any(|it| it.alert == name))
            && self.words.iter().all(|word| row.mentions(word))
    }
}
