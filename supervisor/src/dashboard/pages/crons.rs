//! A Team's crons.

use nightcrew_core::api::{CronRequest, view::TeamView};
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::call,
        shortcut::{Action, Shortcut, shortcut},
        text::{FAINT, PLAIN, STRONG, Text, span},
    },
    presentation::time::Clock,
};

pub struct CronsPage<'a>(pub &'a TeamView);

impl Page for CronsPage<'_> {
    fn title(&self) -> String {
        format!("Crons · {}", self.0.name)
    }

    fn head(&self, _: &Clock) -> Text {
        Text::default()
    }

    fn item_ids(&self) -> Vec<String> {
        self.0.crons.iter().map(|cron| cron.name.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Fill(1), Length(9), Fill(2)]
    }

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        let cron = &self.0.crons[index];
        let next = cron.next_at.map_or(span("disabled", FAINT), |at| span(clock.until(at), PLAIN));
        vec![
            span(&cron.name, STRONG),
            span(&cron.line, PLAIN),
            next,
            span(cron.last.as_ref().map_or("", |last| &last.outcome), FAINT),
        ]
    }

    fn detail(&self, index: usize, clock: &Clock) -> Text {
        let cron = &self.0.crons[index];
        let mut text = Text::plain(format!("{} ({})", cron.line, cron.zone));
        let (heading, what) = crate::presentation::cron::action(cron);
        text.section(&heading, what);
        cron.last.iter().for_each(|last| text.section(&format!("Last, {}", clock.date(last.at)), &last.outcome));
        text.with(if cron.skipped > 0 { format!("{} skipped since", cron.skipped) } else { String::new() }, PLAIN)
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        Vec::from_iter(self.0.crons.get(index).map(|cron| {
            let (verb, request) = (
                if cron.enabled { "disable" } else { "enable" },
                CronRequest::CronSwitch { name: cron.name.clone(), enabled: !cron.enabled },
            );
            shortcut('e', verb, Action::Daemon(call(self.0, request.into(), format!("Cron {} is {verb}d.", cron.name))))
        }))
    }
}
