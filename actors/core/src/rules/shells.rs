//! Requests about utility shells.

use std::path::PathBuf;

use nightcrew_schedules::Wait;

use super::{Answer, json, step::Step};
use crate::{
    api::{Code, EventKind, NewShell, Refusal, view::RunView},
    ids::{RunId, TabId, is_plain_name},
    limits,
    state::{Author, Down, Role, Run, Shell},
};

/// Begins the name of the shell in which a cron's command runs.
pub(super) const CRON_PREFIX: &str = "cron-";
const RESERVED: [&str; 9] =
    ["advisor", "owner", "host", "orchestrator", "planner", "curator", "cartographer", "lead", "challenger"];

impl Step {
    pub(super) fn open_shell(&mut self, by: &Author, new: NewShell) -> Result<Answer, Refusal> {
        let (name, folded) = (&new.name, new.name.to_lowercase());
        if !is_plain_name(name)
            || RESERVED.contains(&folded.as_str())
            || folded.starts_with("worker-")
            || folded.starts_with(CRON_PREFIX)
        {
            let reason = format!(
                "{name:.80} cannot name a shell. Use up to 64 letters, digits, - and _, and no name of an agent or a cron."
            );
            return Err(Code::BadName.because(reason, "Try `nightcrew shell open build`."));
        }
        if self.team.find_open_tab(name).is_some() {
            let hint =
                format!("If it is yours, use it: `nightcrew shell run {name} COMMAND`. Otherwise choose another name.");
            return Err(Code::NameTaken.because(format!("There is a shell {name} already."), hint));
        }
        if self.team.open_tabs().filter(|tab| tab.shell.is_some()).count() >= limits::SHELLS {
            let reason = format!("The Team has {} shells, which is the limit.", limits::SHELLS);
            return Err(Code::AtCapacity.because(reason, "Close one with `nightcrew shell close NAME`."));
        }
        Ok(Answer::Tab(self.make_shell(by.clone(), new.name, new.program, new.bound, new.folder)))
    }

    pub(super) fn make_shell(
        &mut self,
        opener: Author,
        name: String,
        program: String,
        bound: Option<Wait>,
        folder: PathBuf,
    ) -> TabId {
        let id = self.open_tab(Role::Shell, program.rsplit('/').next().unwrap_or_default().to_owned(), None, folder);
        let (queue, awaited) = Default::default();
        let tab = &mut self.team.tabs[&id];
        (tab.name, tab.shell) = (
            name,
            Some(Shell {
                opener,
                program,
                bound,
                queue,
                current: None,
                typed: None,
                told: None,
                last: None,
                failure: None,
                awaited,
            }),
        );
        id
    }

    pub(super) fn shell_mut(&mut self, id: TabId) -> &mut Shell {
        self.team.tabs[&id].shell.as_mut().expect("the tab is a shell")
    }

    /// A shell is for whoever opened it, and for the Team's owner.
    fn own_shell(&self, by: &Author, name: &str) -> Result<TabId, Refusal> {
        let tab = self.team.open_tab_named(name)?;
        let hint = "Open one of your own: `nightcrew shell open NAME --timeout 10m`.";
        match &tab.shell {
            None => Err(Code::NotAShell.because(format!("{} is an agent, not a shell.", tab.name), hint)),
            Some(shell) if *by != Author::Owner && shell.opener != *by => {
                Err(Code::NotYours.because(format!("The shell {} belongs to {}.", tab.name, shell.opener), hint))
            }
            Some(_) => Ok(tab.id),
        }
    }

    pub(super) fn run_in_shell(
        &mut self,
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
        let id = self.own_shell(&by, name)?;
        let shell = self.shell_mut(id);
        if shell.queue.len() >= limits::RUNS {
            let reason = format!("{} commands are waiting in {name} already.", limits::RUNS);
            return Err(Code::QueueFull.because(reason, format!("See why with `nightcrew tab read {name}`.")));
        }
        let run = self.queue_run(id, by, command, health, is_awaited);
        Ok(Answer::Value(json(self.run_view(id, run))))
    }

    pub(super) fn queue_run(
        &mut self,
        tab: TabId,
        caller: Author,
        command: String,
        health: Option<String>,
        is_awaited: bool,
    ) -> RunId {
        self.team.tabs[&tab].down.take_if(|down| *down == Down::Stopped);
        let run = Run { id: RunId(self.number()), command, caller, health, is_awaited };
        let (id, shell) = (run.id, self.shell_mut(tab));
        shell.last = Some(run.clone());
        shell.queue.push_back(run);
        id
    }

    fn run_view(&self, tab: TabId, run: RunId) -> RunView {
        let tab = &self.team.tabs[&tab];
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

    /// A caller that has read the result needs no message about it.
    pub(super) fn read_run(&mut self, by: &Author, run: RunId) -> Result<Answer, Refusal> {
        let knows = |shell: &Shell| shell.awaited.contains_key(&run) || shell.runs().any(|other| other.id == run);
        let mine = self.team.tabs.current().keys_where(|tab| {
            tab.shell.as_ref().is_some_and(|shell| knows(shell) && (*by == Author::Owner || shell.opener == *by))
        });
        let Some(&tab) = mine.first() else {
            return Err(Code::UnknownRun
                .because(format!("There is no run {run} of yours to wait for."), "See `nightcrew events`."));
        };
        let view = self.run_view(tab, run);
        if let Some((_, Some(message))) = self.shell_mut(tab).awaited.remove(&run) {
            let is_sent = self
                .team
                .tabs
                .current()
                .values()
                .any(|tab| tab.delivery.as_ref().is_some_and(|delivery| delivery.messages.contains(&message)));
            if !is_sent {
                self.team.queue.remove(&message);
            }
        }
        Ok(Answer::Value(json(view)))
    }

    /// A server that still runs is ended first, with its shell.
    pub(super) fn rerun(&mut self, by: Author, name: &str) -> Result<Answer, Refusal> {
        let id = self.own_shell(&by, name)?;
        let was_stopped = self.team.tabs[&id].down == Some(Down::Stopped);
        let shell = self.shell_mut(id);
        if was_stopped && shell.last.is_none() {
            return self.run_in_shell(by, name, "true".into(), None, false);
        }
        let server = shell.current.take_if(|current| current.run.health.is_some()).map(|current| current.run);
        let Some(run) = server.clone().or(shell.last.clone()) else {
            return Err(Code::UnknownRun.because(
                format!("Nothing has been run in {name}."),
                format!("Use `nightcrew shell run {name} COMMAND`."),
            ));
        };
        if server.is_some() {
            self.relaunch(id);
        }
        self.run_in_shell(by, name, run.command, run.health, false)
    }

    pub(super) fn set_bound(&mut self, by: &Author, name: &str, bound: Option<Wait>) -> Result<Answer, Refusal> {
        let id = self.own_shell(by, name)?;
        let shell = self.shell_mut(id);
        (shell.bound, shell.told) = (bound, None);
        let text = bound.map_or("commands have no bound".to_owned(), |bound| format!("commands are bound to {bound}"));
        self.tab_event(id, EventKind::BoundChanged, text);
        Ok(Answer::Tab(id))
    }

    pub(super) fn close_shell(&mut self, by: &Author, name: &str) -> Result<Answer, Refusal> {
        let id = self.own_shell(by, name)?;
        self.close(id);
        Ok(Answer::Tab(id))
    }

    /// An agent's shells, crons and Workers without a task end with it, or with its time in the lane that they work in.
    pub(super) fn close_belongings(&mut self, agent: TabId) {
        let agent = Author::Tab(self.team.tabs[&agent].name.clone());
        self.team
            .tabs
            .current()
            .keys_where(|tab| {
                tab.shell.as_ref().map(|shell| &shell.opener).or(tab.duty.as_ref().map(|duty| &duty.parent))
                    == Some(&agent)
            })
            .into_iter()
            .for_each(|id| self.close(id));
        self.team.crons.keys_where(|cron| cron.creator == agent).iter().for_each(|name| self.drop_cron(name));
    }
}
