//! The `acp` provider: any agent that speaks the Agent Client Protocol on its stdin and stdout.
//!
//! The holder keeps those pipes, so the agent outlives the daemon like any other. The message types come from the
//! `agent-client-protocol` crate. Its connection type is not used, since that needs an async runtime.

#[cfg(test)]
mod any_updates;
mod chat;
mod meter;
mod permissions;
mod retries;
mod session;
mod turns;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    os::fd::BorrowedFd,
    time::Instant,
};

use agent_client_protocol::v1::schema::{CancelNotification, PermissionOption, ToolCall};
use serde_json::Value;

use self::{
    chat::{Chat, Typed},
    meter::Meter,
    retries::Retries,
    session::AcpCall,
};
use super::{
    driver::Driver,
    opencode_permission,
    reply::Reply,
    rpc::{self, Calls, Frame, Pipe},
};
use crate::{process::tree::Exit, protocol::Agent, tab::Tab};

#[derive(Default)]
struct OpenTurn {
    /// The id of the delivery that began this turn, until the agent has reacted to it.
    delivery: Option<String>,
    is_cancelled: bool,
    /// A frame of this turn could not be read. `is_in_doubt` adds that no readable one has come since.
    has_gap: bool,
    is_in_doubt: bool,
    /// The tool calls that have not ended, by their ids. A request for permission need not describe its call again.
    tool_calls: BTreeMap<String, ToolCall>,
    retries: Retries,
    /// The error that the agent kept retrying, if the turn was cancelled for that.
    given_up_on: Option<String>,
}

struct Question {
    id: Value,
    what: String,
    options: Vec<PermissionOption>,
}

pub(super) struct Acp {
    talk: Pipe,
    errors: Pipe,
    calls: Calls<AcpCall>,
    chat: Chat,
    session: String,
    /// The ways to log in that the agent offers, by their ids.
    logins: Vec<String>,
    has_tried_login: bool,
    can_load: bool,
    is_ready: bool,
    has_history: bool,
    is_loaded: bool,
    /// The ids of the deliveries that a loaded session holds already, and that must not be sent again.
    replayed: BTreeSet<String>,
    pending: Option<(String, String)>,
    last_delivery: String,
    turn: Option<OpenTurn>,
    reply: Reply,
    /// Open requests for permission. The owner is shown only the first.
    questions: VecDeque<Question>,
    /// The session's total cost so far.
    cost: Option<u64>,
    meter: Meter,
    frames: u64,
}

impl Acp {
    pub fn new(agent: &Agent) -> Self {
        let (talk, errors, calls, chat, replayed, questions) = Default::default();
        Self {
            talk,
            errors,
            calls,
            chat,
            session: agent.session.clone(),
            logins: Vec::new(),
            has_tried_login: false,
            can_load: false,
            is_ready: false,
            has_history: false,
            is_loaded: false,
            replayed,
            pending: None,
            last_delivery: String::new(),
            turn: None,
            reply: Reply::new(agent),
            questions,
            cost: None,
            meter: Meter::default(),
            frames: 0,
        }
    }

    fn handle_line(&mut self, tab: &mut Tab, line: &[u8]) {
        // Agents also print banners and warnings on stdout.
        if !line.trim_ascii_start().starts_with(b"{") {
            tab.note_oddity("a line that is no frame");
            return self.chat.say(tab, &String::from_utf8_lossy(line));
        }
        self.frames += 1;
        match self.calls.read(line) {
            Ok(Frame::Reply(call, result)) => self.handle_reply(tab, call, result).unwrap_or_else(|how| tab.died(how)),
            Ok(Frame::Request { id, method, params }) => self.handle_request(tab, id, &method, params),
            Ok(Frame::Notification { method, params }) if method == "session/update" => self.handle_update(tab, params),
            Ok(Frame::Notification { method, .. }) => tab.note_oddity(&format!("the unknown notification {method}")),
            Err(what) => self.miss_frame(tab, what),
        }
    }
}

impl Driver for Acp {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        let may_refuse_commands = tab.spec.agent.asks || !tab.spec.agent.has_tools;
        opencode_permission::keep_owners_command_rules(&mut tab.spec.environment, may_refuse_commands);
        for (name, value) in retries::LOG_VARIABLES {
            tab.spec.environment.entry(name.into()).or_insert(value.into());
        }
        let (talk, errors) = tab.spawn_piped(&tab.spec.agent.command.clone())?;
        (self.talk, self.errors) = (Pipe::new(talk), Pipe::new(errors));
        self.greet();
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        if id != std::mem::replace(&mut self.last_delivery, id.clone()) {
            self.pending = Some((id, text));
            self.submit(tab);
        }
        Ok(())
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        self.service_pipes(tab);
        tab.died_with(exit);
    }

    fn interrupt(&mut self, _: &mut Tab) {
        if let Some(turn) = &mut self.turn {
            turn.is_cancelled = true;
            self.talk.send(&rpc::notification("session/cancel", CancelNotification::new(self.session.clone())));
            self.questions
                .drain(..)
                .for_each(|question| self.talk.send(&rpc::reply(&question.id, permissions::answer(&[], false))));
        }
    }

    fn permit(&mut self, tab: &mut Tab, question: &str, allows: bool) {
        if let Some(question) = self.questions.pop_front_if(|first| format!("{}", first.id) == question) {
            self.answer(tab, &question, allows);
            self.show_question(tab);
        }
    }

    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        let is_free = self.is_ready && self.turn.is_none();
        match self.chat.press(keys, is_free) {
            Some(Typed::Interrupt) => self.interrupt(tab),
            Some(Typed::Line(text)) => self.prompt(tab, None, text),
            None => self.chat.prompt(tab),
        }
    }

    fn progress_counter(&self, _: &Tab) -> u64 {
        self.frames
    }

    fn wake_at(&self) -> Option<Instant> {
        self.turn.as_ref()?.retries.give_up_at
    }

    fn wake(&mut self, tab: &mut Tab) {
        let Some(turn) = &mut self.turn else { return };
        if let Some(error) = turn.retries.give_up_if_due().filter(|_| !turn.is_cancelled) {
            turn.given_up_on = Some(error);
            self.interrupt(tab);
        }
    }

    fn pipes(&self) -> Vec<(BorrowedFd<'_>, bool)> {
        self.talk.watched().into_iter().chain(self.errors.watched()).collect()
    }

    fn service_pipes(&mut self, tab: &mut Tab) {
        // Frames are read first and handled last, so that an error that was logged before a frame counts before it.
        let lines = self.talk.read_lines();
        let errors = String::from_utf8_lossy(&self.errors.read()).into_owned();
        self.chat.say(tab, &errors);
        self.turn.iter_mut().for_each(|turn| errors.lines().for_each(|line| turn.retries.logged(line, &self.session)));
        for line in lines {
            match line {
                Some(line) => self.handle_line(tab, &line),
                None => self.miss_frame(tab, &format!("a frame of over {} bytes", rpc::LARGEST)),
            }
        }
    }
}
