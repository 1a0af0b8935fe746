//! The rest of a Team's chapter: how the night went.

use nightcrew_core::{
    api::{
        EventKind,
        view::{Happening, LaneView, TaskStanding, TeamRecap},
    },
    counted,
    state::PlanState,
};

use super::section::{Clock, Entry, Section, one_line};

pub fn sections(team: &TeamRecap, when: Clock) -> Vec<Section> {
    let happened = |each: &Happening| Entry {
        time: when(each.at),
        about: each.about.clone().unwrap_or_default(),
        ..Entry::of(&each.text)
    };
    let decided = |each: &Happening| Entry { head: one_line(&each.text), ..happened(each).without_body() };
    let briefly =
        |each: &Happening| if is_overcome(team, each) { happened(each).without_body() } else { happened(each) };
    let round = |each: &Happening| Entry {
        about: if each.kind == EventKind::RoundFailed { "FAILED".into() } else { String::new() },
        ..happened(each)
    };
    let (overcome, standing): (Vec<_>, Vec<_>) =
        team.setbacks.iter().filter(|each| !is_told(team, each)).partition(|each| is_overcome(team, each));
    let mail = (team.messages > 0)
        .then(|| Entry::of(&format!("{} came: `nightcrew inbox`", counted(team.messages, "message"))));
    let sections = [
        Section::of("Decisions and corrections", "", team.decisions.iter().map(decided)),
        Section::of("Setbacks that were overcome", "", overcome.into_iter().map(briefly)),
        Section::of("Other setbacks", "", standing.into_iter().map(happened)),
        Section::of("On the forge", "", team.on_the_forge.iter().map(happened)),
        Section::of("Flaky tests", "", team.flaky.iter().map(happened)),
        Section::of("Beside the plan", "", beside_the_plan(team)),
        Section::of("Blueprint runs", "", team.runs.iter().map(happened)),
        Section::of("Lanes that were kept", "", team.debt.iter().map(kept_lane)),
        Section::of("Interruptions", "", team.incidents.iter().map(briefly)),
        Section::of("Curator rounds", "", team.rounds.iter().map(round)),
        Section::of("Inbox", "", mail),
    ];
    sections.into_iter().flatten().collect()
}

/// Whether the task has got past it. What concerns no task is overcome once the plan is complete.
fn is_overcome(team: &TeamRecap, each: &Happening) -> bool {
    let is_about = |id: &str| each.about.as_deref() == Some(id);
    let is_open = team.outcome.not_delivered.iter().any(|task| is_about(&task.task.0));
    let got_through =
        team.landed.iter().map(|task| &task.task).chain(team.outcome.delivered.iter().map(|task| &task.task));
    got_through.into_iter().any(|id| is_about(&id.0)) || (team.state == PlanState::Complete && !is_open)
}

/// Whether another section has the same words.
fn is_told(team: &TeamRecap, each: &Happening) -> bool {
    let is_about = |id: &str| each.about.as_deref() == Some(id);
    team.failed.iter().any(|task| is_about(&task.task.0) && each.text.ends_with(&task.detail))
        || team.outcome.not_delivered.iter().any(|task| is_about(&task.task.0) && each.text == task.why)
}

/// The open reverts, and the open tasks of Blueprints and of the Cartographer.
fn beside_the_plan(team: &TeamRecap) -> impl Iterator<Item = Entry> {
    let is_planned = |each: &TaskStanding| team.outcome.not_delivered.iter().any(|task| task.task == each.task);
    team.failed.iter().chain(&team.under_way).filter(move |each| !is_planned(each)).map(|each| Entry {
        about: each.task.to_string(),
        ..Entry::of(&format!("{}: {}", each.status.to_string().replace('_', " "), each.detail))
    })
}

fn kept_lane(lane: &LaneView) -> Entry {
    let reason = lane.reason.as_deref().unwrap_or_default();
    Entry { about: lane.task.to_string(), ..Entry::of(&format!("{reason}\n{}", lane.branch)) }
}
