//! A workspace's map: the product's contracts, and the Cartographer's jobs.

use std::path::Path;

use nightcrew_core::counted;
use nightcrew_workers::map::Map;
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        form::{Form, FormKind},
        shortcut::{Action, Shortcut, shortcut},
        snapshot::DaemonSnapshot,
        text::{BAD, BUSY, FAINT, GOOD, PLAIN, STRONG, Text, span},
    },
    presentation::{self, text::first_line, time::Clock},
};

pub struct MapPage<'a> {
    pub folder: &'a Path,
    pub snapshot: &'a DaemonSnapshot,
}

impl MapPage<'_> {
    /// `None` until the map has been read.
    fn map(&self) -> Option<&Map> {
        self.snapshot.map.as_deref().filter(|(folder, _)| folder == self.folder).map(|(_, map)| map)
    }
}

impl Page for MapPage<'_> {
    fn title(&self) -> String {
        "Map".into()
    }

    fn head(&self, _: &Clock) -> Text {
        let Some(map) = self.map() else { return Text::default() };
        let mut text = match map.contracts.len() {
            0 => Text::plain(format!("{} has no contract yet. Press c, and the Cartographer writes them.", map.folder)),
            _ => Text::plain(presentation::map::contract_count(map)),
        };
        for team in self.snapshot.teams_at(self.folder) {
            for job in presentation::map::jobs(team) {
                text.add(
                    0,
                    format!("{} of Team {} is {}: {}", job.id, team.name, job.status, first_line(&job.detail)),
                    BUSY,
                );
            }
        }
        text
    }

    fn item_ids(&self) -> Vec<String> {
        let files = |map: &Map| {
            map.contracts
                .iter()
                .map(|each| &each.file)
                .chain(map.unreadable.iter().map(|each| &each.file))
                .cloned()
                .collect()
        };
        self.map().map(files).unwrap_or_default()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Length(1), Fill(2), Fill(3)]
    }

    fn cells(&self, index: usize, _: &Clock) -> Vec<Span<'static>> {
        let Some(map) = self.map() else { return Vec::new() };
        let Some(contract) = map.contracts.get(index) else {
            let file = &map.unreadable[index - map.contracts.len()].file;
            return vec![
                span("!", BAD),
                span(file.rsplit('/').next().unwrap_or(file), STRONG),
                span("cannot be read", BAD),
            ];
        };
        match contract.entry_points.iter().filter(|entry| entry.missing.is_some()).count() {
            0 => vec![span("✓", GOOD), span(&contract.title, STRONG), span(&contract.summary, PLAIN)],
            gone => vec![
                span("!", BAD),
                span(&contract.title, STRONG),
                span(format!("{} missing", counted(gone, "entry point")), BAD),
            ],
        }
    }

    fn detail(&self, index: usize, _: &Clock) -> Text {
        let Some(map) = self.map() else { return Text::default() };
        let (file, words) = match map.contracts.get(index) {
            Some(contract) => (&contract.file, presentation::map::contract(contract)),
            None => map
                .unreadable
                .get(index - map.contracts.len())
                .map(|each| (&each.file, each.problem.clone()))
                .expect("it is listed"),
        };
        words.lines().fold(Text::default().with(file, FAINT), |text, line| {
            text.with(line, if line.starts_with('!') { BAD } else { PLAIN })
        })
    }

    fn shortcuts(&self, _: usize) -> Vec<Shortcut> {
        let team = self.snapshot.teams_at(self.folder).next().map(|team| team.git_folder.clone());
        let form = |is_refresh| Action::Form(Form::new(FormKind::Map { git_folder: team.clone(), is_refresh }));
        vec![shortcut('c', "Create", form(false)), shortcut('r', "Refresh", form(true))]
    }
}
