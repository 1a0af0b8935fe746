//! The first wave of the queue: merged and tested in the stage, and split if it fails.

use std::collections::BTreeMap;

use nightcrew_schedules::Moment;

use super::{
    KEY,
    conflicts::{bounce_from_stage, reserved_against, yield_file},
    fast_forward::{advance, retry_advance},
    order::{ask_for_turn, has_joined_the_line, keep_turn, target_branch},
    results::{announce_landings, note_ended},
};
use crate::{
    api::EventKind,
    ids::TaskId,
    input::{Merge, StagedWave},
    prompts,
    rules::{gates::TEST_GATE, notices, step::Step, tasks},
    state::{Blame, Candidate, Check, Effect, Landing, PlanState, Staged, Status, Subject, Task, WaveStep},
    text::listed,
};

pub fn stage_next_wave(step: &mut Step) {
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
            let is_needed = matches!(step.team.plan.state, PlanState::Active | PlanState::Paused)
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

/// Besides its own test, a lane must pass those of the tasks that landed after it began, since it has never run them.
fn candidate(step: &Step, task: &Task) -> Option<Candidate> {
    let began = task.lane.as_ref().map_or(0, |lane| lane.number);
    let is_beside = |other: &&Task| other.onto() == task.onto() && !other.is_acceptance();
    let unseen = step.team.tasks.values().filter(is_beside).filter(
        |other| matches!(other.status, Status::Done { landing: Landing::Landed { number, .. }, .. } if number > began),
    );
    let was_overridden = |task: &&Task| task.checks.iter().any(|check| check.gate == TEST_GATE && !check.ok);
    let counts = |task: &&Task| !was_overridden(task) && !task.spec.test.trim().is_empty();
    let tests = [task].into_iter().chain(unseen).filter(counts);
    Some(Candidate {
        task: task.spec.id.clone(),
        commit: task.accepted_commit()?.to_owned(),
        message: prompts::merge_message(&step.team, task, &step.redacted(&task.spec.title)),
        tests: tests.map(|task| task.spec.test.clone()).collect(),
        own_tests: counts(&task).into(),
        baseline: task.lane.as_ref().and_then(|lane| lane.baseline.clone().or(lane.base.clone())),
        reserved: reserved_against(step, task).into_iter().flat_map(|(_, files)| files.to_vec()).collect(),
        lane: task.lane.clone(),
    })
}

pub fn wave_staged(step: &mut Step, check: Option<String>, result: Result<StagedWave, Blame>) {
    step.team.waves_mut(KEY).step = WaveStep::Idle;
    let Some(wave) = step.team.waves_mut(KEY).queue.pop_front() else { return };
    match result {
        Ok(StagedWave { base, head, merges, checks }) => {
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
        match result {
            Merge::Made(commit) => drop(staged.merges.insert(id.clone(), commit.clone())),
            Merge::Reserved(file) => {
                wave.retain(|other| other != id);
                yield_file(step, id, file);
            }
            Merge::Conflicts(_) | Merge::Refused | Merge::Rewritten(_) | Merge::Gone => {}
        }
    }
    let passed = !staged.merges.is_empty() && checks.iter().all(|check| check.ok);
    if let ([id], true, false) = (wave.as_slice(), was_alone, passed) {
        bounce_from_stage(step, id, &staged.base, results.get(id), checks);
        return note_ended(step, id);
    }
    // A lane that conflicts gets a wave of its own too, since the lane it collided with may not land after all.
    let (good, suspect): (Vec<TaskId>, Vec<TaskId>) =
        wave.into_iter().partition(|id| passed && staged.merges.contains_key(id));
    if !suspect.is_empty() {
        step.event(
            EventKind::WaveSplit,
            format!("the wave conflicts or is red; trying one at a time: {}", listed(&suspect)),
        );
    }
    suspect.into_iter().rev().for_each(|id| step.team.waves_mut(KEY).queue.push_front(vec![id]));
    if passed {
        good.iter().for_each(|id| tasks::end_holdup(step, id));
        tasks::record_flaky_in_wave(step, &good, checks);
        step.team.waves_mut(KEY).queue.push_front(good);
        advance(step, keep_turn(step), staged, None);
    }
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
