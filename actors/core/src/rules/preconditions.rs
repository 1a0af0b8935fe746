//! Conditions that requests of several rooms share, each with its refusal. Nothing here changes a Team.

use crate::{
    ids::TaskId,
    prompts,
    refusal::{Code, Refusal},
    rules::step::Step,
    state::{Measure, PlanState, Tab, Task, Team},
    text::listed,
};

pub fn require_open(team: &Team) -> Result<(), Refusal> {
    team.closure().map_or(Ok(()), |closure| {
        let hint = format!("The owner brings it back with `nightcrew restore {}`.", closure.id);
        Err(Code::TeamClosed.because(format!("Team {} is closed.", team.config.name), hint))
    })
}

pub fn task_id(step: &Step, id: &str) -> Result<TaskId, Refusal> {
    Ok(step.team.task_named(id)?.spec.id.clone())
}

pub fn wrong_status(task: &Task, verb: &str, hint: &str) -> Refusal {
    Code::WrongStatus.because(format!("Task {} is {}, so it cannot be {verb}.", task.spec.id, task.status.kind()), hint)
}

pub fn transfer_unsettled(tab: &Tab) -> Refusal {
    Code::TransferUnsettled.because(
        format!("The transfer of {} is not settled.", tab.name),
        "That takes its peer's receipt. See `nightcrew why`.",
    )
}

/// Refuses to start work under a plan that is a draft or paused.
pub fn require_approved(step: &Step) -> Result<(), Refusal> {
    match step.team.plan.state {
        PlanState::Draft | PlanState::Paused => Err(not_active(step)),
        _ => Ok(()),
    }
}

/// A task of the plan needs the plan approved. Any other needs no approval, but waits while the plan is paused.
pub fn require_free_to_move(step: &Step, task: &Task) -> Result<(), Refusal> {
    if task.is_planned() {
        require_approved(step)
    } else if step.team.plan.state == PlanState::Paused {
        Err(not_active(step))
    } else {
        Ok(())
    }
}

pub fn require_unpaused(step: &Step) -> Result<(), Refusal> {
    if step.team.plan.state == PlanState::Paused { Err(not_active(step)) } else { require_budget(step) }
}

/// The refusal for a request that needs an active plan. A spent budget is named first, since it causes the pause.
pub fn not_active(step: &Step) -> Refusal {
    if let Err(refusal) = require_budget(step) {
        return refusal;
    }
    let state = step.team.plan.state;
    let (code, hint) = match state {
        _ if step.team.plan.awaits_the_owner() => (
            Code::PlanNotActive,
            "It waits for the owner's approval, which comes as a message. See `nightcrew notice list`.",
        ),
        PlanState::Failed if step.team.lacks_owners_approval() => {
            (Code::PlanNotActive, "The owner cancelled it. `nightcrew plan import FILE` makes a new draft.")
        }
        PlanState::Draft if step.team.has_no_plan() && !step.team.blueprints.is_empty() => {
            (Code::PlanNotActive, "The Team has no plan. To hold a Blueprint back: `nightcrew blueprint disable NAME`.")
        }
        PlanState::Draft => (Code::PlanNotActive, "Whoever leads the Team approves it with `nightcrew plan approve`."),
        PlanState::Paused => (Code::PlanPaused, "It goes on after `nightcrew plan resume`."),
        _ => (Code::PlanNotActive, "See `nightcrew plan show`."),
    };
    code.because(format!("The plan's state is {state}."), hint)
}

/// Each budget that is spent, with the amounts used and allowed.
pub fn overspent(step: &Step) -> Vec<(Measure, u64, u64)> {
    let spending = &step.team.spending;
    let of = |measure: Measure| Some((measure, spending.used(measure, step.awake), spending.budget.get(measure)?));
    Measure::ALL.into_iter().filter_map(of).filter(|(_, used, allowed)| used >= allowed).collect()
}

pub fn require_budget(step: &Step) -> Result<(), Refusal> {
    let hint = "The owner raises it with `nightcrew budget`, and the plan then goes on.";
    match step.team.spending.is_spent {
        true => Err(Code::BudgetSpent.because(prompts::overspent(&overspent(step)), hint)),
        false => Ok(()),
    }
}

/// Says how full the disk is, if it has less than `min_free_disk` left.
pub fn disk_shortage(step: &Step) -> Option<String> {
    let least = step.team.config.settings.min_free_disk;
    let folder = step.team.config.folder.display();
    (step.free_disk < least)
        .then(|| format!("Only {} MiB are free at {folder}, and min_free_disk_mb is {least}.", step.free_disk))
}

pub fn require_disk_space(step: &Step) -> Result<(), Refusal> {
    let hint = "The owner has a notice, and you are told when there is room. Go on with `nightcrew task land`.";
    disk_shortage(step).map_or(Ok(()), |reason| Err(Code::LowDisk.because(reason, hint)))
}

/// Refuses if one more agent would exceed `max_agents`, which counts the agents of all Teams.
pub fn require_agent_capacity(step: &Step) -> Result<(), Refusal> {
    let is_full = step.team.agents() + step.other_agents >= step.team.config.settings.max_agents;
    if is_full { Err(too_many_agents(step)) } else { Ok(()) }
}

pub fn too_many_agents(step: &Step) -> Refusal {
    Code::AtCapacity.because(
            format!("max_agents is {}, and other Teams have {} of those, which leaves no room for a Worker.", step.team.config.settings.max_agents, step.other_agents),
            "Landing closes Workers: `nightcrew task land`. The owner sees every Team's agents, idle ones too, with `nightcrew status`, and ends one with `nightcrew tab close TAB --team NAME --yes`.",
        )
}

pub fn known_provider(step: &Step, name: &str) -> Result<String, Refusal> {
    let providers = &step.team.config.settings.providers;
    Some(name.to_lowercase()).filter(|name| providers.contains_key(name)).ok_or_else(|| {
        let reason = format!("There is no provider {name:.80}. Providers: {}.", listed(providers.keys()));
        Code::UnknownProvider.because(reason, "Name one: `nightcrew run GOAL --provider NAME`.")
    })
}

/// A manager needs a provider with tools, since it works by running commands.
pub fn manager_provider(step: &Step, name: &str) -> Result<String, Refusal> {
    let name = known_provider(step, name)?;
    if step.team.config.settings.providers[&name].tools {
        return Ok(name);
    }
    let hint = "It can be a Worker's: `nightcrew run GOAL --provider NAME --worker-provider NAME`.";
    Err(Code::NeedsTools.because(format!("The provider {name} has no tools, and a manager has to run commands."), hint))
}
