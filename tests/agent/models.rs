//! An app's model over the months: updates, contexts, and a baseline from the desk.

use std::fs;
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketType};
use serde_json::{Value, json};

use crate::common;
use crate::site::{Agent, PIPE, Site, WATCH, active, eventually, names};

const APP: &str =
    "source = 'unix:app.sock'\nalerts.signal_loss.enabled = false\nlearn = '3000 frames'\n";

/// A classifier of good and bad parts.
struct Inspector {
    rng: fastrand::Rng,
    /// The usual gap between its logits.
    margin: f32,
    share_bad: f32,
}

impl Inspector {
    fn new(margin: f32, share_bad: f32) -> Self {
        Self { rng: fastrand::Rng::with_seed(1), margin, share_bad }
    }

    /// Logits and the true class.
    fn next(&mut self) -> ([f32; 2], usize) {
        let class = usize::from(self.rng.f32() < self.share_bad);
        let mut logits = [0.0; 2];
        logits[class] = self.margin * (self.rng.f32() + self.rng.f32() - 0.2);
        (logits, class)
    }

    fn write(&mut self, site: &Site, rows: usize) {
        let rows = (0..rows).map(|_| self.next());
        let (logits, labels): (String, String) = rows
            .map(|([good, bad], class)| (format!("{good},{bad}\n"), format!("{class}\n")))
            .unzip();
        fs::write(site.path("logits.csv"), logits).unwrap();
        fs::write(site.path("labels.csv"), labels).unwrap();
    }
}

struct App {
    agent: Agent,
    socket: OwnedFd,
}

impl App {
    fn start(site: &Site) -> Self {
        let agent = site.start();
        let socket = net::socket(AddressFamily::UNIX, SocketType::SEQPACKET, None).unwrap();
        let address = SocketAddrUnix::new(site.path("app.sock")).unwrap();
        eventually("the agent listens", || net::connect(&socket, &address).is_ok());
        Self { agent, socket }
    }

    /// Sends outputs under `header`, and returns the status once they are judged.
    fn send(&mut self, model: &mut Inspector, count: u64, mut header: Value) -> Value {
        header["scores"] = 2.into();
        let header = header.to_string();
        let start =
            [b"LWSC\x01\0\0\0", &(header.len() as u32).to_le_bytes()[..], header.as_bytes()]
                .concat();
        for _ in 0..count {
            let packet = [&start, model.next().0.map(f32::to_le_bytes).as_flattened()].concat();
            net::send(&self.socket, &packet, SendFlags::empty()).unwrap();
        }
        self.agent.wait_for_more(count)
    }

    fn learn(&mut self, model: &mut Inspector, header: Value) -> Value {
        self.send(model, 3000, header);
        self.agent.status_when("it has learned", |status| status["mode"] == "watching")
    }
}

#[test]
fn an_updated_model_is_a_mismatch_until_it_is_relearned() {
    let site = Site::empty();
    site.configure(&[APP, WATCH].concat());
    let mut app = App::start(&site);
    app.learn(
        &mut Inspector::new(6.0, 0.5),
        json!({"model_id": "v1", "class_names": ["good", "bad"]}),
    );
    let (mut updated, v2) =
        (Inspector::new(2.0, 0.5), json!({"model_id": "v2", "class_names": ["pass", "fail"]}));
    assert_eq!(active(&app.send(&mut updated, 500, v2.clone())), ["input_mismatch"]);
    assert!(site.ctl_refusal("accept --force").contains("relearn"));
    site.ctl("relearn --model-only");
    // The first shows the agent that the classes are new.
    app.send(&mut updated, 1, v2.clone());
    let status = app.learn(&mut updated, v2.clone());
    assert!(status["notes"].to_string().contains("mean confidence was 9"), "{status}");
    app.send(&mut updated, 2000, v2.clone());
    assert_eq!(names(&app.agent.stop()), ["raised input_mismatch", "cleared input_mismatch"]);
    assert_eq!(App::start(&site).send(&mut updated, 500, v2)["seq"], 0, "it holds after a restart");
}

#[test]
fn an_accepted_context_has_its_own_normal() {
    let site = Site::empty();
    site.configure(&[APP, WATCH].concat());
    let mut app = App::start(&site);
    let (mut bolts, mut nuts) = (Inspector::new(8.0, 0.5), Inspector::new(2.0, 0.5));
    app.learn(&mut bolts, json!({"context": "bolts"}));
    assert_eq!(active(&app.send(&mut nuts, 2000, json!({"context": "nuts"}))), ["model_degraded"]);
    site.ctl("accept");
    assert!(active(&app.send(&mut nuts, 2000, json!({"context": "nuts"}))).is_empty());
    assert_eq!(active(&app.send(&mut nuts, 1000, json!({"context": "bolts"}))), ["model_degraded"]);
}

#[test]
fn accuracy_comes_from_the_desk_and_the_class_mix_from_the_site() {
    let site = Site::empty();
    Inspector::new(6.0, 0.5).write(&site, 2000);
    common::json_lines(
        &mut site.command("baseline --logits logits.csv --labels labels.csv -o site.lwb"),
        b"",
    );
    site.configure(&[APP, WATCH].concat());
    let (mut app, mut line) = (App::start(&site), Inspector::new(6.0, 0.01));
    app.learn(&mut line, json!({}));
    let status = app.send(&mut line, 5000, json!({}));
    assert_eq!(status["seq"], 0);
    assert!(status["telemetry"]["estimated_accuracy"].as_f64().unwrap() > 0.9, "{status}");
    app.agent.stop();
    let status = App::start(&site).send(&mut Inspector::new(6.0, 0.4), 3000, json!({}));
    assert_eq!(active(&status), ["label_shift"]);
}

#[test]
fn camera_alerts_carry_on_while_the_model_is_relearned() {
    let mut site = Site::empty();
    Inspector::new(6.0, 0.5).write(&site, 1000);
    site.configure(&[PIPE, WATCH, "logits = 'logits.csv'\nlearn = '1m'"].concat());
    let mut agent = site.start();
    assert_eq!(agent.show(&site.healthy(320))["mode"], "watching");
    site.ctl("relearn --model-only");
    let status = agent.show(&common::Scene::new(2).frames(100));
    assert!(status["mode"] == "learning" && active(&status).len() == 1, "{status}");
}

#[test]
fn learning_starts_over_for_a_new_model_and_says_when_it_is_held_up() {
    let site = Site::empty();
    site.configure(&[APP, WATCH].concat());
    let (mut app, mut model) = (App::start(&site), Inspector::new(6.0, 0.5));
    app.send(&mut model, 2000, json!({"model_id": "v1"}));
    let status = app.send(&mut model, 401, json!({"model_id": "v2", "context": "0"}));
    assert_eq!(status["progress"], 0.1);
    for context in 1..8 {
        app.send(&mut model, 1, json!({"model_id": "v2", "context": context.to_string()}));
    }
    let status = app.send(&mut model, 200, json!({"model_id": "v2", "context": "a ninth"}));
    assert!(status["problems"].to_string().contains("contexts"), "{status}");
    let status = app.send(&mut model, 293, json!({"model_id": "v2", "context": "0"}));
    assert!(status["problems"].is_null() && status["progress"] == 0.2, "{status}");
}
