//! Command tasks. The command runs in a Worker's tab, so that it outlives the daemon, and its exit is its report.

use super::{KEY, begin_and_end_attempt::set_phase, transitions::block_by_host};
use crate::{
    ids::TabId,
    rules::{gates::RUN_GATE, step::Step},
    state::{Acknowledgement, Attempt, Check, Claim, ClaimKind, Phase, TurnEnd},
};

/// Characters from the end of a command's output that are kept as evidence.
const EVIDENCE: usize = 4000;
pub(super) const CUT_SHORT: &str =
    "its command was cut short, and may have had its effect. It needed a GO, so it is not run again unasked.";

fn tail(output: &str) -> String {
    let output = output.trim_end();
    output
        .char_indices()
        .nth_back(EVIDENCE)
        .map_or_else(|| output.to_owned(), |(start, _)| format!("[cut] {}", &output[start..]))
}

pub fn command_task_ended(step: &mut Step, worker: TabId, end: TurnEnd, was_overdue: bool, output: &str) {
    let Some(task) = step.team.task_held_by(&step.team.tabs[&worker]).filter(|task| task.is_being_worked()) else {
        return;
    };
    let (id, command) = (task.spec.id.clone(), task.spec.run.clone().unwrap_or_default());
    let (summary, note) = match end {
        TurnEnd::Completed => ("Its command succeeded.", tail(output)),
        _ if was_overdue => (
            "Its command timed out.",
            format!("it timed out after {} (timeouts.command)", step.team.config.settings.timeouts.command),
        ),
        TurnEnd::Interrupted => ("Its command was interrupted.", "it was interrupted".into()),
        _ => ("Its command failed.", tail(output)),
    };
    step.team.tasks_mut(KEY)[&id].checks = vec![Check::new(RUN_GATE, &command, end == TurnEnd::Completed, note)];
    set_phase(step, &id, Phase::Checking(Claim { kind: ClaimKind::Done, summary: summary.into(), at: Some(step.now) }));
}

/// A command that a reboot cut short runs again, unless it needed a GO. Returns true if it blocked the task.
pub fn block_rerun_after_go(step: &mut Step, worker: TabId) -> bool {
    let task = step
        .team
        .task_held_by(&step.team.tabs[&worker])
        .filter(|task| task.spec.run.is_some() && task.spec.go.is_some());
    let has_run = |attempt: &Attempt| attempt.acknowledgement == Acknowledgement::Given;
    let Some(id) = task.filter(|task| task.attempt.as_ref().is_some_and(has_run)).map(|task| task.spec.id.clone())
    else {
        return false;
    };
    block_by_host(step, &id, CUT_SHORT.into());
    true
}
