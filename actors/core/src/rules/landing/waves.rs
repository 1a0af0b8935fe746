//! The first wave of the queue: merged and tested in the stage, and split if it fails.

use std::collections::BTreeMap;

use nightcrew_schedules::Moment;

use super::{
    KEY,
    conflicts::{reject_from_stage, reserved_against, yield_file},
    fast_forward::{advance, retry_advance},
    halving::{drop_suspects, queue_in_halves, queue_one_by_one, rejoin_suspects},
    order::{ask_for_turn, has_joined_the_line, keep_turn, target_branch},
    results::announce_landings,
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{Merge, StagedWave},
    prompts,
    rules::{gates::TEST_GATE, notices, step::Step, tasks},
    state::{
        Blame, Candidate, Check, Effect, LandingMethod, MergeStyle, PlanState, Squash, Staged, Subject, Task, WaveStep,
    },
    text::listed,
};

pub fn stage_next_wave(step: &mut Step) {
    // The checkout for evidence is removed together with the stage.
    let gathers_evidence = step.team.has_effect(Effect::gathers_evidence);
    step.team.waves_mut(KEY).stage_used |= gathers_evidence;
    let stage_is_busy = step
        .team
        .has_effect(|effect| matches!(effect, Effect::Stage { .. } | Effect::ReleaseGate { .. } | Effect::RemoveStage));
    match (&step.team.waves.step, step.team.waves.queue.front().cloned()) {
        (WaveStep::Idle, Some(wave)) if !stage_is_busy => start_wave(step, &wave),
        (&WaveStep::Waiting { retry_at, .. }, _) => retry_when_due(step, retry_at),
        (WaveStep::Idle, None) => {
            announce_landings(step);
            close_notice_of_stage(step);
            // A plan under way keeps the stage, so that builds there stay warm. It removes the stage at its end.
            let is_needed = gathers_evidence
                || matches!(step.team.plan.state, PlanState::Active | PlanState::Paused)
                || step.team.blueprints.values().any(|blueprint| blueprint.running.is_some());
            if step.team.waves.stage_used && !stage_is_busy && !is_needed {
                step.start_effect(Effect::RemoveStage);
            }
        }
        _ => {}
    }
}

fn retry_when_due(step: &mut Step, moment: Moment) {
    if step.due_or_schedule(moment) {
        retry_advance(step);
    }
}

fn start_wave(step: &mut Step, wave: &[TaskId]) {
    if !has_joined_the_line(step) {
        step.event(EventKind::WaveStarted, format!("merging and testing {}", listed(wave)));
    }
    let Some(turn) = ask_for_turn(step) else { return };
    let lanes = wave.iter().filter_map(|id| candidate(step, &step.team.tasks[id])).collect();
    turn.stage(step, lanes, suite_of_wave(step));
    let waves = step.team.waves_mut(KEY);
    (waves.step, waves.stage_used) = (WaveStep::Staging, true);
}

/// The suite that the first wave has to pass. Waves onto a run's branch skip it; it runs when that branch lands.
pub(super) fn suite_of_wave(step: &Step) -> Option<String> {
    step.team.config.settings.check.clone().filter(|_| target_branch(step).is_none())
}

/// The landed tasks whose tests the task has to pass besides its own. For a lane, those are the ones that landed after it
/// began, since it has never run them. For a revert, they are the ones that landed on top of what it takes back. For
/// a merge from the forge, they are all of them.
fn landed_unseen<'a>(step: &'a Step, task: &'a Task) -> impl Iterator<Item = &'a Task> {
    let reverted = task.reverts();
    let of_lane = task.lane.as_ref().filter(|_| task.merges().is_none()).map(|lane| lane.number);
    let began = reverted.map(|revert| revert.number).or(of_lane).unwrap_or(0);
    step.team.tasks.values().filter(move |other| {
        let is_beside = other.onto() == task.onto() && !other.is_acceptance();
        is_beside && other.landing().is_some_and(|(_, number)| number > began) && !step.team.is_reverted(other)
    })
}

fn method_for(step: &Step, task: &Task) -> LandingMethod {
    match (task.reverts(), step.team.config.settings.merge) {
        _ if task.merges().is_some() && task.is_made_by_host() => LandingMethod::Incoming,
        _ if let Some(incoming) = task.merges() => LandingMethod::Resolution { incoming: incoming.clone() },
        (Some(revert), _) if task.is_made_by_host() => {
            LandingMethod::Revert { trailer: prompts::landing_trailer(&step.team, &revert.of) }
        }
        (Some(_), _) | (None, MergeStyle::Squash) => LandingMethod::Squash,
        (None, MergeStyle::Merge) => LandingMethod::Merge,
    }
}

fn candidate(step: &Step, task: &Task) -> Option<Candidate> {
    let was_overridden = |task: &&Task| task.checks.iter().any(|check| check.gate == TEST_GATE && !check.ok);
    let counts = |task: &&Task| !was_overridden(task) && !task.spec.test.trim().is_empty();
    let tests = [task].into_iter().chain(landed_unseen(step, task)).filter(counts);
    Some(Candidate {
        task: task.spec.id.clone(),
        commit: task.accepted_commit()?.to_owned(),
        message: prompts::landing_message(&step.team, task, |text| step.redacted(text)),
        tests: tests.map(|task| task.spec.test.clone()).collect(),
        own_tests: counts(&task).into(),
        baseline: task.lane.as_ref().and_then(|lane| lane.baseline.clone().or(lane.base.clone())),
        reserved: reserved_against(step, task).into_iter().flat_map(|(_, files)| files.to_vec()).collect(),
        lane: task.lane.clone(),
        method: method_for(step, task),
    })
}

pub fn wave_staged(step: &mut Step, check: Option<String>, result: Result<StagedWave, Blame>) {
    step.team.waves_mut(KEY).step = WaveStep::Idle;
    let Some(wave) = step.team.waves_mut(KEY).queue.pop_front() else { return };
    let was_suspect = drop_suspects(step, &wave);
    match result {
        Ok(StagedWave { base, head, merges, checks }) => {
            if was_suspect && wave.len() == 1 && checks.iter().any(|check| !check.ok) {
                rejoin_suspects(step);
            }
            judge_wave(step, wave, Staged { base, head, merges: BTreeMap::new(), check }, &merges, &checks)
        }
        Err(blame) => tasks::hold_up(step, &wave, blame),
    }
}

/// `staged` has no merges yet. It gets those of the lanes that passed.
fn judge_wave(
    step: &mut Step,
    mut wave: Vec<TaskId>,
    mut staged: Staged,
    results: &BTreeMap<TaskId, Merge>,
    checks: &[Check],
) {
    notices::close(step, &Subject::Stage);
    let was_alone = wave.len() == 1;
    for (id, result) in results {
        staged.merges.extend(result.commit().map(|commit| (id.clone(), commit.clone())));
        record_squash(step, id, if let Merge::Squashed(squash) = result { Some(squash.clone()) } else { None });
        if let Merge::Reserved(file) = result {
            wave.retain(|other| other != id);
            yield_file(step, id, file);
        }
    }
    let passed = !staged.merges.is_empty() && checks.iter().all(|check| check.ok);
    if let ([id], true, false) = (wave.as_slice(), was_alone, passed) {
        tasks::note_if_red(step, id, checks);
        return reject_from_stage(step, id, &staged.base, results.get(id), checks);
    }
    let (merged, unmerged): (Vec<TaskId>, Vec<TaskId>) =
        wave.into_iter().partition(|id| staged.merges.contains_key(id));
    queue_one_by_one(step, &unmerged);
    if passed {
        merged.iter().for_each(|id| tasks::end_holdup(step, id));
        tasks::record_flaky_in_wave(step, &merged, checks);
        step.team.waves_mut(KEY).queue.push_front(merged);
        advance(step, keep_turn(step), staged, None);
    } else {
        queue_in_halves(step, &merged);
    }
}

pub fn record_squash(step: &mut Step, id: &TaskId, squash: Option<Squash>) {
    *step.team.squash_mut(KEY, id) = squash;
}

/// Stages the first wave again, because what it was tested with has changed. Does nothing once it is moving the
/// destination.
pub fn start_wave_over(step: &mut Step) {
    if !matches!(step.team.waves.step, WaveStep::Advancing { .. }) {
        step.abandon_effects(|effect| matches!(effect, Effect::Stage { .. }));
        restage(step);
    }
}

/// Resets the first wave, so that it is staged afresh. It also loses its place in the line.
pub fn restage(step: &mut Step) {
    let waves = step.team.waves_mut(KEY);
    (waves.step, waves.in_line) = (WaveStep::Idle, None);
    notices::close(step, &Subject::Landing);
}

fn close_notice_of_stage(step: &mut Step) {
    if notices::is_open(step, &Subject::Stage)
        && step.team.tasks.current().values().all(|task| task.accepted_commit().is_none())
    {
        notices::close(step, &Subject::Stage);
    }
}

pub fn stage_removed(step: &mut Step) {
    step.team.waves_mut(KEY).stage_used = false;
}
