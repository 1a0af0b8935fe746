//! What stands around a tab's terminal.

use nightcrew_core::{
    api::{
        Request,
        view::{NextState, TabState, TabView, TeamView},
    },
    state::{GoalState, Role},
};
use ratatui::text::Span;

use super::Page;
use crate::{
    dashboard::{
        app::{Row, Sheet, Wish},
        errands::Errand,
        form::{Form, Purpose},
        offers::{Action, Offer, call, confirm, offer},
        text::{BAD, BUSY, FAINT, GOOD, PLAIN, STRONG, Text, WAITS, span},
    },
    presentation::{self, time::Clock},
};

pub struct Tab<'a> {
    pub team: &'a TeamView,
    pub tab: &'a TabView,
}

impl Tab<'_> {
    fn of_goal(&self) -> Vec<Offer> {
        let (Self { team, tab }, name) = (self, || self.tab.name.clone());
        if tab.session.is_none() || tab.role.is_passing() {
            return Vec::new();
        }
        let form = Form::new(Purpose::Goal { team: team.id.clone(), tab: name() })
            .filled(tab.goal.as_ref().map_or("", |view| &view.goal.text));
        let switch =
            tab.goal.iter().filter(|view| view.goal.state != GoalState::Complete).map(|view| match view.armed {
                true => offer(
                    'P',
                    "pause goal",
                    Action::Errand(call(team, Request::GoalPause { tab: name() }, "The goal is paused.")),
                ),
                false => offer(
                    'P',
                    "resume goal",
                    confirm(
                        "resume",
                        "Start a round whenever it falls idle?",
                        call(team, Request::GoalResume { tab: name() }, "The goal is armed."),
                    ),
                ),
            });
        switch.chain([offer('S', "set goal", Action::Form(form))]).collect()
    }

    fn of_next_step(&self) -> Vec<Offer> {
        let (team, tab, Some(view)) = (self.team, || self.tab.name.clone(), &self.tab.next) else { return Vec::new() };
        let switch = |on, label, done| {
            offer('f', label, Action::Errand(call(team, Request::NextSwitch { tab: tab(), on }, done)))
        };
        if view.state == NextState::Off {
            return vec![switch(true, "suggestions", "Suggestions are on.")];
        }
        let run = view.text.iter().map(|text| {
            offer('r', "Run", Action::Form(Form::new(Purpose::Next { team: team.id.clone(), tab: tab() }).filled(text)))
        });
        let errand = call(
            team,
            Request::NextAutorun { tab: tab(), on: !view.autorun },
            if view.autorun { "Autorun is off." } else { "Autorun is on." },
        );
        let autorun = match view.autorun {
            true => offer('a', "stop Autorun", Action::Errand(errand)),
            false => {
                offer('a', "Autorun", confirm("autorun", "Send each suggestion unread, until you write to it?", errand))
            }
        };
        run.chain([autorun, switch(false, "Off", "Suggestions are off.")]).collect()
    }
}

impl Page for Tab<'_> {
    fn title(&self) -> String {
        let tab = self.tab;
        let parts = [
            Some(tab.name.clone()),
            tab.code.clone(),
            tab.role.is_passing().then(|| "read-only".into()),
            Some(presentation::tab::state(tab)),
            presentation::tab::queued(tab),
            presentation::tab::readiness(tab).map(Into::into),
            Some(tab.provider.clone()),
            tab.model.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn head(&self, _: &Clock) -> Text {
        match self.tab.state {
            _ if self.tab.reachable == Some(false) => {
                Text::default().with("Its peer is unreachable. It may well be at work.", BAD)
            }
            TabState::Lost => Text::default().with("Its process has died. This was its last screen.", BAD),
            TabState::Stopped => Text::default().with("It is stopped. This was its last screen.", FAINT),
            _ if self.tab.launch.is_none() => Text::default().with("It has no terminal yet.", FAINT),
            _ => Text::default(),
        }
    }

    fn bars(&self) -> Vec<Vec<Span<'static>>> {
        let bar = |title: &str, text: String, style| {
            vec![span(format!(" {title} "), STRONG.reversed()), span(format!(" {text}"), style)]
        };
        let goal = self.tab.goal.iter().map(|view| {
            let style = if view.armed {
                BUSY
            } else if view.goal.state == GoalState::Complete {
                GOOD
            } else {
                WAITS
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

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn offers(&self, _: usize) -> Vec<Offer> {
        let (Self { team, tab }, mut offers) = (self, Vec::new());
        let (name, is_down) = (|| tab.name.clone(), matches!(tab.state, TabState::Lost | TabState::Stopped));
        if let Some(launch) = tab.launch.clone().filter(|_| !tab.role.is_passing() && !is_down) {
            offers.push(offer('\n', "take over", Action::Wish(Wish::TakeOver { launch, name: name() })));
        }
        let other = team.tabs.iter().find(|other| other.code.is_some() && tab.code.is_some() && other.id != tab.id);
        offers.extend(other.map(|other| {
            offer('t', format!("to the {}", other.name), Action::Select(Row::Tab(team.id.clone(), other.id.clone())))
        }));
        offers.extend(self.of_next_step());
        offers.extend(
            tab.launch
                .clone()
                .map(|launch| offer('o', "history", Action::Errand(Errand::History { launch, name: name() }))),
        );
        if !tab.checklist.is_empty() {
            let sheet = Sheet::new(
                format!("Checklist of {}", tab.name),
                Text::plain(presentation::checklist::describe(&tab.checklist)),
            );
            let approval = call(team, Request::ChecklistApprove { of: name() }, "Approved.");
            let is_proposed = tab.checklist.iter().any(|item| item.unreviewed);
            offers.push(offer(
                's',
                "checklist",
                Action::Sheet(if is_proposed { sheet.asking("approve its items", approval) } else { sheet }),
            ));
        }
        match (tab.role, tab.state) {
            (Role::Shell, _) if is_down || tab.failure.is_some() || tab.ready.is_some() => {
                let errand = call(team, Request::ShellRerun { name: name() }, "Started.");
                offers.push(offer(
                    'r',
                    "rerun",
                    confirm("rerun", format!("Run the last command that {} was given again?", tab.name), errand),
                ));
            }
            (Role::Shell | Role::Curator | Role::Advisor, _) => {}
            (_, TabState::Working) => {
                let errand = call(team, Request::TabInterrupt { tab: name() }, "Interrupted.");
                offers.push(offer(
                    'i',
                    "interrupt",
                    confirm("interrupt", format!("End the turn of {}? It keeps its conversation.", tab.name), errand),
                ));
            }
            _ => {}
        }
        offers.extend(self.of_goal());
        offers
    }
}
