//! Against Debian's Mosquitto, with and without TLS.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::common;
use crate::network::{self, Subscriber};
use crate::site::{Site, eventually, names};

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// A broker on loopback with these settings, and its port.
fn mosquitto(site: &Site, settings: &str) -> (Process, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    // Started by root, it would otherwise become a user who cannot read the test's keys.
    let text = format!("user root\nlistener {port} 127.0.0.1\nallow_anonymous true\n{settings}");
    fs::write(site.path("mosquitto.conf"), text).unwrap();
    let mut command = Command::new("mosquitto");
    command.args(["-c", "mosquitto.conf"]).current_dir(site.path("")).stderr(Stdio::null());
    let broker = Process(command.spawn().expect("mosquitto is on PATH"));
    eventually("Mosquitto listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (broker, port)
}

/// Makes `NAME.pem` and `NAME.key`: an authority, or a certificate that `signer` signs.
fn certify(site: &Site, name: &str, signer: Option<&str>) {
    let mut words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
         -keyout {name}.key -out {name}.pem"
    );
    if let Some(signer) = signer {
        words += &format!(
            " -CA {signer}.pem -CAkey {signer}.key -addext basicConstraints=CA:FALSE \
             -addext subjectAltName=IP:127.0.0.1"
        );
    }
    let made =
        Command::new("openssl").args(words.split_whitespace()).current_dir(site.path("")).output();
    assert!(made.expect("openssl is on PATH").status.success());
}

fn secure_site(settings: &str) -> (Site, Process, u16) {
    let site = Site::new("");
    for (name, signer) in
        [("ca", None), ("other", None), ("broker", Some("ca")), ("gate", Some("ca"))]
    {
        certify(&site, name, signer);
    }
    let settings = format!("cafile ca.pem\ncertfile broker.pem\nkeyfile broker.key\n{settings}");
    let (broker, port) = mosquitto(&site, &settings);
    (site, broker, port)
}

fn broker_check(site: &Site, flags: &str) -> Value {
    let report = common::json_lines(&mut site.command(&format!("doctor -c run.toml {flags}")), b"");
    report[0]["checks"].as_array().unwrap().last().unwrap().clone()
}

#[test]
#[ignore = "needs mosquitto and mosquitto_sub"]
fn darkness_reaches_mosquitto_sub() {
    let mut site = Site::new("");
    let (_broker, port) = mosquitto(&site, "");
    let mut command = Command::new("mosquitto_sub");
    command.args(format!("-h 127.0.0.1 -p {port} -q 1 -W 120 -v -t lenswatch/gate/+").split(' '));
    let mut subscriber = Process(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(subscriber.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut next_on = |topic: &str| {
        let prefix = format!("lenswatch/gate/{topic} ");
        lines.find_map(|line| line.strip_prefix(&prefix).map(str::to_owned)).unwrap()
    };
    let mut agent = site.spawn(
        &mut site.command(&format!("run -c run.toml --json --mqtt mqtt://127.0.0.1:{port}")),
    );
    assert_eq!(next_on("status"), "online");
    agent.show(&site.dark(40));
    assert_eq!(names(&[next_on("events").parse().unwrap()]), ["raised too_dark"]);
    agent.kill();
    assert_eq!(next_on("status"), "offline");
    let late = Subscriber::start(port);
    eventually("a late subscriber learns the status", || late.on("/status") == ["offline"]);
}

#[test]
#[ignore = "needs mosquitto"]
fn nothing_is_lost_over_200_kills_and_a_link_that_is_cut() {
    let site = Site::empty();
    let (_broker, port) = mosquitto(&site, "");
    network::nothing_is_lost(port, 200);
}

#[test]
#[ignore = "needs mosquitto and openssl"]
fn only_a_certificate_of_the_right_authority_and_name_is_trusted() {
    let (site, _broker, port) = secure_site("");
    let check =
        |host: &str, ca: &str| broker_check(&site, &format!("--mqtt mqtts://{host}:{port} {ca}"));
    assert_eq!(check("127.0.0.1", "--mqtt-ca ca.pem")["result"], "ok");
    for (host, ca, cause) in [
        ("127.0.0.1", "--mqtt-ca other.pem", "UnknownIssuer"),
        ("127.0.0.1", "", "--mqtt-ca"),
        ("localhost", "--mqtt-ca ca.pem", "not valid for name"),
    ] {
        let check = check(host, ca);
        assert!(
            check["result"] == "failed" && check["message"].as_str().unwrap().contains(cause),
            "{check}"
        );
    }
    let mut command =
        site.command(&format!("run -c run.toml --json --mqtt mqtts://127.0.0.1:{port}"));
    let agent = site.spawn(command.env("SSL_CERT_FILE", site.path("ca.pem")));
    agent.status_when("the system's authorities serve", |status| status["connected"] == true);
}

#[test]
#[ignore = "needs mosquitto and openssl"]
fn events_are_delivered_with_a_client_certificate() {
    let (mut site, _broker, port) = secure_site("require_certificate true");
    let flags = format!("--mqtt mqtts://127.0.0.1:{port} --mqtt-ca ca.pem");
    assert_eq!(broker_check(&site, &flags)["result"], "failed");
    let words = format!("run -c run.toml --json {flags} --mqtt-cert gate.pem --mqtt-key gate.key");
    let mut agent = site.spawn(&mut site.command(&words));
    agent.show(&site.incident());
    agent.status_when("both are acknowledged", |status| {
        status["seq"] == 2 && status["telemetry"]["outbox_depth"] == 0
    });
}
