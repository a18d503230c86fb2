//! Where the broker is, and how to log in.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use rumqttc::{AsyncClient, EventLoop, Transport};
use serde::{Deserialize, Serialize};
use url::Url;

use super::tls;
use crate::agent::config::Span;
use crate::source::open_text;

const PASSWORD_VARIABLE: &str = "LENSWATCH_MQTT_PASSWORD";
/// In each direction. rumqttc's own limit of 10 KiB is less than a state with many alerts.
const LONGEST_PACKET: usize = 256 << 10;

/// The connection to a broker. It has no `Debug`, since the URL may hold a password.
#[derive(Clone, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "MQTT")]
pub struct MqttOptions {
    /// The broker: mqtt://HOST[:1883], or mqtts://HOST[:8883] for TLS
    #[arg(long = "mqtt", id = "mqtt", value_name = "URL")]
    #[allow(rustdoc::broken_intra_doc_links, reason = "it is help text")]
    pub url: Option<String>,
    /// Trust only this certificate authority (PEM), not the system's
    #[arg(long = "mqtt-ca", value_name = "FILE")]
    pub ca: Option<PathBuf>,
    /// A client certificate (PEM) to show the broker
    #[arg(long = "mqtt-cert", value_name = "FILE")]
    pub cert: Option<PathBuf>,
    /// The private key (PEM) of that certificate
    #[arg(long = "mqtt-key", value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// The name to log in with
    #[arg(long = "mqtt-username", value_name = "NAME")]
    pub username: Option<String>,
    /// A file that holds the password [default: $LENSWATCH_MQTT_PASSWORD]
    #[arg(long = "mqtt-password-file", value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    /// The client id, which no other client of the broker may have
    #[arg(long = "mqtt-client-id", value_name = "ID")]
    pub client_id: Option<String>,
    /// How often to ping the broker, which gives a client up after 1.5 times this [default: 60s]
    #[arg(long = "mqtt-keep-alive", value_name = "DURATION")]
    pub keep_alive: Option<Span>,
}

/// A broker's URL, taken apart.
struct Address {
    url: Url,
    host: String,
    port: u16,
    secure: bool,
}

impl MqttOptions {
    /// `HOST:PORT`, which is safe to log.
    pub fn broker(&self) -> String {
        let address = self.address().ok();
        address
            .map(|at| format!("{}:{}", at.url.host_str().unwrap_or_default(), at.port))
            .unwrap_or_default()
    }

    /// Settings for a clean session. It reads the password and the certificates anew, so that
    /// renewed ones take effect. `default_id` serves unless the user has set a client id.
    pub(crate) fn client_options(&self, default_id: &str) -> Result<rumqttc::MqttOptions> {
        let address = self.address()?;
        let id = self.client_id.as_deref().unwrap_or(default_id);
        let mut options = rumqttc::MqttOptions::new(id, &address.host, address.port);
        options.set_max_packet_size(LONGEST_PACKET, LONGEST_PACKET);
        match self.keep_alive {
            None => {}
            Some(Span::Time(interval)) if (1..=u16::MAX.into()).contains(&interval.as_secs()) => {
                options.set_keep_alive(interval);
            }
            Some(other) => bail!("the MQTT keep-alive is {other}, but must be from 1s to 18h"),
        }
        if let Some((username, password)) = self.login(&address.url)? {
            options.set_credentials(username, password);
        }
        if address.secure {
            options.set_transport(Transport::tls_with_config(tls::config(self)?.into()));
        } else if self.ca.is_some() || self.cert.is_some() || self.key.is_some() {
            bail!(
                "certificates are set, but mqtt:// is not encrypted; use mqtts://{}",
                address.host
            );
        }
        Ok(options)
    }

    /// Whether a password would cross a network unencrypted.
    pub(in crate::agent) fn exposes_password(&self) -> bool {
        self.address().is_ok_and(|Address { url, host, secure, .. }| {
            let local =
                host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
            !secure && !local && matches!(self.login(&url), Ok(Some((_, word))) if !word.is_empty())
        })
    }

    /// Its errors do not quote the URL, in which a password cannot be found if it is malformed.
    fn address(&self) -> Result<Address> {
        const FORM: &str = "write it as mqtt://HOST:PORT or mqtts://HOST:PORT";
        let text = self.url.as_deref().context("no broker is set; give --mqtt URL")?;
        let url = Url::parse(text.trim());
        let url = url.or_else(|error| bail!("the broker's URL is malformed ({error}); {FORM}"))?;
        let secure = match url.scheme() {
            "mqtt" | "tcp" => false,
            "mqtts" | "ssl" => true,
            _ => bail!("the broker's URL has no scheme that lenswatch speaks; {FORM}"),
        };
        let host =
            url.host_str().with_context(|| format!("the broker's URL has no host; {FORM}"))?;
        let bare = url.path().len() <= 1 && url.query().is_none() && url.fragment().is_none();
        ensure!(bare, "the broker's URL goes on after the port; {FORM}");
        let host = host.trim_matches(['[', ']']).to_owned();
        let port = url.port().unwrap_or(if secure { 8883 } else { 1883 });
        Ok(Address { url, host, port, secure })
    }

    fn login(&self, url: &Url) -> Result<Option<(String, String)>> {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let username = self.username.clone().unwrap_or_else(|| decoded(url.username()));
        let password = match &self.password_file {
            Some(path) => {
                let text = open_text(path)
                    .and_then(std::io::read_to_string)
                    .with_context(|| format!("cannot read the password file {}", path.display()))?;
                Some(text.trim_end_matches(['\r', '\n']).to_owned())
            }
            None => url.password().map(decoded).or_else(|| std::env::var(PASSWORD_VARIABLE).ok()),
        };
        let password = password.unwrap_or_default();
        let has_both = password.is_empty() || !username.is_empty();
        ensure!(has_both, "an MQTT password is set without a user name; give --mqtt-username");
        Ok((!username.is_empty()).then_some((username, password)))
    }
}

/// A client for one connection. rumqttc drops what is unacknowledged when it reconnects, so no
/// client is used for a second.
pub(super) fn client(options: rumqttc::MqttOptions, timeout: Duration) -> (AsyncClient, EventLoop) {
    let (client, mut event_loop) = AsyncClient::new(options, 8);
    event_loop.network_options.set_connection_timeout(timeout.as_secs()).set_tcp_nodelay(true);
    (client, event_loop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: &str) -> MqttOptions {
        MqttOptions { url: Some(url.into()), ..MqttOptions::default() }
    }

    #[test]
    fn urls_give_the_host_the_port_and_the_login() {
        assert_eq!(at("MQTTS://broker.example").broker(), "broker.example:8883");
        let options = at("mqtt://ann:p%40ss@[::1]/").client_options("id").unwrap();
        assert_eq!(options.broker_address(), ("::1".into(), 1883));
        assert_eq!(options.credentials(), Some(rumqttc::Login::new("ann", "p@ss")));
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in ["ann:secret@host", "mqtt://ann:secret/x@host", "mqtt://ann:1#secret@host"] {
            let message = format!("{:#}", at(url).client_options("id").unwrap_err());
            assert!(
                message.contains("mqtt://HOST:PORT") && !message.contains("secret"),
                "{message}"
            );
        }
    }

    #[test]
    fn certificates_without_tls_are_refused() {
        let options = MqttOptions { ca: Some("ca.pem".into()), ..at("mqtt://host") };
        assert!(options.client_options("id").unwrap_err().to_string().contains("mqtts://host"));
    }
}
