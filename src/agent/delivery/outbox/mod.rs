//! Events that the broker has not acknowledged, and the open incidents. Both outlive a power cut.

pub mod format;
mod journal;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tracing::{info, warn};

use crate::agent::clock;
use crate::message::EventMessage;
use crate::monitor::Change;
use format::Record;
use journal::Journal;

/// An event's JSON is trimmed to this. All alerts at once still fit a broker's 128 KiB limit.
const LONGEST_EVENT: usize = 8 << 10;

/// `(boot, seq)`.
type Id = (u64, u64);

#[derive(Default)]
pub struct Outbox {
    journal: Option<Journal>,
    waiting: VecDeque<(Id, String)>,
    open: Vec<EventMessage>,
    latest: Id,
    /// The most events that may wait. With no broker, none is queued.
    capacity: Option<usize>,
    shed: u64,
    write_error: Option<String>,
    /// Whether damage has taken the count of earlier starts.
    lost_count: bool,
}

impl Outbox {
    /// Reads what earlier runs left in `folder`, and writes nothing.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join("outbox");
        let (journal, contents) = Journal::open(path.clone())
            .with_context(|| format!("cannot use the outbox {}", path.display()))?;
        if contents.damaged {
            warn!("{} is damaged; every whole record in it is kept", path.display());
        }
        let lost_count = contents.damaged && contents.records.is_empty();
        let mut outbox = Self { journal: Some(journal), lost_count, ..Self::default() };
        contents.records.into_iter().for_each(|record| outbox.replay(record));
        Ok(outbox)
    }

    /// Takes the next boot number. A receiver drops an id that it has seen, so where the disk
    /// cannot keep ids apart, the clock does.
    pub fn start(&mut self, now: SystemTime) {
        if self.journal.is_none() {
            return;
        }
        let guess = || Duration::from_secs(fastrand::u64(1 << 20..1 << 30));
        let elapsed = clock::since_epoch(now).unwrap_or_else(guess);
        let (boot, seq) = self.latest;
        let step = if self.lost_count { 1 + elapsed.as_secs() } else { 1 };
        self.latest = (boot.saturating_add(step), 0);
        self.write(&[Record::Boot(self.latest.0)], true);
        if self.write_error.is_some() && !self.lost_count {
            // The next start will take this same number, so this run goes on under the last one.
            self.latest = (boot, seq.max(elapsed.as_millis() as u64));
        }
    }

    pub fn set_capacity(&mut self, capacity: Option<usize>) {
        self.capacity = capacity;
    }

    /// Numbers the events, and returns once they are on disk or the disk has refused them.
    pub fn push(&mut self, events: &mut [EventMessage]) {
        let mut records = Vec::new();
        for event in events {
            self.latest.1 += 1;
            (event.stamp.boot, event.stamp.seq) = self.latest;
            let record = Record::Event { json: fitted(event), queued: self.capacity.is_some() };
            self.replay(record.clone());
            records.push(record);
            records.extend(self.shed_oldest());
        }
        if !records.is_empty() {
            self.write(&records, true);
        }
    }

    /// The event to send next.
    pub fn oldest(&self) -> Option<EventMessage> {
        self.waiting.front().and_then(|(_, json)| serde_json::from_str(json).ok())
    }

    /// The broker has the event. If a power cut loses this record, the event is only sent again.
    pub fn acknowledge(&mut self, event: &EventMessage) {
        let record = Record::Gone { boot: event.stamp.boot, seq: event.stamp.seq };
        self.replay(record.clone());
        if self.write_error.is_none() {
            self.write(&[record], false);
        }
    }

    /// Tries the disk again, if it has refused a write.
    pub fn retry(&mut self) {
        if self.write_error.is_some() {
            self.write(&[], true);
        }
    }

    /// The raised event of each open incident.
    pub fn open_incidents(&self) -> &[EventMessage] {
        &self.open
    }

    pub fn latest(&self) -> Id {
        self.latest
    }

    pub fn depth(&self) -> usize {
        self.waiting.len()
    }

    /// Events dropped since the start for want of room.
    pub fn shed(&self) -> u64 {
        self.shed
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
        let full = format!("the outbox was full, and shed its {} oldest events", self.shed);
        self.write_error.clone().into_iter().chain((self.shed > 0).then_some(full))
    }

    fn replay(&mut self, record: Record) {
        match record {
            Record::Boot(boot) => self.latest = self.latest.max((boot, 0)),
            Record::Event { json, queued } => {
                let Ok(event) = serde_json::from_str::<EventMessage>(&json) else { return };
                let id = (event.stamp.boot, event.stamp.seq);
                self.latest = self.latest.max(id);
                self.waiting.extend(queued.then_some((id, json)));
                self.open.retain(|open| open.alert != event.alert);
                self.open.extend((event.event == Change::Raised).then_some(event));
            }
            Record::Gone { boot, seq } => {
                while self.waiting.pop_front_if(|(id, _)| *id <= (boot, seq)).is_some() {}
            }
            Record::Open(events) => {
                self.open = events.iter().flat_map(|json| serde_json::from_str(json)).collect();
            }
        }
    }

    fn shed_oldest(&mut self) -> Option<Record> {
        let excess = self.waiting.len().saturating_sub(self.capacity?);
        let ((boot, seq), _) = self.waiting.drain(..excess).next_back()?;
        self.shed += excess as u64;
        if self.shed.is_power_of_two() {
            warn!("the outbox is full: {} events shed, up to boot {boot} seq {seq}", self.shed);
        }
        Some(Record::Gone { boot, seq })
    }

    fn write(&mut self, records: &[Record], sync: bool) {
        let Some(journal) = &mut self.journal else { return };
        let everything = || {
            let waiting = self.waiting.iter();
            let events =
                waiting.map(|(_, json)| Record::Event { json: json.clone(), queued: true });
            let open = Record::Open(self.open.iter().map(json).collect());
            [Record::Boot(self.latest.0)].into_iter().chain(events).chain([open]).collect()
        };
        // The kind leaves out the name of a temporary file, which differs on each try.
        let error = journal.write(records, sync, everything).err().map(|error| {
            format!("cannot write the outbox ({}), so events wait in memory only", error.kind())
        });
        match (&self.write_error, &error) {
            (None, Some(error)) => warn!("{error}; check the state folder's disk and permissions"),
            (Some(_), None) => info!("the outbox can be written again"),
            _ => {}
        }
        self.write_error = error;
    }
}

fn json(event: &EventMessage) -> String {
    serde_json::to_string(event).expect("an event has only string keys")
}

/// The event's JSON, trimmed if it is so long that a broker might refuse it for ever.
fn fitted(event: &mut EventMessage) -> String {
    let whole = json(event);
    if whole.len() <= LONGEST_EVENT {
        return whole;
    }
    warn!("a {} event of {} bytes was trimmed", event.alert, whole.len());
    let account = &mut event.account;
    account.message.truncate(account.message.floor_char_boundary(LONGEST_EVENT / 8));
    account.classes.clear();
    json(event)
}
