//! Opening and closing a utility shell, and who may use it.

use std::path::PathBuf;

use nightcrew_schedules::Wait;

use crate::{
    api::NewShell,
    ids::{TabId, is_plain_name},
    limits,
    refusal::{Code, Refusal},
    rules::{
        peers,
        step::{Answer, Step},
        tabs,
    },
    state::{Author, Shell},
};

/// Begins the name of the shell in which a cron's command runs.
pub const CRON_SHELL_PREFIX: &str = "cron-";
const RESERVED: [&str; 9] =
    ["advisor", "owner", "host", "orchestrator", "planner", "curator", "cartographer", "lead", "challenger"];

pub(super) fn open_shell(step: &mut Step, by: &Author, new: NewShell) -> Result<Answer, Refusal> {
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
    let place = peers::place_shell_of(step, by)?;
    let id = create(step, by.clone(), new.name, new.program, new.bound, new.folder);
    peers::place_shell(step, id, place);
    Ok(Answer::Tab(id))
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

/// Only the agent that opened a shell, and the owner, may use it.
pub(super) fn own_shell(step: &Step, by: &Author, name: &str) -> Result<TabId, Refusal> {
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

pub(super) fn close_shell(step: &mut Step, by: &Author, name: &str) -> Result<Answer, Refusal> {
    let id = own_shell(step, by, name)?;
    tabs::close(step, id);
    Ok(Answer::Tab(id))
}
