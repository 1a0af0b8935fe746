//! The `codex` provider. Each tab has its own Codex server, and Codex's real interface on its terminal.
//!
//! Messages and facts go through the server's protocol, which reports every way in which a turn ends. The interface is
//! just another client of that server, so neither a dialog nor a half-typed line in it can hold a message back.

#[cfg(test)]
mod any_notifications;
mod launch;
mod notifications;
pub mod owner_flags;
mod session;
mod thread_settings;
mod turns;
mod websocket;

use std::{
    collections::{BTreeSet, VecDeque},
    fs, io,
    os::fd::BorrowedFd,
    path::PathBuf,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use self::{owner_flags::OwnerFlags, session::CodexCall, websocket::ServerSocket};
use super::{
    driver::Driver,
    rpc::{self, Calls, Frame, Pipe},
};
use crate::{
    excerpt::Tail,
    process::tree::Exit,
    protocol::{Fact, Tokens},
    tab::Tab,
    terminal::is_typing,
};

const RETRY: Duration = Duration::from_millis(25);
/// An interface that exits sooner is not started again until someone presses a key.
const SHORT_LIFE: Duration = Duration::from_secs(3);
const ERRORS: usize = 4000;

struct PendingMessage {
    id: String,
    text: String,
    tries: u32,
    is_sent: bool,
}

#[derive(Default)]
pub(super) struct Codex {
    flags: OwnerFlags,
    pipes: [Pipe; 2],
    errors: Option<Tail>,
    socket: Option<PathBuf>,
    link: Option<ServerSocket>,
    calls: Calls<CodexCall>,
    connect_at: Option<Instant>,
    show_at: Option<Instant>,
    shown_since: Option<Instant>,

    thread: String,
    /// The parameters with which a thread is started or resumed.
    thread_settings: Value,
    model: String,
    policy: notifications::AccessPolicy,
    rollout: Option<PathBuf>,
    searched: u64,
    is_ready: bool,
    pending: Option<PendingMessage>,
    last_taken: String,

    turn: Option<String>,
    reply: String,
    /// Commands that have not ended. A completed turn is not over while there are any.
    commands: BTreeSet<String>,
    is_background: bool,
    wants_interrupt: bool,
    /// Open requests for approval, each as its id and a description. The owner is shown only the first.
    questions: VecDeque<(Value, String)>,
    is_waiting: bool,
    total: Option<Tokens>,
    resets_at: Option<i64>,
    frames: u64,
}

impl Codex {
    fn read_link(&mut self, tab: &mut Tab) {
        while let Some(link) = &mut self.link {
            match link.read().map(|bytes| bytes.map(|bytes| self.calls.read(&bytes))) {
                Ok(None) => return,
                Ok(Some(Ok(Frame::Reply(call, result)))) => self.handle_reply(tab, call, result),
                Ok(Some(Ok(Frame::Request { id, method, params }))) => self.handle_request(tab, id, &method, &params),
                Ok(Some(Ok(Frame::Notification { method, params }))) => self.handle_notification(tab, &method, params),
                Ok(Some(Err(what))) => tab.note_oddity(what),
                Err(error) => self.lose_link(tab, &format!("the link to its server broke: {error}")),
            }
        }
    }

    /// Drops the connection after a frame was missed. Reconnecting asks the server for the thread's state.
    fn lose_link(&mut self, tab: &mut Tab, why: &str) {
        tab.note_oddity(why);
        (self.link, self.is_ready, self.connect_at) = (None, false, Some(Instant::now() + RETRY * 20));
        self.pending.iter_mut().for_each(|pending| pending.is_sent = false);
        self.questions.clear();
    }

    fn read_errors(&mut self) {
        for pipe in &mut self.pipes {
            self.errors.get_or_insert_with(|| Tail::new(ERRORS)).push(&String::from_utf8_lossy(&pipe.read()));
        }
    }
}

impl Driver for Codex {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        // These are set when nightcrew itself runs inside Codex, and do not apply to this agent.
        tab.spec.environment.retain(|name, _| name != "CODEX_THREAD_ID" && !name.starts_with("CODEX_SANDBOX"));
        self.flags = OwnerFlags::read(&tab.spec.agent.command, &tab.spec.environment).map_err(io::Error::other)?;
        launch::switch_off_git_upkeep(&mut tab.spec.environment);
        let (talk, errors) = tab.spawn_piped(&launch::server(tab, &self.flags))?;
        self.pipes = [talk, errors].map(Pipe::new);
        (self.thread, self.connect_at) = (tab.spec.agent.session.clone(), Some(Instant::now()));
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        if id != self.last_taken && self.pending.as_ref().is_none_or(|pending| pending.id != id) {
            self.pending = Some(PendingMessage { id, text, tries: 0, is_sent: false });
            self.submit(tab);
        }
        Ok(())
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        self.read_link(tab);
        self.read_errors();
        tab.reset_terminal();
        tab.print(&self.errors.take().map(|mut errors| errors.take()).unwrap_or_default());
        tab.died_with(exit);
    }

    fn interface_exited(&mut self, tab: &mut Tab) {
        if self.shown_since.is_none_or(|since| since.elapsed() > SHORT_LIFE) {
            self.show_at = Some(Instant::now() + RETRY * 8);
        } else {
            tab.drain_output();
            tab.print("\nCodex's interface has exited, and Codex works on without it. Any key starts it again.\n");
        }
    }

    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        match tab.interface {
            Some(_) => tab.type_in(keys),
            None if is_typing(keys) => self.show_interface(tab),
            None => {}
        }
    }

    fn interrupt(&mut self, _: &mut Tab) {
        self.wants_interrupt = self.turn.is_some();
        self.interrupt_if_safe();
    }

    fn permit(&mut self, _: &mut Tab, question: &str, allows: bool) {
        let is_meant = |(id, _): &&(Value, String)| format!("{id}") == question;
        if let Some((id, _)) = self.questions.iter().find(is_meant) {
            self.send(&rpc::reply(id, json!({"decision": if allows { "accept" } else { "decline" }})));
        }
    }

    fn missing_access(&self, _: &Tab) -> Option<String> {
        self.policy.missing_access()
    }

    /// Counts the server's notifications, because the screen keeps moving even while a command hangs.
    fn progress_counter(&self, _: &Tab) -> u64 {
        self.frames
    }

    fn pipes(&self) -> Vec<(BorrowedFd<'_>, bool)> {
        self.pipes.iter().filter_map(Pipe::watched).chain(self.link.iter().map(ServerSocket::watched)).collect()
    }

    fn service_pipes(&mut self, tab: &mut Tab) {
        self.read_errors();
        self.read_link(tab);
    }

    fn wake_at(&self) -> Option<Instant> {
        self.connect_at.into_iter().chain(self.show_at).min()
    }

    fn wake(&mut self, tab: &mut Tab) {
        if self.connect_at.is_some_and(|moment| moment <= Instant::now()) {
            self.connect(tab);
            if self.link.is_none()
                && self.socket.is_some()
                && self.frames > 0
                && !std::mem::replace(&mut self.is_waiting, true)
            {
                tab.record(Fact::Unknown { why: "its server takes no connection".into() });
            }
        }
        if self.show_at.is_some_and(|moment| moment <= Instant::now()) {
            self.show_interface(tab);
        }
    }

    fn finish(&mut self, tab: &mut Tab) {
        self.look_for_receipt(tab);
        // A server that was killed leaves its socket behind.
        self.socket.iter().for_each(|socket| drop(fs::remove_file(socket)));
    }
}
