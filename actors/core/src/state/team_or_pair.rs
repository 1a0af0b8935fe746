//! The differences between an ordinary Team and a pair, as flags, so that each rule tests only the one it needs.

use super::Role;

#[derive(Debug, PartialEq, Eq)]
pub struct Workflow {
    /// The agent that approves the plan and gives verdicts.
    pub leader: Role,
    /// The agent that does the tasks and reports on them.
    pub executor: Role,
    /// The leader starts each task by dispatching it. Otherwise the executor starts them itself, in the plan's order.
    pub dispatches_tasks: bool,
    /// Tasks are done in lanes and merged. Otherwise they are done in the owner's checkout, which has room for only one
    /// pair.
    pub uses_lanes: bool,
    /// Gates run after each report. Otherwise they run once, after the last.
    pub checks_each_report: bool,
    pub keeps_checklists: bool,
    /// A task's duration includes its review. Otherwise it ends with the report.
    pub times_review: bool,
    /// The plan ends with its last verdict, and the next import replaces it. Otherwise it ends after the release gate,
    /// and an import reopens it.
    pub has_successive_plans: bool,
}

impl Workflow {
    pub const TEAM: Self = Self {
        leader: Role::Orchestrator,
        executor: Role::Worker,
        dispatches_tasks: true,
        uses_lanes: true,
        checks_each_report: true,
        keeps_checklists: true,
        times_review: true,
        has_successive_plans: false,
    };

    pub const PAIR: Self = Self {
        leader: Role::Lead,
        executor: Role::Challenger,
        dispatches_tasks: false,
        uses_lanes: false,
        checks_each_report: false,
        keeps_checklists: false,
        times_review: false,
        has_successive_plans: true,
    };
}
