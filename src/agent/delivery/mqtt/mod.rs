//! The link to the broker.

mod backoff;
mod link;
mod options;
mod session;
mod tls;

use std::time::Duration;

use anyhow::{Result, anyhow};
use rumqttc::{ConnectReturnCode, ConnectionError, Event, Outgoing, StateError, TlsError};
use tokio::runtime::{Builder, Runtime};

pub use backoff::Backoff;
pub use link::{Link, Route};
pub use options::MqttOptions;

fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// Logs in and leaves again, under an id of its own so that a running agent is not thrown out.
pub fn probe(options: &MqttOptions) -> Result<()> {
    let options = MqttOptions { client_id: None, ..options.clone() };
    let options = options.client_options(&format!("lwdoctor{:08x}", fastrand::u32(..)))?;
    let runtime = runtime()?;
    let outcome = runtime.block_on(async {
        let (client, mut event_loop) = options::client(options, Duration::from_secs(10));
        client.disconnect().await?;
        while event_loop.poll().await.map_err(explain)? != Event::Outgoing(Outgoing::Disconnect) {}
        Ok(())
    });
    // A name lookup that hangs is not waited for.
    runtime.shutdown_background();
    outcome
}

/// A connection's error, with what to do about it.
pub fn explain(error: ConnectionError) -> anyhow::Error {
    use ConnectReturnCode::{BadClientId, BadUserNamePassword, NotAuthorized};
    let fix = match &error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            "check --mqtt-username, the password and the broker's access rules"
        }
        ConnectionError::ConnectionRefused(BadClientId) => "give another --mqtt-client-id",
        ConnectionError::Tls(TlsError::Io(_)) => {
            "check that the port speaks TLS, that --mqtt-ca signed the broker's certificate for \
             this host name, and that the clock is set"
        }
        ConnectionError::MqttState(StateError::Deserialization(_)) => {
            "check the network, and whether the broker wants mqtts:// or a client certificate"
        }
        _ => "check the address, the network and that the broker is running",
    };
    anyhow!("{error}; {fix}")
}
