//! Alerts in the tools that operators already have.
//!
//! [`Integrations`] turns what the agent knows into MQTT messages for Home Assistant and
//! thin-edge.io, and does no I/O itself. [`Mavlink`] needs no broker, and has its own socket.

mod home_assistant;
mod mavlink;
mod thin_edge;

use anyhow::{Result, ensure};
use rumqttc::QoS;

use home_assistant::HomeAssistant;
pub use home_assistant::HomeAssistantConfig;
pub use mavlink::{Mavlink, MavlinkConfig};
use thin_edge::ThinEdge;
pub use thin_edge::ThinEdgeConfig;

use crate::message::{EventMessage, StateMessage, Telemetry};
use crate::monitor::Alert;

/// An MQTT message to publish.
#[derive(Clone, Debug, PartialEq)]
pub struct Publication {
    /// The whole topic.
    pub topic: String,
    /// Empty to delete a retained message.
    pub payload: String,
    /// How it is acknowledged.
    pub qos: QoS,
    /// Whether the broker keeps it for later subscribers.
    pub retain: bool,
}

impl Publication {
    fn retained(topic: String, payload: impl ToString) -> Self {
        Self { topic, payload: payload.to_string(), qos: QoS::AtLeastOnce, retain: true }
    }
}

/// What has happened to the agent.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// The broker accepted a connection. It may have forgotten everything.
    Connected,
    /// The state is now this.
    State(&'a StateMessage),
    /// Telemetry is due.
    Telemetry(&'a Telemetry),
    /// A message came on one of [`Integrations::subscriptions`].
    #[allow(missing_docs)]
    Received { topic: &'a str, payload: &'a [u8] },
    /// The agent is about to disconnect for good.
    Stopping,
}

/// The MQTT integrations that are switched on.
pub struct Integrations {
    home_assistant: Option<HomeAssistant>,
    thin_edge: Option<ThinEdge>,
}

impl Integrations {
    /// Refuses a setting that would make a bad topic.
    pub fn new(
        device: &str,
        home_assistant: Option<&HomeAssistantConfig>,
        thin_edge: Option<&ThinEdgeConfig>,
    ) -> Result<Self> {
        Ok(Self {
            home_assistant: home_assistant.map(|it| HomeAssistant::new(it, device)).transpose()?,
            thin_edge: thin_edge.map(|it| ThinEdge::new(it, device)).transpose()?,
        })
    }

    /// The topics to subscribe to on each connect.
    pub fn subscriptions(&self) -> Vec<String> {
        let births = self.home_assistant.iter().map(HomeAssistant::birth_topic);
        births.chain(self.thin_edge.iter().flat_map(ThinEdge::check_topics)).collect()
    }

    /// What to publish, in order: up to about 60 messages. With no connection they may be thrown
    /// away, since [`Update::Connected`] gives all that is retained again.
    pub fn update(&mut self, update: Update) -> Vec<Publication> {
        let first = self.home_assistant.iter_mut().flat_map(|it| it.update(update));
        first.chain(self.thin_edge.iter_mut().flat_map(|it| it.update(update))).collect()
    }
}

/// `lenswatch_<device>`, in letters, digits, `_` and `-`. Distinct names stay distinct.
fn identifier(device: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if device.chars().all(is_plain) {
        return format!("lenswatch_{device}");
    }
    let checksum = crc::Crc::<u32, crc::NoTable>::new(&crc::CRC_32_ISO_HDLC);
    let plain = device.replace(|c| !is_plain(c), "_");
    format!("lenswatch_{plain}_{:08x}", checksum.checksum(device.as_bytes()))
}

/// `too_dark` as "Too dark".
fn title(alert: Alert) -> String {
    let mut title = alert.name().replace('_', " ");
    title[..1].make_ascii_uppercase();
    title
}

/// The fault, then what the event says of it.
fn sentence(event: &EventMessage) -> String {
    format!("{}: {}", title(event.alert), event.account.message)
}

fn open_incident(state: &StateMessage, alert: Alert) -> Option<&EventMessage> {
    state.active.iter().find(|event| event.alert == alert)
}

fn check_topic(setting: &str, value: &str) -> Result<()> {
    ensure!(
        !value.is_empty() && !value.contains(|c: char| c.is_control() || "+#".contains(c)),
        "{setting} is {value:?}, which cannot be part of a topic; give it some text without + or #"
    );
    Ok(())
}
