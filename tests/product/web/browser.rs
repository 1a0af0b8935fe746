//! A real headless Chromium, driven through ChromeDriver. It needs the folder that `.ci/phone` fills.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use base64::Engine;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use serde_json::{Value, json};

use crate::lab::{free_port, list, text, until};

pub const PHONE: (&str, u32, u32) = ("phone", 390, 844);
pub const DESK: (&str, u32, u32) = ("desk", 1280, 800);

pub struct Browser {
    _folder: tempfile::TempDir,
    driver: Child,
    agent: ureq::Agent,
    session: String,
    screen: (&'static str, u32, u32),
}

pub fn tools() -> PathBuf {
    env::var("NIGHTCREW_TEST_PHONE").expect("NIGHTCREW_TEST_PHONE is the folder that .ci/phone fills").into()
}

impl Browser {
    pub fn start(screen: (&'static str, u32, u32)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        // With port 0 it takes one that is free for IPv6, and exits if the same is in use for IPv4.
        let (mut command, port) = (Command::new("chromedriver"), free_port());
        command
            .arg(format!("--port={port}"))
            .env_clear()
            .env("PATH", env::var("PATH").unwrap())
            .env("HOME", folder.path())
            .env("TMPDIR", folder.path());
        let mut driver = command
            .process_group(0)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("chromedriver is installed");
        let lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let mut said = Vec::new();
        assert!(
            lines.inspect(|line| said.push(line.clone())).any(|line| line.contains("started successfully")),
            "{said:?}"
        );
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut browser =
            Self { _folder: folder, driver, agent, session: format!("http://127.0.0.1:{port}/session"), screen };

        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --no-proxy-server";
        let flags: Vec<&str> =
            flags.split(' ').chain(nix::unistd::geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}, "timeouts": {"script": 90_000}});
        let made = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", text(&made["sessionId"]));
        browser.emulate("light");
        browser
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let mut reply = self.agent.post(format!("{}{path}", self.session)).send(body.to_string()).unwrap();
        let value = serde_json::from_reader::<_, Value>(reply.body_mut().as_reader()).unwrap()["value"].take();
        if reply.status() == 200 { Ok(value) } else { Err(value["message"].clone()) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    fn emulate(&self, theme: &str) {
        self.resize(self.screen.2);
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": theme}]}),
        );
    }

    fn resize(&self, height: u32) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": self.screen.1, "height": height, "deviceScaleFactor": 1, "mobile": self.screen == PHONE}),
        );
    }

    pub fn go(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    /// Goes to a path of the site that is open.
    pub fn visit(&self, path: &str) {
        self.go(&format!("{}{path}", text(&self.run("return location.origin"))));
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Value {
        self.call("/execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        let script = json!({"script": format!("return !!({condition})"), "args": []});
        until(condition, || self.try_call("/execute/sync", script.clone()).ok().filter(|holds| *holds == true));
    }

    #[track_caller]
    pub fn wait_for(&self, words: &str) {
        self.wait_until(&format!("document.body.textContent.includes({})", json!(words)));
    }

    /// Waits until the element is there and takes the action, as a person's finger or keys would give it.
    #[track_caller]
    fn act(&self, (using, wanted): (&str, &str), action: &str, body: Value) {
        until(wanted, || {
            let found = self.try_call("/elements", json!({"using": using, "value": wanted})).ok()?;
            let ids = list(&found).iter().map(|element| text(element.as_object().unwrap().values().next().unwrap()));
            ids.zip(list(&found)).find_map(|(id, element)| {
                // The phone's menu would cover an element at the edge.
                self.try_call(
                    "/execute/sync",
                    json!({"script": "arguments[0].scrollIntoView({block: 'center'})", "args": [element]}),
                )
                .ok()?;
                self.try_call(&format!("/element/{id}/{action}"), body.clone()).ok()
            })
        });
    }

    /// Clicks the button, link or summary whose text begins with these words.
    #[track_caller]
    pub fn press(&self, words: &str) {
        let path =
            format!("//*[self::button or self::a or self::summary][starts-with(normalize-space(), {})]", json!(words));
        self.act(("xpath", &path), "click", json!({}));
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(("css selector", selector), "click", json!({}));
    }

    #[track_caller]
    pub fn type_in(&self, selector: &str, keys: &str) {
        self.act(("css selector", selector), "value", json!({"text": keys}));
    }

    /// In both themes: asserts that the page fits the width, has no fault that axe-core finds, and has had no script
    /// error or blocked content. Saves each picture in the folder `screenshots` of [`tools`].
    #[track_caller]
    pub fn inspect(&self, name: &str) {
        let folder = tools().join("screenshots");
        fs::create_dir_all(&folder).unwrap();
        self.run(&fs::read_to_string(tools().join("node_modules/axe-core/axe.min.js")).unwrap());
        for theme in ["dark", "light"] {
            self.emulate(theme);
            let [width, height] = ["Width", "Height"].map(|side| {
                self.run(&format!("return document.documentElement.scroll{side}")).as_u64().unwrap() as u32
            });
            let has_a_dialog = self.run("return !!document.querySelector('dialog[open]')") == true;
            self.resize(height.clamp(self.screen.2, if has_a_dialog { self.screen.2 } else { 2600 }));
            let picture = self.devtools("Page.captureScreenshot", json!({}));
            let picture = base64::engine::general_purpose::STANDARD.decode(text(&picture["data"])).unwrap();
            fs::write(folder.join(format!("{name}-{}-{theme}.png", self.screen.0)), picture).unwrap();
            let faults = self.run("return axe.run({preload: false}).then(all => all.violations.map(each => [each.id, each.nodes[0].html, each.nodes[0].failureSummary]))");
            assert!(width <= self.screen.1 && list(&faults).is_empty(), "{name}, {theme}, {width} px wide: {faults:#}");
        }
        self.emulate("light");
        let log = self.call("/se/log", json!({"type": "browser"}));
        assert!(list(&log).iter().all(|entry| entry["source"] == "network"), "{name}: {log:#}");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "{:?}",
                self.try_call(
                    "/execute/sync",
                    json!({"script": "return location.href + document.body.innerText", "args": []})
                )
            );
        }
        let _ = self.agent.delete(&self.session).call();
        let _ = killpg(Pid::from_raw(self.driver.id() as i32), Signal::SIGKILL);
        let _ = self.driver.wait();
    }
}
