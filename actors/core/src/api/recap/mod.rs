//! What has happened to each Team since a date. Events say what happened, and the state says how things stand now.

mod timeline;

use std::path::PathBuf;

use jiff::Timestamp;
use nightcrew_schedules::Moment;
use serde::{Deserialize, Serialize};

pub use self::timeline::{Stage, Stretch, Track};
use super::{
    Event, EventKind, query,
    spending::{SpendingView, UsageView},
    view::{LaneState, LaneView, NoticeView, ParkedView, TaskStatus},
    why,
};
use crate::{
    ids::{TaskId, TeamId},
    state::{Dollars, PlanState, Release, Task, Team, Usage},
};

/// A chart has no use for more.
const POINTS: usize = 200;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecapView {
    pub since: Timestamp,
    pub until: Timestamp,
    pub teams: Vec<TeamRecap>,
    pub parked: Vec<ParkedView>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TeamRecap {
    pub id: TeamId,
    pub name: String,
    pub repository: PathBuf,
    pub destination: String,
    pub goal: String,
    pub state: PlanState,
    pub closed: bool,
    /// The rest of this group is as of now, whatever the period.
    pub tasks: usize,
    /// Those that are done with no merge to come, and the ones among them that brought a merge.
    pub tasks_landed: usize,
    pub tasks_merged: usize,
    /// Then its tasks are confirmed in the checkout, and none lands.
    pub pair: bool,
    pub notices: Vec<NoticeView>,
    pub moves: Vec<String>,
    pub failed: Vec<Standing>,
    pub under_way: Vec<Standing>,
    pub release: Option<Release>,
    /// The setting of that name, and the suite that the newest work has passed, if any.
    #[serde(default)]
    pub check: Option<String>,
    #[serde(default)]
    pub suite: Option<crate::state::Suite>,
    /// Lanes that were kept because they may hold work.
    pub debt: Vec<LaneView>,
    pub total: SpendingView,

    /// The rest is of the period.
    pub landed: Vec<Landed>,
    /// Bounces, corrections, and tasks that were blocked, failed or cancelled.
    pub setbacks: Vec<Happening>,
    /// Restarts, stalls, timeouts, limits, holdups, changed settings and closes.
    pub incidents: Vec<Happening>,
    /// Commands that were red, and then passed alone.
    #[serde(default)]
    pub flaky: Vec<Happening>,
    pub rounds: Vec<Happening>,
    /// Runs of Blueprints that have ended.
    pub runs: Vec<Happening>,
    /// What came to the owner's inbox.
    pub messages: usize,
    pub usage: UsageView,
    pub spend: Vec<Spent>,
    pub timeline: Vec<Track>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub task: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub detail: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landed {
    pub task: TaskId,
    pub title: String,
    pub at: Timestamp,
    /// The merge, and the reviewed commit that it brought. A task that was completed without one has neither.
    pub merge: Option<String>,
    pub commit: Option<String>,
    pub summary: String,
    #[serde(rename = "override")]
    pub overridden: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Happening {
    pub at: Timestamp,
    pub kind: EventKind,
    /// A task, a tab or the Team.
    pub about: Option<String>,
    pub text: String,
}

/// The sums of the period up to `at`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Spent {
    pub at: Timestamp,
    pub tokens: u64,
    pub cost: Dollars,
}

/// Whether a recap can do without such events. They are most of the log.
pub fn ignores(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(
        kind,
        MessageQueued | MessageDelivered | TurnEnded | TabLaunched | TabReady | CommandStarted | CommandFinished
    )
}

/// `events` are the Team's own, oldest first. `None` for a Team at rest to which nothing has happened.
pub fn team(team: &Team, awake: Moment, events: &[Event], period: (Timestamp, Timestamp)) -> Option<TeamRecap> {
    use EventKind::*;
    let is_open = team.is_open();
    if events.is_empty() && (!is_open || (team.plan.state.has_ended() && team.notices.is_empty())) {
        return None;
    }
    let tasks = team.tasks_in_order();
    let standing = |is_wanted: fn(&Task) -> bool| {
        let view = |task: &&Task| Standing {
            task: task.spec.id.clone(),
            title: task.spec.title.clone(),
            status: task.status.word(),
            detail: crate::prompts::status_detail(team, task),
        };
        tasks.iter().filter(|task| is_wanted(task)).map(view).collect()
    };
    let of = |kinds: &[EventKind]| events.iter().filter(|event| kinds.contains(&event.kind)).map(happening).collect();
    let total = SpendingView::of(team, awake);
    Some(TeamRecap {
        id: team.charter.id.clone(),
        name: team.charter.name.clone(),
        repository: team.charter.place.repository.clone(),
        destination: team.charter.place.destination.clone(),
        goal: team.plan.goal.clone(),
        state: team.plan.state,
        closed: !is_open,
        tasks: team.planned().count(),
        tasks_landed: team.planned().filter(|task| task.is_done_for_good()).count(),
        tasks_merged: team.planned().filter(|task| task.is_merged()).count(),
        notices: if is_open { query::notices(team) } else { Vec::new() },
        moves: if is_open { why::owners_moves(team, awake) } else { Vec::new() },
        failed: standing(|task| matches!(task.status.word(), TaskStatus::Blocked | TaskStatus::Failed)),
        under_way: standing(Task::is_under_way),
        release: team.plan.release.clone(),
        check: team.charter.settings.check.clone(),
        suite: team.plan.suite.clone(),
        flaky: of(&[GateFlaky]),
        debt: query::lanes(team).into_iter().filter(|lane| lane.state != LaneState::Active).collect(),
        pair: !team.workflow().uses_lanes,
        landed: events.iter().filter_map(|event| landed(team, event)).collect(),
        runs: of(&[BlueprintEnded]),
        setbacks: of(&[
            TaskBounced,
            BoundaryCrossed,
            TaskCorrected,
            TaskBlocked,
            TaskFailed,
            TaskCancelled,
            WaveWaiting,
            PlanFailed,
        ]),
        incidents: of(&[
            TaskHeldUp,
            SettingsChanged,
            TabLost,
            TabStopped,
            TabStalled,
            TaskRespawned,
            TaskUnconfirmed,
            CommandTimedOut,
            ServerNotReady,
            ServerStopped,
            LimitHit,
            BudgetSpent,
            MessageUndelivered,
            NotifyFailed,
            TeamClosed,
            TeamRestored,
        ]),
        rounds: of(&[RoundEnded, RoundFailed]),
        messages: events.iter().filter(|event| event.kind == InboxMessage).count(),
        usage: usage(events, total.usage),
        spend: spend(events),
        timeline: timeline::tracks(team, events, period),
        total,
    })
}

fn happening(event: &Event) -> Happening {
    let about = event.task.as_ref().map(ToString::to_string).or(event.tab.clone());
    let is_of_team = matches!(event.kind, EventKind::TeamClosed | EventKind::TeamRestored);
    let about = about.or(is_of_team.then(|| event.team.clone()));
    Happening { at: event.at, kind: event.kind, about, text: event.text.clone() }
}

fn landed(team: &Team, event: &Event) -> Option<Landed> {
    let id = event.task.as_ref().filter(|_| matches!(event.kind, EventKind::TaskLanded | EventKind::TaskCompleted))?;
    let task = team.tasks.get(id).filter(|task| task.onto().is_none())?;
    let view = query::task(team, task);
    let report = task.report.as_ref().filter(|_| view.merge.is_some());
    Some(Landed {
        task: view.id,
        title: view.title,
        at: event.at,
        commit: report.and_then(|report| report.commit.clone()),
        summary: report.map_or(view.detail, |report| report.claim.summary.clone()),
        merge: view.merge,
        overridden: view.overridden,
    })
}

/// Any of the Team's turns that came without a figure may lie in the period, so all are taken to.
fn usage(events: &[Event], total: UsageView) -> UsageView {
    let turns = events.iter().filter(|event| event.kind == EventKind::TurnStarted).count() as u64;
    let (counted, priced) =
        (turns.saturating_sub(total.turns_without_tokens), turns.saturating_sub(total.turns_without_cost));
    let mut sum = Usage { turns, counted, priced, ..Usage::default() };
    for used in events.iter().filter_map(|event| event.used) {
        sum +=
            Usage { tokens: used.tokens.unwrap_or_default(), cost: used.cost.unwrap_or_default(), ..Usage::default() };
    }
    sum.into()
}

fn spend(events: &[Event]) -> Vec<Spent> {
    let (mut tokens, mut cost, mut all) = (0_u64, 0_u64, Vec::new());
    for (at, used) in events.iter().filter_map(|event| Some((event.at, event.used?))) {
        tokens = tokens.saturating_add(used.tokens.unwrap_or_default().total());
        cost = cost.saturating_add(used.cost.unwrap_or_default().0);
        all.push(Spent { at, tokens, cost: Dollars(cost) });
    }
    all.chunks(all.len().div_ceil(POINTS).max(1)).filter_map(|chunk| chunk.last().copied()).collect()
}
