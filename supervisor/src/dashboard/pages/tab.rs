//! What stands around a tab's terminal.

use nightcrew_core::{
    api::{
        Request,
        view::{TabState, TabView, TeamView},
    },
    state::Role,
};

use super::Page;
use crate::dashboard::{
    app::{Sheet, Wish},
    errands::Errand,
    offers::{Action, Offer, call, confirm, offer},
    text::{BAD, Clock, FAINT, Text},
};

pub struct Tab<'a> {
    pub team: &'a TeamView,
    pub tab: &'a TabView,
}

impl Page for Tab<'_> {
    fn title(&self) -> String {
        let tab = self.tab;
        let parts = [
            Some(tab.name.clone()),
            (tab.role == Role::Curator).then(|| "read-only".into()),
            Some(tab.state.to_string()),
            (tab.queued > 0).then(|| format!("{} queued", tab.queued)),
            tab.ready.map(|is_ready| if is_ready { "ready" } else { "not ready" }.into()),
            Some(tab.provider.clone()),
            tab.model.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn head(&self, _: &Clock) -> Text {
        match self.tab.state {
            TabState::Lost => Text::default().with("Its process has died. This was its last screen.", BAD),
            TabState::Stopped => Text::default().with("It is stopped. This was its last screen.", FAINT),
            _ if self.tab.launch.is_none() => Text::default().with("It has no terminal yet.", FAINT),
            _ => Text::default(),
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }

    fn offers(&self, _: usize) -> Vec<Offer> {
        let (Self { team, tab }, mut offers) = (self, Vec::new());
        let (name, is_down) = (|| tab.name.clone(), matches!(tab.state, TabState::Lost | TabState::Stopped));
        if let Some(launch) = tab.launch.clone().filter(|_| tab.role != Role::Curator && !is_down) {
            offers.push(offer('\n', "take over", Action::Wish(Wish::TakeOver { launch, name: name() })));
        }
        offers.extend(
            tab.launch
                .clone()
                .map(|launch| offer('o', "history", Action::Errand(Errand::History { launch, name: name() }))),
        );
        if !tab.checklist.is_empty() {
            let sheet = Sheet::new(
                format!("Checklist of {}", tab.name),
                Text::plain(crate::commands::checklist::words(&tab.checklist)),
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
            (Role::Shell | Role::Curator, _) => {}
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
        offers
    }
}
