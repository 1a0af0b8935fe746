//! What a task waits for.

use nightcrew_schedules::Moment;

use super::{
    tab_waits::{peer_waits, tab_waits},
    waiting::{OWNER, Until, Waiting, effect_ends, owner, seat},
};
use crate::{
    prompts,
    state::{Author, Down, Effect, PairPhase, Phase, PlaceInLine, PlanState, Role, Status, Task, Team, WaveStep},
};

pub(super) fn task_waits(team: &Team, task: &Task, now: Moment) -> Option<Waiting> {
    let (id, detail) = (&task.spec.id, prompts::status_detail(team, task));
    let is_put_off = task.status == Status::Pending
        || task.accepted_commit().is_some()
        || task.status == Status::InReview { hold: None };
    let is_hosts = team.is_run_by_rules(task) || (!task.is_planned() && task.status == Status::Pending);
    let seat = |team: &Team| if team.is_run_by_rules(task) { owner() } else { seat(team) };
    Some(match (&task.status, task.phase()) {
        _ if task.is_final() || task.is_a_builders_lane() => return None,
        _ if let Some(slow) = team.slow_git_of(task) => (detail, Until::Date(slow.until)),
        _ if team.waits_for_gates(task) || (task.attempt.is_some() && team.awaits_its_warm_lane(task)) => {
            (detail, Until::MoveOf(Author::Host.to_string()))
        }
        _ if team.plan.state == PlanState::Draft && task.is_planned() && team.plan.pair.is_none()
            || team.plan.awaits_the_owner() && task.is_planned() =>
        {
            ("starts once the plan is approved".into(), if team.plan.awaits_the_owner() { owner() } else { seat(team) })
        }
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
        _ if team.is_run_by_rules(task)
            && is_put_off
            && task.status != Status::Pending
            && !team.waves.holds(id)
            && team.repository.is_in_doubt() =>
        {
            ("waits until the notice about the repository is answered".into(), owner())
        }
        (Status::InReview { .. }, _) if team.is_run_by_rules(task) && task.failed_review().is_some() => {
            ("its second review has failed".into(), owner())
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
        _ if let Some(review) = task.pending_review() => {
            let (settings, role) = (&team.config.settings, Role::Reviewer);
            let until = match (review.since, team.unserved_until(role, &settings.provider_for(role, None).0)) {
                (Some(since), _) => Until::Time(settings.timeouts.review.after(since)),
                _ if team.plan.state == PlanState::Paused => owner(),
                (None, Some(date)) => Until::Date(date),
                (None, None) => Until::MoveOf(role.to_string()),
            };
            (detail, until)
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
