//! The requests about a shell: queueing a command, reading its result, running it again, and setting the timeout.

use nightcrew_schedules::Wait;

use super::{
    KEY,
    opening::{close_shell, open_shell, own_shell},
};
use crate::{
    api::{Caller, EventKind, ShellRequest, view::RunView},
    ids::{RunId, TabId},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step, json},
        tabs,
    },
    state::{Author, Down, Run, Shell},
};

pub(super) fn shell_mut(step: &mut Step, id: TabId) -> &mut Shell {
    step.team.shell_mut(KEY, id).as_mut().expect("the tab is a shell")
}

fn run_in_shell(
    step: &mut Step,
    by: Author,
    name: &str,
    command: String,
    health: Option<String>,
    is_awaited: bool,
) -> Result<Answer, Refusal> {
    limits::require_text("command", &command, "`nightcrew shell run NAME COMMAND`")?;
    if let Some(health) = &health {
        limits::require_text("health check", health, "`nightcrew shell serve NAME COMMAND --health URL`")?;
        if health.to_lowercase().starts_with("https://") || health.trim().eq_ignore_ascii_case("http://") {
            let hint = "Give a command that exits with 0 when the server is up, such as curl -fsk with that URL.";
            return Err(Code::BadRequest.because("A health check's URL has to be http:// and a host.", hint));
        }
    }
    let id = own_shell(step, &by, name)?;
    let shell = shell_mut(step, id);
    if shell.queue.len() >= limits::RUNS {
        let reason = format!("{} commands are waiting in {name} already.", limits::RUNS);
        return Err(Code::QueueFull.because(reason, format!("See why with `nightcrew tab read {name}`.")));
    }
    let run = queue_run(step, id, by, command, health, is_awaited);
    Ok(Answer::Value(json(run_view(step, id, run))))
}

pub fn queue_run(
    step: &mut Step,
    tab: TabId,
    caller: Author,
    command: String,
    health: Option<String>,
    is_awaited: bool,
) -> RunId {
    tabs::wake(step, tab);
    let run = Run { id: RunId(step.next_number()), command, caller, health, is_awaited };
    let (id, shell) = (run.id, shell_mut(step, tab));
    shell.last = Some(run.clone());
    shell.queue.push_back(run);
    id
}

fn run_view(step: &Step, tab: TabId, run: RunId) -> RunView {
    let tab = &step.team.tabs[&tab];
    let shell = tab.shell.as_ref().expect("the tab is a shell");
    let place = shell.runs().position(|other| other.id == run);
    let behind_server = shell.is_serving() && place > Some(0);
    let ahead = place.map_or(0, |place| place + usize::from(shell.typed.is_some()));
    RunView {
        run,
        shell: tab.name.clone(),
        ahead,
        behind_server,
        result: shell.awaited.get(&run).map(|(result, _)| result.clone()),
    }
}

/// Answers a caller that waits for a command. Once it has the result, the message about it is withdrawn.
fn read_run(step: &mut Step, by: &Author, run: RunId) -> Result<Answer, Refusal> {
    let knows = |shell: &Shell| shell.awaited.contains_key(&run) || shell.runs().any(|other| other.id == run);
    let mine = step.team.tabs.current().keys_where(|tab| {
        tab.shell.as_ref().is_some_and(|shell| knows(shell) && (*by == Author::Owner || shell.opener == *by))
    });
    let Some(&tab) = mine.first() else {
        return Err(
            Code::UnknownRun.because(format!("There is no run {run} of yours to wait for."), "See `nightcrew events`.")
        );
    };
    let view = run_view(step, tab, run);
    if let Some((_, Some(message))) = shell_mut(step, tab).awaited.remove(&run) {
        let is_sent = step
            .team
            .tabs
            .current()
            .values()
            .any(|tab| tab.delivery.as_ref().is_some_and(|delivery| delivery.messages.contains(&message)));
        if !is_sent {
            messages::dequeue(step, message);
        }
    }
    Ok(Answer::Value(json(view)))
}

/// Runs the shell's last command again. A server that still runs is ended first, by restarting the shell.
fn rerun(step: &mut Step, by: Author, name: &str) -> Result<Answer, Refusal> {
    let id = own_shell(step, &by, name)?;
    let was_stopped = step.team.tabs[&id].down == Some(Down::Stopped);
    let shell = shell_mut(step, id);
    if was_stopped && shell.last.is_none() {
        return run_in_shell(step, by, name, "true".into(), None, false);
    }
    let server = shell.current.take_if(|current| current.run.health.is_some()).map(|current| current.run);
    let Some(run) = server.clone().or(shell.last.clone()) else {
        return Err(Code::UnknownRun.because(
            format!("Nothing has been run in {name}."),
            format!("Use `nightcrew shell run {name} COMMAND`."),
        ));
    };
    if server.is_some() {
        tabs::relaunch(step, id);
    }
    run_in_shell(step, by, name, run.command, run.health, false)
}

fn set_timeout(step: &mut Step, by: &Author, name: &str, bound: Option<Wait>) -> Result<Answer, Refusal> {
    let id = own_shell(step, by, name)?;
    let shell = shell_mut(step, id);
    (shell.bound, shell.synced_launch) = (bound, None);
    let text = bound.map_or("commands have no bound".to_owned(), |bound| format!("commands are bound to {bound}"));
    step.tab_event(id, EventKind::BoundChanged, text);
    Ok(Answer::Tab(id))
}

pub fn handle(step: &mut Step, caller: &Caller, request: ShellRequest) -> Result<Answer, Refusal> {
    let by = caller.author(&step.team)?;
    match request {
        ShellRequest::ShellOpen(new) => open_shell(step, &by, new),
        ShellRequest::ShellRun { name, command, health, wait } => run_in_shell(step, by, &name, command, health, wait),
        ShellRequest::ShellResult { run } => read_run(step, &by, run),
        ShellRequest::ShellTimeout { name, bound } => set_timeout(step, &by, &name, bound),
        ShellRequest::ShellRerun { name } => rerun(step, by, &name),
        ShellRequest::ShellClose { name } => close_shell(step, &by, &name),
    }
}
