//! Command tasks. The command runs in a Worker's tab, so that it outlives the daemon, and its exit is its report.

use nightcrew_schedules::Wait;

use super::{step::Step, validation::RUN_GATE};
use crate::{
    effect::TabAction,
    ids::TabId,
    input::TurnEnd,
    state::{Acknowledgement, Activity, Check, Claim, ClaimKind, Phase},
};

/// Characters from the end of a command's output that are kept as evidence.
const EVIDENCE: usize = 4000;
/// After its deadline.
const UNTIL_GIVEN_UP: Wait = Wait::minutes(1);

fn tail(output: &str) -> String {
    let output = output.trim_end();
    output
        .char_indices()
        .nth_back(EVIDENCE)
        .map_or_else(|| output.to_owned(), |(start, _)| format!("[cut] {}", &output[start..]))
}

impl Step {
    /// A command may be silent for as long as it likes. Only its deadline ends it.
    pub(super) fn watch_command(&mut self, id: TabId) {
        let Some(launch) = self.team.tabs[&id].live().filter(|launch| launch.activity == Activity::Working) else {
            return;
        };
        let (deadline, is_overdue) = (self.team.charter.settings.timeouts.command.after(launch.since), launch.overdue);
        let task = self.team.task_held_by(&self.team.tabs[&id]).map(|task| task.spec.id.clone());
        if !is_overdue && self.is_due(deadline) {
            self.team.tabs[&id].launch.iter_mut().for_each(|launch| launch.overdue = true);
            self.order(id, TabAction::Interrupt);
        } else if let Some(task) = task.filter(|_| is_overdue && self.is_due(UNTIL_GIVEN_UP.after(deadline))) {
            self.block_by_host(&task, "its command ran past timeouts.command, and its tab does not end it.".into());
        }
    }

    pub(super) fn command_task_ended(&mut self, worker: TabId, end: TurnEnd, was_overdue: bool, output: &str) {
        let Some(task) = self.team.task_held_by(&self.team.tabs[&worker]).filter(|task| task.is_being_worked()) else {
            return;
        };
        let (id, command) = (task.spec.id.clone(), task.spec.run.clone().unwrap_or_default());
        let (summary, note) = match end {
            TurnEnd::Completed => ("Its command succeeded.", tail(output)),
            _ if was_overdue => (
                "Its command timed out.",
                format!("it timed out after {} (timeouts.command)", self.team.charter.settings.timeouts.command),
            ),
            TurnEnd::Interrupted => ("Its command was interrupted.", "it was interrupted".into()),
            _ => ("Its command failed.", tail(output)),
        };
        self.team.tasks[&id].checks = vec![Check::new(RUN_GATE, &command, end == TurnEnd::Completed, note)];
        self.set_phase(
            &id,
            Phase::Checking(Claim { kind: ClaimKind::Done, summary: summary.into(), at: Some(self.now) }),
        );
    }

    /// A command that a reboot cut short runs again, unless it needed a GO. Says whether it was held back.
    pub(super) fn holds_back_a_rerun(&mut self, worker: TabId) -> bool {
        let task = self
            .team
            .task_held_by(&self.team.tabs[&worker])
            .filter(|task| task.spec.run.is_some() && task.spec.go.is_some());
        let has_run = |attempt: &crate::state::Attempt| attempt.acknowledgement == Acknowledgement::Given;
        let Some(id) = task.filter(|task| task.attempt.as_ref().is_some_and(has_run)).map(|task| task.spec.id.clone())
        else {
            return false;
        };
        self.block_by_host(&id, CUT_SHORT.into());
        true
    }
}

pub(super) const CUT_SHORT: &str =
    "its command was cut short, and may have had its effect. It needed a GO, so it is not run again unasked.";
