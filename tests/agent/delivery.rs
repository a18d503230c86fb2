//! What reaches the broker, whatever the broker does.

use std::time::{Duration, Instant};

use lenswatch::demo::start_broker;
use lenswatch::message::{EventMessage, Payload};
use rumqttc::QoS;
use serde_json::Value;

use crate::mock::{Manner, Mock};
use crate::network::{self, Subscriber};
use crate::site::{Site, active, eventually, id, names};

const INCIDENT: [&str; 2] = ["raised too_dark", "cleared too_dark"];

fn site_with(manner: Manner, more: &str) -> (Site, Mock) {
    let mock = Mock::start(manner);
    (Site::new(&(mock.setting() + more)), mock)
}

#[test]
fn a_replay_publishes_what_it_prints_on_the_four_topics() {
    let (mut site, mock) = site_with(Manner::Polite, "");
    let frames = [site.incident(), site.dark(40)].concat();
    let mut printed = site.replay(&frames);
    let summary = printed.pop().unwrap();
    assert_eq!(
        summary,
        serde_json::json!({"v":1,"event":"summary","frames":140,"active":["too_dark"]})
    );
    assert_eq!(printed.iter().map(id).collect::<Vec<_>>(), [(1, 1), (1, 2), (1, 3)]);
    assert_eq!(mock.json("lenswatch/gate/events"), printed);
    assert!(mock.on("/events").iter().all(|event| event.qos == QoS::AtLeastOnce && !event.retain));

    let state: Value = mock.retained("lenswatch/gate/state").unwrap().parse().unwrap();
    assert_eq!((&state["mode"], &state["active"][0]), (&"watching".into(), &printed[2]));
    assert_eq!(mock.retained("lenswatch/gate/status").unwrap(), "offline");
    let telemetry = mock.json("lenswatch/gate/telemetry").pop().unwrap();
    assert!(telemetry.as_object().unwrap().values().all(Value::is_number));
    assert_eq!((&telemetry["frames"], &telemetry["active_alerts"]), (&140.into(), &1.into()));
}

#[test]
fn compact_payloads_are_published_while_json_is_printed() {
    let (mut site, mock) = site_with(Manner::Polite, "payload = 'compact'");
    let frames = site.incident();
    assert_eq!(names(&site.replay(&frames)), INCIDENT);
    let payload = &mock.on("/events")[0].payload;
    assert!(payload.len() <= 32);
    assert_eq!(EventMessage::decode(payload, "gate").unwrap().alert.name(), "too_dark");
}

#[test]
fn an_unacknowledged_event_is_sent_again_with_the_same_id() {
    let (mut site, mock) = site_with(Manner::ClosesOnAnEvent, "");
    let mut agent = site.start();
    agent.show(&site.incident());
    eventually("the event is sent twice", || mock.on("/events").len() >= 2);
    mock.seen().manner = Manner::Polite;
    agent.status_when("the outbox drains", |status| status["telemetry"]["outbox_depth"] == 0);
    let mut events = mock.json("/events");
    events.dedup();
    assert_eq!(events, agent.stop()[..2]);
}

#[test]
fn a_hung_broker_stalls_nothing_and_the_bounded_outbox_says_what_it_shed() {
    let more = "outbox_events = 10\ntelemetry = '1ms'\nalerts.too_dark.hold = '2 frames'";
    let (mut site, mock) = site_with(Manner::NeverAnswers, more);
    let mut agent = site.start();
    let flicker = [site.dark(4), site.healthy(8)].concat();
    (0..500).for_each(|_| agent.write(&flicker));
    let status = agent.wait_for_more(6000);
    let figure = |name: &str| status["telemetry"][name].as_u64().unwrap();
    assert_eq!((figure("outbox_depth"), figure("shed_events")), (10, 990));
    assert!(
        figure("shed_telemetry") > 0 && status["problems"][0].as_str().unwrap().contains("990")
    );
    mock.seen().manner = Manner::Polite;
    mock.restart();
    eventually("the newest arrive", || mock.on("/events").len() == 10);
    assert_eq!(
        mock.json("/events").iter().map(|event| id(event).1).collect::<Vec<_>>(),
        Vec::from_iter(991..=1000)
    );
}

#[test]
fn a_large_retained_message_causes_no_loop_of_reconnections() {
    for (size, connections) in [(11 << 10, 1), (1 << 20, 2)] {
        let (mut site, mock) = site_with(Manner::Retains(size), "[home_assistant]");
        let mut agent = site.start();
        eventually("it has greeted the broker", || {
            mock.seen().logins.len() == connections && mock.retained("/too_dark/config").is_some()
        });
        agent.show(&site.incident());
        eventually("the events arrive", || names(&mock.json("/events")) == INCIDENT);
        assert_eq!(mock.seen().logins.len(), connections);
    }
}

#[test]
fn a_broker_that_keeps_closing_is_tried_ever_more_rarely() {
    for manner in [Manner::ClosesAtOnce, Manner::ClosesAfterConnAck] {
        let (site, mock) = site_with(manner, "");
        let began = Instant::now();
        let agent = site.start();
        eventually("it tries four times", || mock.seen().connections.len() >= 4);
        // The least that three waits come to. A slow machine only adds to it.
        assert!(began.elapsed() >= Duration::from_millis(1750));
        assert!(agent.log().contains("(try 2)") && !agent.log().contains("(try 3)"));
    }
}

#[test]
fn two_agents_with_one_id_are_told_so() {
    let setting = format!("mqtt = 'mqtt://{}'", start_broker().unwrap());
    let sites = [Site::new(&setting), Site::new(&setting)];
    let agents = sites.each_ref().map(Site::start);
    eventually("one is told", || {
        agents.iter().any(|agent| agent.log().contains("duplicate client id"))
    });
}

#[test]
fn default_names_are_stable_and_differ_between_cameras() {
    let (site, mock) = site_with(Manner::Polite, "");
    for camera in ["a.rgb", "b.rgb", "a.rgb"] {
        std::fs::write(site.path(camera), crate::common::Scene::new(1).frames(3)).unwrap();
        let words = format!(
            "run {camera} --raw 160x120:rgb24 -b site.lwb --mqtt mqtt://127.0.0.1:{}",
            mock.port
        );
        crate::common::json_lines(&mut site.command(&words), b"");
    }
    let ids: Vec<_> = mock.seen().logins.iter().map(|login| login.client_id.clone()).collect();
    assert!(ids[0] == ids[2] && ids[0] != ids[1], "{ids:?}");
    assert_eq!(mock.json("/state").last().unwrap()["boot"], 2, "the default state folder persists");
}

#[test]
fn all_that_is_retained_is_sent_again_on_each_connect_and_when_home_assistant_starts() {
    let (mut site, mock) = site_with(Manner::Polite, "[home_assistant]");
    let mut agent = site.start();
    agent.show(&site.dark(40));
    let is_restored = || {
        let state = mock.retained("gate/state").map(|text| text.parse::<Value>().unwrap());
        state.is_some_and(|state| active(&state) == ["too_dark"])
            && mock.retained("gate/status").is_some_and(|status| status == "online")
            && mock.retained("/too_dark/config").is_some()
    };
    // Home Assistant's part of the greeting ends with the status once more.
    let is_greeted = || is_restored() && mock.on("gate/status").len() == 2;
    eventually("all is retained", is_greeted);
    mock.restart();
    eventually("all is retained again", is_greeted);
    mock.seen().messages.clear();
    mock.publish("homeassistant/status", "online");
    eventually("discovery is sent again", || mock.retained("/too_dark/config").is_some());
    let will = mock.seen().logins[0].last_will.clone().unwrap();
    assert!(will.retain && will.message == "offline" && will.topic == "lenswatch/gate/status");
}

#[test]
fn a_thin_edge_alarm_is_retained_until_a_later_run_sees_health() {
    let (mut site, mock) = site_with(Manner::Polite, "[thin_edge]");
    let alarm = || mock.retained("///a/lenswatch_gate_too_dark");
    let (dark, healthy) = (site.dark(40), site.healthy(60));
    site.replay(&dark);
    assert!(alarm().unwrap().contains("major"));
    site.replay(&dark);
    assert!(alarm().is_some());
    site.replay(&healthy);
    assert_eq!(alarm(), None);
}

#[test]
fn a_killed_agent_leaves_its_last_will() {
    let broker = start_broker().unwrap();
    let subscriber = Subscriber::start(broker.port());
    let site = Site::new(&format!("mqtt = 'mqtt://{broker}'"));
    let agent = site.start();
    eventually("it is online", || subscriber.on("/status") == ["online"]);
    agent.kill();
    eventually("it is offline", || subscriber.on("/status") == ["online", "offline"]);
}

#[test]
fn nothing_is_lost_over_200_kills_and_a_link_that_is_cut() {
    network::nothing_is_lost(start_broker().unwrap().port(), 200);
}

#[test]
fn a_password_reaches_the_broker_but_no_log() {
    let (site, mock) = site_with(Manner::RefusesTheLogin, "mqtt.username = 'ann'");
    std::fs::write(site.path("word"), "from a file\r\n").unwrap();
    for (flag, password) in
        [("", "from the environment"), ("--mqtt-password-file word", "from a file")]
    {
        let mut command = site.command(&format!("run -v --json -c run.toml {flag}"));
        let agent = site.spawn(command.env("LENSWATCH_MQTT_PASSWORD", "from the environment"));
        eventually("the refusal is logged", || agent.log().contains("--mqtt-username"));
        assert_eq!(
            mock.seen().logins.last().unwrap().login,
            Some(rumqttc::Login::new("ann", password))
        );
        assert!(!agent.log().contains(password));
    }
}
