//! Telling the owner of a git command that takes long, and of what the host has repaired.

use crate::{
    api::EventKind,
    ids::EffectId,
    input::GitReport,
    prompts,
    rules::{notices, step::Step},
    state::{SlowGit, Subject},
};

pub fn git_reported(step: &mut Step, effect: EffectId, report: GitReport) {
    let Some(pending) = step.team.effects.get(&effect) else { return };
    let task = <[_; 1]>::try_from(pending.effect.tasks()).ok().map(|[id]| id.clone());
    let task = task.filter(|id| step.team.tasks.get(id).is_some());
    let log = |step: &mut Step, kind: EventKind, text: &str| match &task {
        Some(id) => step.task_event(id, kind, text),
        None => step.event(kind, text),
    };
    match report {
        GitReport::Repair(text) => log(step, EventKind::GitRepaired, &text),
        GitReport::WaitsForGates(waits) => step.set_waits_for_gates(effect, waits),
        GitReport::NoLongerSlow => step.set_slow_git(effect, None),
        GitReport::Slow { command, left } => {
            let slow = SlowGit { command, until: step.now.checked_add(left).unwrap_or(jiff::Timestamp::MAX) };
            // A retry hangs just as the first try did, and the owner has a notice about that.
            let is_known = step
                .team
                .notices
                .values()
                .any(|notice| notice.subject != Subject::SlowGit && notice.text.contains(&slow.command));
            if !is_known && step.team.is_open() {
                log(step, EventKind::GitSlow, &prompts::slow_git(&slow));
                notices::raise(step, Subject::SlowGit, prompts::slow_git_notice(&step.team, &slow));
            }
            step.set_slow_git(effect, Some(slow));
        }
    }
}

/// Keeps an open notice about a command that is still slow, and closes it when there is none.
pub fn sync_slow_git_notice(step: &mut Step) {
    if notices::is_open(step, &Subject::SlowGit) {
        let slow = step.team.effects.values().find_map(|pending| pending.slow_git.as_ref());
        notices::keep_in_sync(step, Subject::SlowGit, slow.map(|slow| prompts::slow_git_notice(&step.team, slow)));
    }
}
