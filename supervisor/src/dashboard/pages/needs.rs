//! What needs the owner: notices, and Teams in which it is the owner's move.

use nightcrew_core::{
    api::{
        SettingsRequest,
        view::{NoticeView, TeamView},
    },
    counted,
};
use ratatui::{layout::Constraint, text::Span};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::DaemonAction,
        form::{Form, FormKind},
        row::Row,
        shortcut::{Action, Shortcut, confirm, shortcut},
        snapshot::DaemonSnapshot,
        text::{BAD, FAINT, GOOD, PLAIN, STRONG, Text, WAITING, span},
    },
    presentation::{self, time::Clock},
};

const FIRST_STEPS: &str = "
Press n and give a goal. An Orchestrator plans it, Workers do the tasks, and tested work lands on your branch.

In a shell, `nightcrew doctor` checks your agent programs, and `nightcrew demo --dashboard` shows a run with scripted ones.";

pub enum Need<'a> {
    Notice(Box<NoticeView>),
    Moves(&'a TeamView),
}

pub fn all(snapshot: &DaemonSnapshot) -> Vec<Need<'_>> {
    let (teams, notices) = (&snapshot.status.teams, presentation::notice::in_order(&snapshot.status));
    notices
        .into_iter()
        .map(|notice| Need::Notice(Box::new(notice)))
        .chain(teams.iter().filter(|team| !team.moves.is_empty()).map(Need::Moves))
        .collect()
}

pub fn count(snapshot: &DaemonSnapshot) -> usize {
    presentation::notice::count(&snapshot.status)
}

pub struct NeedsPage<'a> {
    pub all: Vec<Need<'a>>,
    pub snapshot: &'a DaemonSnapshot,
}

fn answer(notice: &NoticeView, choice: &str) -> Action {
    let request = SettingsRequest::NoticeAnswer { id: notice.id.clone(), choice: choice.into(), text: None };
    let action = DaemonAction::Call {
        team: None,
        request: request.into(),
        done: format!("Answered {} with {choice}.", notice.id),
    };
    match presentation::notice::confirmation(notice, choice) {
        _ if notice.needs_text(choice) => in_own_words(notice, choice),
        Some((verb, text)) => confirm(verb, text, action),
        None => Action::Daemon(action),
    }
}

fn in_own_words(notice: &NoticeView, choice: &str) -> Action {
    Action::Form(Form::new(FormKind::Decide { notice: notice.id.clone(), choice: choice.into() }))
}

impl Page for NeedsPage<'_> {
    fn title(&self) -> String {
        "Needs you".into()
    }

    fn head(&self, _: &Clock) -> Text {
        match (self.all.is_empty(), self.snapshot.status.teams.is_empty()) {
            (true, true) => Text::default().with("No Team is at work.", STRONG).with(FIRST_STEPS, PLAIN),
            (true, false) => Text::default()
                .with("Nothing needs you.", GOOD)
                .with("\nPress R for what has happened in the last day.", PLAIN),
            _ => Text::default(),
        }
    }

    fn item_ids(&self) -> Vec<String> {
        let name = |need: &Need| match need {
            Need::Notice(notice) => notice.id.clone(),
            Need::Moves(team) => team.id.0.clone(),
        };
        self.all.iter().map(name).collect()
    }

    fn columns(&self, width: u16) -> Vec<Constraint> {
        vec![
            Constraint::Length(1),
            Constraint::Length((width / 5).min(24)),
            Constraint::Fill(1),
            Constraint::Length(10),
        ]
    }

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        match &self.all[index] {
            Need::Notice(notice) => vec![
                span("!", BAD.bold()),
                span(&notice.team, STRONG),
                span(&notice.text, PLAIN),
                span(clock.ago(notice.at), FAINT),
            ],
            Need::Moves(team) => vec![
                span("→", WAITING),
                span(&team.name, STRONG),
                span(&team.moves[0], PLAIN),
                span(counted(team.moves.len(), "move"), FAINT),
            ],
        }
    }

    fn detail(&self, index: usize, clock: &Clock) -> Text {
        let notice = match &self.all[index] {
            Need::Moves(team) => {
                return Text::default()
                    .with(format!("Your move in {}", team.name), STRONG)
                    .with(team.moves.join("\n"), PLAIN);
            }
            Need::Notice(notice) => notice,
        };
        let choice = |(index, choice): (usize, &String)| {
            format!(
                "[{}] {choice}{}   ",
                index + 1,
                if notice.proposed.as_ref() == Some(choice) { " (proposed)" } else { "" }
            )
        };
        let choices: String = notice.choices.iter().enumerate().map(choice).collect();
        let text = Text::default().with(format!("{}, {}", notice.id, clock.date(notice.at)), FAINT);
        text.with(choices, STRONG).with(format!("\n{}", notice.text), PLAIN)
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let go_to = |team: &TeamView| shortcut('t', "to its Team", Action::Select(Row::Team(team.id.clone())));
        match self.all.get(index) {
            Some(Need::Notice(notice)) => {
                let choices =
                    notice.choices.iter().zip('1'..).map(|(choice, key)| shortcut(key, choice, answer(notice, choice)));
                choices
                    .chain(
                        notice
                            .asker
                            .iter()
                            .map(|_| shortcut('a', "answer in your words", in_own_words(notice, "answer"))),
                    )
                    .chain(self.snapshot.status.teams.iter().find(|team| team.name == notice.team).map(go_to))
                    .collect()
            }
            Some(Need::Moves(team)) => vec![go_to(team)],
            None => Vec::new(),
        }
    }
}
