//! Builds the recap of a Team since a date, from its events and its current state.

use jiff::Timestamp;
use nightcrew_schedules::Moment;

use super::{
    outcome::outcome,
    task::lanes,
    team::{notices, spending},
    timeline::tracks,
    why::owners_moves,
};
use crate::{
    api::{
        Event, EventKind,
        view::{Happening, Landed, NoticeView, Spent, TaskStanding, TeamRecap},
    },
    prompts,
    state::{Dollars, Seat, Subject, Task, TaskStatus, Team, Usage, UsageView},
};

/// The most points in the spending chart.
const POINTS: usize = 200;

/// Whether a recap ignores events of this kind. They are most of the log, so callers need not load them.
pub fn recap_ignores(kind: EventKind) -> bool {
    use EventKind::*;
    matches!(
        kind,
        MessageQueued | MessageDelivered | TurnEnded | TabLaunched | TabReady | CommandStarted | CommandFinished
    )
}

/// `events` are the Team's own, oldest first. Returns `None` if there are none, and the Team is closed or has ended its
/// plan and has no notice. `earlier_plans` is left empty, since those are records outside the state.
pub fn recap(team: &Team, awake: Moment, events: &[Event], period: (Timestamp, Timestamp)) -> Option<TeamRecap> {
    use EventKind::*;
    let is_open = team.is_open();
    let is_through =
        team.plan.state.has_ended() && notices(team).is_empty() && super::forge::pull_request_wait(team).is_none();
    if events.is_empty() && (!is_open || is_through) {
        return None;
    }
    let tasks = team.tasks_in_order();
    let standing = |is_wanted: fn(&Task) -> bool| {
        let view = |task: &&Task| TaskStanding {
            task: task.spec.id.clone(),
            title: task.spec.title.clone(),
            status: task.status.kind(),
            detail: prompts::status_detail(team, task),
        };
        tasks.iter().filter(|task| is_wanted(task)).map(view).collect()
    };
    let of = |kinds: &[EventKind]| events.iter().filter(|event| kinds.contains(&event.kind)).map(happening).collect();
    let total = spending(team, awake);
    Some(TeamRecap {
        id: team.config.id.clone(),
        name: team.config.name.clone(),
        repository: team.config.place.repository.clone(),
        destination: team.config.place.destination.clone(),
        goal: team.plan.goal.clone(),
        state: team.plan.state,
        closed: !is_open,
        outcome: outcome(team, period.0),
        tasks: team.planned().count(),
        tasks_landed: team.planned().filter(|task| task.is_done_for_good()).count(),
        tasks_merged: team.planned().filter(|task| task.is_merged()).count(),
        tasks_without_work: team.planned().filter(|task| prompts::is_done_without_work(task)).count(),
        notices: if is_open { notices(team) } else { Vec::new() },
        questions: if is_open { questions(team) } else { Vec::new() },
        moves: if is_open { owners_moves(team, awake) } else { Vec::new() },
        failed: standing(|task| matches!(task.status.kind(), TaskStatus::Blocked | TaskStatus::Failed)),
        under_way: standing(Task::is_under_way),
        release: team.plan.release.clone(),
        check: team.config.settings.check.clone(),
        suite: team.plan.suite.clone(),
        flaky: of(&[GateFlaky]),
        debt: lanes(team).into_iter().filter(|lane| lane.state.is_kept()).collect(),
        pair: !team.workflow().uses_lanes,
        landed: events.iter().filter_map(|event| landed(team, event)).collect(),
        decisions: decisions(team, events),
        earlier_plans: Vec::new(),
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
            GitSlow,
            RepositoryChanged,
            GitRepaired,
            SettingsChanged,
            PodLost,
            TabLost,
            TabStopped,
            TabStalled,
            TaskRespawned,
            TaskUnconfirmed,
            CommandTimedOut,
            ServerNotReady,
            ServerStopped,
            WarmLaneGivenUp,
            LimitHit,
            ProviderSwitched,
            TaskRunaway,
            TurnHalted,
            JobsEnded,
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
        timeline: tracks(team, events, period),
        total,
        sandbox: super::team::sandbox(team),
        pull_request: super::forge::pull_request(team),
        on_the_forge: of(&[PullRequestOpened, PullRequestPushed, PullRequestNews, PullRequestEnded]),
    })
}

fn questions(team: &Team) -> Vec<String> {
    let asks = |subject: &Subject| {
        matches!(
            subject,
            Subject::Question(_) | Subject::Approval | Subject::Go(_) | Subject::Blocker(_) | Subject::Permission(_)
        )
    };
    let asking = team.notices.values().filter(|notice| asks(&notice.subject));
    asking.map(|notice| NoticeView::new(&team.config.name, notice).id).collect()
}

fn decisions(team: &Team, events: &[Event]) -> Vec<Happening> {
    use EventKind::*;
    let is_decision = |(index, event): &(usize, &Event)| match event.kind {
        QuestionAnswered | GoAnswered | TaskWeakened | SpecChanged | OwnerWrote | TaskReverted | BudgetChanged => true,
        PlanApproved => team.plan.seat == Seat::Owner || event.text.contains("owner"),
        // A revert that has landed has a line of its own.
        PlanEdited
            if event
                .task
                .as_ref()
                .and_then(|id| team.tasks.get(id))
                .is_some_and(|task| task.reverts().is_some() && task.is_merged()) =>
        {
            false
        }
        PlanPaused | PlanEdited | TaskCancelled => {
            event.text.ends_with("by owner") || event.text.starts_with("owner wants")
        }
        // An answer repeats its question, and so does the notice of one that is open.
        QuestionAsked => {
            let is_answer = |later: &Event| later.kind == QuestionAnswered && later.tab == event.tab;
            let is_open = team.is_open() && team.notices.values().any(|notice| notice.at == event.at);
            !is_open && !events[*index..].iter().any(is_answer)
        }
        _ => false,
    };
    events
        .iter()
        .enumerate()
        .filter(is_decision)
        .map(|(_, event)| match event.kind {
            QuestionAsked => {
                Happening { text: format!("{} (withdrawn without an answer)", event.text), ..happening(event) }
            }
            _ => happening(event),
        })
        .collect()
}

fn landed(team: &Team, event: &Event) -> Option<Landed> {
    let id = event.task.as_ref().filter(|_| matches!(event.kind, EventKind::TaskLanded | EventKind::TaskCompleted))?;
    let task = team.tasks.get(id).filter(|task| task.onto().is_none())?;
    // A pair's next plan may use the id of an earlier plan's task.
    if task.started_at.is_some_and(|start| start > event.at) || !task.is_done_for_good() {
        return None;
    }
    let view = super::task::task(team, task);
    let report = task.report.as_ref().filter(|_| view.merge.is_some());
    Some(Landed {
        task: view.id,
        title: view.title,
        at: event.at,
        commit: report.and_then(|report| report.commit.clone()),
        summary: report.map_or(view.detail, |report| report.claim.summary.clone()),
        merge: view.merge,
        overridden: view.overridden,
        weakenings: view.weakenings,
    })
}

fn happening(event: &Event) -> Happening {
    let about = event.task.as_ref().map(ToString::to_string).or(event.tab.clone());
    let is_of_team = matches!(event.kind, EventKind::TeamClosed | EventKind::TeamRestored);
    let about = about.or(is_of_team.then(|| event.team.clone()));
    Happening { at: event.at, kind: event.kind, about, text: event.text.clone() }
}

/// The usage in the period. Events do not say which turns lack figures, so all such turns are assumed to be in it.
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
