//! Decides what a Team may do and what follows.
//!
//! [`decide`] maps a Team, an input and the time to a whole [`Decision`]. This crate touches no file, process,
//! clock or source of randomness, so the same inputs always give the same decision.
//!
//! This crate is internal to nightcrew and unpublished. Its API may change in any release.

// The layers, from the bottom up. Each imports only from those before it. The blank lines keep rustfmt from sorting.
pub mod refusal;

mod text;

pub mod limits;

pub mod ids;

pub mod paths;

pub mod state;

pub mod blame;

pub mod api;

pub mod input;

mod prompts;

mod rules;

pub mod views;

pub mod phone;

mod decide;

pub use self::{
    decide::{create_team, decide, intend_transfer},
    prompts::{account_in_full, commit_body, defused_message, judgement, no_account, refusal_comment, run_outcome},
    rules::{
        checklists::checklist,
        crons::read_schedule,
        gates::{SUITE_GATE, is_built_in_gate},
        permissions::{RoleRights, WriteAccess, authorize, authorize_change, is_offered, rights_of_launch},
        plan::{Fault, field_faults, team_for_the_map},
        preconditions::require_open,
        registry,
        step::{Context, Decision, Zones},
        tasks::LaneOnDisk,
        team::{FoundOnDisk, require_checkout_without_a_pair, require_issue_without_a_team},
    },
    text::{counted, escape_controls},
};
