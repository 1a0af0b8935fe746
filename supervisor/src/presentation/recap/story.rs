//! A recap's words, in a chapter for each Team, with no layout yet. What needs the owner comes first.

use jiff::{Timestamp, tz::TimeZone};
use nightcrew_core::{
    api::{
        EventKind,
        view::{Happening, Landed, LaneView, NoticeView, RecapView, TaskStanding, TeamRecap},
    },
    counted,
};
use serde::Serialize;

use crate::presentation::{notice::needs_you, plan, spending, task, time::time_in};

#[derive(Serialize)]
pub struct Story {
    pub period: String,
    pub headline: String,
    pub tally: String,
    pub needs_owner: bool,
    pub parked: Vec<String>,
    pub chapters: Vec<Chapter>,
}

#[derive(Serialize)]
pub struct Chapter {
    pub name: String,
    pub standing: String,
    pub goal: String,
    pub sections: Vec<Section>,
}

#[derive(Serialize)]
pub struct Section {
    pub title: &'static str,
    /// The section's CSS class on the page.
    pub tone: &'static str,
    pub entries: Vec<StoryEntry>,
}

#[derive(Default, Serialize)]
pub struct StoryEntry {
    pub time: String,
    pub about: String,
    pub commit: String,
    pub head: String,
    pub body: String,
}

impl StoryEntry {
    fn of(text: &str) -> Self {
        let (head, body) = text.split_once('\n').unwrap_or((text, ""));
        Self { head: head.trim_end().to_owned(), body: body.trim_end().to_owned(), ..Self::default() }
    }
}

impl Story {
    pub fn of(recap: &RecapView, zone: &TimeZone) -> Self {
        let sum = |count: fn(&TeamRecap) -> usize| recap.teams.iter().map(count).sum::<usize>();
        let waiting = sum(|team| team.notices.len() + team.moves.len()) + recap.parked.len();
        let tally = format!(
            "{} landed, {} blocked or failed, {} under way.",
            counted(sum(|team| team.landed.iter().filter(|landed| landed.merge.is_some()).count()), "task"),
            sum(|team| team.failed.len()),
            sum(|team| if team.closed { 0 } else { team.under_way.len() }),
        );
        let (headline, tally) = match waiting {
            0 if recap.teams.is_empty() => {
                ("Nothing has happened.".into(), "To look further back: `nightcrew recap --since 7d`".into())
            }
            _ => (needs_you(waiting) + ".", tally),
        };
        let is_long = recap.until.duration_since(recap.since).as_hours() > 6 * 24;
        let when = |at: Timestamp| time_in(at, zone, if is_long { "%F %R" } else { "%a %R" });
        Self {
            period: format!(
                "From {} to {}",
                time_in(recap.since, zone, "%a %F %R"),
                time_in(recap.until, zone, "%a %F %R %Z")
            ),
            headline,
            tally,
            needs_owner: waiting > 0,
            parked: recap.parked.iter().map(|parked| parked.as_notice().text).collect(),
            chapters: recap.teams.iter().map(|team| chapter(team, &when)).collect(),
        }
    }
}

fn chapter(team: &TeamRecap, when: &dyn Fn(Timestamp) -> String) -> Chapter {
    let happened = |each: &Happening| StoryEntry {
        time: when(each.at),
        about: each.about.clone().unwrap_or_default(),
        ..StoryEntry::of(&each.text)
    };
    let standing = |each: &TaskStanding| StoryEntry {
        about: each.task.to_string(),
        ..StoryEntry::of(&format!("{}: {}", each.status.to_string().replace('_', " "), each.detail))
    };
    let notice =
        |each: &NoticeView| StoryEntry { time: when(each.at), about: each.id.clone(), ..StoryEntry::of(&each.text) };
    let landed = |each: &Landed| StoryEntry {
        time: when(each.at),
        about: each.task.to_string(),
        commit: each.merge.as_ref().map(|merge| format!("{merge:.10}")).unwrap_or_default(),
        head: each.title.clone(),
        body: each.overridden.iter().map(|reason| task::override_note(reason) + "\n").collect::<String>()
            + &each.summary,
    };
    let kept = |each: &LaneView| StoryEntry {
        about: each.task.to_string(),
        ..StoryEntry::of(&format!("{}\n{}", each.reason.as_deref().unwrap_or_default(), each.branch))
    };
    let release = team.release.iter().filter(|release| !release.ok);
    let release = release.map(|release| StoryEntry::of(&format!("The release gate is red.\n{}", release.note)));
    let moves = team.moves.iter().map(|text| StoryEntry::of(text));
    let mail = (team.messages > 0)
        .then(|| StoryEntry::of(&format!("{} came: `nightcrew inbox`", counted(team.messages, "message"))));
    let has_work = team.tasks_landed > 0 || !team.landed.is_empty();
    let suite = has_work.then(|| StoryEntry::of(&plan::suite(team.check.as_deref(), team.suite.as_ref())));
    let is_told = |each: &Happening| {
        team.failed.iter().any(|task| each.about.as_ref() == Some(&task.task.0) && each.text.ends_with(&task.detail))
    };
    let sections: [(_, _, Vec<StoryEntry>); 13] = [
        ("Needs you", "needs", moves.chain(team.notices.iter().map(notice)).collect()),
        ("Blocked or failed", "bad", team.failed.iter().map(standing).chain(release).collect()),
        ("Landed", "good", team.landed.iter().map(landed).collect()),
        (if team.closed { "Left unfinished" } else { "Under way" }, "", team.under_way.iter().map(standing).collect()),
        ("Suite", if team.suite.is_some() { "good" } else { "" }, Vec::from_iter(suite)),
        ("Flaky tests", "", team.flaky.iter().map(happened).collect()),
        ("Blueprint runs", "", team.runs.iter().map(happened).collect()),
        ("Lanes that were kept", "", team.debt.iter().map(kept).collect()),
        ("Setbacks", "", team.setbacks.iter().filter(|each| !is_told(each)).map(happened).collect()),
        ("Interruptions", "", team.incidents.iter().map(happened).collect()),
        (
            "Curator rounds",
            "",
            team.rounds.iter().map(|round| StoryEntry { about: failed(round), ..happened(round) }).collect(),
        ),
        ("Inbox", "", Vec::from_iter(mail)),
        ("Time and cost", "", spending(team)),
    ];
    let sections = sections.into_iter().filter(|(.., entries)| !entries.is_empty());
    Chapter {
        name: team.name.clone(),
        standing: format!(
            "{}plan {}, {} in {}",
            if team.closed { "closed, " } else { "" },
            team.state,
            match team.pair {
                true => plan::confirmed_of(team.tasks_landed, team.tasks),
                false => plan::landed_of(team.tasks_merged, team.tasks_landed, team.tasks, &team.destination),
            },
            team.repository.display()
        ),
        goal: team.goal.clone(),
        sections: sections.map(|(title, tone, entries)| Section { title, tone, entries }).collect(),
    }
}

fn failed(round: &Happening) -> String {
    if round.kind == EventKind::RoundFailed { "FAILED".into() } else { String::new() }
}

fn spending(team: &TeamRecap) -> Vec<StoryEntry> {
    let period = (team.usage != team.total.usage).then(|| format!("In this period: {}", team.usage));
    let whole = spending::summary(&team.total);
    period.iter().map(String::as_str).chain(whole.lines()).map(StoryEntry::of).collect()
}
