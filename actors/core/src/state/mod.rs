//! A Team's state, and the rows in which it is stored.

mod archive;
mod archive_loading;
mod blueprint;
mod charter;
mod checklist;
mod config;
mod cron;
mod curator;
mod effect;
mod finished;
mod go;
mod holdup;
mod inventory;
mod landing_order;
mod message;
mod notice;
mod pair;
mod peer;
mod plan;
mod provider;
mod record;
mod registry;
mod rows;
mod settings_diff;
mod shell;
mod spending;
mod steering;
mod tab;
mod table;
mod task;
mod team;
mod usage;
mod usage_summary;
mod workflow;

pub use archive::{ARCHIVE, Archived};
pub use archive_loading::{Archive, ArchiveKind, NeedsArchive};
pub use blueprint::{Blueprint, PhaseKind, RunEnd, RunPhase, RunRecord, RunState, Running};
pub use charter::{Canonical, Charter, Environment, Permissions, Place, Retries, Settings, Timeouts};
pub use checklist::{Checklist, Item, ItemState};
pub use config::{Config, ConfigSources, Flags, Surroundings, TakenSetup};
pub use cron::{Cron, CronAction, CronSpec, Firing, Missed};
pub use curator::{
    Blocker, Curator, CuratorSettings, Finding, Oversight, Round, RoundOutcome, RoundRecord, Verdict, VerdictKind,
};
pub use effect::{Candidate, Effect, LANDING_TRAILER, LaneAction, LaunchOrder, Pending, ShellOrder, TabAction, Target};
pub use go::{Go, GoState};
pub use holdup::{Baseline, Blame, Cause, Conflict, Holdup, Redispatch};
pub use inventory::{
    CloseState, CloseStep, ClosedLane, ClosedPlan, ClosedTeam, Closure, Inventory, Killed, LaneFate, Life, Member,
    Remains, Scope, Switch,
};
pub use landing_order::{PlaceInLine, Rival};
pub use message::{Author, Message, MessageKind};
pub use notice::{Choice, Notice, Push, Subject};
pub use pair::{Leg, Pair};
pub use peer::{Guest, Offer, Peer, PeerAccess, Peers, Reach, Receipt, Remote, Transfer};
pub use plan::{Counter, Lull, Obstacle, Plan, PlanState, Release, Seat, Staged, Suite, WaveStep, Waves};
pub use provider::{Approvals, Casting, Provider, ProviderKind, RUNNER};
pub use record::{InboxEntry, Record, Turn, TurnEnd};
pub use registry::{Layout, Registry, Workspace};
pub use rows::{RowChange, Rows};
pub use settings_diff::{SettingChange, flatten_settings, setting_in_words};
pub use shell::{Current, Health, Run, RunOutcome, RunResult, Shell, Started};
pub use spending::{Budget, Limit, Measure, Meter, Spending};
pub use steering::{Driver, Goal, GoalState, Mandate, Next, Steering};
pub use tab::{Activity, Delivery, Down, Duty, Launch, Memory, Pulse, Role, Tab, Wanted};
pub use table::Table;
pub use task::{
    Acknowledgement, Attachment, Attempt, Check, Claim, ClaimKind, Cleanup, Edit, InPlace, Landing, Lane, Note, Origin,
    Phase, Report, Skill, Status, Task, TaskSpec, TaskStatus, Traces, Watch,
};
pub use team::Team;
pub use usage::{Count, Dollars, Price, Tokens, Usage, Used};
pub use usage_summary::UsageView;
pub use workflow::Workflow;
