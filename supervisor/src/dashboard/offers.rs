//! What can be done from here. The footer, the keys and the mouse all go by this one list.

use nightcrew_core::{
    api::{Closing, Request, view::TeamView},
    state::{CloseState, Inventory, PlanState, Role, Seat},
};
use termina::event::KeyCode;

use super::{
    app::{App, Row, Sheet, Wish},
    errands::Errand,
    form::{Form, Purpose},
    pages,
    text::{PLAIN, STRONG, Text},
};
use crate::presentation::time::Clock;

pub const UNCONFIRMED: Closing = Closing { force: false, confirmed: false, agreed: None };

/// The keys that are not offers, since they work everywhere.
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

pub enum Action {
    Errand(Errand),
    Sheet(Sheet),
    Form(Form),
    Select(Row),
    Wish(Wish),
}

pub struct Offer {
    pub key: KeyCode,
    pub label: String,
    pub action: Action,
}

pub fn offer(key: char, label: impl Into<String>, action: Action) -> Offer {
    Offer { key: if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) }, label: label.into(), action }
}

pub fn call(team: &TeamView, request: Request, done: impl Into<String>) -> Errand {
    Errand::Call { team: Some(team.id.clone()), request, done: done.into() }
}

pub fn confirm(verb: &'static str, question: impl AsRef<str>, errand: Errand) -> Action {
    Action::Sheet(Sheet::new("Go on?", Text::plain(question)).asking(verb, errand))
}

pub fn key_name(key: KeyCode) -> String {
    match key {
        KeyCode::Char(letter) => letter.to_string(),
        KeyCode::Escape => "Esc".into(),
        KeyCode::Down => "↑↓".into(),
        key => format!("{key:?}"),
    }
}

/// The last close, with the time left to undo it.
pub fn undoable<'a>(app: &'a App, clock: &Clock) -> Option<(&'a Inventory, String)> {
    let last = app.world.closed.first().filter(|last| last.state == CloseState::Closed)?;
    Some((last, clock.countdown(last.undo_until)?))
}

/// The most particular come first, since a narrow footer shows only those.
pub fn all(app: &App, clock: &Clock) -> Vec<Offer> {
    let mut offers = pages::offers(app);
    offers.extend(app.team().into_iter().flat_map(|team| of_team(app, team)));
    if let Some((last, _)) = undoable(app, clock) {
        offers.push(offer(
            'u',
            "undo close",
            Action::Errand(Errand::Restore(Request::Undo { id: Some(last.id.clone()) })),
        ));
    }
    let folder = match (&app.row, app.team()) {
        (Row::Workspace(folder) | Row::Map(folder), _) => folder,
        (_, team) => team.map_or(&app.here, |team| &team.repository),
    };
    offers.push(offer('n', "new Team", Action::Form(Form::start(folder))));
    offers.push(offer('R', "recap", Action::Errand(Errand::Recap)));
    offers
}

fn of_team(app: &App, team: &TeamView) -> Vec<Offer> {
    let reads = |role: Role| role != Role::Shell && !role.is_passing();
    let reader = app
        .tab()
        .filter(|tab| reads(tab.role))
        .or(team.tabs.iter().find(|tab| matches!(tab.role, Role::Orchestrator | Role::Lead)));
    let message = reader.map(|tab| Form::new(Purpose::Send { team: team.id.clone(), to: tab.name.clone() }));
    let mut offers = Vec::from_iter(message.map(|form| offer('m', "message", Action::Form(form))));
    if team.plan.state == PlanState::Active {
        let question =
            format!("Pause the plan of {}? Running turns go on, and nothing new is dispatched or landed.", team.name);
        offers.push(offer('p', "pause", confirm("pause", question, call(team, Request::PlanPause, "Paused."))));
        let round =
            confirm("begin", "Begin a round of the Curator now?", call(team, Request::CuratorRun, "A round begins."));
        offers.extend(matches!(team.orchestrator, Seat::Agent | Seat::Owner).then(|| offer('c', "Curator now", round)));
    }
    if team.plan.state == PlanState::Paused {
        let question = format!("Resume the plan of {}?", team.name);
        offers.push(offer('p', "resume", confirm("resume", question, call(team, Request::PlanResume, "Resumed."))));
    }
    let close = Errand::Close { team: Some(team.id.clone()), folder: team.repository.clone(), closing: UNCONFIRMED };
    offers.push(offer('X', "close Team", Action::Errand(close)));
    offers
}

pub fn help(app: &App, clock: &Clock) -> Sheet {
    let here: String =
        all(app, clock).iter().map(|offer| format!("{:12}{}\n", key_name(offer.key), offer.label)).collect();
    let mut text = Text::default().with("Here", STRONG);
    text.add(2, here, PLAIN);
    text.section("Everywhere", MOVEMENT);
    text.section("Mouse", "Click a row or a key in the footer, and scroll with the wheel.\nMost terminals select text while Shift is held.");
    Sheet::new("Keys", text)
}
