//! The turns of Codex's thread: starting one with a message, and recording what happens in it.

use serde_json::{Value, json};

use super::{
    Codex,
    notifications::{Item, Notification, TokenUsage, Turn},
    session::CodexCall,
};
use crate::{
    protocol::{Fact, Tokens, TurnEnd},
    providers::{limit_reset, reply, transcript::scan},
    tab::Tab,
};

/// How many turns may end without taking their message before the launch is given up.
const TRIES: u32 = 3;

impl Codex {
    pub(super) fn submit(&mut self, tab: &mut Tab) {
        if !self.is_ready || self.turn.is_some() {
            return;
        }
        self.look_for_receipt(tab);
        let Some(pending) = self.pending.as_mut().filter(|pending| !pending.is_sent) else { return };
        (pending.tries, pending.is_sent) = (pending.tries + 1, true);
        if pending.tries > TRIES {
            return tab.died(format!("did not take its message in {TRIES} turns"));
        }
        let input = json!([{"type": "text", "text": pending.text}]);
        let params = json!({"threadId": self.thread, "clientUserMessageId": pending.id, "input": input});
        self.call(CodexCall::Turn, "turn/start", params);
    }

    /// Looks for the pending message in the rollout. An earlier launch may have saved it and died before recording
    /// that.
    pub(super) fn look_for_receipt(&mut self, tab: &mut Tab) {
        let (Some(pending), Some(rollout)) = (&self.pending, &self.rollout) else { return };
        let holds_it = |line: &[u8]| String::from_utf8_lossy(line).contains(&pending.id);
        if scan(rollout, &mut self.searched, holds_it).unwrap_or(false) {
            self.confirm(tab);
        }
    }

    fn confirm(&mut self, tab: &mut Tab) {
        if let Some(pending) = self.pending.take() {
            self.last_taken.clone_from(&pending.id);
            tab.record(Fact::Taken { delivery: pending.id });
        }
    }

    pub(super) fn interrupt_if_safe(&mut self) {
        if self.pending.as_ref().is_none_or(|pending| !pending.is_sent) && std::mem::take(&mut self.wants_interrupt) {
            self.call(CodexCall::Interrupt, "turn/interrupt", json!({"threadId": self.thread, "turnId": self.turn}));
        }
    }

    pub(super) fn handle_notification(&mut self, tab: &mut Tab, method: &str, params: Value) {
        // Codex's subagents and its title generator have threads of their own.
        let is_foreign = params["threadId"].as_str().is_some_and(|thread| thread != self.thread);
        self.frames += 1;
        match serde_json::from_value::<Notification>(json!({"method": method, "params": params})) {
            Ok(Notification::Usage { token_usage }) if is_foreign => {
                tab.record(Fact::Used { tokens: Some(token_usage.last.into()), cost: None })
            }
            Ok(_) if is_foreign => {}
            Ok(notification) => self.follow(tab, notification),
            Err(error) if error.to_string().starts_with("unknown variant") => {
                tab.note_oddity(&format!("{method}, which is not followed"))
            }
            Err(_) if is_foreign || !method.starts_with("turn/") => {
                tab.note_oddity(&format!("a {method} that cannot be read"))
            }
            Err(_) => {
                tab.record(Fact::Unknown { why: format!("it sent a {method} that cannot be read") });
                self.lose_link(tab, &format!("a {method} that cannot be read"));
            }
        }
    }

    fn follow(&mut self, tab: &mut Tab, notification: Notification) {
        match notification {
            Notification::TurnStarted { turn } => {
                (self.turn, self.reply, self.is_background) = (Some(turn.id), String::new(), false);
                tab.record(Fact::TurnStarted);
            }
            Notification::TurnCompleted { turn } if self.turn.as_ref() == Some(&turn.id) => self.completed(tab, &turn),
            Notification::ItemStarted { item: Item::CommandExecution { id } } => drop(self.commands.insert(id)),
            Notification::ItemCompleted { item } => self.item_done(tab, item),
            Notification::Usage { token_usage } => self.count(tab, &token_usage),
            Notification::Allowance { rate_limits } => self.resets_at = rate_limits.resets_at(),
            Notification::Settings { thread_settings } => {
                self.policy = thread_settings.policy;
                if thread_settings.model != self.model {
                    self.model.clone_from(&thread_settings.model);
                    tab.record(Fact::ModelChanged { model: thread_settings.model });
                }
            }
            Notification::Status { status } if self.turn.is_some() => self.wait_or_work(tab, &status.active_flags),
            Notification::Resolved { request_id } => self.resolved(tab, &request_id),
            // The owner has cleared the conversation. The interface's new thread lacks this launch's settings, so
            // another is started.
            Notification::ThreadStarted { thread }
                if self.is_ready
                    && self.turn.is_none()
                    && thread.id != self.thread
                    && !thread.ephemeral
                    && thread.thread_source == Some(json!("user")) =>
            {
                self.begin_thread();
            }
            _ => {}
        }
    }

    fn item_done(&mut self, tab: &mut Tab, item: Item) {
        match item {
            Item::UserMessage { client_id } => {
                match self.pending.as_ref().is_some_and(|pending| client_id.as_ref() == Some(&pending.id)) {
                    true => self.confirm(tab),
                    // Any program of the owner's can connect to the server, so a sealed tab interrupts a turn that it
                    // did not start.
                    false => self.wants_interrupt |= tab.spec.agent.is_sealed,
                }
                self.interrupt_if_safe();
            }
            Item::AgentMessage { text } => self.reply = reply::bounded(&text),
            Item::CommandExecution { id } => {
                self.commands.remove(&id);
                if self.is_background && self.commands.is_empty() {
                    self.end_turn(tab, TurnEnd::Completed, self.reply.clone());
                }
            }
            Item::ContextCompaction => tab.record(Fact::Compacted),
            Item::Other => {}
        }
    }

    /// Records new usage. A resumed thread's first total includes earlier launches, so only its last part counts.
    fn count(&mut self, tab: &mut Tab, usage: &TokenUsage) {
        let total = Tokens::from(usage.total);
        let new = match self.total.replace(total) {
            Some(before) => total.since(before),
            None if self.turn.is_some() => usage.last.into(),
            None => return,
        };
        if new != Tokens::default() {
            tab.record(Fact::Used { tokens: Some(new), cost: None });
        }
    }

    fn completed(&mut self, tab: &mut Tab, turn: &Turn) {
        let (end, said) =
            (turn.end(), turn.error.as_ref().map_or(self.reply.clone(), |error| reply::bounded(&error.message)));
        self.look_for_receipt(tab);
        if end == TurnEnd::Limited {
            limit_reset::record(tab, &said, self.resets_at);
        }
        // A turn can fail before it saves its message, as when it compacts first. The host then sends it again, after
        // its wait for the provider.
        if end.is_provider_trouble() && self.pending.as_ref().is_some_and(|pending| pending.is_sent) {
            self.confirm(tab);
            tab.record(Fact::Dropped);
        }
        if end == TurnEnd::Completed && !self.commands.is_empty() {
            (self.turn, self.is_background) = (None, true);
            tab.record(Fact::Background);
        } else {
            self.end_turn(tab, end, said);
        }
        self.pending.iter_mut().for_each(|pending| pending.is_sent = false);
        self.submit(tab);
    }

    pub(super) fn end_turn(&mut self, tab: &mut Tab, end: TurnEnd, reply: String) {
        (self.turn, self.is_background, self.is_waiting, self.wants_interrupt) = (None, false, false, false);
        self.commands.clear();
        self.questions.clear();
        tab.record(Fact::TurnEnded { end, reply });
    }

    fn wait_or_work(&mut self, tab: &mut Tab, flags: &[String]) {
        // Approvals are left out here, because each comes as a request of its own.
        let is_waiting = flags.iter().any(|flag| flag != "waitingOnApproval");
        if std::mem::replace(&mut self.is_waiting, is_waiting) != is_waiting && self.questions.is_empty() {
            tab.record(if is_waiting { Fact::Waiting { what: "a question of Codex's".into() } } else { Fact::Working });
        }
    }

    /// Handles a request from the server. The interface gets the same request, and an answer from either counts.
    pub(super) fn handle_request(&mut self, tab: &mut Tab, id: Value, method: &str, params: &Value) {
        let reason = params["reason"].as_str().unwrap_or_default();
        let what = match method {
            "item/commandExecution/requestApproval" => {
                format!("Run {}\n{reason}", params["command"].as_str().unwrap_or("a command"))
            }
            "item/fileChange/requestApproval" => {
                format!("Change files outside its sandbox; its terminal shows which.\n{reason}")
            }
            _ if self.turn.is_some() && params["threadId"].is_string() => {
                self.is_waiting = true;
                return tab.record(Fact::Waiting { what: format!("a dialog ({method:.80})") });
            }
            _ => return tab.note_oddity(&format!("the request {method}, which is left to its interface")),
        };
        self.questions.push_back((id, what));
        if self.questions.len() == 1 {
            self.show_question(tab);
        }
    }

    fn show_question(&self, tab: &mut Tab) {
        let question = self
            .questions
            .front()
            .map(|(id, what)| Fact::Asks { question: id.to_string(), what: reply::bounded(what) });
        tab.record(question.unwrap_or(Fact::Working));
    }

    fn resolved(&mut self, tab: &mut Tab, id: &Value) {
        let was_shown = self.questions.front().map_or(std::mem::take(&mut self.is_waiting), |(first, _)| first == id);
        self.questions.retain(|(open, _)| open != id);
        if was_shown && self.turn.is_some() {
            self.show_question(tab);
        }
    }
}
