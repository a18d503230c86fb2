use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::Value;

use crate::common::{json_lines, lenswatch, output};

#[derive(Debug, Default)]
struct Spell {
    /// Each alert that was raised, and its cause.
    raised: BTreeMap<String, Value>,
    accuracy: f64,
}

fn spells(lines: &[Value]) -> BTreeMap<&str, Spell> {
    let (mut spells, mut now) = (BTreeMap::new(), Spell::default());
    for line in lines {
        if line["event"] == "raised" {
            now.raised.insert(line["alert"].as_str().unwrap().into(), line["cause"].clone());
        } else if line["event"] == "accuracy" {
            now.accuracy = line["true_accuracy"].as_f64().unwrap();
            spells.insert(line["spell"].as_str().unwrap(), std::mem::take(&mut now));
        }
    }
    spells
}

#[test]
fn alerts_come_when_the_model_is_really_worse_and_only_then() {
    let folder = tempfile::tempdir().unwrap();
    let mut demo = lenswatch();
    demo.arg("demo").current_dir(&folder).env("HOME", folder.path()).env("TMPDIR", folder.path());
    let lines = json_lines(&mut demo, &[]);
    let spells = spells(&lines);

    for name in ["healthy", "sunlit", "relit", "cleaned"] {
        let spell = &spells[name];
        assert!(spell.accuracy > 0.93 && spell.raised.is_empty(), "{name}: {spell:?}");
    }
    for (name, fault) in [("dark", "too_dark"), ("smeared", "too_blurry")] {
        let spell = &spells[name];
        let expected = [(fault.into(), Value::Null), ("model_degraded".into(), fault.into())];
        assert!(spell.accuracy < 0.8 && spell.raised == expected.into(), "{name}: {spell:?}");
    }
    assert!(lines.iter().all(|line| line["v"] == 1));
    assert_eq!(lines.last().unwrap()["active"], serde_json::json!([]));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0, "it left files behind");
}

#[test]
fn the_text_is_plain_in_a_pipe_and_tells_the_story_in_order() {
    let output = output(lenswatch().args(["demo", "--seed", "2"]), &[]);
    assert!(output.status.success());
    let text = String::from_utf8(output.stdout).unwrap();
    let mut rest = text.as_str();
    for words in [
        "No alert",
        "RAISED  too_dark",
        "cleared too_dark",
        "RAISED  too_blurry",
        "no alert is active",
    ] {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words:?} in\n{text}")).1;
    }
    assert!(!text.contains('\x1b'));
}

#[test]
fn the_simulated_fleet_is_served_where_it_says() {
    let mut command = lenswatch();
    command.args(["demo", "--fleet", "--listen", "127.0.0.1:0"]).stdout(Stdio::piped());
    let mut demo = command.spawn().unwrap();
    let mut fetch = || -> Option<String> {
        let line = BufReader::new(demo.stdout.take()?).lines().next()?.ok()?;
        let address = line.split('/').nth(2)?;
        let mut stream = TcpStream::connect(address).ok()?;
        write!(stream, "GET /metrics HTTP/1.0\r\nHost: {address}\r\n\r\n").ok()?;
        let mut page = String::new();
        stream.read_to_string(&mut page).ok().map(|_| page)
    };
    let page = fetch();
    demo.kill().unwrap();
    demo.wait().unwrap();
    assert!(page.as_ref().is_some_and(|page| page.contains("device=\"")), "{page:?}");
}
