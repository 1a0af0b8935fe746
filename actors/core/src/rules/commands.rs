//! The life of a command in a utility shell. Each ends in exactly one result.
//!
//! The holder keeps the deadline, since it has the marks and is there when the daemon is not. The Team keeps the
//! bound, the queue and who is to be told.

use jiff::Timestamp;
use nightcrew_schedules::{Backoff, Moment, Wait};

use super::{deaths::RESTART, step::Step};
use crate::{
    api::EventKind,
    effect::{Effect, Outcome, ShellOrder, TabAction},
    ids::{RunId, TabId},
    prompts::{self, clipped},
    state::{Activity, Author, Current, Down, Health, MessageKind, Run, RunOutcome, RunResult, Started},
};

const HEALTH_TRIES: Backoff = Backoff { first: Wait::millis(100), longest: Wait::seconds(3) };
/// Between tries for a server that is past its time.
const LATE_TRIES: Wait = Wait::seconds(30);
const AWAITED_KEPT: usize = 32;

impl Step {
    pub(super) fn settle_shells(&mut self) {
        for id in self
            .team
            .tabs
            .current()
            .keys_where(|tab| tab.shell.is_some() && tab.live().is_some_and(|launch| launch.was_ready))
        {
            self.brief_holder(id);
            self.check_health(id);
        }
    }

    fn brief_holder(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let (Some(shell), Some(nonce)) = (&tab.shell, tab.live().map(|launch| launch.nonce.clone())) else { return };
        if shell.told.as_ref() == Some(&nonce) && (shell.current.is_some() || shell.queue.is_empty()) {
            return;
        }
        let (revision, canonical) = (self.number(), self.team.charter.canonical());
        let shell = self.shell_mut(id);
        if shell.current.is_none() {
            let health = Health::Unproven { tries: 0, next_try: Moment::default(), is_overdue: false };
            shell.current = shell.queue.pop_front().map(|run| Current { run, started: None, health });
        }
        shell.told = Some(nonce);
        let run = shell.current.as_ref().map(|current| (current.run.id, current.run.command.clone()));
        let is_crons = shell.current.as_ref().is_some_and(|current| matches!(current.run.caller, Author::Cron(_)));
        let order = ShellOrder {
            revision,
            bound: shell.bound,
            run,
            folder: is_crons.then_some(canonical),
            is_server: shell.is_serving(),
        };
        self.order(id, TabAction::Shell(order));
    }

    fn check_health(&mut self, id: TabId) {
        let tab = &self.team.tabs[&id];
        let Some(Current { run, started: Some(_), health: Health::Unproven { next_try, .. } }) =
            tab.shell.as_ref().and_then(|shell| shell.current.as_ref())
        else {
            return;
        };
        let Some(check) = run.health.clone() else { return };
        let (action, next_try) = (TabAction::Health { run: run.id, check, folder: tab.folder.clone() }, *next_try);
        let is_asked = self.team.has_effect(
            |effect| matches!(effect, Effect::Tab { tab, action: TabAction::Health { .. }, .. } if *tab == id),
        );
        if !is_asked && self.is_due(next_try) {
            self.order(id, action);
        }
    }

    pub(super) fn health_checked(&mut self, id: TabId, run: RunId, outcome: &Outcome) {
        let (now, limit, name) =
            (self.awake, self.team.charter.settings.timeouts.health, self.team.tabs[&id].name.clone());
        let Some(current) = self.shell_mut(id).current.as_mut().filter(|current| current.run.id == run) else { return };
        let (Health::Unproven { tries, is_overdue: was_overdue, .. }, Some(started)) =
            (current.health, &current.started)
        else {
            return;
        };
        let (caller, is_overdue) = (current.run.caller.clone(), now >= limit.after(started.seen));
        let (event, kind, text) = if let Outcome::Failed(why) = outcome {
            let wait = if is_overdue { LATE_TRIES } else { HEALTH_TRIES.after(tries + 1) };
            current.health = Health::Unproven { tries: tries + 1, next_try: wait.after(now), is_overdue };
            if is_overdue == was_overdue {
                return;
            }
            let text = format!(
                "The server in {name} is not ready after {limit} (timeouts.health), and is left running. Its check: {why}"
            );
            (EventKind::ServerNotReady, MessageKind::ServerNotReady, text)
        } else {
            current.health = Health::Passed;
            (
                EventKind::ServerReady,
                MessageKind::ServerReady,
                format!("The server in {name} is ready: its health check has passed."),
            )
        };
        self.tab_event(id, event, &text);
        self.tell_author(&caller, Author::Host, kind, None, text);
    }

    pub(super) fn command_started(&mut self, id: TabId, run: Option<RunId>, command: String, at: Timestamp) {
        self.set_activity(id, Activity::Working, EventKind::CommandStarted, &clipped(&command, 200));
        let (started, shell) = (Started { command, at, seen: self.awake }, self.shell_mut(id));
        shell.failure = None;
        match &mut shell.current {
            _ if run.is_none() => shell.typed = Some(started),
            Some(current) if Some(current.run.id) == run => current.started = Some(started),
            _ => {}
        }
    }

    pub(super) fn command_ended(&mut self, id: TabId, run: Option<RunId>, result: RunResult) {
        let kind = if result.outcome == RunOutcome::TimedOut {
            EventKind::CommandTimedOut
        } else {
            EventKind::CommandFinished
        };
        self.set_activity(id, Activity::Idle, kind, &prompts::run_outcome(&result));
        let shell = self.shell_mut(id);
        shell.failure = (result.outcome != RunOutcome::Succeeded).then(|| prompts::run_outcome(&result));
        if let Some(current) = shell.current.take_if(|current| Some(current.run.id) == run) {
            if current.run.health.is_some() {
                self.tab_event(
                    id,
                    EventKind::ServerStopped,
                    format!("its server has stopped: {}", prompts::run_outcome(&result)),
                );
            }
            self.report_run(id, &current.run, result);
        } else if let Some(typed) = shell.typed.take_if(|_| run.is_none()) {
            self.report_typed(id, &typed.command, &result);
        }
    }

    /// Whoever typed a command has seen how it ended, unless it ran into its bound or was lost.
    fn report_typed(&mut self, id: TabId, command: &str, result: &RunResult) {
        if matches!(result.outcome, RunOutcome::TimedOut | RunOutcome::Lost) {
            let (opener, text) = (
                self.shell_mut(id).opener.clone(),
                prompts::run_report(&self.team.tabs[&id].name, command, false, result),
            );
            self.tell_author(&opener, Author::Host, message_kind(result, false), None, text);
        }
    }

    fn report_run(&mut self, id: TabId, run: &Run, result: RunResult) {
        let (opener, is_server) = (self.shell_mut(id).opener.clone(), run.health.is_some());
        let (kind, text) = (
            message_kind(&result, is_server),
            prompts::run_report(&self.team.tabs[&id].name, &run.command, is_server, &result),
        );
        let message = self.tell_author(&run.caller, Author::Host, kind, None, text.clone());
        let is_news_to_opener = match &run.caller {
            Author::Cron(name) => {
                self.cron_ended(name, prompts::run_outcome(&result));
                result.outcome != RunOutcome::Succeeded
            }
            caller => *caller != opener && result.outcome == RunOutcome::TimedOut,
        };
        if is_news_to_opener {
            self.tell_author(&opener, Author::Host, kind, None, text);
        }
        let awaited = &mut self.shell_mut(id).awaited;
        awaited.extend(run.is_awaited.then_some((run.id, (result, message))));
        if awaited.len() > AWAITED_KEPT {
            awaited.pop_first();
        }
    }

    /// The launch is gone. What it had been given may have run, so it is reported and never run again.
    pub(super) fn lose_commands(&mut self, id: TabId, why: &str) {
        let now = self.now;
        let lost = |started: Option<&Started>| {
            let elapsed_ms = started.map_or(0, |started| Wait::spanning(started.at, now).as_millis());
            RunResult { outcome: RunOutcome::Lost, exit_code: None, elapsed_ms, deadline: None, output: why.to_owned() }
        };
        let is_closed = self.team.tabs[&id].is_gone() || !self.team.is_open();
        let shell = self.shell_mut(id);
        let (current, typed) = (shell.current.take(), shell.typed.take().filter(|_| !is_closed));
        let queued = if is_closed { std::mem::take(&mut shell.queue) } else { Default::default() };
        // Closing its shell is how a server is stopped, so that is no news.
        let current = current.filter(|current| !is_closed || current.health != Health::Passed);
        current.iter().for_each(|current| self.report_run(id, &current.run, lost(current.started.as_ref())));
        typed.iter().for_each(|typed| self.report_typed(id, &typed.command, &lost(Some(typed))));
        queued.iter().for_each(|run| self.report_run(id, run, lost(None)));
    }

    /// The holder starts a shell again by itself. It only gives up on one that does not get to its prompt.
    pub(super) fn shell_died(&mut self, id: TabId, was_ready: bool, account: String) {
        self.lose_commands(id, &account);
        let tab = &mut self.team.tabs[&id];
        tab.failures += 1;
        if was_ready && tab.failures <= self.team.charter.settings.retries.restart {
            tab.down = Some(Down::Until(RESTART.after(tab.failures).after(self.awake)));
        } else {
            let opener = self.shell_mut(id).opener.clone();
            self.tell_author(
                &opener,
                Author::Host,
                MessageKind::ShellFailed,
                None,
                format!("{account}\nThe shell is closed."),
            );
            self.close(id);
        }
    }
}

fn message_kind(result: &RunResult, is_server: bool) -> MessageKind {
    match result.outcome {
        _ if is_server => MessageKind::ServerStopped,
        RunOutcome::Succeeded | RunOutcome::Failed => MessageKind::CommandFinished,
        RunOutcome::TimedOut => MessageKind::CommandTimedOut,
        RunOutcome::Lost => MessageKind::CommandLost,
    }
}
