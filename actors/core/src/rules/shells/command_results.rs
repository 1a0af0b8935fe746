//! The life of one command: from the queue to the holder, and its result back to the caller.

use jiff::Timestamp;
use nightcrew_schedules::{Moment, Wait};

use super::{requests::shell_mut, server_health::check_health};
use crate::{
    api::EventKind,
    ids::{RunId, TabId},
    prompts,
    rules::{
        messages,
        step::{Signal, Step},
        tabs,
    },
    state::{
        Activity, Author, CurrentRun, Health, MessageKind, Run, RunOutcome, RunResult, ShellOrder, StartedCommand,
        TabAction,
    },
    text::clipped,
};

const AWAITED_KEPT: usize = 32;

pub fn start_commands(step: &mut Step) {
    for id in step
        .team
        .tabs
        .current()
        .keys_where(|tab| tab.shell.is_some() && tab.live().is_some_and(|launch| launch.was_ready))
    {
        send_order(step, id);
        check_health(step, id);
    }
}

/// Tells the holder its next command, or a changed timeout.
fn send_order(step: &mut Step, id: TabId) {
    let tab = &step.team.tabs[&id];
    let (Some(shell), Some(nonce)) = (&tab.shell, tab.live().map(|launch| launch.nonce.clone())) else { return };
    if shell.synced_launch.as_ref() == Some(&nonce) && (shell.current.is_some() || shell.queue.is_empty()) {
        return;
    }
    let waits = step.team.is_guard_changing(id);
    let shell = shell_mut(step, id);
    if shell.current.is_none() {
        let health = Health::Unproven { tries: 0, next_try: Moment::default(), is_overdue: false };
        shell.current = shell.queue.pop_front().map(|run| CurrentRun { run, started: None, health });
    }
    // The command may be a push, for which a GO has just come.
    shell.synced_launch = Some(nonce).filter(|_| !waits);
    if waits {
        return;
    }
    let (revision, canonical) = (step.next_number(), step.team.config.canonical());
    let shell = shell_mut(step, id);
    let run = shell.current.as_ref().map(|current| (current.run.id, current.run.command.clone()));
    let is_crons = shell.current.as_ref().is_some_and(|current| matches!(current.run.caller, Author::Cron(_)));
    let order = ShellOrder {
        revision,
        bound: shell.bound,
        run,
        folder: is_crons.then_some(canonical),
        is_server: shell.is_serving(),
    };
    tabs::start_action(step, id, TabAction::Shell(order));
}

pub fn command_started(step: &mut Step, id: TabId, run: Option<RunId>, command: String, at: Timestamp) {
    tabs::set_activity(step, id, Activity::Working, EventKind::CommandStarted, &clipped(&command, 200));
    let (started, shell) = (StartedCommand { command, at, seen: step.awake }, shell_mut(step, id));
    shell.failure = None;
    match &mut shell.current {
        _ if run.is_none() => shell.typed = Some(started),
        Some(current) if Some(current.run.id) == run => current.started = Some(started),
        _ => {}
    }
}

pub fn command_ended(step: &mut Step, id: TabId, run: Option<RunId>, result: RunResult) {
    let kind =
        if result.outcome == RunOutcome::TimedOut { EventKind::CommandTimedOut } else { EventKind::CommandFinished };
    tabs::set_activity(step, id, Activity::Idle, kind, &prompts::run_outcome(&result));
    let shell = shell_mut(step, id);
    shell.failure = (result.outcome != RunOutcome::Succeeded).then(|| prompts::run_outcome(&result));
    if let Some(current) = shell.current.take_if(|current| Some(current.run.id) == run) {
        if current.run.health.is_some() {
            step.tab_event(
                id,
                EventKind::ServerStopped,
                format!("its server has stopped: {}", prompts::run_outcome(&result)),
            );
        }
        report_run(step, id, &current.run, result);
    } else if let Some(typed) = shell.typed.take_if(|_| run.is_none()) {
        report_typed(step, id, &typed.command, &result);
    }
}

/// Whoever typed a command has seen how it ended, so the shell's opener hears only of a timeout or a loss.
fn report_typed(step: &mut Step, id: TabId, command: &str, result: &RunResult) {
    if matches!(result.outcome, RunOutcome::TimedOut | RunOutcome::Lost) {
        let (opener, text) = (
            shell_mut(step, id).opener.clone(),
            prompts::run_report(&step.team.tabs[&id].name, command, false, result),
        );
        messages::tell_author(step, &opener, Author::Host, message_kind(result, false), None, text);
    }
}

fn report_run(step: &mut Step, id: TabId, run: &Run, result: RunResult) {
    let (opener, is_server) = (shell_mut(step, id).opener.clone(), run.health.is_some());
    let (kind, text) = (
        message_kind(&result, is_server),
        prompts::run_report(&step.team.tabs[&id].name, &run.command, is_server, &result),
    );
    let message = messages::tell_author(step, &run.caller, Author::Host, kind, None, text.clone());
    let is_news_to_opener = match &run.caller {
        Author::Cron(name) => {
            step.signal(Signal::CronRunEnded { cron: name.clone(), outcome: prompts::run_outcome(&result) });
            result.outcome != RunOutcome::Succeeded
        }
        caller => *caller != opener && result.outcome == RunOutcome::TimedOut,
    };
    if is_news_to_opener {
        messages::tell_author(step, &opener, Author::Host, kind, None, text);
    }
    let awaited = &mut shell_mut(step, id).awaited;
    awaited.extend(run.is_awaited.then_some((run.id, (result, message))));
    if awaited.len() > AWAITED_KEPT {
        awaited.pop_first();
    }
}

/// The shell's process is gone. The command that it had may have run, so it is reported as lost and never run again.
pub fn lose_commands(step: &mut Step, id: TabId, why: &str) {
    let now = step.now;
    let lost = |started: Option<&StartedCommand>| {
        let elapsed_ms = started.map_or(0, |started| Wait::spanning(started.at, now).as_millis());
        RunResult {
            outcome: RunOutcome::Lost,
            exit_code: None,
            elapsed_ms,
            deadline: None,
            output: why.to_owned(),
            selected_no_test: false,
        }
    };
    let is_closed = step.team.tabs[&id].is_gone() || !step.team.is_open();
    let shell = shell_mut(step, id);
    let (current, typed) = (shell.current.take(), shell.typed.take().filter(|_| !is_closed));
    let queued = if is_closed { std::mem::take(&mut shell.queue) } else { Default::default() };
    // Closing its shell is the way to stop a server, so that is not reported.
    let current = current.filter(|current| !is_closed || current.health != Health::Passed);
    current.iter().for_each(|current| report_run(step, id, &current.run, lost(current.started.as_ref())));
    typed.iter().for_each(|typed| report_typed(step, id, &typed.command, &lost(Some(typed))));
    queued.iter().for_each(|run| report_run(step, id, run, lost(None)));
}

/// The holder restarts a shell that exits. It reports a death only for one that does not reach its prompt.
pub fn shell_died(step: &mut Step, id: TabId, was_ready: bool, account: String) {
    lose_commands(step, id, &account);
    if !tabs::restart_within_budget(step, id) || !was_ready {
        let opener = shell_mut(step, id).opener.clone();
        messages::tell_author(
            step,
            &opener,
            Author::Host,
            MessageKind::ShellFailed,
            None,
            format!("{account}\nThe shell is closed."),
        );
        tabs::close(step, id);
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
