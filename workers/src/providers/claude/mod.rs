//! The `claude` provider: Claude Code with its real interface on the terminal.
//!
//! Hooks report when a turn starts and stops. They miss interruptions and dialogs, and another hook can overrule a
//! stop, so Claude Code's own status file is the second source. That file is read after the program has printed
//! something, and never while the tab is idle.

pub mod hook;
mod launch;
mod meter;
mod safe_delivery;
mod state_files;

use std::{
    io,
    time::{Duration, Instant},
};

use self::{
    hook::{Event, Hook},
    meter::Meter,
    safe_delivery::Outbox,
    state_files::Status,
};
use super::{driver::Driver, limit_reset, reply};
use crate::{
    platform,
    process::tree::Exit,
    protocol::{Fact, TurnEnd},
    tab::Tab,
};

const SOON: Duration = Duration::from_millis(25);
const LATER: Duration = Duration::from_millis(300);
/// How long the status must say idle, with no hook, before a turn counts as interrupted.
const HOOK_GRACE: Duration = Duration::from_secs(2);

#[derive(Default, PartialEq)]
enum Stage {
    #[default]
    Starting,
    Idle,
    Working,
    /// A hook has said that the turn is over, and the status has yet to agree.
    Ending(TurnEnd, String),
    Background,
}

#[derive(Default)]
pub(super) struct Claude {
    stage: Stage,
    /// [`Fact::Waiting`] has been recorded, and still holds.
    in_dialog: bool,
    /// The pid of Claude Code itself. The process that was started may be a wrapper.
    pid: Option<i32>,
    session: String,
    outbox: Outbox,
    meter: Meter,
    /// When the exhausted usage limit resets, according to the last status line.
    resets_at: Option<i64>,
    wants_interrupt: bool,
    idle_since: Option<Instant>,
    look_at: Option<Instant>,
}

impl Claude {
    fn look_within(&mut self, wait: Duration) {
        let moment = Instant::now() + wait;
        self.look_at = Some(self.look_at.map_or(moment, |planned| planned.min(moment)));
    }

    fn enter(&mut self, tab: &mut Tab, stage: Stage, fact: Fact) {
        self.wants_interrupt &= stage == Stage::Working;
        (self.stage, self.in_dialog, self.idle_since) = (stage, false, None);
        tab.record(fact);
    }

    fn session_started(&mut self, tab: &mut Tab, hook: Hook, source: &str) {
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
    fn prompted(&mut self, tab: &mut Tab, prompt: &str) -> String {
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

    fn stopped(&mut self, tab: &mut Tab, end: TurnEnd, said: Option<String>) {
        let said = said.unwrap_or_default();
        self.outbox.answered(tab);
        match self.resets_at {
            _ if end != TurnEnd::Limited => {}
            Some(second) => limit_reset::record_at(tab, second),
            None => limit_reset::record(tab, &said),
        }
        self.stage = Stage::Ending(end, reply::bounded(&said));
    }

    fn end_turn(&mut self, tab: &mut Tab) {
        if let Stage::Ending(end, reply) = &mut self.stage {
            let fact = Fact::TurnEnded { end: *end, reply: std::mem::take(reply) };
            self.enter(tab, Stage::Idle, fact);
        }
    }

    fn interrupted(&mut self, tab: &mut Tab) {
        self.outbox.interrupted(tab);
        self.enter(tab, Stage::Idle, Fact::TurnEnded { end: TurnEnd::Interrupted, reply: String::new() });
    }

    fn open_dialog(&mut self, tab: &mut Tab, what: &str) {
        if !std::mem::replace(&mut self.in_dialog, true) {
            tab.record(Fact::Waiting { what: what.to_owned() });
        }
    }

    /// Recognises a start-up dialog on the screen, because no hook fires while one is open.
    fn look_at_start(&mut self, tab: &mut Tab) {
        let screen = tab.screen.text(60).to_lowercase();
        if screen.contains("trust this") || screen.contains("do you trust") {
            let what = "Claude Code's question whether to trust this repository. nightcrew never answers it. \
                        One yes covers the repository and every lane, and the work then starts by itself.";
            self.open_dialog(tab, what);
        } else if screen.contains("enter to confirm") {
            self.open_dialog(tab, &format!("a dialog before Claude Code starts:\n{}", tab.last_output()));
        }
    }

    fn follow_status(&mut self, tab: &mut Tab, status: &Status) {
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

impl Driver for Claude {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        self.session = launch::start(tab)?;
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        self.outbox.put(id, text);
        self.wake(tab);
        Ok(())
    }

    fn exited(&mut self, tab: &mut Tab, exit: Exit) {
        tab.died_with(exit);
    }

    fn hook(&mut self, tab: &mut Tab, event: serde_json::Value) -> String {
        let name = event["hook_event_name"].to_string();
        let hook: Hook = match serde_json::from_value(event) {
            Ok(hook) => hook,
            Err(_) if name.contains("Status") || name == "null" => {
                tab.note_oddity("a status line that cannot be read, or something that is no hook");
                return String::new();
            }
            Err(error) => {
                tab.record(Fact::Unknown { why: format!("one of its hooks sent something unreadable: {error}") });
                return String::new();
            }
        };
        // Another Claude Code that this agent started fires the same hooks, and is ignored.
        if self.stage != Stage::Starting && hook.pid.is_some() && hook.pid != self.pid {
            return String::new();
        }
        self.look_within(SOON);
        match hook.event.clone() {
            Event::SessionStart { source } => self.session_started(tab, hook, &source),
            Event::UserPromptSubmit { prompt } => return self.prompted(tab, &prompt),
            Event::Stop { background_tasks, .. } if !background_tasks.is_empty() => {
                self.outbox.answered(tab);
                self.enter(tab, Stage::Background, Fact::Background);
            }
            Event::Stop { last_assistant_message, .. } => self.stopped(tab, TurnEnd::Completed, last_assistant_message),
            Event::StopFailure { error, last_assistant_message } => {
                let end = if error == "rate_limit" { TurnEnd::Limited } else { TurnEnd::Failed };
                self.stopped(tab, end, last_assistant_message.or(Some(error)));
            }
            Event::StatusLine { cost, rate_limits } => {
                cost.into_iter().for_each(|cost| self.meter.note_cost(tab, cost.total_cost_usd));
                let spent = rate_limits
                    .iter()
                    .flatten()
                    .filter(|(_, window)| window["used_percentage"].as_f64() >= Some(100.0));
                self.resets_at = spent.filter_map(|(_, window)| window["resets_at"].as_i64()).max();
            }
            Event::Other => tab.note_oddity(&format!("the unknown hook {name}")),
            Event::PostModelSwitch { to_model } => tab.record(Fact::ModelChanged { model: to_model }),
            Event::Notification { notification_type } => match notification_type.as_str() {
                "permission_prompt" => self.open_dialog(tab, "a dialog (permission prompt)"),
                "idle_prompt" if self.stage == Stage::Working => self.interrupted(tab),
                _ => {}
            },
        }
        String::new()
    }

    /// Uses the transcript's size, because the screen keeps moving even while a command hangs.
    fn progress_counter(&self, _: &Tab) -> u64 {
        state_files::written(self.outbox.transcript())
    }

    /// Reads the footer, because no hook reports a change of permission mode. The screen may be used to hold a message
    /// back.
    fn missing_access(&self, tab: &Tab) -> Option<String> {
        let is_shown =
            tab.screen.text(200).trim_end().lines().rev().take(6).any(|line| line.contains("bypass permissions on"));
        (!is_shown).then(|| "Claude Code's footer does not say \"bypass permissions on\".".into())
    }

    fn interrupt(&mut self, _: &mut Tab) {
        self.wants_interrupt = self.stage == Stage::Working;
        self.look_within(SOON);
    }

    fn printed(&mut self, _: &mut Tab) {
        self.look_within(LATER);
    }

    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        self.outbox.typed(keys);
        tab.type_in(keys);
    }

    fn wake_at(&self) -> Option<Instant> {
        self.look_at
    }

    fn wake(&mut self, tab: &mut Tab) {
        self.look_at = None;
        let Some(pid) = self.pid else { return self.look_at_start(tab) };
        if tab.program != Some(pid.unsigned_abs()) && platform::process(pid).is_none() {
            return tab.died("exited, and left its wrapper behind".to_owned());
        }
        let status = state_files::status(&tab.spec.environment, pid);
        self.meter.read_tokens(tab, self.outbox.transcript());
        self.follow_status(tab, &status);
        // Escape is pressed only once the prompt is saved. Earlier, it would put the prompt back into the input box.
        if self.wants_interrupt && status == Status::Busy && !self.outbox.is_received() {
            self.wants_interrupt = false;
            tab.type_in(b"\x1b");
        } else if self.wants_interrupt {
            self.look_within(LATER);
        }
        let listens = !self.in_dialog && matches!(self.stage, Stage::Idle | Stage::Background);
        if self.outbox.send_if_due(tab, listens, &status) {
            self.look_within(if listens || self.outbox.is_received() { SOON * 4 } else { LATER * 4 });
        }
    }

    fn finish(&mut self, tab: &mut Tab) {
        self.meter.read_tokens(tab, self.outbox.transcript());
        self.outbox.look_for_receipt(tab);
        self.end_turn(tab);
    }
}
