//! Lists what a Team is waiting for. Every wait has a deadline, or names who has to act.

use std::time::Duration;

use nightcrew_schedules::{Moment, Wait};

use super::team::notices;
use crate::{
    api::view::WaitView,
    blame, prompts,
    refusal::Refusal,
    rules::{spending, step::Context, tabs},
    state::{
        Activity, Author, Down, Effect, GoalState, Health, LaneAction, PairPhase, Phase, PlaceInLine, PlanState,
        ProviderTrouble, ProviderWait, Role, Seat, Status, Subject, Tab, Task, Team, WaveStep,
    },
};

/// Why an idle agent is not getting its next turn.
fn held_back(team: &Team, tab: &Tab) -> Option<Waiting> {
    let rest = tab.resting_until.map(|moment| ("rests after a failed turn".into(), Until::Time(moment)));
    match team.spending.limits.get(&tab.provider) {
        _ if tab.shell.is_some() || (!tab.cut_short && team.queued_for(tab.id).next().is_none()) => rest,
        _ if team.spending.is_spent => {
            Some(("gets no turn until the budget is raised: `nightcrew budget`".into(), owner()))
        }
        _ if team.is_held_by_pause(tab) => Some(("gets no turn until `nightcrew plan resume`".into(), owner())),
        Some(&ProviderWait { until: Some(until), trouble, .. }) => Some(match trouble {
            ProviderTrouble::UsageLimit => {
                (format!("waits for the usage limit of {} to reset", tab.provider), Until::Date(until))
            }
            _ => (format!("waits for {}, which {}", tab.provider, trouble.in_words()), Until::Date(until)),
        }),
        Some(&ProviderWait { first_resumed: Some((_, since)), .. }) => {
            Some(("is resumed after another agent".into(), Until::Time(spending::HEAD_START.after(since))))
        }
        _ => rest,
    }
}

/// `None` for a tab that is idle with nothing to do.
fn tab_waits(team: &Team, tab: &Tab, now: Moment) -> Option<Waiting> {
    if let Some(waiting) = peer_waits(team, tab) {
        return Some(waiting);
    }
    let Some(launch) = tab.live() else {
        return Some(match tab.down {
            Some(Down::Stopped) => return None,
            Some(Down::Parked) => ("is not started again, after too many failures".into(), owner()),
            Some(Down::AwaitsRoom(_)) => {
                ("waits for room on its peer".into(), Until::MoveOf(tab.remote.as_ref()?.peer.clone()))
            }
            Some(Down::Until(moment)) => ("is started again after a failure".into(), Until::Time(moment)),
            None if let Some(lane) = tab.builders_lane().filter(|lane| !lane.is_ready) => {
                ("waits for its lane".into(), effect_ends(team, |effect| effect.is_for_lane(&lane.holder), now))
            }
            None => (
                "is about to start".into(),
                effect_ends(team, |effect| matches!(effect, Effect::PrepareCanonical), now),
            ),
        });
    };
    let text = match launch.activity {
        Activity::Waiting => return Some(("is at a dialog".into(), owner())),
        Activity::Unknown => return Some(("is in an unknown state".into(), owner())),
        Activity::Idle if tab.delivery.is_none() => {
            let asked = team.has_asked(tab.id).then(|| ("waits for the answer to its question".into(), owner()));
            return held_back(team, tab).or(asked);
        }
        Activity::Idle => "has to confirm a message",
        Activity::Working if tab.runs_a_command() => {
            return Some((
                "runs its command".into(),
                Until::Time(team.config.settings.timeouts.command.after(launch.since)),
            ));
        }
        Activity::Starting => "is starting",
        Activity::Working => "is in a turn",
        Activity::Background => "waits for a background job",
    };
    Some(match launch.overdue {
        true if tab.role == Role::Orchestrator || launch.activity == Activity::Starting => {
            (format!("{text}, and is overdue"), owner())
        }
        true => (format!("{text}, and has stalled"), seat(team)),
        false => (text.into(), Until::Time(tabs::activity_deadline(team, launch, now))),
    })
}

/// Everything that the Team waits for or, if `task` is given, only what that task waits for.
pub fn why(team: &Team, task: Option<&str>, context: &Context) -> Result<Vec<WaitView>, Refusal> {
    let view = |task: Option<&Task>, tab: Option<&Tab>, (text, until): Waiting| {
        let date = |moment: Moment| context.now.checked_add(Duration::from(Wait::between(context.awake, moment))).ok();
        let (waits_for, until) = match until {
            Until::Time(moment) => (None, date(moment)),
            Until::Date(date) => (None, Some(date)),
            Until::MoveOf(name) => (Some(name), None),
            Until::Either(name, moment) => (Some(name), date(moment)),
        };
        let (task, tab) = (task.map(|task| task.spec.id.clone()), tab.map(|tab| tab.name.clone()));
        WaitView { team: team.config.name.clone(), task, tab, text, waits_for, until }
    };
    let of_task = |task: &Task| {
        let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker]);
        task_waits(team, task, context.awake).map(|waiting| view(Some(task), worker, waiting))
    };
    if let Some(id) = task {
        return Ok(of_task(team.task_named(id)?).into_iter().collect());
    }
    let open = notices(team).into_iter().map(|notice| (format!("notice {}: {}", notice.id, notice.text), owner()));
    let mut waits: Vec<WaitView> =
        open.chain(plan_waits(team, context.awake)).map(|waiting| view(None, None, waiting)).collect();
    waits.extend(
        oversight_waits(team)
            .chain(unarmed_goals(team))
            .chain(other_slow_git(team))
            .map(|waiting| view(None, None, waiting)),
    );
    let others = team.open_tabs().filter(|tab| tab.role != Role::Curator && team.task_held_by(tab).is_none());
    let of_tab = |tab: &Tab| shell_waits(team, tab).unwrap_or_else(|| tab_waits(team, tab, context.awake));
    waits.extend(others.filter_map(|tab| Some(view(None, Some(tab), of_tab(tab)?))));
    waits.extend(team.current_tasks_in_order().into_iter().filter_map(of_task));
    Ok(waits)
}

const OWNER: &str = "owner";

enum Until {
    Time(Moment),
    Date(jiff::Timestamp),
    MoveOf(String),
    /// Who has to act, and the time at which the host steps in.
    Either(String, Moment),
}

type Waiting = (String, Until);

fn unarmed_goals(team: &Team) -> impl Iterator<Item = Waiting> {
    let is_active = |tab: &&Tab| tab.steering.goal.as_ref().is_some_and(|goal| goal.state == GoalState::Active);
    let unarmed = team.open_tabs().filter(is_active).filter(|tab| !team.armed.contains_key(&tab.id));
    unarmed
        .map(|Tab { name, .. }| (format!("the goal of {name} is not armed: `nightcrew goal resume {name}`"), owner()))
}

/// The slow git commands that no task waits for.
fn other_slow_git(team: &Team) -> impl Iterator<Item = Waiting> {
    let slow = team.effects.values().filter_map(|pending| pending.slow_git.as_ref());
    let others = slow.filter(|slow| team.tasks.current().values().all(|task| team.slow_git_of(task) != Some(slow)));
    others.map(|slow| (prompts::slow_git(slow), Until::Date(slow.until)))
}

/// All of a pair's tasks wait for the same thing.
fn pair_waits(team: &Team, phase: &PairPhase, now: Moment) -> Waiting {
    let whose =
        |role: Role| if team.plan.standstill.since.is_some() { seat(team) } else { Until::MoveOf(role.to_string()) };
    match phase {
        _ if team.plan.state == PlanState::Failed => ("its plan has failed".into(), whose(Role::Lead)),
        _ if team.plan.state == PlanState::Paused => ("its plan is paused".into(), owner()),
        PairPhase::Drafting => ("its plan has to be approved".into(), whose(Role::Lead)),
        PairPhase::Undelivered { error: Some(_) } => ("its plan is undelivered".into(), owner()),
        PairPhase::Undelivered { .. } | PairPhase::Executing => {
            ("its plan is with the challenger".into(), Until::MoveOf(Role::Challenger.to_string()))
        }
        PairPhase::Testing => (
            "its tests run, once the challenger's turn has ended".into(),
            effect_ends(team, |effect| matches!(effect, Effect::Test { .. }), now),
        ),
        PairPhase::Review => ("its plan needs the lead's verdicts".into(), whose(Role::Lead)),
    }
}

fn oversight_waits(team: &Team) -> impl Iterator<Item = Waiting> {
    let limit = team.config.settings.timeouts.round;
    let round = team.curator.round.iter().map(move |round| {
        (format!("the Curator's round {} is running", round.record.number), Until::Time(limit.after(round.since)))
    });
    let has_no_notice = |number: u64| team.notices.values().all(|notice| notice.subject != Subject::Blocker(number));
    let waited =
        team.curator.blockers.iter().filter(move |blocker| !blocker.is_decided && has_no_notice(blocker.number));
    let back = team.curator.blockers.iter().filter(|blocker| blocker.is_back);
    let back =
        back.map(|blocker| (format!("the Curator still finds a blocker that you answered: {}", blocker.text), owner()));
    let unsent = team.notices.values().filter_map(|notice| notice.push).find(|push| push.failures > 0);
    let unsent = unsent.map(|push| ("the notify command fails, and is tried again".into(), Until::Time(push.next_try)));
    round.chain(back).chain(unsent).chain(waited.map(|blocker| {
        (format!("a blocker is waited out, until `nightcrew send orchestrator TEXT`: {}", blocker.text), owner())
    }))
}

/// What the owner has to do besides answering notices. Empty while there are notices and the owner lacks the seat.
pub(super) fn owners_moves(team: &Team, now: Moment) -> Vec<String> {
    if team.seat() != Seat::Owner
        && team.notices.values().any(|notice| !matches!(notice.subject, Subject::Message { .. }))
    {
        return Vec::new();
    }
    let owners = |(text, until): Waiting| {
        matches!(until, Until::MoveOf(name) | Until::Either(name, _) if name == OWNER).then_some(text)
    };
    let mut tasks = team.current_tasks_in_order();
    // Leave out tasks that get a notice instead: those that the rules cannot advance, and those that need a GO.
    tasks.retain(|task| {
        let is_due =
            team.plan.state == PlanState::Active || (!task.is_planned() && team.plan.state != PlanState::Paused);
        is_due
            && team.workflow().dispatches_tasks
            && !team.lacks_go(task)
            && (!team.is_run_by_rules(task) || matches!(task.status, Status::InReview { hold: Some(_) }))
    });
    let (pending, others): (Vec<&Task>, Vec<&Task>) =
        tasks.into_iter().partition(|task| task.status == Status::Pending && team.dead_need(task).is_none());
    let of_task = |task: &&Task| {
        let text = owners(task_waits(team, task, now)?)?;
        let is_predicate = text.starts_with("is ") || text.starts_with("needs ");
        Some(format!("{}{} {text}", task.spec.id, if is_predicate { "" } else { ":" }))
    };
    // All ready tasks share one entry.
    let mut ready = pending.iter().filter(|task| team.is_ready(task));
    let dispatch = ready.next().and_then(of_task).map(|first| match ready.count() {
        0 => first,
        more => format!("{first}; and {more} more"),
    });
    plan_waits(team, now)
        .and_then(owners)
        .into_iter()
        .chain(others.iter().filter_map(of_task))
        .chain(dispatch)
        .chain(unarmed_goals(team).filter_map(owners))
        .collect()
}

fn owner() -> Until {
    Until::MoveOf(OWNER.into())
}

/// A wait for whoever has the Orchestrator's seat. During a standstill, its deadline is `timeouts.lull`.
fn seat(team: &Team) -> Until {
    let name = team.leader().map_or(OWNER.to_owned(), |tab| tab.name.clone());
    match team.plan.standstill.since {
        _ if team.notices.values().any(|notice| notice.subject == Subject::Standstill)
            || team.plan.state == PlanState::Paused
            || team.plan.awaits_the_owner()
            || team.leader().is_some_and(|tab| team.has_asked(tab.id) && !tab.is_in_a_turn()) =>
        {
            owner()
        }
        Some(since) => Until::Either(name, team.config.settings.timeouts.lull.after(since)),
        None => Until::MoveOf(name),
    }
}

/// The latest time by which the first pending effect of this kind has ended or timed out.
fn effect_ends(team: &Team, is_it: impl Fn(&Effect) -> bool, now: Moment) -> Until {
    let timeouts = team.config.settings.timeouts;
    let pending = team.effects.values().find(|pending| is_it(&pending.effect));
    let setup = if team.config.settings.setup.is_some() { timeouts.setup.as_millis() } else { 0 };
    let gates = |count: usize| timeouts.gate.as_millis() * count as u64;
    // A red command runs twice, with a new setup between, and may then run on other revisions to find its cause.
    let judged =
        |count: usize| (1 + count + 2 * blame::MOST_TRIALS) as u64 * setup + gates(2 * (count + blame::MOST_TRIALS));
    let commands = match pending.map(|pending| &pending.effect) {
        Some(Effect::Lane { action: LaneAction::Prepare { unless, .. }, .. }) => setup + gates(unless.iter().count()),
        Some(Effect::Lane { action: LaneAction::Check { commands, .. }, .. }) => judged(commands.len()),
        Some(Effect::Lane { action: LaneAction::SetUp { .. } | LaneAction::Confine { .. }, .. }) => setup,
        Some(Effect::Stage { lanes, check, .. }) => {
            judged(lanes.iter().map(|lane| lane.tests.len()).sum::<usize>() + check.iter().count())
        }
        Some(Effect::Test { tasks }) => gates(2 * tasks.iter().map(|(_, commands)| commands.len()).sum::<usize>()),
        Some(Effect::ReleaseGate { .. }) => setup + gates(1),
        _ => 0,
    };
    let limit = Wait::millis(commands + timeouts.git.as_millis());
    Until::Time(limit.after(pending.map_or(now, |pending| pending.since)))
}

fn plan_waits(team: &Team, now: Moment) -> Option<Waiting> {
    let is_release = |effect: &Effect| matches!(effect, Effect::ReleaseGate { .. });
    Some(match team.plan.state {
        // A Team without a goal or a plan exists only for its Blueprints or its map.
        PlanState::Draft if team.has_no_plan() && team.plan.goal.is_empty() && team.plan.seat != Seat::Owner => {
            return None;
        }
        PlanState::Draft if team.plan.awaits_the_owner() => return None,
        PlanState::Draft => match team.open_tab_with_role(Role::Planner).filter(|_| team.has_no_plan()) {
            Some(planner) if team.has_asked(planner.id) => return None,
            Some(planner) => ("the plan has to be drafted".into(), Until::MoveOf(planner.name.clone())),
            None if team.has_no_plan() => ("the plan has to be written".into(), seat(team)),
            None => ("the plan has to be approved: `nightcrew plan approve`".into(), seat(team)),
        },
        PlanState::Paused if team.spending.is_spent => {
            ("the plan is paused until its budget is raised: `nightcrew budget`".into(), owner())
        }
        PlanState::Paused => ("the plan is paused until `nightcrew plan resume`".into(), owner()),
        PlanState::Active if team.has_effect(is_release) => {
            ("the release gate is running".into(), effect_ends(team, is_release, now))
        }
        PlanState::Active if team.plan.release.as_ref().is_some_and(|release| !release.ok) => {
            ("the release gate is red".into(), seat(team))
        }
        PlanState::Active if team.currently_planned().all(Task::is_final) => {
            ("lanes and tabs are being cleared away".into(), effect_ends(team, |_| true, now))
        }
        _ => return None,
    })
}

fn task_waits(team: &Team, task: &Task, now: Moment) -> Option<Waiting> {
    let (id, detail) = (&task.spec.id, prompts::status_detail(team, task));
    let is_put_off = task.status == Status::Pending
        || task.accepted_commit().is_some()
        || task.status == Status::InReview { hold: None };
    let is_hosts = team.is_run_by_rules(task) || (!task.is_planned() && task.status == Status::Pending);
    let seat = |team: &Team| if team.is_run_by_rules(task) { owner() } else { seat(team) };
    Some(match (&task.status, task.phase()) {
        _ if task.is_final() || task.is_a_builders_lane() => return None,
        _ if let Some(slow) = team.slow_git_of(task) => (detail, Until::Date(slow.until)),
        _ if team.plan.awaits_the_owner() => ("starts once the plan is approved".into(), owner()),
        _ if let Some(pair) = &team.plan.pair => pair_waits(team, &pair.phase, now),
        _ if let Some(PlaceInLine { behind, .. }) = team.waves.in_line.as_ref().filter(|_| team.waves.holds(id)) => {
            let text = format!("lands after Team {behind}, which came first to {}", team.config.place.destination);
            (text, Until::MoveOf(Author::Host.to_string()))
        }
        _ if let Some(holdup) = &task.holdup => match holdup.retry_at {
            Some(moment) => (detail, Until::Either(OWNER.into(), moment)),
            None => (
                detail,
                effect_ends(team, |effect| effect.is_for_lane(id) || matches!(effect, Effect::Stage { .. }), now),
            ),
        },
        _ if let Some(conflict) =
            task.yields_to.as_ref().and_then(|other| team.tasks.get(other)?.conflict.as_ref()) =>
        {
            (detail, Until::Time(conflict.until))
        }
        (Status::Pending, _) if team.is_ready(task) && team.lacks_go(task) => (detail, owner()),
        _ if is_hosts
            && task.status != Status::Pending
            && is_put_off
            && let Some(holder) = team.in_canonical() =>
        {
            (
                format!("waits for the verdict on {}, which is in canonical", holder.spec.id),
                Until::MoveOf(team.leader().map_or(OWNER.into(), |tab| tab.name.clone())),
            )
        }
        _ if is_hosts
            && is_put_off
            && !team.waves.holds(id)
            && team.plan.state != PlanState::Paused
            && team.dead_need(task).is_none() =>
        {
            let text = if team.is_ready(task) { "starts when there is room".into() } else { detail };
            (text, Until::MoveOf(Author::Host.to_string()))
        }
        (Status::InProgress, _)
            if let Some(waiting) =
                task.attempt.as_ref().and_then(|attempt| peer_waits(team, &team.tabs[&attempt.worker])) =>
        {
            waiting
        }
        _ if task.attempt.as_ref().is_some_and(|attempt| attempt.watch.is_due) => {
            (detail, effect_ends(team, |effect| effect.is_for_lane(id), now))
        }
        (Status::InProgress, Some(Phase::Preparing | Phase::Checking(_))) => {
            (detail, effect_ends(team, |effect| effect.is_for_lane(id), now))
        }
        (Status::InProgress, _) => {
            let worker = &team.tabs[&task.attempt.as_ref()?.worker];
            match tab_waits(team, worker, now) {
                _ if worker.down == Some(Down::Parked) => {
                    (format!("{} is lost: `nightcrew task respawn {id}`", worker.name), seat(team))
                }
                Some((text, until)) => (format!("{} {text}", worker.name), until),
                None if team.awaits_a_command(worker) => {
                    (format!("{} waits for its shell's command", worker.name), Until::MoveOf(worker.name.clone()))
                }
                None if team.awaits_an_answer(worker) => (format!("{} waits for a GO", worker.name), owner()),
                None if team.queued_for(worker.id).next().is_some() => {
                    (format!("{} waits until max_workers has room", worker.name), seat(team))
                }
                None => (format!("{} is idle, and needs a message to go on", worker.name), seat(team)),
            }
        }
        (Status::Done { .. }, _) if team.waves.holds(id) => match &team.waves.step {
            WaveStep::Waiting { retry_at, .. } => (detail, Until::Either(OWNER.into(), *retry_at)),
            _ => (detail, effect_ends(team, |effect| effect.is_work() && !matches!(effect, Effect::Lane { .. }), now)),
        },
        _ if team.is_task_held_by_pause(task) => (detail, owner()),
        (Status::Done { .. }, _) => (format!("{detail}: `nightcrew task land`"), seat(team)),
        (Status::InReview { .. }, _) => (format!("needs a verdict; {detail}"), seat(team)),
        (Status::Pending, _) if team.is_ready(task) => {
            (format!("is ready: `nightcrew task dispatch {id}`"), seat(team))
        }
        (Status::Pending, _) => (detail, seat(team)),
        (status, _) if task.failures > team.config.settings.retries.restart => {
            (format!("is {}: {detail}", status.kind()), owner())
        }
        (status, _) => (format!("is {}: {detail}", status.kind()), seat(team)),
    })
}

/// The outer `None` means that the tab is no shell with a started command. `Some(None)` is a server that is ready.
fn shell_waits(team: &Team, tab: &Tab) -> Option<Option<Waiting>> {
    let shell = tab.shell.as_ref()?;
    let current = shell.current.as_ref().filter(|_| shell.typed.is_none());
    let started = shell.typed.as_ref().or_else(|| current?.started.as_ref())?;
    let (text, opener) = (format!("runs {}", started.command), Until::MoveOf(shell.opener.to_string()));
    Some(match current.filter(|_| shell.is_serving()).map(|current| current.health) {
        Some(Health::Passed) => {
            (!shell.queue.is_empty()).then(|| (format!("{text}, with commands queued behind it"), opener))
        }
        Some(Health::Unproven { is_overdue: true, .. }) => Some((format!("{text}, which is not ready"), opener)),
        Some(_) => Some((
            format!("{text}, which is not ready yet"),
            Until::Time(team.config.settings.timeouts.health.after(started.seen)),
        )),
        None => Some((text, shell.bound.map_or(opener, |bound| Until::Time(bound.after(started.seen))))),
    })
}

fn peer_waits(team: &Team, tab: &Tab) -> Option<Waiting> {
    let remote = tab.remote.as_ref()?;
    let (peer, notice_at) =
        (&remote.peer, remote.cut_off_since.map(|since| team.config.settings.timeouts.unreachable.after(since)));
    match notice_at {
        Some(moment) => Some((
            format!("its peer {peer} is unreachable: `nightcrew peer list`"),
            Until::Either(peer.clone(), moment),
        )),
        None => {
            remote.transfer.as_ref().map(|_| ("its transfer waits for the receipt".into(), Until::MoveOf(peer.clone())))
        }
    }
}
