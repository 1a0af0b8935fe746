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
/// The wait before Escape is pressed again at a menu. Two presses in quick succession would open another menu.
const MENU_GRACE: Duration = Duration::from_secs(2);
/// What the status file says that Claude Code waits for, at a menu and at a request for permission.
const MENU: &str = "dialog open";
const PERMISSION: &str = "permission prompt";

impl Claude {
    pub(super) fn enter(&mut self, tab: &mut Tab, stage: Stage, fact: Fact) {
        self.wants_interrupt &= stage == Stage::Working;
        if stage != Stage::Working {
            self.outbox.input_box.turn_ended(tab);
        }
        (self.stage, self.in_dialog, self.asks_owner, self.idle_since) = (stage, false, false, None);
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
        if self.outbox.is_changed(prompt) {
            return hook::BLOCK_CHANGED.to_owned();
        }
        // A sealed tab must block other prompts, because any program of the owner's can write to the inbox socket.
        if tab.spec.agent.is_sealed && !self.outbox.is_expected(prompt) {
            return hook::BLOCK_STRANGER.to_owned();
        }
        // The end of a background job would start a turn while the host waits for the provider or for the owner.
        if self.is_cut_off && prompt.starts_with("<task-notification>") {
            return hook::BLOCK_OWN_TURN.to_owned();
        }
        self.end_turn(tab);
        (self.is_cut_off, self.may_leave_menu) = (false, false);
        let note = self.outbox.received(tab, prompt).map(hook::note_on_authors);
        self.meter.has_had_a_turn = true;
        self.enter(tab, Stage::Working, Fact::TurnStarted);
        note.unwrap_or_default()
    }

    pub(super) fn stopped(&mut self, tab: &mut Tab, end: TurnEnd, said: Option<String>) {
        let said = said.unwrap_or_default();
        self.outbox.answered(tab);
        if end == TurnEnd::Limited {
            limit_reset::record(tab, &said, self.resets_at);
        }
        self.is_cut_off = end.is_provider_trouble();
        self.may_leave_menu = self.is_cut_off;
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

    /// Leaves the menu that Claude Code opens at a subscription's limit. Escape chooses none of its entries, some of
    /// which cost money or make it continue by itself.
    fn leave_menu(&mut self, tab: &mut Tab) {
        self.end_turn(tab);
        if self.left_menu_at.is_none_or(|moment| moment.elapsed() > MENU_GRACE) {
            self.left_menu_at = Some(Instant::now());
            tab.type_in(b"\x1b");
        }
        self.look_within(LATER);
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
        // After the host's Escape, a background job keeps the status from saying idle.
        let is_halted = self.is_cut_off && self.stage == Stage::Working && *status == Status::Other;
        let status = if is_halted { &Status::Idle } else { status };
        if *status != Status::Idle {
            self.idle_since = None;
        }
        match (&self.stage, status) {
            (_, Status::Waiting(what)) if self.may_leave_menu && what == MENU => self.leave_menu(tab),
            (Stage::Ending(end, _), Status::Waiting(_)) if end.is_provider_trouble() => {
                self.end_turn(tab);
                self.look_within(SOON);
            }
            // The dialog is shown while the hook runs, also for a request that the hook is about to deny.
            (_, Status::Waiting(what)) if what == PERMISSION && !self.asking_rules.is_empty() && !self.asks_owner => {}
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
