//! Tells from Claude Code's hooks and its status file when a turn starts, ends, is interrupted or waits at a dialog.

use std::time::{Duration, Instant};

use super::{
    Claude, LATER, SOON, Stage,
    hook::{self, Hook},
    state_files::Status,
};
use crate::{
    protocol::{Fact, TurnEnd},
    providers::{limit_reset, reply},
    tab::Tab,
};

/// How long the status must say idle, with no hook, before a turn counts as interrupted.
const HOOK_GRACE: Duration = Duration::from_secs(2);

impl Claude {
    pub(super) fn enter(&mut self, tab: &mut Tab, stage: Stage, fact: Fact) {
        self.wants_interrupt &= stage == Stage::Working;
        (self.stage, self.in_dialog, self.idle_since) = (stage, false, None);
        tab.record(fact);
    }

    pub(super) fn session_started(&mut self, tab: &mut Tab, hook: Hook, source: &str) {
        self.meter.read_tokens(tab, self.outbox.transcript());
        self.meter.skip_past(&hook.transcript_path);
        self.outbox.connect(hook.inbox, hook.transcript_path);
        if hook.session_id != self.session {
            self.session.clone_from(&hook.session_id);
            tab.record(Fact::SessionChanged { session: hook.session_id });
        } else if source == "compact" {
            tab.record(Fact::Compacted);
        }
        if self.stage == Stage::Starting {
            self.pid = hook.pid.or(tab.program.and_then(|pid| pid.try_into().ok()));
            self.pid.into_iter().for_each(|pid| tab.record(Fact::Process { pid: pid.unsigned_abs() }));
            self.enter(tab, Stage::Idle, Fact::Ready);
        }
    }

    /// Returns what the hook prints.
    pub(super) fn prompted(&mut self, tab: &mut Tab, prompt: &str) -> String {
        if self.outbox.is_repeat(prompt) {
            return hook::BLOCK_REPEAT.to_owned();
        }
        // A sealed tab must block other prompts, because any program of the owner's can write to the inbox socket.
        if tab.spec.agent.is_sealed && !self.outbox.is_expected(prompt) {
            return hook::BLOCK_STRANGER.to_owned();
        }
        self.end_turn(tab);
        self.outbox.received(prompt);
        self.meter.has_had_a_turn = true;
        self.enter(tab, Stage::Working, Fact::TurnStarted);
        String::new()
    }

    pub(super) fn stopped(&mut self, tab: &mut Tab, end: TurnEnd, said: Option<String>) {
        let said = said.unwrap_or_default();
        self.outbox.answered(tab);
        match self.resets_at {
            _ if end != TurnEnd::Limited => {}
            Some(second) => limit_reset::record_at(tab, second),
            None => limit_reset::record(tab, &said),
        }
        self.stage = Stage::Ending(end, reply::bounded(&said));
    }

    pub(super) fn end_turn(&mut self, tab: &mut Tab) {
        if let Stage::Ending(end, reply) = &mut self.stage {
            let fact = Fact::TurnEnded { end: *end, reply: std::mem::take(reply) };
            self.enter(tab, Stage::Idle, fact);
        }
    }

    pub(super) fn interrupted(&mut self, tab: &mut Tab) {
        self.outbox.interrupted(tab);
        self.enter(tab, Stage::Idle, Fact::TurnEnded { end: TurnEnd::Interrupted, reply: String::new() });
    }

    pub(super) fn open_dialog(&mut self, tab: &mut Tab, what: &str) {
        if !std::mem::replace(&mut self.in_dialog, true) {
            tab.record(Fact::Waiting { what: what.to_owned() });
        }
    }

    /// Recognises a start-up dialog on the screen, because no hook fires while one is open.
    pub(super) fn look_at_start(&mut self, tab: &mut Tab) {
        let screen = tab.screen.text(60).to_lowercase();
        if screen.contains("trust this") || screen.contains("do you trust") {
            let what = "Claude Code's question whether to trust this repository. nightcrew never answers it. \
                        One yes covers the repository and every lane, and the work then starts by itself.";
            self.open_dialog(tab, what);
        } else if screen.contains("enter to confirm") {
            self.open_dialog(tab, &format!("a dialog before Claude Code starts:\n{}", tab.last_output()));
        }
    }

    pub(super) fn follow_status(&mut self, tab: &mut Tab, status: &Status) {
        if *status != Status::Idle {
            self.idle_since = None;
        }
        match (&self.stage, status) {
            (_, Status::Waiting(what)) => self.open_dialog(tab, &format!("a dialog ({what})")),
            (Stage::Ending(..), Status::Busy) => self.look_within(SOON * 2),
            (Stage::Ending(..), _) => self.end_turn(tab),
            (Stage::Working | Stage::Background, Status::Idle) => {
                if self.idle_since.get_or_insert_with(Instant::now).elapsed() < HOOK_GRACE {
                    self.look_within(LATER);
                } else {
                    self.interrupted(tab);
                }
            }
            (_, Status::Unreadable) => {}
            (Stage::Working, _) if self.in_dialog => self.enter(tab, Stage::Working, Fact::Working),
            (Stage::Background, _) if self.in_dialog => self.enter(tab, Stage::Background, Fact::Background),
            (Stage::Idle, _) if self.in_dialog => self.enter(tab, Stage::Idle, Fact::Ready),
            _ => {}
        }
    }
}
