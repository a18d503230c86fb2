//! Every device, kept up to date from the broker's messages, in bounded memory.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tracing::warn;

use super::device::{Condition, Device, Report};
use super::{FleetOptions, Moment, clipped};
use crate::message::{Payload, Topic, Unreadable};

const LONGEST_PAYLOAD: usize = 64 << 10;
const LONGEST_NAME: usize = 200;

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    Repeated,
    Late,
    Malformed,
    Oversized,
    NewerVersion,
}

impl Verdict {
    pub const NAMES: [&str; 6] =
        ["accepted", "repeated", "late", "malformed", "oversized", "newer_version"];
}

pub struct Registry {
    pub options: FleetOptions,
    pub devices: HashMap<Arc<str>, Device>,
    /// In Unix seconds.
    pub started: u64,
    /// Why there is no connection to the broker, while there is none.
    pub outage: Option<String>,
    /// Messages by [`Verdict`], and by [`Topic`].
    pub verdicts: [u64; Verdict::NAMES.len()],
    pub received: [u64; Topic::ALL.len()],
    /// Devices that had to make room.
    pub forgotten: u64,
    /// Whether the first burst of retained messages is over, and devices are asked for by name.
    pub is_asking: bool,
    /// Whether the broker left some out of that burst, so that silent devices may be missing.
    pub is_incomplete: bool,
    /// The devices whose retained messages are to be asked for by name.
    doubted: BTreeSet<Arc<str>>,
}

impl Registry {
    pub fn new(options: FleetOptions) -> Self {
        Self {
            options,
            devices: HashMap::new(),
            started: Moment::now().unix,
            outage: Some("still connecting".into()),
            verdicts: Default::default(),
            received: Default::default(),
            forgotten: 0,
            is_asking: false,
            is_incomplete: false,
            doubted: BTreeSet::new(),
        }
    }

    /// Whatever is held may have changed since the last connection.
    pub fn connected(&mut self, now: Moment) {
        (self.is_asking, self.is_incomplete) = (false, false);
        for (name, device) in &mut self.devices {
            device.doubt(now);
            self.doubted.insert(name.clone());
        }
    }

    /// Some devices whose retained messages the broker should send again.
    pub fn take_doubted(&mut self, most: usize) -> Vec<Arc<str>> {
        let is_unsettled = |device: &Device| device.in_doubt || !device.is_connected();
        let names = std::iter::from_fn(|| self.doubted.pop_first());
        names.filter(|name| self.devices.get(name).is_some_and(is_unsettled)).take(most).collect()
    }

    pub fn take(&mut self, topic: &str, payload: &[u8], retained: bool, now: Moment) {
        let Some((name, kind)) = Topic::parse(topic) else { return };
        let verdict = self.judge(name, kind, payload, retained, now);
        self.received[kind as usize] += 1;
        let count = &mut self.verdicts[verdict as usize];
        *count += 1;
        let fault = match verdict {
            Verdict::Accepted | Verdict::Repeated | Verdict::Late => return,
            Verdict::Malformed => "it is not a lenswatch message",
            Verdict::Oversized => "its payload is over 64 KiB, or its device's name over 200 bytes",
            Verdict::NewerVersion => "it is from a later version; upgrade this lenswatch",
        };
        if count.is_power_of_two() {
            warn!("ignored a message on {:?}: {fault} ({count} so far)", clipped(topic));
        }
    }

    fn judge(
        &mut self,
        name: &str,
        kind: Topic,
        payload: &[u8],
        retained: bool,
        now: Moment,
    ) -> Verdict {
        if payload.len() > LONGEST_PAYLOAD || name.len() > LONGEST_NAME {
            return Verdict::Oversized;
        }
        // This is how a retained message is deleted, and so how a device is retired.
        if payload.is_empty() && matches!(kind, Topic::State | Topic::Status) {
            self.devices.remove(name);
            self.doubted.remove(name);
            return Verdict::Accepted;
        }
        let report = match read(name, kind, payload) {
            Ok(report) => report,
            Err(Unreadable::Malformed) => return Verdict::Malformed,
            Err(Unreadable::Newer(_)) => return Verdict::NewerVersion,
        };
        if !self.devices.contains_key(name) {
            self.make_room(now);
        }
        let device = self.devices.entry(name.into()).or_insert_with(|| Device::new(name));
        let was_dropped =
            self.is_asking && retained && kind == Topic::State && device.mode.is_none();
        if was_dropped && !std::mem::replace(&mut self.is_incomplete, true) {
            warn!("the broker dropped retained messages; raise its max_queued_messages");
        }
        let was_in_doubt = device.in_doubt;
        let verdict = device.take(&report, retained, now);
        if device.in_doubt && (!was_in_doubt || verdict == Verdict::Late) {
            self.doubted.insert(name.into());
        }
        verdict
    }

    /// A twentieth go at once, so that a flood of new names costs little for each.
    fn make_room(&mut self, now: Moment) {
        let limit = self.options.max_devices as usize;
        if self.devices.len() < limit {
            return;
        }
        if self.forgotten == 0 {
            warn!(
                "there are more than {limit} devices, so some are forgotten; raise --max-devices"
            );
        }
        let worth = |device: &Device| {
            let alerting = device.condition(now, self.options.offline_after) == Condition::Alerting;
            (device.mode.is_some(), alerting, device.last_seen)
        };
        let mut ranked: Vec<_> =
            self.devices.iter().map(|(name, it)| (worth(it), name.clone())).collect();
        let count = limit.div_ceil(20);
        ranked.select_nth_unstable(count - 1);
        for (_, name) in &ranked[..count] {
            self.devices.remove(name);
            self.doubted.remove(name);
        }
        self.forgotten += count as u64;
    }
}

fn read(name: &str, kind: Topic, payload: &[u8]) -> Result<Report, Unreadable> {
    Ok(match (kind, payload) {
        _ if name.is_empty() || name.contains(['+', '#']) => return Err(Unreadable::Malformed),
        (Topic::Events, _) => Report::Event(Box::new(Payload::decode(payload, name)?)),
        (Topic::State, _) => Report::State(Payload::decode(payload, name)?),
        (Topic::Telemetry, _) => Report::Telemetry(Payload::decode(payload, name)?),
        (Topic::Status, b"online") => Report::Status { online: true },
        (Topic::Status, b"offline") => Report::Status { online: false },
        (Topic::Status, _) => return Err(Unreadable::Malformed),
    })
}
