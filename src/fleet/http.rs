//! The page's files, the JSON and the metrics over HTTP. No request changes anything.

use std::io::Cursor;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender, TrySendError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use serde_json::Value;
use tiny_http::{Header, Method, Request};
use tracing::warn;
use url::Host;

use super::view::{Query, View};
use super::{DEFAULT_LISTEN, FleetOptions, Moment, Shared, metrics};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// A client that reads nothing for so long is dropped.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);
const WAITING_SCRAPES: usize = 8;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const FILES: [(&str, &str, &str); 8] = [
    ("/", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/overview.js", SCRIPT, include_str!("page/overview.js")),
    ("/device.js", SCRIPT, include_str!("page/device.js")),
    ("/plot.js", SCRIPT, include_str!("page/plot.js")),
    ("/parts.js", SCRIPT, include_str!("page/parts.js")),
];

pub struct Server {
    pub address: SocketAddr,
    http: tiny_http::Server,
    allowed_hosts: Vec<String>,
}

impl Server {
    pub fn bind(options: &FleetOptions) -> Result<Self> {
        let listen = &options.listen;
        let listener = TcpListener::bind(listen).with_context(|| {
            format!("cannot listen on {listen:?}; give --listen a free HOST:PORT, such as {DEFAULT_LISTEN}")
        })?;
        // tiny_http has no such setting, but accepted sockets inherit it.
        set_socket_timeout(&listener, Timeout::Send, Some(SEND_TIMEOUT))?;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            warn!("the page has no login, and anyone who can reach {address} can read it");
        }
        let http =
            tiny_http::Server::from_listener(listener, None).map_err(|error| anyhow!(error))?;
        Ok(Self { address, http, allowed_hosts: options.allow_host.clone() })
    }

    /// Each request has a thread, so that a stalled client holds up no other. Scrapes run to
    /// megabytes, so they take turns.
    pub fn run(self, shared: Shared) -> Result<()> {
        let (scrapes, waiting) = mpsc::sync_channel::<Request>(WAITING_SCRAPES);
        let scraped = shared.clone();
        thread::spawn(move || {
            for request in waiting {
                request.respond(response(metrics::CONTENT_TYPE, metrics::render(&scraped))).ok();
            }
        });
        let server = Arc::new(self);
        loop {
            let request = server.http.recv().context("cannot accept connections any longer")?;
            let (server, shared, scrapes) = (server.clone(), shared.clone(), scrapes.clone());
            // With no thread to be had the request is dropped, which answers 500.
            thread::Builder::new().spawn(move || server.handle(request, &shared, &scrapes)).ok();
        }
    }

    fn handle(&self, request: Request, shared: &Shared, scrapes: &SyncSender<Request>) {
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        if let Some(response) = self.refusal(&request).or_else(|| answer(path, query, shared)) {
            request.respond(response).ok();
        } else if let Err(TrySendError::Full(request)) = scrapes.try_send(request) {
            request.respond(error(503, "too many scrapes at once")).ok();
        }
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        if !matches!(request.method(), Method::Get | Method::Head) {
            return Some(
                error(405, "the fleet is read-only").with_header(header("Allow", "GET, HEAD")),
            );
        }
        let host = request.headers().iter().find(|it| it.field.equiv("Host"))?.value.as_str();
        (!self.answers_to(host)).then(|| error(403, "this host name is not ours; see --allow-host"))
    }

    /// Any web site can point its own name at 127.0.0.1, and so read a server on loopback.
    fn answers_to(&self, host: &str) -> bool {
        let url = url::Url::parse(&format!("http://{host}"));
        match url.as_ref().ok().and_then(url::Url::host) {
            _ if !self.address.ip().is_loopback() => true,
            Some(Host::Domain(name)) => {
                name == "localhost"
                    || self.allowed_hosts.iter().any(|it| it.eq_ignore_ascii_case(name))
            }
            address => address.is_some(),
        }
    }
}

/// Everything but a scrape.
fn answer(path: &str, query: &str, shared: &Shared) -> Option<Response> {
    let json = |value: Value| response("application/json", value.to_string());
    Some(match path {
        "/metrics" => return None,
        "/api/fleet" => match Query::parse(query) {
            Ok(query) => json(View::new(&shared.lock(), Moment::now()).overview(&query)),
            Err(cause) => error(400, &cause.to_string()),
        },
        "/api/device" => {
            let name = url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "name");
            let detail =
                name.and_then(|(_, name)| View::new(&shared.lock(), Moment::now()).detail(&name));
            detail.map_or_else(|| error(404, "no such device; give ?name=NAME"), json)
        }
        _ => match FILES.iter().find(|file| file.0 == path) {
            Some((_, content_type, text)) => response(content_type, *text),
            None => error(404, "no such page; try /, /api/fleet or /metrics"),
        },
    })
}

fn response(content_type: &str, body: impl Into<Vec<u8>>) -> Response {
    Response::from_data(body)
        .with_chunked_threshold(usize::MAX)
        .with_header(header("Content-Type", content_type))
        .with_header(header("Cache-Control", "no-store"))
        .with_header(header("X-Content-Type-Options", "nosniff"))
        .with_header(header("Content-Security-Policy", "default-src 'self'; base-uri 'none'"))
}

fn error(status: u16, message: &str) -> Response {
    response("text/plain; charset=utf-8", format!("{message}\n")).with_status_code(status)
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}
