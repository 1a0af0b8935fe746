//! A Team's Blueprints. The tasks of a run in progress are on the Team's own page.

use nightcrew_core::api::{BlueprintRequest, view::TeamView};
use ratatui::{
    layout::Constraint::{self, Fill, Length},
    text::Span,
};

use super::Page;
use crate::{
    dashboard::{
        daemon_action::{DaemonAction, call},
        shortcut::{Action, Shortcut, confirm, shortcut},
        text::{FAINT, PLAIN, STRONG, Text, span, toned},
    },
    presentation::{self, text::enabled_or_disabled, time::Clock},
};

pub struct BlueprintsPage<'a>(pub &'a TeamView);

impl Page for BlueprintsPage<'_> {
    fn title(&self) -> String {
        format!("Blueprints · {}", self.0.name)
    }

    fn head(&self, _: &Clock) -> Text {
        Text::default()
    }

    fn item_ids(&self) -> Vec<String> {
        self.0.blueprints.iter().map(|blueprint| blueprint.name.clone()).collect()
    }

    fn columns(&self, _: u16) -> Vec<Constraint> {
        vec![Fill(1), Length(8), Fill(2)]
    }

    fn cells(&self, index: usize, clock: &Clock) -> Vec<Span<'static>> {
        let blueprint = &self.0.blueprints[index];
        let run = presentation::blueprint::latest_run(blueprint, |at| clock.ago(at));
        vec![
            span(&blueprint.name, STRONG),
            span(enabled_or_disabled(blueprint.enabled), if blueprint.enabled { PLAIN } else { FAINT }),
            toned(run),
        ]
    }

    fn detail(&self, index: usize, _: &Clock) -> Text {
        let blueprint = &self.0.blueprints[index];
        let mut text = Text::plain(&blueprint.goal);
        text.section("Tasks", blueprint.tasks.iter().map(|id| id.0.as_str()).collect::<Vec<_>>().join(", "));
        text.section("A run is accepted by", &blueprint.acceptance);
        text
    }

    fn shortcuts(&self, index: usize) -> Vec<Shortcut> {
        let (team, Some(blueprint)) = (self.0, self.0.blueprints.get(index)) else { return Vec::new() };
        let (name, verb) = (|| blueprint.name.clone(), if blueprint.enabled { "disable" } else { "enable" });
        let run = match blueprint.running {
            None => shortcut(
                'r',
                "run",
                confirm(
                    "run",
                    presentation::blueprint::run_question(&name(), &team.destination),
                    call(team, BlueprintRequest::BlueprintRun { name: name() }.into(), "It has begun."),
                ),
            ),
            Some(_) => shortcut(
                'x',
                "cancel run",
                confirm(
                    "cancel it",
                    presentation::blueprint::cancel_question(&name()),
                    call(team, BlueprintRequest::BlueprintCancel { name: name() }.into(), "Cancelled."),
                ),
            ),
        };
        let switch = call(
            team,
            BlueprintRequest::BlueprintSwitch { name: name(), enabled: !blueprint.enabled }.into(),
            format!("Blueprint {} is {verb}d.", name()),
        );
        vec![
            run,
            shortcut('o', "history", Action::Daemon(DaemonAction::Runs { team: team.id.clone(), name: name() })),
            shortcut('e', verb, Action::Daemon(switch)),
        ]
    }
}
