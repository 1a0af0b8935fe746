//! A real ntfy server on loopback for one test, and a phone that reads its topic and taps its buttons.

use std::{
    fs,
    net::TcpStream,
    process::{Child, Command, Stdio},
};

use serde_json::Value;

use crate::{
    lab::{list, text, until},
    web::{browser::tools, visitor::own_port},
};

pub const TOKEN: &str = "tk_0123456789abcdefghijklmnopqrs";

pub struct Ntfy {
    folder: tempfile::TempDir,
    server: Option<Child>,
    listen: String,
    agent: ureq::Agent,
    pub topic: String,
    token: Option<&'static str>,
}

impl Ntfy {
    pub fn start() -> Self {
        Self::with("", None)
    }

    /// Only the token may do anything, besides what `access` allows.
    pub fn closed(access: &str) -> Self {
        // The hash is well-formed, and of no password.
        let user = format!("crew:$2a$10${}:user", "a".repeat(53));
        let settings = format!(
            "auth-file: users.db\nauth-default-access: deny-all\nauth-users: ['{user}']\nauth-tokens: ['crew:{TOKEN}']\nauth-access: ['crew:*:rw', {access}]"
        );
        Self::with(&settings, Some(TOKEN))
    }

    fn with(settings: &str, token: Option<&'static str>) -> Self {
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let mut ntfy = Self {
            folder: tempfile::tempdir().unwrap(),
            server: None,
            listen: own_port(),
            agent,
            topic: "notices".into(),
            token,
        };
        ntfy.run(settings);
        ntfy
    }

    /// Starts it again, with its messages. Unless `settings` has a limit, the phone's polling is not limited.
    pub fn run(&mut self, settings: &str) {
        self.stop();
        let limit = if settings.contains("limit") { "" } else { "visitor-request-limit-burst: 1000000" };
        let all = format!(
            "base-url: {}\nlisten-http: {}\ncache-file: cache.db\nweb-root: disable\n{limit}\n{settings}\n",
            self.url(),
            self.listen
        );
        fs::write(self.folder.path().join("server.yml"), all).unwrap();
        let mut command = Command::new(tools().join("ntfy/bin/ntfy"));
        command
            .args(["serve", "--config", "server.yml", "--log-level", "warn"])
            .current_dir(self.folder.path())
            .env_clear()
            .stdin(Stdio::null());
        self.server = Some(command.spawn().unwrap());
        until("ntfy listens", || TcpStream::connect(&self.listen).ok());
    }

    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().and_then(|()| server.wait()).unwrap();
        }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.listen)
    }

    pub fn table(&self) -> String {
        format!("[ntfy]\nurl = \"{}/{}\"", self.url(), self.topic)
    }

    /// Everything that was ever published or cleared.
    pub fn log(&self) -> Vec<Value> {
        let request = self.agent.get(format!("{}/{}/json?poll=1&since=all", self.url(), self.topic));
        let mut reply = self
            .token
            .iter()
            .fold(request, |request, token| request.header("authorization", format!("Bearer {token}")))
            .call()
            .unwrap();
        assert_eq!(reply.status(), 200);
        reply.body_mut().read_to_string().unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The notifications that a phone shows now.
    pub fn shown(&self) -> Vec<Value> {
        let mut shown: Vec<Value> = Vec::new();
        for entry in self.log() {
            shown.retain(|old| old["sequence_id"] != entry["sequence_id"]);
            shown.extend(Some(entry).filter(|entry| entry["event"] == "message"));
        }
        shown
    }

    #[track_caller]
    pub fn showing(&self, words: &str) -> Value {
        until(words, || {
            self.shown()
                .into_iter()
                .rfind(|each| format!("{}\n{}", text(&each["title"]), text(&each["message"])).contains(words))
        })
    }

    #[track_caller]
    pub fn await_cleared(&self, notification: &Value) {
        until("it is cleared", || {
            self.shown().iter().all(|each| each["sequence_id"] != notification["sequence_id"]).then_some(())
        });
    }

    /// Does what the app does with that button.
    #[track_caller]
    pub fn tap(&self, notification: &Value, label: &str) {
        let button = list(&notification["actions"])
            .iter()
            .find(|button| button["label"] == label)
            .unwrap_or_else(|| panic!("no {label}: {notification}"));
        assert!(button["action"] == "http" && button["headers"].is_null(), "{button}");
        self.post(text(&button["url"]), text(&button["body"]));
    }

    pub fn post(&self, url: &str, body: &str) {
        assert_eq!(self.agent.post(url).send(body).unwrap().status(), 200);
    }
}

impl Drop for Ntfy {
    fn drop(&mut self) {
        self.stop();
    }
}

pub fn labels(notification: &Value) -> Vec<&str> {
    notification["actions"].as_array().into_iter().flatten().map(|button| text(&button["label"])).collect()
}

pub fn sounds(notification: &Value) -> bool {
    notification["priority"].as_u64().unwrap_or(3) >= 3
}
