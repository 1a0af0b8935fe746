//! Which room reacts to each [`Signal`].

use crate::{
    rules::{
        crons, landing, oversight, peers, plan, second_review, shells, spending, steering,
        step::{Signal, Step},
        tabs, tasks,
    },
    state::{Acknowledgement, Role},
};

pub fn react(step: &mut Step, signal: Signal) {
    match signal {
        Signal::MessageSent(tab) => tabs::wake(step, tab),
        Signal::OwnerWroteTo(name) => {
            oversight::owner_wrote_to(step, &name);
            if let Some(tab) = step.team.find_open_tab(&name).map(|tab| tab.id) {
                steering::disarm_autorun(step, tab);
                plan::renew_pair_budget(step, tab);
            }
        }
        Signal::BriefTaken(task) => tasks::acknowledge(step, &task, Acknowledgement::Given),
        Signal::TabClosing(tab) => steering::forget_tab(step, tab),
        Signal::AgentDismissed(tab) => crons::remove_all_of(step, tab),
        Signal::LaunchEnded(tab) => peers::drop_transfer(step, tab, "its launch has ended"),
        Signal::TabDied { tab, was_ready: false, account } if step.team.tabs[&tab].has_an_untried_fallback() => {
            spending::fallback_did_not_start(step, tab, &account)
        }
        Signal::TabDied { tab, was_ready, account } => match step.team.tabs[&tab].role {
            Role::Worker | Role::Cartographer => tasks::worker_died(step, tab, was_ready, account),
            Role::Shell => shells::shell_died(step, tab, was_ready, account),
            Role::Curator => oversight::fail_round(step, &account),
            Role::Advisor => steering::fail_suggestion(step, &account),
            Role::Reviewer => second_review::fail_review(step, &account),
            Role::Orchestrator | Role::Planner | Role::Lead | Role::Challenger => {
                tabs::restart_manager(step, tab, &account)
            }
        },
        Signal::ShellEnded { tab, why } => shells::lose_commands(step, tab, why),
        Signal::OneTurnAgentStuck { tab, why } => match step.team.tabs[&tab].role {
            Role::Curator => oversight::fail_round(step, &why),
            Role::Reviewer => second_review::fail_review(step, &why),
            _ => steering::fail_suggestion(step, &why),
        },
        Signal::CommandTaskHung(task) => {
            tasks::block_by_host(
                step,
                &task,
                "its command ran past timeouts.command, and its tab does not end it.".into(),
            );
        }
        Signal::PeerLinkChanged(tab) => tasks::restart_confirmation_wait(step, tab),
        Signal::CronRunEnded { cron, outcome } => crons::run_ended(step, &cron, outcome),
        Signal::PlannedTaskChanged => plan::tasks_changed(step),
        Signal::NothingToLand(task) => landing::note_ended(step, &task),
        Signal::ResultConflicts(task, collision) => landing::return_before_verdict(step, &task, collision),
    }
}
