//! Which room may write which rows of a Team. The compiler enforces this table.
//!
//! [`GuardedTeam`] reads like a `Team`, but gives `&mut` access only in exchange for a room's key. Each room makes its
//! key with [`write_key!`], and no other room can construct it. A room that owns a row can also write the parts of it
//! that are listed under another room, so the compiler does not protect those. Mostly it only creates or resets them;
//! the exceptions are that `plan` sets a pair's `suite` and the `baseline`'s number, and `tabs` sets `meter.attempt`
//! and a transferred Worker's parent.

use std::{collections::BTreeMap, ops::Deref, sync::Arc};

use nightcrew_schedules::Moment;

use crate::{
    ids::{MessageId, Nonce, NoticeId, TabId, TaskId},
    state::{
        Archived, Baseline, Blueprint, Checklist, Conflict, Cron, Curator, Go, Lifecycle, Message, Notice,
        PendingReview, Plan, Release, Remote, RepositoryWatch, Shell, Spending, Squash, Standstill, Steering, Suite,
        Surroundings, Tab, TabMeter, Table, Task, TaskSpec, TasklessWork, Team, TeamConfig, TurnDriver, Usage, Waves,
        Weakening,
    },
};

pub struct GuardedTeam(pub(super) Team);

impl Deref for GuardedTeam {
    type Target = Team;

    fn deref(&self) -> &Team {
        &self.0
    }
}

/// Ties a name in the table to the key of one room. A second room that claims the name does not compile.
pub trait Owner {
    type Key;
}

/// Defines `KEY`, which is visible only inside the calling room.
macro_rules! write_key {
    ($name:ident) => {
        pub struct Key(());
        const KEY: Key = Key(());

        impl $crate::rules::step::Owner for $crate::rules::step::owner::$name {
            type Key = Key;
        }
    };
}
pub(in crate::rules) use write_key;

macro_rules! owners {
    ($team:ident; $($room:ident { $($name:ident($($id:ident: $kind:ty)?) -> $row:ty = $place:expr;)* })*) => {
        pub mod owner {
            $(pub struct $room;)*
        }

        impl GuardedTeam {
            $($(pub fn $name(&mut self, _: <owner::$room as Owner>::Key $(, $id: $kind)?) -> &mut $row {
                let $team = &mut self.0;
                &mut $place
            })*)*
        }
    };
}

owners! { team;
    Notices {
        notices_mut() -> Table<NoticeId, Notice> = team.notices;
        last_word_mut() -> Option<crate::state::Word> = team.last_word;
    }
    Messages {
        queue_mut() -> Table<MessageId, Message> = team.queue;
    }
    Tabs {
        tabs_mut() -> Archived<Tab> = team.tabs;
        screens_mut() -> Vec<(TabId, Nonce)> = team.screens;
    }
    Shells {
        shell_mut(id: TabId) -> Option<Shell> = team.tabs[&id].shell;
    }
    Peers {
        remote_mut(id: TabId) -> Option<Remote> = team.tabs[&id].remote;
    }
    Oversight {
        curator_mut() -> Curator = team.curator;
        standstill_mut() -> Standstill = team.plan.standstill;
    }
    Repository {
        repository_mut() -> RepositoryWatch = team.repository;
        may_push_mut(id: TabId) -> bool = team.tabs[&id].launch.as_mut().expect("it runs").may_push;
    }
    Evidence {
        weakenings_mut(id: &TaskId) -> Vec<Weakening> = team.tasks[id].weakenings;
    }
    Checklists {
        task_checklist_mut(id: &TaskId) -> Checklist = team.tasks[id].checklist;
        worker_checklist_mut(id: TabId) -> Checklist = team.tabs[&id].taskless.as_mut().expect("it has no task").checklist;
    }
    WarmLanes {
        warm_mut() -> crate::state::WarmLanes = team.warm;
    }
    Tasks {
        tasks_mut() -> Archived<Task> = team.tasks;
        taskless_mut(id: TabId) -> Option<TasklessWork> = team.tabs[&id].taskless;
        next_tip_reading_mut() -> Option<Moment> = team.plan.next_tip_reading;
    }
    Pools {
        seated_mut(id: TabId) -> Remote = *team.tabs[&id].remote.as_mut().expect("it runs in pods");
    }
    SecondReview {
        review_mut(id: &TaskId) -> PendingReview = **team.tasks[id].attempt.as_mut().and_then(|attempt| attempt.review.as_mut()).expect("a review is pending");
    }
    Go {
        gos_mut() -> Table<u64, Go> = team.gos;
    }
    Landing {
        waves_mut() -> Waves = team.waves;
        release_mut() -> Option<Release> = team.plan.release;
        suite_mut() -> Option<Suite> = team.plan.suite;
        baseline_mut() -> Option<Baseline> = team.plan.baseline;
        conflict_mut(id: &TaskId) -> Option<Conflict> = team.tasks[id].conflict;
        yields_to_mut(id: &TaskId) -> Option<TaskId> = team.tasks[id].yields_to;
        squash_mut(id: &TaskId) -> Option<Squash> = team.tasks[id].squash;
        reverted_by_mut(id: &TaskId) -> Option<TaskId> = team.tasks[id].reverted_by;
    }
    Plan {
        plan_mut() -> Plan = team.plan;
        files_at_start_mut(id: &TaskId) -> Option<String> = team.tasks[id].files_at_start;
        spec_mut(id: &TaskId) -> TaskSpec = team.tasks[id].spec;
        paused_by_budget_mut() -> bool = team.spending.has_paused_plan;
    }
    Forge {
        pull_request_mut() -> crate::state::PullRequest = *team.pull_request.as_mut().expect("the Team delivers one");
    }
    Blueprints {
        blueprints_mut() -> Table<String, Blueprint> = team.blueprints;
    }
    Crons {
        crons_mut() -> Table<String, Cron> = team.crons;
    }
    Steering {
        armed_mut() -> BTreeMap<TabId, TurnDriver> = team.armed;
        steering_mut(id: TabId) -> Steering = team.tabs[&id].steering;
    }
    Spending {
        spending_mut() -> Spending = team.spending;
        meter_mut(id: TabId) -> TabMeter = team.tabs[&id].meter;
        usage_mut(id: &TaskId) -> BTreeMap<u32, Usage> = team.tasks[id].usage;
    }
    Team {
        config_mut() -> TeamConfig = *Arc::make_mut(&mut team.config);
        life_mut() -> Lifecycle = team.life;
        surroundings_mut() -> Surroundings = team.surroundings;
        canonical_ready_mut() -> bool = team.plan.canonical_ready;
    }
}
