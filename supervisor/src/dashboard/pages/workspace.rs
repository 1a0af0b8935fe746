//! A workspace's Teams.

use std::path::Path;

use nightcrew_core::api::view::TeamView;
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::{DaemonAction, UNCONFIRMED},
        row::Row,
        shortcut::{Action, Shortcut, shortcut},
        snapshot::DaemonSnapshot,
        text::{PLAIN, STRONG, Text, span, toned},
    },
    presentation::{self, time::Clock},
};

pub struct WorkspacePage<'a> {
    folder: &'a Path,
    teams: Vec<&'a TeamView>,
}

impl<'a> WorkspacePage<'a> {
    pub fn at(folder: &'a Path, snapshot: &'a DaemonSnapshot) -> Self {
        Self { folder, teams: snapshot.teams_at(folder).collect() }
    }
}

impl Page for WorkspacePage<'_> {
    fn title(&self) -> String {
        "Workspace".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::default().with(self.folder.display().to_string(), STRONG)
    }

    fn item_ids(&self) -> Vec<String> {
        self.teams.iter().map(|team| team.id.0.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Length(11), Fill(2)]
    }

    fn cells(&self, index: usize, _: &Clock) -> Vec<Span<'static>> {
        let team = self.teams[index];
        vec![span(&team.name, STRONG), toned(presentation::plan::progress(team)), span(&team.plan.goal, PLAIN)]
    }

    fn detail(&self, index: usize, _: &Clock) -> Text {
        Text::plain(presentation::spending::summary(&self.teams[index].spending))
            .with(format!("\n{}", self.teams[index].plan.goal), PLAIN)
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let open =
            self.teams.get(index).map(|team| shortcut('t', "to the Team", Action::Select(Row::Team(team.id.clone()))));
        let close = DaemonAction::Close { team: None, folder: self.folder.to_owned(), closing: UNCONFIRMED };
        open.into_iter().chain([shortcut('X', "close workspace", Action::Daemon(close))]).collect()
    }
}
