//! Headless Chromium, driven through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Process, until};

pub struct Browser {
    process: Process,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    /// What the page threw, and what the browser refused it.
    pub errors: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(address: SocketAddr) -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        // Chromium reads descriptor 3 and writes descriptor 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"]);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--no-proxy-server",
        ]);
        command.args(["--disable-background-networking", "--disable-dev-shm-usage"]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        command.arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = Process::start(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let answers = BufReader::new(process.0.stdout.take().unwrap());
        let mut browser =
            Self { process, answers, session: None, errors: Vec::new(), _profile: profile };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.call("Log.enable", json!({}));
        browser.call("Page.navigate", json!({"url": format!("http://{address}/")}));
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        let pipe = self.process.0.stdin.as_mut().unwrap();
        pipe.write_all(format!("{request}\0").as_bytes()).unwrap();
        loop {
            let bytes = (&mut self.answers).split(0).next().expect("chromium has ended").unwrap();
            let mut answer: Value = serde_json::from_slice(&bytes).unwrap();
            if answer["id"] == 1 {
                return answer["result"].take();
            }
            if answer["method"] == "Runtime.exceptionThrown"
                || answer["params"]["entry"]["level"] == "error"
            {
                self.errors.push(answer);
            }
        }
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true});
        self.call("Runtime.evaluate", params)["result"]["value"].take()
    }

    /// Waits until the first element that matches is in sight and shows this text.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, text: &str) {
        let element = format!("document.querySelector({})", json!(selector));
        let shows =
            format!("{element}.checkVisibility() && {element}.innerText.includes({})", json!(text));
        until(|| self.evaluate(&shows) == true);
    }

    pub fn count(&mut self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll({}).length", json!(selector)))
    }

    pub fn click(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({}).click()", json!(selector)));
    }

    pub fn search(&mut self, text: &str) {
        self.evaluate("document.getElementById('search').select()");
        self.call("Input.insertText", json!({"text": text}));
    }
}
