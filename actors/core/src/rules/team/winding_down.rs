//! Closing one Team. Its attempts and processes end first, and then the lanes that hold no work are removed.

use super::KEY;
use crate::{
    api::EventKind,
    rules::{
        forge, landing, notices, oversight, plan, pools, repository, spending, steering, step::Step, tabs, tasks,
        warm_lanes,
    },
    state::{Canonical, CloseStep, Closure, Effect, LaneAction, Lifecycle, Subject, Team, Wanted, WaveStep},
};

pub fn begin_close(step: &mut Step, closure: Closure, by: &str) {
    let Team {
        config: _,
        life: _,
        plan: _,
        counter: _,
        spending: _,
        surroundings: _,
        repository: _,
        pull_request: _,
        queue: _,
        crons: _,
        blueprints: _,
        gos: _,
        screens: _,
        last_word: _,
        warm: _,
        armed: _,
        peers: _,
        waves,
        curator: _,
        tasks,
        tabs,
        notices,
        effects: _,
    } = step.team.clone();
    step.event(EventKind::TeamClosing, format!("is being closed by {by}, as {}", closure.id));
    *step.team.life_mut(KEY) = Lifecycle::Closed(closure);

    plan::tell_of_the_end_before_close(step);
    oversight::suspend(step);
    repository::stop_watching(step);
    steering::disarm_all(step);
    tasks
        .current()
        .keys_where(|task| task.attempt.is_some() || task.is_a_builders_lane())
        .iter()
        .for_each(|id| tasks::release_for_close(step, id));
    for tab in tabs.current().values() {
        if tab.wanted == Wanted::Retired || tab.runs_a_command() || tab.role.is_one_turn() {
            tabs::close(step, tab.id)
        } else {
            tabs::stop(step, tab.id)
        }
    }
    tasks::give_run_branches_a_lane(step, |_| true);
    // A wave that is moving the destination finishes. Any other stays queued, and is staged again after a restore.
    // The word that the plan has ended still goes out.
    let team = step.team.clone();
    step.abandon_effects(|effect| {
        matches!(
            effect,
            Effect::Forge(_)
                | Effect::Test { .. }
                | Effect::Stage { .. }
                | Effect::ReleaseGate { .. }
                | Effect::WarmUp { .. }
                | Effect::Notify { .. }
                | Effect::Lane { action: LaneAction::SetUp { .. }, .. }
        ) && !notices::pushes_word_of_end(&team, effect)
    });
    if waves.step == WaveStep::Staging || waves.in_line.is_some() {
        landing::restage(step);
    }
    let is_about_the_moment = |subject: &Subject| match subject {
        Subject::Attention(_) | Subject::Parked(_) | Subject::Disk | Subject::Canonical | Subject::Landing => true,
        Subject::Permission(_) | Subject::Peer(_) | Subject::Stuck(_) | Subject::Runaway(_) | Subject::Neglect => true,
        Subject::Pool(_)
        | Subject::Forge(_)
        | Subject::Holdup(_)
        | Subject::SlowGit
        | Subject::Config
        | Subject::Program => true,
        Subject::Approval
        | Subject::Question(_)
        | Subject::Message { .. }
        | Subject::Setup
        | Subject::Store
        | Subject::Repository
        | Subject::Ended => false,
        Subject::Blueprint(_) | Subject::Go(_) | Subject::Goal(_) | Subject::Access | Subject::Stage => false,
        Subject::Limit(_) | Subject::Account(_) | Subject::RunningLow(_) | Subject::Unmetered(_) | Subject::Budget => {
            false
        }
        Subject::Task(_)
        | Subject::Warning(_)
        | Subject::Blocker(_)
        | Subject::Fallback
        | Subject::Standstill
        | Subject::Plan => false,
    };
    notices
        .values()
        .filter(|notice| is_about_the_moment(&notice.subject))
        .for_each(|notice| notices::close(step, &notice.subject));
}

/// Takes the place of `settle` for a closed Team.
pub fn continue_close(step: &mut Step) {
    spending::run_clock(step);
    pools::give_up_pods(step);
    if matches!(step.team.waves.step, WaveStep::Waiting { .. }) {
        landing::restage(step);
    }
    step.team
        .tabs
        .current()
        .keys_where(|tab| tab.wanted == Wanted::Retired)
        .into_iter()
        .for_each(|id| tabs::close(step, id));
    while step.team.effects.is_empty() && step.team.tabs.current().values().all(|tab| tab.launch.is_none()) {
        if step.team.closure().is_some_and(|closure| closure.step == CloseStep::RemovingLanes)
            && forge::finish_close(step)
        {
            return;
        }
        let Lifecycle::Closed(closure) = step.team.life_mut(KEY) else { return };
        match closure.step {
            CloseStep::EndingProcesses => {
                closure.step = CloseStep::RemovingLanes;
                tabs::put_away(step);
                remove_checkouts(step);
            }
            CloseStep::RemovingLanes => {
                closure.step = CloseStep::Done;
                step.event(EventKind::TeamClosed, "is closed");
            }
            CloseStep::Done => return,
        }
    }
}

fn remove_checkouts(step: &mut Step) {
    step.team.tasks.current().keys_where(|task| task.lane.is_some()).iter().for_each(|id| tasks::remove_lane(step, id));
    warm_lanes::give_up_all(step);
    if step.team.waves.stage_used {
        step.start_effect(Effect::RemoveStage);
    }
    let is_own = matches!(step.team.config.place.canonical, Canonical::Own { .. });
    if is_own && step.team.closure().is_some_and(|closure| closure.kept_checkout.is_none()) {
        step.start_effect(Effect::RemoveCanonical);
    }
}
