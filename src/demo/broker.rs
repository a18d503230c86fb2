//! An MQTT broker inside this process.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rumqttd::{Broker, Config, ConnectionSettings, RouterConfig, ServerSettings};

/// Starts a broker on a free port of loopback, and returns once it listens. It has no way to
/// stop, so it lasts as long as the process.
pub fn start_broker() -> Result<SocketAddr> {
    // rumqttd does not say which port it bound, so it cannot be given port 0.
    let listen = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|listener| listener.local_addr())
        .context("cannot listen on 127.0.0.1; is the loopback interface up?")?;
    let serving = thread::spawn(move || Broker::new(config(listen)).start().is_ok());
    while TcpStream::connect(listen).is_err() {
        ensure!(!serving.is_finished(), "the broker could not listen on {listen}; try again");
        thread::sleep(Duration::from_millis(2));
    }
    Ok(listen)
}

fn config(listen: SocketAddr) -> Config {
    let connections = ConnectionSettings {
        connection_timeout_ms: 60_000,
        max_payload_size: 1 << 20,
        max_inflight_count: 100,
        auth: None,
        external_auth: None,
        dynamic_filters: true,
    };
    let name = "broker".to_owned();
    let server = ServerSettings {
        name: name.clone(),
        listen,
        tls: None,
        next_connection_delay_ms: 0,
        connections,
    };
    let router = RouterConfig {
        max_connections: 1000,
        max_outgoing_packet_count: 200,
        max_segment_size: 1 << 20,
        max_segment_count: 10,
        ..Default::default()
    };
    Config { router, v4: Some([(name, server)].into()), ..Default::default() }
}
