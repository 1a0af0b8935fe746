//! A Team's state, and the rows in which it is stored.

mod charter;
mod cron;
mod curator;
mod inventory;
mod message;
mod notice;
mod plan;
mod record;
mod registry;
mod rows;
mod shell;
mod tab;
mod table;
mod task;
mod team;

pub use charter::{
    Canonical, Charter, Environment, Permissions, Place, Provider, ProviderKind, Retries, Settings, Timeouts,
};
pub use cron::{Cron, CronAction, CronSpec, Firing, Missed};
pub use curator::{
    Blocker, Curator, CuratorSettings, Finding, Oversight, Round, RoundOutcome, RoundRecord, Verdict, VerdictKind,
};
pub use inventory::{
    CloseState, CloseStep, ClosedCron, ClosedLane, ClosedPlan, ClosedTeam, Closure, Inventory, Killed, LaneOutcome,
    Life, Member, Remains, Scope,
};
pub use message::{Author, Message, MessageKind};
pub use notice::{Choice, Notice, Push, Subject};
pub use plan::{Counter, Lull, Obstacle, Plan, PlanState, Release, Seat, Staged, WaveStep, Waves};
pub use record::{InboxEntry, Record, Turn};
pub use registry::{Layout, Registry, Workspace};
pub use rows::RowChange;
pub use shell::{Current, Health, Run, RunOutcome, RunResult, Shell, Started};
pub use tab::{Activity, Delivery, Down, Launch, Memory, Pulse, Role, Tab, Wanted};
pub use table::Table;
pub use task::{
    Acknowledgement, Attempt, Check, Claim, ClaimKind, Cleanup, Landing, Lane, Note, Phase, Report, Skill, Status,
    Task, TaskSpec,
};
pub use team::Team;
