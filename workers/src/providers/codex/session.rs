//! The Codex handshake: connecting to the server, resuming or starting a thread, and attaching Codex's interface to it.

use std::{fs, time::Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Codex, RETRY, launch,
    notifications::{AccessPolicy, Thread},
    thread_settings,
    websocket::ServerSocket,
};
use crate::{
    protocol::{Fact, TurnEnd},
    providers::rpc::{self, Failure},
    tab::Tab,
};

const NO_LOGIN: &str =
    "Codex's login. Run codex login in a terminal of your own, and then restart this tab by its notice.";

#[derive(Clone, Copy, Debug)]
pub(super) enum CodexCall {
    Initialize,
    Account,
    Config,
    Resume,
    Start,
    Name,
    Turn,
    Interrupt,
}

#[derive(Deserialize)]
struct Opened {
    thread: Thread,
    model: String,
    #[serde(flatten)]
    policy: AccessPolicy,
}

impl Codex {
    pub(super) fn call(&mut self, purpose: CodexCall, method: &str, params: Value) {
        let frame = self.calls.request(purpose, method, params);
        self.send(&frame);
    }

    pub(super) fn send(&mut self, frame: &Value) {
        self.link.iter_mut().for_each(|link| link.send(frame));
    }

    pub(super) fn connect(&mut self, tab: &mut Tab) {
        let socket = fs::canonicalize(launch::socket(tab)).ok().or(self.socket.clone());
        let stream = socket.as_ref().and_then(|socket| tab.connect_to_program(socket).ok());
        if stream.is_some() {
            self.socket = socket;
        }
        self.link = stream.and_then(|stream| ServerSocket::over(stream).ok());
        self.connect_at = self.link.is_none().then(|| Instant::now() + RETRY);
        let client = json!({"name": "nightcrew", "version": env!("CARGO_PKG_VERSION")});
        self.calls = Default::default();
        self.call(CodexCall::Initialize, "initialize", json!({"clientInfo": client}));
    }

    pub(super) fn handle_reply(&mut self, tab: &mut Tab, call: CodexCall, result: Result<Value, Failure>) {
        match (call, result) {
            (CodexCall::Initialize, Ok(_)) => {
                self.send(&rpc::notification("initialized", json!({})));
                self.call(CodexCall::Account, "account/read", json!({}));
            }
            (CodexCall::Account, Ok(account))
                if account["requiresOpenaiAuth"] == true && account["account"].is_null() =>
            {
                tab.print("Codex is not logged in.\n");
                tab.record(Fact::Waiting { what: NO_LOGIN.into() });
            }
            (CodexCall::Account, _) => self.call(CodexCall::Config, "config/read", json!({"cwd": tab.spec.folder})),
            (CodexCall::Config, Ok(owners)) => {
                self.thread_settings =
                    thread_settings::parameters(&tab.spec, tab.sandbox.is_some(), &owners, &self.flags.folders);
                if tab.spec.agent.has_past || self.rollout.is_some() {
                    self.resume_thread(tab);
                } else {
                    self.begin_thread();
                }
            }
            (CodexCall::Resume, Err(failure)) if failure.message.contains("no rollout") => self.begin_thread(),
            (CodexCall::Resume | CodexCall::Start, Ok(opened)) => match serde_json::from_value(opened) {
                Ok(opened) => self.opened(tab, opened),
                Err(error) => tab.died(format!("opened its thread with an answer that cannot be read: {error}")),
            },
            (CodexCall::Name, _) => self.get_ready(tab),
            (CodexCall::Turn, Ok(_)) | (CodexCall::Interrupt, _) => {}
            (_, Err(failure)) => tab.died(format!("refused a request ({call:?}): {:.600}", failure.message)),
        }
    }

    fn resume_thread(&mut self, tab: &Tab) {
        let mut params = self.thread_settings.clone();
        params["threadId"] = json!(self.thread);
        params["excludeTurns"] = json!(true);
        params["cwd"] = json!(tab.spec.folder);
        self.call(CodexCall::Resume, "thread/resume", params);
    }

    /// Names no folder, because Codex would then mark the repository as trusted in the owner's config.
    pub(super) fn begin_thread(&mut self) {
        self.is_ready = false;
        let mut params = self.thread_settings.clone();
        params["model"] = json!(Some(&self.model).filter(|model| !model.is_empty()));
        self.call(CodexCall::Start, "thread/start", params);
    }

    fn opened(&mut self, tab: &mut Tab, Opened { thread, model, policy }: Opened) {
        (self.rollout, self.model, self.policy) = (thread.path, model, policy);
        if thread.id != self.thread {
            (self.thread, self.total, self.searched) = (thread.id, None, 0);
            tab.record(Fact::SessionChanged { session: self.thread.clone() });
            self.dismiss_interface(tab);
            // Codex saves a thread once it has a name, and only then can the interface attach to it.
            let name = ["NIGHTCREW_TEAM", "NIGHTCREW_TAB"]
                .map(|name| tab.spec.environment.get(name).cloned().unwrap_or_default());
            return self.call(
                CodexCall::Name,
                "thread/name/set",
                json!({"threadId": self.thread, "name": name.join(" ")}),
            );
        }
        match (thread.status.kind.as_str(), &self.turn) {
            ("active", Some(_)) => {
                self.is_ready = true;
                tab.record(Fact::Working);
            }
            (_, Some(_)) => {
                self.end_turn(tab, TurnEnd::Failed, "its turn ended while nightcrew could not hear it".into());
                self.get_ready(tab);
            }
            _ => self.get_ready(tab),
        }
    }

    fn get_ready(&mut self, tab: &mut Tab) {
        self.is_ready = true;
        tab.record(Fact::Ready);
        self.show_interface(tab);
        self.submit(tab);
    }

    pub(super) fn show_interface(&mut self, tab: &mut Tab) {
        self.show_at = None;
        if let Some(socket) = self.socket.as_ref().filter(|_| tab.interface.is_none() && self.is_ready) {
            self.shown_since = Some(Instant::now());
            if let Err(error) = tab.spawn_interface(&launch::interface(&self.flags, socket, &self.thread)) {
                tab.print(&format!("Codex's interface cannot be started: {error}\n"));
            }
        }
    }

    /// Ends the interface. Its exit makes the driver start a new one, on the current thread.
    fn dismiss_interface(&mut self, tab: &Tab) {
        self.shown_since = None;
        if let Some(pid) = tab.interface.and_then(|pid| i32::try_from(pid).ok()) {
            let _ = nix::sys::signal::killpg(nix::unistd::Pid::from_raw(pid), nix::sys::signal::Signal::SIGTERM);
        }
    }
}
