//! A tab's page: the title, status lines and keys around its screen.

use nightcrew_core::{
    api::{
        AgentRequest, ChecklistRequest, ShellRequest, SteeringRequest,
        view::{NextState, TabState, TabView, TeamView},
    },
    state::{GoalState, Role},
};
use ratatui::text::Span;

use super::Page;
use crate::{
    dashboard::{
        daemon_action::{DaemonAction, call},
        form::{Form, FormKind},
        overlay::Dialog,
        row::Row,
        shortcut::{Action, IoRequest, Shortcut, confirm, shortcut},
        text::{BAD, BUSY, FAINT, GOOD, PLAIN, STRONG, Text, WAITING, span},
    },
    presentation::{self, time::Clock},
};

pub struct TabPage<'a> {
    pub team: &'a TeamView,
    pub tab: &'a TabView,
}

impl TabPage<'_> {
    fn goal_shortcuts(&self) -> Vec<Shortcut> {
        let (Self { team, tab }, name) = (self, || self.tab.name.clone());
        if tab.session.is_none() || tab.role.is_one_turn() {
            return Vec::new();
        }
        let form = Form::new(FormKind::Goal { team: team.id.clone(), tab: name() })
            .filled(tab.goal.as_ref().map_or("", |view| &view.goal.text));
        let switch =
            tab.goal.iter().filter(|view| view.goal.state != GoalState::Complete).map(|view| match view.armed {
                true => shortcut(
                    'P',
                    "pause goal",
                    Action::Daemon(call(
                        team,
                        SteeringRequest::GoalPause { tab: name() }.into(),
                        "The goal is paused.",
                    )),
                ),
                false => shortcut(
                    'P',
                    "resume goal",
                    confirm(
                        "resume",
                        "Start a round whenever it falls idle?",
                        call(team, SteeringRequest::GoalResume { tab: name() }.into(), "The goal is armed."),
                    ),
                ),
            });
        switch.chain([shortcut('S', "set goal", Action::Form(form))]).collect()
    }

    fn next_step_shortcuts(&self) -> Vec<Shortcut> {
        let (team, tab, Some(view)) = (self.team, || self.tab.name.clone(), &self.tab.next) else { return Vec::new() };
        let switch = |on, label, done| {
            shortcut(
                'f',
                label,
                Action::Daemon(call(team, SteeringRequest::NextSwitch { tab: tab(), on }.into(), done)),
            )
        };
        if view.state == NextState::Off {
            return vec![switch(true, "suggestions", "Suggestions are on.")];
        }
        let run = view.text.iter().map(|text| {
            shortcut(
                'r',
                "Run",
                Action::Form(Form::new(FormKind::Next { team: team.id.clone(), tab: tab() }).filled(text)),
            )
        });
        let action = call(
            team,
            SteeringRequest::NextAutorun { tab: tab(), on: !view.autorun }.into(),
            if view.autorun { "Autorun is off." } else { "Autorun is on." },
        );
        let autorun = match view.autorun {
            true => shortcut('a', "stop Autorun", Action::Daemon(action)),
            false => shortcut(
                'a',
                "Autorun",
                confirm("autorun", "Send each suggestion unread, until you write to it?", action),
            ),
        };
        run.chain([autorun, switch(false, "Off", "Suggestions are off.")]).collect()
    }
}

impl Page for TabPage<'_> {
    fn title(&self) -> String {
        let tab = self.tab;
        let parts = [
            Some(tab.name.clone()),
            tab.code.clone(),
            tab.role.is_one_turn().then(|| "read-only".into()),
            Some(presentation::tab::state(tab)),
            presentation::tab::queued(tab),
            presentation::tab::readiness(tab).map(Into::into),
            Some(tab.provider.clone()),
            tab.model.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn head(&self, _: &Clock) -> Text {
        presentation::tab::about_its_screen(self.tab).map_or(Text::default(), |(words, tone)| {
            Text::default().with(words, crate::dashboard::text::style_of(tone))
        })
    }

    fn status_lines(&self) -> Vec<Vec<Span<'static>>> {
        let bar = |title: &str, text: String, style| {
            vec![span(format!(" {title} "), STRONG.reversed()), span(format!(" {text}"), style)]
        };
        let goal = self.tab.goal.iter().map(|view| {
            let style = if view.armed {
                BUSY
            } else if view.goal.state == GoalState::Complete {
                GOOD
            } else {
                WAITING
            };
            bar("Goal", format!("{}: {}", presentation::goal::state(view), view.goal.text), style)
        });
        let next = self.tab.next.iter().map(|view| {
            let style = match view.state {
                NextState::Ready => PLAIN,
                NextState::Failed => BAD,
                _ => FAINT,
            };
            bar("Next", presentation::next_step::line(view), style)
        });
        goal.chain(next).collect()
    }

    fn item_ids(&self) -> Vec<String> {
        Vec::new()
    }

    fn shortcuts(&self, _: usize) -> Vec<Shortcut> {
        let (Self { team, tab }, mut shortcuts) = (self, Vec::new());
        let (name, is_down) = (|| tab.name.clone(), matches!(tab.state, TabState::Lost | TabState::Stopped));
        if let Some(launch) = tab.launch.clone().filter(|_| !tab.role.is_one_turn() && !is_down) {
            shortcuts.push(shortcut('\n', "take over", Action::Io(IoRequest::Attach { launch, name: name() })));
        }
        let other = team.tabs.iter().find(|other| other.code.is_some() && tab.code.is_some() && other.id != tab.id);
        shortcuts.extend(other.map(|other| {
            shortcut('t', format!("to the {}", other.name), Action::Select(Row::Tab(team.id.clone(), other.id.clone())))
        }));
        shortcuts.extend(self.next_step_shortcuts());
        shortcuts.extend(
            tab.launch
                .clone()
                .map(|launch| shortcut('o', "history", Action::Daemon(DaemonAction::History { launch, name: name() }))),
        );
        if !tab.checklist.is_empty() {
            let dialog = Dialog::new(
                format!("Checklist of {}", tab.name),
                Text::plain(presentation::checklist::describe(&tab.checklist)),
            );
            let approval = call(team, ChecklistRequest::ChecklistApprove { of: name() }.into(), "Approved.");
            let is_proposed = tab.checklist.iter().any(|item| item.unreviewed);
            shortcuts.push(shortcut(
                's',
                "checklist",
                Action::Dialog(if is_proposed { dialog.asking("approve its items", approval) } else { dialog }),
            ));
        }
        match (tab.role, tab.state) {
            (Role::Shell, _) if is_down || tab.failure.is_some() || tab.ready.is_some() => {
                let action = call(team, ShellRequest::ShellRerun { name: name() }.into(), "Started.");
                shortcuts.push(shortcut(
                    'r',
                    "rerun",
                    confirm("rerun", format!("Run the last command that {} was given again?", tab.name), action),
                ));
            }
            (Role::Shell | Role::Curator | Role::Advisor | Role::Reviewer, _) => {}
            (_, TabState::Working) => {
                let action = call(team, AgentRequest::TabInterrupt { tab: name() }.into(), "Interrupted.");
                shortcuts.push(shortcut(
                    'i',
                    "interrupt",
                    confirm("interrupt", presentation::tab::interrupt_question(&tab.name), action),
                ));
            }
            _ => {}
        }
        shortcuts.extend(self.goal_shortcuts());
        shortcuts
    }
}
