//! A recap's words, with no layout yet: what needs the owner, and then a chapter for each Team.

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::{
    api::{
        EventKind,
        view::{NoticeView, RecapView, TeamRecap},
    },
    counted,
};
use serde::Serialize;

use super::{
    history, opening,
    section::{Clock, Entry, Section},
};
use crate::presentation::{notice::needs_you, time::time_in};

#[derive(Serialize)]
pub struct Story {
    pub period: String,
    pub headline: String,
    pub tally: String,
    pub needs: Option<Section>,
    pub chapters: Vec<Chapter>,
}

#[derive(Serialize)]
pub struct Chapter {
    pub name: String,
    pub standing: String,
    pub goal: String,
    pub opening: Vec<Section>,
    pub history: Vec<Section>,
}

impl Story {
    pub fn of(recap: &RecapView, zone: &TimeZone) -> Self {
        let is_long = recap.until.duration_since(recap.since).as_hours() > 6 * 24;
        let when = |at: Timestamp| time_in(at, zone, if is_long { "%F %R" } else { "%a %R" });
        let needs = needs(recap, &when);
        let (headline, tally) = match needs.len() {
            0 if recap.teams.is_empty() => {
                ("Nothing has happened.".into(), "To look further back: `nightcrew recap --since 7d`".into())
            }
            waiting => (needs_you(waiting) + ".", tally(recap)),
        };
        Self {
            period: format!(
                "From {} to {}",
                time_in(recap.since, zone, "%a %F %R"),
                time_in(recap.until, zone, "%a %F %R %Z")
            ),
            headline,
            tally,
            needs: Section::of("Needs you", "needs", needs),
            chapters: recap.teams.iter().map(|team| chapter(team, &when)).collect(),
        }
    }
}

fn tally(recap: &RecapView) -> String {
    let sum = |count: fn(&TeamRecap) -> usize| recap.teams.iter().map(count).sum::<usize>();
    let landed = sum(|team| team.outcome.delivered.iter().filter(|task| task.merge.is_some()).count());
    let confirmed = sum(|team| {
        let earlier = team.earlier_plans.iter().flat_map(|plan| &plan.tasks).filter(|task| task.delivered);
        if team.pair { earlier.count() + team.outcome.delivered.len() } else { 0 }
    });
    let reverted = sum(|team| team.decisions.iter().filter(|each| each.kind == EventKind::TaskReverted).count());
    let unless_zero = |count: usize, words: &str| if count == 0 { String::new() } else { format!("{count} {words}, ") };
    format!(
        "{} landed, {}{}{} blocked or failed, {} under way.",
        counted(landed, "task"),
        unless_zero(confirmed, "confirmed in a pair"),
        unless_zero(reverted, "reverted"),
        sum(|team| team.failed.len()),
        sum(|team| if team.closed { 0 } else { team.under_way.len() }),
    )
}

/// What waits for the owner in any Team. Questions come first, since an agent waits for each.
fn needs(recap: &RecapView, when: Clock) -> Vec<Entry> {
    let notice = |each: &NoticeView| {
        let choices = if each.choices.is_empty() { String::new() } else { format!(" ({})", each.choices.join(", ")) };
        Entry { time: when(each.at), about: format!("{}{choices}", each.id), ..Entry::of(&each.text) }
    };
    let is_question = |each: &&NoticeView| recap.teams.iter().any(|team| team.questions.contains(&each.id));
    let (questions, others): (Vec<_>, Vec<_>) =
        recap.teams.iter().flat_map(|team| &team.notices).partition(is_question);
    let of_intakes = recap.intakes.iter().filter_map(|intake| intake.as_notice());
    let parked = recap
        .parked
        .iter()
        .map(|parked| parked.as_notice())
        .chain(of_intakes)
        .chain(recap.faults.clone())
        .map(|notice| Entry::of(&notice.text));
    let moves = recap
        .teams
        .iter()
        .flat_map(|team| team.moves.iter().map(|text| Entry { about: team.name.clone(), ..Entry::of(text) }));
    questions.into_iter().map(notice).chain(parked).chain(others.into_iter().map(notice)).chain(moves).collect()
}

fn chapter(team: &TeamRecap, when: Clock) -> Chapter {
    let (closed, id) =
        if team.closed { ("closed, ", format!(" (its id is {})", team.id)) } else { ("", String::new()) };
    Chapter {
        name: team.name.clone(),
        standing: format!("{closed}plan {}, on {} in {}{id}", team.state, team.destination, team.repository.display()),
        goal: team.goal.clone(),
        opening: opening::sections(team, when),
        history: history::sections(team, when),
    }
}
