//! The pages that cover all Teams: the recap, the inbox, schedules, Recently Closed, and the form for a new Team.

use std::sync::Arc;

use axum::extract::Query as Parameters;
use jiff::{Timestamp, Unit, tz::TimeZone};
use nightcrew_core::{
    api::{
        Code, DaemonRequest, Overview,
        view::{BlueprintView, CronView, RecapView, TeamView},
    },
    state::{CloseState, InboxEntry, Inventory},
};
use nightcrew_schedules::Wait;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    presentation,
    web::reader::{Page, Reader, clock},
    wire::requests::USUAL_RECAP_PERIOD,
};

/// The most entries in one list of the recap, until the owner asks for all, and the most messages of the inbox.
const RECAP_ENTRIES: u32 = 25;
const MESSAGES: usize = 50;

#[derive(Deserialize)]
pub struct Period {
    since: Option<String>,
    all: Option<String>,
}

pub async fn recap(reader: Reader, Parameters(asked): Parameters<Period>) -> Page {
    let unreadable = |error| Code::Usage.because(format!("That is no period: {error}."), "Choose one on the Recap.");
    let period: Wait = asked.since.as_deref().map_or(Ok(USUAL_RECAP_PERIOD), str::parse).map_err(unreadable)?;
    // Rounded, so that open pages make the same request and can share its answer.
    let start =
        Timestamp::now().checked_sub(std::time::Duration::from(period)).and_then(|start| start.round(Unit::Minute));
    let view: Arc<RecapView> = reader.read_seldom(Overview::Recap { since: start.unwrap_or_default() }).await?;
    let mut values = presentation::recap::values(
        &view,
        &TimeZone::system(),
        if asked.all.is_some() { u32::MAX } else { RECAP_ENTRIES },
    );
    // A closed Team has no page, and a long plan that is complete lists no tasks.
    let place = |recap: &nightcrew_core::api::view::TeamRecap| {
        let team = reader.status.teams.iter().find(|team| team.id == recap.id)?;
        let tasks = team
            .plan
            .tasks
            .iter()
            .chain(&team.side_tasks)
            .map(|task| &task.id)
            .chain(recap.landed.iter().map(|landed| &landed.task));
        Some(
            json!({"link": format!("/team/{}", team.id), "tasks": tasks.map(|id| (id, true)).collect::<std::collections::BTreeMap<_, _>>()}),
        )
    };
    values["places"] = json!(view.teams.iter().map(place).collect::<Vec<_>>());
    values["link_to_all"] = format!("/recap?since={period}&all=yes").into();
    let choice = |(name, hours): (&str, u64)| json!({"name": name, "since": format!("{hours}h"), "is_current": period == Wait::minutes(hours * 60)});
    values["periods"] = json!([("12 hours", 12), ("Day", 24), ("3 days", 72), ("Week", 168)].map(choice));
    reader.page("recap.html", "Recap", values)
}

pub async fn inbox(reader: Reader) -> Page {
    let all: Arc<Vec<InboxEntry>> = reader.read_seldom(Overview::Inbox).await?;
    let entry = |entry: &InboxEntry| {
        let team = reader
            .status
            .teams
            .iter()
            .find(|team| team.name == entry.team && team.tabs.iter().any(|tab| tab.name == entry.from));
        json!({"entry": entry, "when": clock().ago(entry.at), "team": team.map(|team| &team.id)})
    };
    let entries: Vec<Value> = all.iter().rev().take(MESSAGES).map(entry).collect();
    reader.page("inbox.html", "Inbox", json!({"entries": entries, "more": all.len().saturating_sub(MESSAGES)}))
}

pub async fn schedules(reader: Reader) -> Page {
    let clock = clock();
    let cron = |cron: &CronView| {
        let last = cron.last.as_ref().map(|last| format!("{}: {}", clock.ago(last.at), last.outcome));
        json!({"view": cron, "next": cron.next_at.map(|at| clock.until(at)), "action": presentation::cron::action(cron), "last": last})
    };
    let blueprint = |view: &BlueprintView| json!({"view": view, "run": presentation::blueprint::latest_run(view, |at| clock.ago(at))});
    let team = |team: &TeamView| json!({"id": team.id, "name": team.name, "crons": team.crons.iter().map(cron).collect::<Vec<_>>(), "blueprints": team.blueprints.iter().map(blueprint).collect::<Vec<_>>()});
    let teams: Vec<Value> = reader
        .status
        .teams
        .iter()
        .filter(|team| !team.crons.is_empty() || !team.blueprints.is_empty())
        .map(team)
        .collect();
    reader.page("schedules.html", "Schedules", json!({"teams": teams}))
}

pub async fn closed(reader: Reader) -> Page {
    let all: Arc<Vec<Inventory>> = reader.read(None, DaemonRequest::Closed).await?;
    let close = |inventory: &Inventory| {
        let details = presentation::close::describe(inventory);
        json!({
            "id": inventory.id, "subject": presentation::close::subject(inventory), "when": clock().ago(inventory.closed_at), "by": inventory.closed_by,
            "is_closing": inventory.state == CloseState::Closing, "details": textwrap::dedent(details.split_once('\n').unwrap_or_default().1),
        })
    };
    reader.page("closed.html", "Recently Closed", json!({"closes": all.iter().map(close).collect::<Vec<_>>()}))
}

pub async fn new(reader: Reader) -> Page {
    let folders = reader.status.workspaces.iter().flat_map(|workspace| &workspace.folders);
    let folders: Vec<Value> = folders
        .map(|folder| json!({"path": folder, "name": folder.file_name().map(|name| name.to_string_lossy())}))
        .collect();
    reader.page("new.html", "New Team", json!({"folders": folders}))
}

pub async fn more(reader: Reader) -> Page {
    let phone = reader.status.phone.as_ref().map(presentation::phone::status);
    reader.page(
        "more.html",
        "More",
        json!({"closed": reader.status.closed, "phone": phone, "version": reader.status.daemon.version}),
    )
}
