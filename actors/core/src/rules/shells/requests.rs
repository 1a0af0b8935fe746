//! Opening a shell, queueing commands in it, and who may use it.

use std::path::PathBuf;

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    api::{Caller, EventKind, NewShell, ShellRequest, view::RunView},
    ids::{RunId, TabId, is_plain_name},
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages,
        step::{Answer, Step, json},
        tabs,
    },
    state::{Author, Down, Run, Shell},
};

/// Begins the name of the shell in which a cron's command runs.
pub const CRON_SHELL_PREFIX: &str = "cron-";
const RESERVED: [&str; 9] =
    ["advisor", "owner", "host", "orchestrator", "planner", "curator", "cartographer", "lead", "challenger"];

fn open_shell(step: &mut Step, by: &Author, new: NewShell) -> Result<Answer, Refusal> {
    let (name, folded) = (&new.name, new.name.to_lowercase());
    if !is_plain_name(name)
        || RESERVED.contains(&folded.as_str())
        || folded.starts_with("worker-")
        || folded.starts_with(CRON_SHELL_PREFIX)
    {
        let reason = format!(
            "{name:.80} cannot name a shell. Use up to 64 letters, digits, - and _, and no name of an agent or a cron."
        );
        return Err(Code::BadName.because(reason, "Try `nightcrew shell open build`."));
    }
    if step.team.find_open_tab(name).is_some() {
        let hint =
            format!("If it is yours, use it: `nightcrew shell run {name} COMMAND`. Otherwise choose another name.");
        return Err(Code::NameTaken.because(format!("There is a shell {name} already."), hint));
    }
    if step.team.open_tabs().filter(|tab| tab.shell.is_some()).count() >= limits::SHELLS {
        let reason = format!("The Team has {} shells, which is the limit.", limits::SHELLS);
        return Err(Code::AtCapacity.because(reason, "Close one with `nightcrew shell close NAME`."));
    }
    Ok(Answer::Tab(create(step, by.clone(), new.name, new.program, new.bound, new.folder)))
}

pub fn create(
    step: &mut Step,
    opener: Author,
    name: String,
    program: String,
    bound: Option<Wait>,
    folder: PathBuf,
) -> TabId {
    let (queue, awaited) = Default::default();
    let shell = Shell {
        opener,
        program,
        bound,
        queue,
        current: None,
        typed: None,
        synced_launch: None,
        last: None,
        failure: None,
        awaited,
    };
    tabs::open_shell(step, name, shell, folder)
}

pub(super) fn shell_mut(step: &mut Step, id: TabId) -> &mut Shell {
    step.team.shell_mut(KEY, id).as_mut().expect("the tab is a shell")
}

/// Only the agent that opened a shell, and the owner, may use it.
fn own_shell(step: &Step, by: &Author, name: &str) -> Result<TabId, Refusal> {
    let tab = step.team.open_tab_named(name)?;
    let hint = "Open one of your own: `nightcrew shell open NAME --timeout 10m`.";
    match &tab.shell {
        None => Err(Code::NotAShell.because(format!("{} is an agent, not a shell.", tab.name), hint)),
        Some(shell) if *by != Author::Owner && shell.opener != *by => {
            Err(Code::NotYours.because(format!("The shell {} belongs to {}.", tab.name, shell.opener), hint))
        }
        Some(_) => Ok(tab.id),
    }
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

fn close_shell(step: &mut Step, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let id = own_shell(step, by, name)?;
    tabs::close(step, id);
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
