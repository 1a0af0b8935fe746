//! The dashboard's state. The selection is kept by id and not by position, so a new row or item does not move it.

use std::{collections::BTreeMap, path::PathBuf, time::Instant};

use nightcrew_core::{
    api::{
        Refusal,
        view::{TabState, TabView, TeamView},
    },
    ids::{Nonce, TaskId, TeamId},
};
use ratatui::layout::Rect;
use termina::event::KeyCode;

use super::{
    daemon_action::DaemonAction,
    form::Form,
    overlay::{Dialog, Overlay},
    pages::{self, Page},
    row::Row,
    shortcut::IoRequest,
    sidebar::Sidebar,
    snapshot::{DaemonSnapshot, OpenDetails},
    text::{FAINT, Text},
    update::{ActionOutcome, Update},
};

#[derive(Clone)]
pub enum ClickTarget {
    Row(Row),
    Item(String),
    Field(usize),
    Key(KeyCode),
}

/// Where the last frame put things, for the mouse and for scrolling.
#[derive(Default)]
pub struct LastFrame {
    pub targets: Vec<(Rect, ClickTarget)>,
    pub sidebar: Rect,
    /// The area for a tab's screen.
    pub pane: Rect,
    /// How many rows Page Up and Page Down move by.
    pub page: usize,
    pub sidebar_top: usize,
    pub list_top: usize,
}

pub struct App {
    pub snapshot: DaemonSnapshot,
    /// Why the snapshot may be out of date, while the daemon cannot be read.
    pub stale_reason: Option<String>,
    /// The folder in which the dashboard was opened.
    pub here: PathBuf,
    /// The selected row of the sidebar.
    pub row: Row,
    /// For each page, the selected item's id and its last index.
    items: BTreeMap<Row, (String, usize)>,
    pub page_has_focus: bool,
    /// When the selected item disappeared and another took its place.
    pub selection_shifted_at: Option<Instant>,
    pub overlays: Vec<Overlay>,
    /// What the footer says, until the next key.
    pub message: String,
    pub running_actions: usize,
    pub io_requests: Vec<IoRequest>,
    pub last_frame: LastFrame,
    /// A row that an action has created. It is selected once a snapshot has it.
    row_to_select: Option<Row>,

    pub sidebar: Sidebar,
}

impl App {
    /// Selects the Team that was named, or else Needs you if there is a notice, or else the likeliest Team for this
    /// folder.
    pub fn new(snapshot: DaemonSnapshot, team: Option<&str>, here: PathBuf) -> Self {
        let teams = &snapshot.status.teams;
        let named = teams.iter().find(|each| team.is_some_and(|name| each.name.eq_ignore_ascii_case(name)));
        let likeliest =
            teams.iter().max_by_key(|team| (here.starts_with(&team.repository), !team.plan.state.has_ended()));
        let has_notice =
            teams.iter().any(|team| !team.notices.is_empty()) || snapshot.status.other_notices().next().is_some();
        let mut app = Self {
            row: named.or(likeliest.filter(|_| !has_notice)).map_or(Row::Needs, |team| Row::Team(team.id.clone())),
            sidebar: Sidebar::load(&snapshot.status.workspaces),
            snapshot,
            here,
            stale_reason: None,
            items: BTreeMap::new(),
            page_has_focus: false,
            selection_shifted_at: None,
            overlays: Vec::new(),
            message: String::new(),
            running_actions: 0,
            io_requests: Vec::new(),
            last_frame: LastFrame::default(),
            row_to_select: None,
        };
        app.restore_selected_item();
        app
    }

    pub fn page(&self) -> Box<dyn Page + '_> {
        pages::of(&self.snapshot, &self.row)
    }

    pub fn item_ids(&self) -> Vec<String> {
        self.page().item_ids()
    }

    pub fn rows(&self) -> Vec<Row> {
        self.sidebar.rows(&self.snapshot)
    }

    pub fn team(&self) -> Option<&TeamView> {
        self.snapshot.team(self.row.team()?)
    }

    pub fn tab(&self) -> Option<&TabView> {
        self.snapshot.tab(&self.row)
    }

    /// The selected tab's launch, whether it is running, and the area that its screen is drawn in.
    pub fn watched_launch(&self) -> Option<((Nonce, bool), Rect)> {
        let tab = self.tab()?;
        Some((
            (
                tab.launch.clone()?,
                (tab.pid.is_some() || tab.state != TabState::Starting) && tab.reachable != Some(false),
            ),
            self.last_frame.pane,
        ))
    }

    pub fn open_task(&self) -> Option<(TeamId, TaskId)> {
        let Row::Team(team) = &self.row else { return None };
        Some((team.clone(), TaskId(self.items.get(&self.row)?.0.clone())))
    }

    pub fn open_details(&self) -> OpenDetails {
        OpenDetails {
            task: self.open_task(),
            map: if let Row::Map(folder) = &self.row { Some(folder.clone()) } else { None },
        }
    }

    /// The index of the selected item in the page's list.
    pub fn item(&self) -> usize {
        self.items.get(&self.row).map_or(0, |(_, index)| *index)
    }

    pub fn select(&mut self, row: Row) {
        if let Some(newest) =
            self.snapshot.inbox.last().filter(|newest| row == Row::Inbox && newest.at > self.sidebar.inbox_read)
        {
            self.sidebar.inbox_read = newest.at;
            self.save_layout();
        }
        // Only a plan remembers its selected item. Other pages open at the top, where the important items are.
        if !matches!(row, Row::Team(_)) {
            self.items.remove(&row);
        }
        (self.row, self.row_to_select, self.page_has_focus, self.last_frame.list_top) = (row, None, false, 0);
        self.selection_shifted_at = None;
        self.restore_selected_item();
    }

    pub fn select_item(&mut self, index: usize) {
        let mut item_ids = self.item_ids();
        match item_ids.len().checked_sub(1).map(|last| index.min(last)) {
            Some(index) => drop(self.items.insert(self.row.clone(), (item_ids.swap_remove(index), index))),
            None => (_, self.page_has_focus) = (self.items.remove(&self.row), false),
        }
    }

    /// Selects the same item after the list has changed, or else the one that has its index.
    fn restore_selected_item(&mut self) {
        let index = match self.items.get(&self.row) {
            Some((name, index)) => self.item_ids().iter().position(|each| each == name).unwrap_or(*index),
            None => self.page().first_item(),
        };
        self.select_item(index);
    }

    pub fn apply(&mut self, update: Update) {
        match update {
            Update::Snapshot(snapshot) => self.replace_snapshot(*snapshot),
            Update::Stale(why) => self.stale_reason = Some(why),
            Update::TabScreen(..) => {}
            Update::ActionEnded(outcome, form) => {
                self.running_actions -= 1;
                match outcome {
                    Ok(ActionOutcome::Message(text)) => self.message = text,
                    Ok(ActionOutcome::Dialog(dialog)) => self.overlays.push(Overlay::Dialog(*dialog)),
                    Ok(ActionOutcome::Select(row)) => self.row_to_select = Some(row),
                    Err(refusal) => {
                        self.overlays.extend(form.map(Overlay::Form));
                        self.refuse(&refusal);
                    }
                }
            }
        }
    }

    fn replace_snapshot(&mut self, snapshot: DaemonSnapshot) {
        (self.snapshot, self.stale_reason) = (snapshot, None);
        self.sidebar.add_new_tabs(&self.snapshot.status.workspaces);
        let rows = self.rows();
        let parent = self.row.team().cloned().map(Row::Team);
        let wanted = [self.row_to_select.clone(), Some(self.row.clone()), parent]
            .into_iter()
            .flatten()
            .find(|row| rows.contains(row));
        match wanted.unwrap_or(Row::Needs) {
            row if row == self.row && self.row_to_select.as_ref() != Some(&row) => {
                let name = |app: &Self| app.items.get(&row).map(|(name, _)| name.clone());
                let before = name(self);
                self.restore_selected_item();
                if before.zip(name(self)).is_some_and(|(before, now)| before != now) {
                    self.selection_shifted_at = Some(Instant::now());
                }
            }
            row => {
                let row_to_select = self.row_to_select.take().filter(|row_to_select| *row_to_select != row);
                self.select(row);
                self.row_to_select = row_to_select;
            }
        }
    }

    pub fn refuse(&mut self, refusal: &Refusal) {
        let text = Text::plain(&refusal.message).with(format!("\n{}", refusal.hint), FAINT);
        self.overlays.push(Overlay::Dialog(Dialog { is_refusal: true, ..Dialog::new("Refused", text) }));
    }

    /// Explains why an attached tab has gone. The owner may still be typing to it, so keys are ignored until Esc.
    pub fn show_after_attach(&mut self, why: String) {
        let text = Text::plain(why).with("Keys do nothing until you press Esc.", FAINT);
        self.overlays.push(Overlay::Dialog(Dialog {
            ignores_all_but_escape: true,
            ..Dialog::new("Back in the dashboard", text)
        }));
    }

    pub fn send(&mut self, action: DaemonAction, form: Option<Form>) {
        self.running_actions += 1;
        self.io_requests.push(IoRequest::Perform(Box::new(action), form));
    }

    pub fn move_tab(&mut self, by: isize) {
        let team = self.row.team().and_then(|id| self.snapshot.team(id));
        if team.zip(self.snapshot.tab(&self.row)).and_then(|(team, tab)| self.sidebar.move_tab(team, tab, by)).is_some()
        {
            self.save_layout();
        }
    }

    pub fn save_layout(&mut self) {
        let requests =
            self.snapshot.status.workspaces.iter().filter_map(|workspace| self.sidebar.save_request(workspace));
        self.io_requests.extend(requests.map(IoRequest::SaveLayout));
    }
}
