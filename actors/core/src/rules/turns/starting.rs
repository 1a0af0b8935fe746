//! Everything that has to hold before an agent is given a turn.

use crate::rules::{repository, spending, steering, step::Step, tabs, tasks};

pub fn start_turns(step: &mut Step) {
    for id in step
        .team
        .tabs
        .current()
        .keys_where(|tab| tab.live().is_some() && tab.shell.is_none() && tab.resting_until.is_none())
    {
        steering::queue_turn_if_idle(step, id);
        if let Some(launch) = tabs::ready_for_delivery(step, &step.team.tabs[&id])
            && !step.team.spending.is_spent
            && !step.team.is_held_by_pause(&step.team.tabs[&id])
            && !tasks::block_rerun_after_go(step, id)
            && repository::is_ready_for_turn(step, id)
            && spending::claim_turn(step, id)
        {
            super::stale_messages::bring_up_to_date(step, id);
            let sent = tabs::deliver(step, id, launch);
            steering::turn_delivered(step, id, &sent);
            tasks::await_confirmation(step, &sent);
        }
    }
}
