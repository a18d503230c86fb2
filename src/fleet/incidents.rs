//! One device's incidents, put together from events and states that may repeat or come late.

use serde::Serialize;

use super::clipped;
use super::registry::Verdict;
use crate::message::{EventMessage, StateMessage};
use crate::monitor::{Alert, Change, Severity};

/// How many incidents that have ended are kept.
const PAST_INCIDENTS: usize = 10;

/// `(boot, seq)`.
type Id = (u64, u64);

#[derive(Serialize)]
pub struct Incident {
    pub alert: Alert,
    pub severity: Severity,
    pub message: Box<str>,
    pub cause: Option<Alert>,
    /// Unix seconds.
    pub since: u64,
    pub until: Option<u64>,
    /// False if it was found open with no time, so that `since` is only when it was found.
    #[serde(skip)]
    pub is_dated: bool,
    #[serde(skip)]
    id: Id,
}

#[derive(Default)]
pub struct Incidents {
    /// Oldest first.
    all: Vec<Incident>,
    /// The latest event of each alert.
    latest: [Option<Id>; Alert::COUNT],
    /// The latest event that a state has taken in.
    state: Option<Id>,
}

impl Incidents {
    pub fn all(&self) -> &[Incident] {
        &self.all
    }

    pub fn open(&self) -> impl Iterator<Item = &Incident> {
        self.all.iter().filter(|incident| incident.until.is_none())
    }

    pub fn take_event(&mut self, event: &EventMessage, now: u64) -> Verdict {
        let (id, time) = (id_of(event), time_of(event, now));
        let latest = &mut self.latest[event.alert as usize];
        if Some(id) <= *latest {
            return if Some(id) == *latest { Verdict::Repeated } else { Verdict::Late };
        }
        *latest = Some(id);
        // After an outage the state comes first, and the outbox then fills in the past.
        let is_news = Some(id) > self.state;
        match event.event {
            Change::Raised if is_news => self.begin(Incident::new(event, now)),
            Change::Cleared if is_news => self.end(event.alert, time),
            Change::Raised if self.all.iter().any(|known| known.id == id) => {}
            Change::Raised => {
                self.insert(Incident { until: Some(time), ..Incident::new(event, now) })
            }
            Change::Cleared => {
                let mut earlier =
                    self.all.iter_mut().filter(|it| it.alert == event.alert && it.id < id);
                if let Some(Incident { since, until: Some(until), .. }) = earlier.next_back() {
                    *until = time.max(*since);
                }
            }
        }
        self.trim();
        Verdict::Accepted
    }

    /// An older state is late, unless it is the broker's retained copy: then the device has lost
    /// its state folder and counts from the start again.
    pub fn take_state(&mut self, state: &StateMessage, retained: bool, now: u64) -> Verdict {
        let id = Some((state.boot, state.seq));
        if id < self.state {
            if !retained {
                return Verdict::Late;
            }
            self.latest = Default::default();
        }
        self.state = id;
        for alert in Alert::ALL {
            match state.active.iter().find(|event| event.alert == alert) {
                _ if self.latest[alert as usize] > id => {}
                Some(event) => self.begin(Incident {
                    is_dated: !retained || event.stamp.time.is_some(),
                    ..Incident::new(event, now)
                }),
                None => self.end(alert, now),
            }
        }
        self.trim();
        Verdict::Accepted
    }

    fn begin(&mut self, incident: Incident) {
        if !self.open().any(|open| (open.alert, open.id) == (incident.alert, incident.id)) {
            self.end(incident.alert, incident.since);
            self.insert(incident);
        }
    }

    fn end(&mut self, alert: Alert, time: u64) {
        for incident in self.all.iter_mut().filter(|incident| incident.alert == alert) {
            incident.until.get_or_insert(time.max(incident.since));
        }
    }

    fn insert(&mut self, incident: Incident) {
        let place = self.all.partition_point(|other| other.since <= incident.since);
        self.all.insert(place, incident);
    }

    fn trim(&mut self) {
        let mut excess = (self.all.len() - self.open().count()).saturating_sub(PAST_INCIDENTS);
        self.all.retain(|incident| {
            let goes = excess > 0 && incident.until.is_some();
            excess -= usize::from(goes);
            !goes
        });
    }
}

impl Incident {
    fn new(event: &EventMessage, now: u64) -> Self {
        Self {
            alert: event.alert,
            severity: event.severity.unwrap_or(Severity::Warning),
            message: clipped(&event.account.message),
            cause: event.account.cause,
            since: time_of(event, now),
            until: None,
            is_dated: true,
            id: id_of(event),
        }
    }
}

fn id_of(event: &EventMessage) -> Id {
    (event.stamp.boot, event.stamp.seq)
}

/// The device's own time, unless it has none or lies in the future.
fn time_of(event: &EventMessage, now: u64) -> u64 {
    event.stamp.unix_seconds().map_or(now, |time| time.min(now))
}
