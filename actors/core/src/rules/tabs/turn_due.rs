//! Whether a tab has a turn coming, or will move without help. Nothing here changes a Team.

use crate::{
    rules::step::Step,
    state::{Activity, Author, Down, Phase, Role, Tab},
};

/// Idle, with no turn coming.
pub fn has_nothing_to_do(step: &Step, tab: &Tab) -> bool {
    tab.activity() == Some(Activity::Idle)
        && tab.delivery.is_none()
        && tab.resting_until.is_none()
        && !has_a_turn_due(step, tab)
}

pub fn is_at_work(step: &Step, tab: &Tab) -> bool {
    step.team.task_held_by(tab).is_some_and(|task| task.is_being_worked())
}

/// A Worker that has stalled may never give its room up, and two that wait to be sent a turn would wait for each other.
fn takes_room(step: &Step, tab: &Tab) -> bool {
    let waits_itself = tab.activity() == Some(Activity::Idle) && !tab.has_sent_delivery();
    let has_stalled = tab.live().is_some_and(|launch| launch.overdue);
    tab.role == Role::Worker && tab.is_in_a_turn() && !waits_itself && !has_stalled && is_at_work(step, tab)
}

/// A Worker gets no turn while its gates run. A bounced Worker also waits until `max_workers` has room for it again.
pub fn has_a_turn_due(step: &Step, tab: &Tab) -> bool {
    let is_owed_one = tab.cut_short && (tab.is_manager() || is_at_work(step, tab) || tab.asked_by.is_some());
    let busy = || step.team.open_tabs().filter(|other| other.id != tab.id && takes_room(step, other));
    (is_owed_one || step.team.queued_for(tab.id).next().is_some())
        && match step.team.task_held_by(tab).and_then(|task| task.phase()) {
            Some(Phase::Checking(_)) => false,
            Some(Phase::Working(_)) if tab.role == Role::Worker => {
                busy().count() < step.team.config.settings.max_workers
            }
            _ => true,
        }
}

/// Whether the tab will do something without anyone's help.
pub fn is_moving(step: &Step, tab: &Tab) -> bool {
    match (tab.activity(), tab.down) {
        // A shell counts only while an agent waits for the result of one of its commands.
        _ if tab.shell.as_ref().is_some_and(|shell| !shell.owes(|caller| matches!(caller, Author::Tab(_)))) => false,
        (Some(Activity::Idle), _) if tab.shell.is_some() => true,
        // An unreachable peer has a deadline and a notice of its own.
        _ if step.team.is_cut_off(tab) => true,
        (_, Some(down)) => matches!(down, Down::Until(_) | Down::AwaitsRoom(_)),
        _ if tab.live().is_some_and(|launch| launch.overdue) => false,
        (Some(Activity::Idle), _) => tab.delivery.is_some() || tab.resting_until.is_some() || has_a_turn_due(step, tab),
        (Some(Activity::Unknown), _) => false,
        _ => true,
    }
}
