//! The `claude` provider: Claude Code with its real interface on the terminal.
//!
//! Hooks report when a turn starts and stops. They miss interruptions and dialogs, and another hook can overrule a
//! stop, so Claude Code's own status file is the second source. That file is read after the program has printed
//! something, and never while the tab is idle.

#[cfg(test)]
mod any_hooks;
pub mod hook;
mod input_box;
mod launch;
mod meter;
pub mod owner_settings;
mod pasting;
mod safe_delivery;
mod state_files;
mod turns;

use std::{
    io,
    time::{Duration, Instant},
};

use self::{
    hook::{Event, Hook},
    meter::Meter,
    owner_settings::Rule,
    safe_delivery::Outbox,
    state_files::Status,
};
use super::{api_error, driver::Driver};
use crate::{
    platform,
    process::tree::Exit,
    protocol::{Fact, TurnEnd},
    tab::Tab,
    terminal::is_typing,
};

const SOON: Duration = Duration::from_millis(25);
const LATER: Duration = Duration::from_millis(300);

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
    /// The provider's trouble or the host has ended the last turn, so the agent may not start the next by itself.
    is_cut_off: bool,
    /// The provider did not serve the last turn, and the owner has pressed no key since, so no menu is the owner's.
    may_leave_menu: bool,
    /// When Escape was last pressed to leave the menu that follows a usage limit.
    left_menu_at: Option<Instant>,
    /// The owner's `ask` rules that may open a dialog. If there are any, every other request is denied by its hook.
    asking_rules: Vec<Rule>,
    /// The hook has left a request for permission to the owner.
    asks_owner: bool,
    wants_interrupt: bool,
    idle_since: Option<Instant>,
    look_at: Option<Instant>,
}

impl Claude {
    fn look_within(&mut self, wait: Duration) {
        let moment = Instant::now() + wait;
        self.look_at = Some(self.look_at.map_or(moment, |planned| planned.min(moment)));
    }
}

impl Driver for Claude {
    fn start(&mut self, tab: &mut Tab) -> io::Result<()> {
        self.asking_rules = launch::asking_rules(tab);
        self.session = launch::start(tab, !self.asking_rules.is_empty())?;
        Ok(())
    }

    fn deliver(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        self.outbox.put(id, text, false);
        self.wake(tab);
        Ok(())
    }

    fn deliver_as_user(&mut self, tab: &mut Tab, id: String, text: String) -> io::Result<()> {
        self.outbox.put(id, text, true);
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
                self.is_cut_off = false;
                self.enter(tab, Stage::Background, Fact::Background);
            }
            Event::Stop { last_assistant_message, .. } => self.stopped(tab, TurnEnd::Completed, last_assistant_message),
            Event::StopFailure { error, last_assistant_message } => {
                let (status, said) = (api_error::status_named(&error), last_assistant_message.unwrap_or(error));
                self.stopped(tab, api_error::classify(status, &said), Some(said));
            }
            Event::PermissionRequest { tool_name, tool_input } => {
                let asks = |rule: &Rule| rule.covers(&tool_name, tool_input["command"].as_str().unwrap_or_default());
                if !self.asking_rules.is_empty() && !self.asking_rules.iter().any(asks) {
                    return hook::DENY.to_owned();
                }
                self.asks_owner = true;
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
        self.look_within(if self.outbox.input_box.is_in_use() { SOON } else { LATER });
    }

    fn typed(&mut self, tab: &mut Tab, keys: &[u8]) {
        self.may_leave_menu &= !is_typing(keys);
        self.outbox.typed(tab, keys);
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
            (self.wants_interrupt, self.is_cut_off) = (false, true);
            self.outbox.input_box.keep_prompt(tab);
            tab.type_in(b"\x1b");
        } else if self.wants_interrupt {
            self.look_within(LATER);
        }
        let has_dialog = self.in_dialog || matches!(status, Status::Waiting(_));
        let listens = !has_dialog && matches!(self.stage, Stage::Idle | Stage::Background);
        if self.outbox.send_if_due(tab, listens, listens && self.stage == Stage::Idle, &status) {
            self.look_within(if listens || self.outbox.is_received() { SOON * 4 } else { LATER * 4 });
        }
    }

    fn finish(&mut self, tab: &mut Tab) {
        self.meter.read_tokens(tab, self.outbox.transcript());
        self.outbox.look_for_receipt(tab);
        self.end_turn(tab);
    }
}
