//! The shortcuts that apply at this moment. The footer, the help, the keys and the mouse all use this one list.

use nightcrew_core::{
    api::{CuratorRequest, DaemonRequest, PlanRequest, view::TeamView},
    state::{CloseState, Inventory, PlanState, Role, Seat},
};

use super::{
    app::App,
    daemon_action::{DaemonAction, UNCONFIRMED, call},
    form::{Form, FormKind},
    overlay::Dialog,
    row::Row,
    shortcut::{Action, Shortcut, confirm, key_name, shortcut},
    text::{PLAIN, STRONG, Text},
};
use crate::presentation::time::Clock;

/// The help for the keys that work everywhere, and so belong to no page.
const MOVEMENT: &str = "\
↑ ↓  k j    move
← →  h l    sidebar, page; Tab switches
PgUp PgDn   by a screen; g and G go to the ends
Enter       open, or take over a terminal; Ctrl-] gives it back
Esc         back, or dismiss
space       fold a Team
K J         move a tab up, down
z           hide the sidebar
!           go to Needs you
q           leave; the Teams go on";

/// The last close, with the time left to undo it.
pub fn undoable<'a>(app: &'a App, clock: &Clock) -> Option<(&'a Inventory, String)> {
    let last = app.snapshot.closed.first().filter(|last| last.state == CloseState::Closed)?;
    Some((last, clock.countdown(last.undo_until)?))
}

/// The most specific come first, since a narrow footer shows only the first few.
pub fn all(app: &App, clock: &Clock) -> Vec<Shortcut> {
    let mut shortcuts = app.page().shortcuts(app.item());
    shortcuts.extend(app.team().into_iter().flat_map(|team| team_shortcuts(app, team)));
    if let Some((last, _)) = undoable(app, clock) {
        shortcuts.push(shortcut(
            'u',
            "undo close",
            Action::Daemon(DaemonAction::Restore(DaemonRequest::Undo { id: Some(last.id.clone()) }.into())),
        ));
    }
    let folder = match (&app.row, app.team()) {
        (Row::Workspace(folder) | Row::Map(folder), _) => folder,
        (_, team) => team.map_or(&app.here, |team| &team.repository),
    };
    shortcuts.push(shortcut('n', "new Team", Action::Form(Form::start(folder))));
    shortcuts.push(shortcut('R', "recap", Action::Daemon(DaemonAction::Recap)));
    shortcuts
}

fn team_shortcuts(app: &App, team: &TeamView) -> Vec<Shortcut> {
    let reads = |role: Role| role != Role::Shell && !role.is_one_turn();
    let reader = app
        .tab()
        .filter(|tab| reads(tab.role))
        .or(team.tabs.iter().find(|tab| matches!(tab.role, Role::Orchestrator | Role::Lead)));
    let message = reader.map(|tab| Form::new(FormKind::Send { team: team.id.clone(), to: tab.name.clone() }));
    let mut shortcuts = Vec::from_iter(message.map(|form| shortcut('m', "message", Action::Form(form))));
    if team.plan.state == PlanState::Active {
        let question =
            format!("Pause the plan of {}? Running turns go on, and nothing new is dispatched or landed.", team.name);
        shortcuts.push(shortcut(
            'p',
            "pause",
            confirm("pause", question, call(team, PlanRequest::PlanPause.into(), "Paused.")),
        ));
        let round = confirm(
            "begin",
            "Begin a round of the Curator now?",
            call(team, CuratorRequest::CuratorRun.into(), "A round begins."),
        );
        shortcuts.extend(
            matches!(team.orchestrator, Seat::Agent | Seat::Owner).then(|| shortcut('c', "Curator now", round)),
        );
    }
    if team.plan.state == PlanState::Paused {
        let question = format!("Resume the plan of {}?", team.name);
        shortcuts.push(shortcut(
            'p',
            "resume",
            confirm("resume", question, call(team, PlanRequest::PlanResume.into(), "Resumed.")),
        ));
    }
    let close =
        DaemonAction::Close { team: Some(team.id.clone()), folder: team.repository.clone(), closing: UNCONFIRMED };
    shortcuts.push(shortcut('X', "close Team", Action::Daemon(close)));
    shortcuts
}

pub fn help(app: &App, clock: &Clock) -> Dialog {
    let here: String =
        all(app, clock).iter().map(|shortcut| format!("{:12}{}\n", key_name(shortcut.key), shortcut.label)).collect();
    let mut text = Text::default().with("Here", STRONG);
    text.add(2, here, PLAIN);
    text.section("Everywhere", MOVEMENT);
    text.section("Mouse", "Click a row or a key in the footer, and scroll with the wheel.\nMost terminals select text while Shift is held.");
    Dialog::new("Keys", text)
}
