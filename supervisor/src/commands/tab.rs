//! `nightcrew tab`: reads, watches, takes over and closes a tab.
//!
//! The daemon only says which launch the tab has. The screen and the keys go straight to that launch's holder.
//! Only a caller in a sandbox gets the screen from the daemon.

use std::io;

use clap::Subcommand;
use nightcrew_core::{
    api::{
        AgentRequest, Code, Query, Refusal,
        view::{TabState, TabView},
    },
    limits,
    state::Turn,
};
use nightcrew_workers::{
    holder_client::{
        read_screen,
        viewer::{Mode, ViewEnd, view},
    },
    home::LaunchFolder,
};
use serde_json::json;

use super::context::{CommandContext, has_terminal};
use crate::{error::Result, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TabCommand {
    /// Print the end of a tab's screen and history, also for a Team's newest 50 closed tabs
    Read {
        tab: String,
        #[arg(long, value_name = "N", default_value_t = 100)]
        lines: usize,
    },
    /// Print how a tab's last turns ended, with their replies
    Turns {
        tab: String,
        /// At most 100
        #[arg(long, value_name = "N", default_value_t = 10)]
        last: usize,
    },
    /// Show a tab live, without sending it keys
    Watch { tab: String },
    /// Take over a tab's terminal; Ctrl-] detaches
    Attach { tab: String },
    /// End an agent's turn, and keep its conversation
    Interrupt { tab: String },
    /// End a tab's agent with all that it started
    Close { tab: String },
}

impl TabCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        match self {
            Self::Read { tab, lines } => {
                let (tab, folder) = locate(context, tab)?;
                let text = match nightcrew_workers::sandbox::is_inside() {
                    true => context
                        .client
                        .call::<Option<String>>(Query::TabScreen { tab: tab.name.clone(), lines })?
                        .ok_or_else(|| not_running(&tab))?,
                    false => read_screen(&folder, lines).map_err(|error| no_screen(&tab, &error))?,
                };
                context.output.show(&json!({"tab": tab.name, "state": tab.state, "text": text}), |_| text.clone());
                Ok(())
            }
            Self::Turns { tab, last } => {
                context.show(Query::TabTurns { tab, last }, |turns: &Vec<Turn>| match turns.is_empty() {
                    true => "No turn has ended yet.".into(),
                    false => turns.iter().map(presentation::tab::turn).collect(),
                })
            }
            Self::Watch { tab } => show_live(context, tab, Mode::Watch),
            Self::Attach { tab } => show_live(context, tab, Mode::Attach),
            Self::Interrupt { tab } => context.show(AgentRequest::TabInterrupt { tab }, |tab: &TabView| {
                format!("{0} is told to end its turn. It goes on after `nightcrew send {0} TEXT`.", tab.name)
            }),
            Self::Close { tab } => close(context, &tab),
        }
    }
}

fn locate(context: &CommandContext, tab: String) -> Result<(TabView, LaunchFolder)> {
    let tab: TabView = context.client.call(Query::TabShow { tab })?;
    let folder = context.client.home.launch(&tab.launch.as_ref().ok_or_else(|| not_running(&tab))?.0);
    Ok((tab, folder))
}

fn no_screen(tab: &TabView, error: &io::Error) -> Refusal {
    if error.kind() != io::ErrorKind::TimedOut || tab.peer.is_some() {
        return not_running(tab);
    }
    let hint = format!("Resume that process with SIGCONT, or end the tab with `nightcrew tab close {}`.", tab.name);
    Code::TabNotRunning.because(format!("Tab {} is frozen: {error}.", tab.name), hint)
}

fn not_running(tab: &TabView) -> Refusal {
    if let Some(peer) = tab.peer.as_ref().filter(|_| tab.reachable == Some(false) || tab.launch.is_some()) {
        return Code::PeerUnreachable.because(
            format!("Tab {} is on {peer}, which does not answer.", tab.name),
            if tab.pod.is_some() {
                "See why with `nightcrew pool list`."
            } else {
                "See why with `nightcrew peer list`."
            },
        );
    }
    let mut reason = format!("Tab {} is {}, and has no terminal now.", tab.name, tab.state);
    if tab.state == TabState::Stopped && tab.launch.is_none() {
        reason += &format!(" Of closed tabs, only a Team's newest {} keep their screen.", limits::SCREENS);
    }
    let hint = match &tab.task {
        Some(task) if tab.session.is_none() => format!("What came of its command: `nightcrew task show {task}`."),
        _ => format!("What it has said: `nightcrew tab turns {}`.", tab.name),
    };
    Code::TabNotRunning.because(reason, hint)
}

fn show_live(context: &CommandContext, tab: String, mode: Mode) -> Result<()> {
    let (tab, folder) = locate(context, tab)?;
    if mode == Mode::Attach && tab.role.is_one_turn() {
        let name = &tab.name;
        return Err(Code::ReadOnlyTab.because(
            format!("The terminal of the {name} takes no keys."),
            format!("Use `nightcrew tab watch {name}`."),
        ));
    }
    if !has_terminal() {
        return Err(
            Code::NoTerminal.because("This needs a terminal.", format!("Use `nightcrew tab read {}`.", tab.name))
        );
    }
    let parting = view(&folder, &tab.name, mode).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => {
            Code::NotOwner.because(error.to_string(), format!("Use `nightcrew tab read {}`.", tab.name))
        }
        _ => no_screen(&tab, &error),
    })?;
    context.output.show(&json!({"tab": tab.name, "ended": parting == ViewEnd::LaunchEnded}), |_| match parting {
        ViewEnd::Detached => format!("Detached from {}, which keeps running.", tab.name),
        ViewEnd::LaunchEnded => format!("The program in {} has ended.", tab.name),
    });
    Ok(())
}

fn close(context: &CommandContext, tab: &str) -> Result<()> {
    let words = |tab: &TabView| format!("Tab {} is closed.", tab.name);
    match context.show(AgentRequest::TabClose { tab: tab.into(), confirmed: context.confirmed }, words) {
        Err(refusal)
            if refusal.code == Code::NeedsConfirmation && context.ask_to_confirm(&format!("{} ", refusal.message)) =>
        {
            context.show(AgentRequest::TabClose { tab: tab.into(), confirmed: true }, words)
        }
        result => result,
    }
}
