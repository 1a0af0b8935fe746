//! A Team's state, and the rows in which it is stored.

mod account;
mod archive;
mod archive_loading;
mod attempt;
mod blueprint;
mod canonical_readings;
mod checklist;
mod config_sources;
mod cron;
mod curator;
mod effect;
mod evidence;
mod finished;
mod forge;
mod go;
mod history;
mod holdup;
mod intake;
mod inventory;
mod landing_order;
mod lane;
mod message;
mod moot_messages;
mod notice;
mod pair_code;
mod pair_phase;
mod peer;
mod plan;
mod pool;
mod provider;
mod pull_request;
mod question;
mod record;
mod registry;
mod repository_watch;
mod rows;
mod sandbox;
mod second_review;
mod settings;
mod settings_diff;
mod shell;
mod slow_git;
mod spending;
mod steering;
mod tab;
mod table;
mod task;
mod task_readiness;
mod task_spec;
mod task_status;
mod task_watch;
mod team;
mod team_config;
mod team_or_pair;
mod usage;
mod usage_summary;
mod warm_lanes;
mod who_gets_turns;

pub use account::*;
pub use archive::{ARCHIVE, Archived};
pub use archive_loading::{Archive, ArchiveKind, NeedsArchive};
pub use attempt::{
    Acknowledgement, Attachment, Attempt, BoundaryWatch, Check, Claim, ClaimKind, Edit, Phase, Report, Skill,
};
pub use blueprint::{ActiveRun, Blueprint, PhaseKind, RunEnd, RunPhase, RunRecord, RunState};
pub use canonical_readings::{DirtyFiles, WHEN_READ, touched_paths};
pub use checklist::{Checklist, Item, ItemState};
pub use config_sources::{Available, ConfigSources, Flags, LoadedConfig, Surroundings, TakenSetup};
pub use cron::{Cron, CronAction, CronSpec, Firing, Missed};
pub use curator::{
    Blocker, Curator, CuratorFinding, CuratorSettings, Oversight, Round, RoundOutcome, RoundRecord, Verdict,
    VerdictKind,
};
pub use effect::{
    Candidate, Effect, LANDING_TRAILER, LaneAction, LaunchOrder, PairSpan, Pending, ShellOrder, TabAction, Target,
};
pub use evidence::{EvidenceOrder, Proof, Weakening};
pub use forge::*;
pub use go::{Go, GoState};
pub use history::*;
pub use holdup::{Baseline, Blame, Cause, Conflict, Holdup, Redispatch};
pub use intake::*;
pub use inventory::{
    CheckoutFate, CloseState, CloseStep, ClosedLane, ClosedPlan, ClosedTeam, Closure, Inventory, KilledWorker,
    LaneFate, Lifecycle, Member, NamedToggle, Scope,
};
pub use landing_order::{PlaceInLine, Rival};
pub use lane::{Cleanup, Lane};
pub use message::{Author, Message, MessageKind, Occasion};
pub use notice::{Choice, Notice, PendingPush, Subject, Word};
pub use pair_phase::{Pair, PairPhase};
pub use peer::{Guest, HERE, LinkState, Peer, PeerAccess, PeerOffer, Peers, Receipt, Remote, Transfer};
pub use plan::{
    Approval, Counter, Obstacle, Plan, PlanState, Release, Seat, Staged, Standstill, Suite, WaveStep, Waves,
};
pub use pool::{Pod, PodStage, PodStatus, PodTimes, Pool, PoolOrder, WORKERS_CONTAINER, pool_and_pod};
pub use provider::{Approvals, COMMAND_PROVIDER, Provider, ProviderAndModel, ProviderChoice, ProviderKind};
pub use pull_request::*;
pub use question::Question;
pub use record::{InboxEntry, Record, Turn, TurnEnd};
pub use registry::{Layout, Registry, Workspace};
pub use repository_watch::{Marks, RepositoryWatch, Sighting};
pub use rows::{RowChange, Rows};
pub use sandbox::{Confinement, GoGrant, SandboxSettings};
pub use second_review::{PendingReview, REVIEW_FAILED, REVIEW_GATE, SecondReview};
pub use settings::{Permissions, Retries, Settings, Timeouts};
pub use settings_diff::{SettingChange, flatten_settings, setting_in_words};
pub use shell::{CurrentRun, Health, Run, RunOutcome, RunResult, Shell, StartedCommand};
pub use slow_git::SlowGit;
pub use spending::{Budget, Measure, ProviderTrouble, ProviderWait, Spending, TabMeter};
pub use steering::{Goal, GoalState, Mandate, Steering, Suggestion, TurnDriver};
pub use tab::{Activity, BuildersLane, Delivery, Down, Launch, Memory, Pulse, Role, Tab, TasklessWork, Wanted};
pub use table::Table;
pub use task::{InPlace, Note, Task, TaskOrigin};
pub use task_spec::TaskSpec;
pub use task_status::{Landing, Status, TaskStatus};
pub use task_watch::{Amount, Effort, Neglect, NeglectStage, Progress};
pub use team::Team;
pub use team_config::{Canonical, Environment, Place, Redact, TeamConfig};
pub use team_or_pair::Workflow;
pub use usage::{Dollars, Price, TokenCount, Tokens, Usage, Used};
pub use usage_summary::UsageView;
pub use warm_lanes::WarmLanes;
