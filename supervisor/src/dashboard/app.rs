//! All that the dashboard shows. What is selected is kept by name, so nothing new takes the focus.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    time::Instant,
};

use jiff::Timestamp;
use nightcrew_core::{
    api::{
        Refusal, Request,
        view::{TabState, TabView, TeamView},
    },
    ids::{Nonce, TaskId, TeamId},
    state::Layout,
};
use ratatui::{layout::Rect, text::Line};
use termina::event::KeyCode;

use super::{
    errands::{Errand, Outcome},
    feed::{Focus, News, World},
    form::Form,
    pages,
    text::{FAINT, Text},
};

pub use super::rows::Row;

const HIDDEN: &str = "sidebar_hidden";
const READ: &str = "inbox_read";
const FOLDED: &str = "folded";

pub enum Wish {
    Leave,
    Redraw,
    Errand(Box<Errand>, Option<Form>),
    Arrange(Request),
    TakeOver { launch: Nonce, name: String },
}

/// Text over the page, which stays until it is dismissed or its question is answered.
#[derive(Clone, Default)]
pub struct Sheet {
    pub title: String,
    pub text: Text,
    pub question: Option<(&'static str, Errand)>,
    pub is_refusal: bool,
    pub is_wide: bool,
    pub heeds_only_escape: bool,
    pub top: usize,
    /// The text as it was wrapped for this width.
    pub rows: (u16, Vec<Line<'static>>),
}

impl Sheet {
    pub fn new(title: impl Into<String>, text: Text) -> Self {
        Self { title: title.into(), text, ..Self::default() }
    }

    pub fn asking(self, verb: &'static str, errand: Errand) -> Self {
        Self { question: Some((verb, errand)), ..self }
    }

    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }
}

pub enum Overlay {
    Sheet(Sheet),
    Form(Form),
}

#[derive(Clone)]
pub enum Target {
    Row(Row),
    Item(String),
    Field(usize),
    Key(KeyCode),
}

/// Where the last drawing put things.
#[derive(Default)]
pub struct Drawn {
    pub targets: Vec<(Rect, Target)>,
    pub sidebar: Rect,
    pub pane: Rect,
    /// Rows that a page key moves by.
    pub page: usize,
    pub sidebar_top: usize,
    pub list_top: usize,
}

pub struct App {
    pub world: World,
    pub away: Option<String>,
    pub here: PathBuf,
    pub row: Row,
    /// Of each page, the selected item's name and where it last stood.
    items: BTreeMap<Row, (String, usize)>,
    pub is_in_page: bool,
    /// When the selected item went, and another took its place.
    pub shifted_at: Option<Instant>,
    pub overlays: Vec<Overlay>,
    pub said: String,
    pub errands: usize,
    pub wishes: Vec<Wish>,
    pub drawn: Drawn,
    /// A row that an errand has made, which the next reading will have.
    awaited: Option<Row>,

    pub is_sidebar_hidden: bool,
    pub folded: BTreeSet<TeamId>,
    pub tab_order: Vec<String>,
    pub inbox_read: Timestamp,
}

impl App {
    /// It opens on what needs the owner, or else on the Team that was named or works in this folder.
    pub fn new(world: World, team: Option<&str>, here: PathBuf) -> Self {
        let (teams, workspaces) = (&world.status.teams, &world.status.workspaces);
        let stored = |key: &'static str| workspaces.iter().filter_map(move |workspace| workspace.panels.get(key));
        let named = teams.iter().find(|each| team.is_some_and(|name| each.name.eq_ignore_ascii_case(name)));
        let likeliest =
            teams.iter().max_by_key(|team| (here.starts_with(&team.repository), !team.plan.state.has_ended()));
        let has_notice = teams.iter().any(|team| !team.notices.is_empty()) || !world.status.parked.is_empty();
        let mut app = Self {
            row: named.or(likeliest.filter(|_| !has_notice)).map_or(Row::Needs, |team| Row::Team(team.id.clone())),
            is_sidebar_hidden: stored(HIDDEN).any(|value| value == "true"),
            folded: stored(FOLDED).flat_map(|ids| ids.split_whitespace()).map(|id| TeamId(id.into())).collect(),
            tab_order: workspaces.iter().flat_map(|workspace| workspace.tab_order.clone()).collect(),
            inbox_read: stored(READ).filter_map(|at| at.parse().ok()).max().unwrap_or_default(),
            world,
            here,
            away: None,
            items: BTreeMap::new(),
            is_in_page: false,
            shifted_at: None,
            overlays: Vec::new(),
            said: String::new(),
            errands: 0,
            wishes: Vec::new(),
            drawn: Drawn::default(),
            awaited: None,
        };
        app.keep_item();
        app
    }

    pub fn team(&self) -> Option<&TeamView> {
        self.world.team(self.row.team()?)
    }

    pub fn tab(&self) -> Option<&TabView> {
        let Row::Tab(_, id) = &self.row else { return None };
        self.team()?.tabs.iter().find(|tab| tab.id == *id)
    }

    pub fn watched(&self) -> Option<((Nonce, bool), Rect)> {
        let tab = self.tab()?;
        Some((
            (
                tab.launch.clone()?,
                (tab.pid.is_some() || tab.state != TabState::Starting) && tab.reachable != Some(false),
            ),
            self.drawn.pane,
        ))
    }

    pub fn open_task(&self) -> Option<(TeamId, TaskId)> {
        let Row::Team(team) = &self.row else { return None };
        Some((team.clone(), TaskId(self.items.get(&self.row)?.0.clone())))
    }

    pub fn focus(&self) -> Focus {
        Focus {
            task: self.open_task(),
            map: if let Row::Map(folder) = &self.row { Some(folder.clone()) } else { None },
        }
    }

    /// The place of the selected item among those of the page.
    pub fn item(&self) -> usize {
        self.items.get(&self.row).map_or(0, |(_, place)| *place)
    }

    pub fn select(&mut self, row: Row) {
        if let Some(newest) = self.world.inbox.last().filter(|newest| row == Row::Inbox && newest.at > self.inbox_read)
        {
            self.inbox_read = newest.at;
            self.store_layout();
        }
        // Only in a plan is it worth finding one's place again. Elsewhere the top is what matters.
        if !matches!(row, Row::Team(_)) {
            self.items.remove(&row);
        }
        (self.row, self.awaited, self.is_in_page, self.drawn.list_top) = (row, None, false, 0);
        self.shifted_at = None;
        self.keep_item();
    }

    pub fn select_item(&mut self, place: usize) {
        let mut names = pages::names(self);
        match names.len().checked_sub(1).map(|last| place.min(last)) {
            Some(place) => drop(self.items.insert(self.row.clone(), (names.swap_remove(place), place))),
            None => (_, self.is_in_page) = (self.items.remove(&self.row), false),
        }
    }

    /// Finds the selected item again, or takes the one that has its place now.
    fn keep_item(&mut self) {
        let place = match self.items.get(&self.row) {
            Some((name, place)) => pages::names(self).iter().position(|each| each == name).unwrap_or(*place),
            None => pages::first_item(self),
        };
        self.select_item(place);
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::World(world) => self.update(*world),
            News::Away(why) => self.away = Some(why),
            News::Picture(..) => {}
            News::Outcome(outcome, form) => {
                self.errands -= 1;
                match outcome {
                    Ok(Outcome::Said(text)) => self.said = text,
                    Ok(Outcome::Sheet(sheet)) => self.overlays.push(Overlay::Sheet(*sheet)),
                    Ok(Outcome::Select(row)) => self.awaited = Some(row),
                    Err(refusal) => {
                        self.overlays.extend(form.map(Overlay::Form));
                        self.refuse(&refusal);
                    }
                }
            }
        }
    }

    fn update(&mut self, world: World) {
        (self.world, self.away) = (world, None);
        for id in self.world.status.workspaces.iter().flat_map(|workspace| &workspace.tab_order) {
            if !self.tab_order.contains(id) {
                self.tab_order.push(id.clone());
            }
        }
        let rows = self.rows();
        let parent = self.row.team().cloned().map(Row::Team);
        let wanted =
            [self.awaited.clone(), Some(self.row.clone()), parent].into_iter().flatten().find(|row| rows.contains(row));
        match wanted.unwrap_or(Row::Needs) {
            row if row == self.row && self.awaited.as_ref() != Some(&row) => {
                let name = |app: &Self| app.items.get(&row).map(|(name, _)| name.clone());
                let before = name(self);
                self.keep_item();
                if before.zip(name(self)).is_some_and(|(before, now)| before != now) {
                    self.shifted_at = Some(Instant::now());
                }
            }
            row => {
                let awaited = self.awaited.take().filter(|awaited| *awaited != row);
                self.select(row);
                self.awaited = awaited;
            }
        }
    }

    pub fn refuse(&mut self, refusal: &Refusal) {
        let text = Text::plain(&refusal.message).with(format!("\n{}", refusal.hint), FAINT);
        self.overlays.push(Overlay::Sheet(Sheet { is_refusal: true, ..Sheet::new("Refused", text) }));
    }

    /// The owner may still be typing to a tab that has gone, and none of that is a command.
    pub fn catch_typing(&mut self, why: String) {
        let text = Text::plain(why).with("Keys do nothing until you press Esc.", FAINT);
        self.overlays
            .push(Overlay::Sheet(Sheet { heeds_only_escape: true, ..Sheet::new("Back in the dashboard", text) }));
    }

    pub fn send(&mut self, errand: Errand, form: Option<Form>) {
        self.errands += 1;
        self.wishes.push(Wish::Errand(Box::new(errand), form));
    }

    /// What is not about one workspace goes into each, so that it outlasts any of them.
    pub fn store_layout(&mut self) {
        for workspace in &self.world.status.workspaces {
            let Some(folder) = workspace.folders.first().cloned() else { continue };
            let folded: Vec<&str> =
                workspace.teams.iter().filter(|id| self.folded.contains(id)).map(|id| id.0.as_str()).collect();
            let mut panels = workspace.panels.clone();
            let own = [
                (HIDDEN, self.is_sidebar_hidden.to_string()),
                (READ, self.inbox_read.to_string()),
                (FOLDED, folded.join(" ")),
            ];
            panels.extend(own.map(|(key, value)| (key.to_owned(), value)));
            let tab_order = self.tab_order.iter().filter(|id| workspace.tab_order.contains(id)).cloned().collect();
            self.wishes.push(Wish::Arrange(Request::WorkspaceArrange { folder, layout: Layout { tab_order, panels } }));
        }
    }
}
