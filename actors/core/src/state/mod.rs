//! A Team's state, and the rows in which it is stored.

mod charter;
mod message;
mod notice;
mod plan;
mod record;
mod rows;
mod tab;
mod table;
mod task;
mod team;

pub use charter::{
    Canonical, Charter, Environment, Permissions, Place, Provider, ProviderKind, Retries, Settings, Timeouts,
};
pub use message::{Author, Message, MessageKind};
pub use notice::{Choice, Notice, Subject};
pub use plan::{Counter, Lull, Obstacle, Plan, PlanState, Release, Seat, Staged, WaveStep, Waves};
pub use record::{InboxEntry, Record, Turn};
pub use rows::RowChange;
pub use tab::{Activity, Delivery, Down, Launch, Memory, Pulse, Role, Tab, Wanted};
pub use table::Table;
pub use task::{
    Acknowledgement, Attempt, Check, Claim, ClaimKind, Cleanup, Landing, Lane, Note, Phase, Report, Skill, Status,
    Task, TaskSpec,
};
pub use team::Team;
