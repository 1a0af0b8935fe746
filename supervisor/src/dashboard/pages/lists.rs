//! The pages that are plain lists: a workspace's Teams, crons, the inbox, cleanup debt and Recently Closed.

use std::path::Path;

use indicatif::HumanBytes;
use nightcrew_core::{
    api::{
        Request,
        view::{LaneView, TeamView},
    },
    state::{CloseState, CronAction, InboxEntry, Inventory},
};
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        app::Row,
        errands::Errand,
        feed::World,
        form::{Form, Purpose},
        offers::{Action, Offer, UNCONFIRMED, call, offer},
        text::{FAINT, PLAIN, STRONG, Text, span, toned},
    },
    presentation::{self, time::Clock},
};

pub struct Workspace<'a> {
    folder: &'a Path,
    teams: Vec<&'a TeamView>,
}

impl<'a> Workspace<'a> {
    pub fn at(folder: &'a Path, world: &'a World) -> Self {
        Self { folder, teams: world.teams_at(folder).collect() }
    }
}

impl Page for Workspace<'_> {
    fn title(&self) -> String {
        "Workspace".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::default().with(self.folder.display().to_string(), STRONG)
    }

    fn names(&self) -> Vec<String> {
        self.teams.iter().map(|team| team.id.0.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Length(11), Fill(2)]
    }

    fn cells(&self, place: usize, _: &Clock) -> Vec<Span<'static>> {
        let team = self.teams[place];
        vec![span(&team.name, STRONG), toned(presentation::plan::progress(team)), span(&team.plan.goal, PLAIN)]
    }

    fn detail(&self, place: usize, _: &Clock) -> Text {
        Text::plain(presentation::spending::summary(&self.teams[place].spending))
            .with(format!("\n{}", self.teams[place].plan.goal), PLAIN)
    }

    fn offers(&self, place: usize) -> Vec<Offer> {
        let open =
            self.teams.get(place).map(|team| offer('t', "to the Team", Action::Select(Row::Team(team.id.clone()))));
        let close = Errand::Close { team: None, folder: self.folder.to_owned(), closing: UNCONFIRMED };
        open.into_iter().chain([offer('X', "close workspace", Action::Errand(close))]).collect()
    }
}

pub struct Crons<'a>(pub &'a TeamView);

impl Page for Crons<'_> {
    fn title(&self) -> String {
        format!("Crons · {}", self.0.name)
    }

    fn head(&self, _: &Clock) -> Text {
        Text::default()
    }

    fn names(&self) -> Vec<String> {
        self.0.crons.iter().map(|cron| cron.name.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Fill(1), Length(9), Fill(2)]
    }

    fn cells(&self, place: usize, clock: &Clock) -> Vec<Span<'static>> {
        let cron = &self.0.crons[place];
        let next = cron.next_at.map_or(span("disabled", FAINT), |at| span(clock.until(at), PLAIN));
        vec![
            span(&cron.name, STRONG),
            span(&cron.line, PLAIN),
            next,
            span(cron.last.as_ref().map_or("", |last| &last.outcome), FAINT),
        ]
    }

    fn detail(&self, place: usize, clock: &Clock) -> Text {
        let cron = &self.0.crons[place];
        let mut text = Text::plain(format!("{} ({})", cron.line, cron.zone));
        match &cron.action {
            CronAction::Send { to, text: message } => text.section(&format!("Sends to {to}"), message),
            CronAction::Run { command, .. } => text.section("Runs", command),
            CronAction::Blueprint { name } => text.section("Starts the Blueprint", name),
        }
        cron.last.iter().for_each(|last| text.section(&format!("Last, {}", clock.date(last.at)), &last.outcome));
        text.with(if cron.skipped > 0 { format!("{} skipped since", cron.skipped) } else { String::new() }, PLAIN)
    }

    fn offers(&self, place: usize) -> Vec<Offer> {
        Vec::from_iter(self.0.crons.get(place).map(|cron| {
            let (verb, request) = (
                if cron.enabled { "disable" } else { "enable" },
                Request::CronSwitch { name: cron.name.clone(), enabled: !cron.enabled },
            );
            offer('e', verb, Action::Errand(call(self.0, request, format!("Cron {} is {verb}d.", cron.name))))
        }))
    }
}

/// Newest first.
pub struct Inbox<'a>(pub &'a World);

impl Inbox<'_> {
    fn entry(&self, place: usize) -> &InboxEntry {
        &self.0.inbox[self.0.inbox.len() - 1 - place]
    }
}

impl Page for Inbox<'_> {
    fn title(&self) -> String {
        "Inbox".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain(if self.0.inbox.is_empty() { "Answers and messages to you come here." } else { "" })
    }

    fn names(&self) -> Vec<String> {
        self.0.inbox.iter().rev().map(|entry| format!("{} {}", entry.team, entry.id)).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Length(12), Fill(1), Length(10)]
    }

    fn cells(&self, place: usize, clock: &Clock) -> Vec<Span<'static>> {
        let entry = self.entry(place);
        vec![span(&entry.from, STRONG), span(&entry.text, PLAIN), span(clock.ago(entry.at), FAINT)]
    }

    fn detail(&self, place: usize, clock: &Clock) -> Text {
        let entry = self.entry(place);
        let head = format!("{} from {} in {}, {}", entry.kind, entry.from, entry.team, clock.date(entry.at));
        Text::default().with(head, FAINT).with(&entry.text, PLAIN)
    }

    fn offers(&self, place: usize) -> Vec<Offer> {
        let entry = (place < self.0.inbox.len()).then(|| self.entry(place));
        Vec::from_iter(entry.and_then(|entry| {
            let is_there =
                |team: &&TeamView| team.name == entry.team && team.tabs.iter().any(|tab| tab.name == entry.from);
            let team = self.0.status.teams.iter().find(is_there)?.id.clone();
            Some(offer('m', "reply", Action::Form(Form::new(Purpose::Send { team, to: entry.from.clone() }))))
        }))
    }
}

pub struct Debt<'a>(pub &'a [LaneView]);

impl Page for Debt<'_> {
    fn title(&self) -> String {
        "Cleanup debt".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain("These lanes were kept, since they may hold work.")
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|lane| lane.branch.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Fill(1), Fill(3), Length(10)]
    }

    fn cells(&self, place: usize, _: &Clock) -> Vec<Span<'static>> {
        let lane = &self.0[place];
        let size = lane.bytes.map(|bytes| HumanBytes(bytes).to_string()).unwrap_or_default();
        vec![
            span(&lane.team, PLAIN),
            span(&lane.task.0, STRONG),
            span(lane.reason.as_deref().unwrap_or_default(), PLAIN),
            span(size, FAINT),
        ]
    }

    fn detail(&self, place: usize, _: &Clock) -> Text {
        Text::plain(presentation::lane::describe(&self.0[place]))
    }

    fn offers(&self, _: usize) -> Vec<Offer> {
        vec![offer('C', "clean up", Action::Errand(Errand::Clean { confirmed: false }))]
    }
}

pub struct Closed<'a>(pub &'a [Inventory]);

impl Page for Closed<'_> {
    fn title(&self) -> String {
        "Recently Closed".into()
    }

    fn head(&self, _: &Clock) -> Text {
        Text::plain(if self.0.is_empty() { "A Team that you close can be restored from here." } else { "" })
    }

    fn names(&self) -> Vec<String> {
        self.0.iter().map(|inventory| inventory.id.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Length(4), Fill(1), Length(10)]
    }

    fn cells(&self, place: usize, clock: &Clock) -> Vec<Span<'static>> {
        let inventory = &self.0[place];
        let when = if inventory.state == CloseState::Closed {
            clock.ago(inventory.closed_at)
        } else {
            inventory.state.to_string()
        };
        vec![span(&inventory.id, STRONG), span(presentation::close::subject(inventory), PLAIN), span(when, FAINT)]
    }

    fn detail(&self, place: usize, _: &Clock) -> Text {
        Text::plain(presentation::close::describe(&self.0[place]))
    }

    fn offers(&self, place: usize) -> Vec<Offer> {
        let restore = |inventory: &Inventory| Errand::Restore(Request::Restore { id: inventory.id.clone() });
        Vec::from_iter(self.0.get(place).map(|inventory| offer('r', "restore", Action::Errand(restore(inventory)))))
    }
}
