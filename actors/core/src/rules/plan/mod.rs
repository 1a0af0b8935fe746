//! The plan: writing, validating, approving, pausing and ending it. A pair's plan and the Cartographer's jobs too.
//!
//! Owns: `plan` (except the fields that `step/ownership.rs` lists under other rooms), each task's `spec`, and
//! `spending.has_paused_plan`.
//!
//! - An approved plan has no faults. An edit that would give it one is refused whole.
//! - Only the owner resumes a plan that the owner has paused.
//! - A plan ends only when every task is settled, the release gate has run, and its lanes and tabs are cleared away. A
//!   pair's plan ends with its last verdict, or its first failure.
//! - The owner is told once of each end, unless the plan is reopened first.

mod account;
mod approval_and_adoption;
mod cartographer;
mod earlier_plans;
mod editing;
mod ending;
mod goal_and_import;
mod owners_approval;
mod pair_checks;
mod pair_full_access;
mod pair_plan_delivery_and_review;
mod pair_start_and_report;
mod pair_verdicts;
mod pausing;
mod requests;
mod reverting;
mod specification;
mod telling_workers;
mod validation;

pub use self::{
    account::{follow_the_end, keep_last_words, tell_of_the_end_before_close},
    approval_and_adoption::approve_by_rule,
    cartographer::{MAP_PREFIX, order_map, team_for_the_map},
    editing::announce_changes,
    ending::end_when_settled,
    goal_and_import::{import, set_goal},
    owners_approval::{approve_as_owner, ask_for_another_draft, cancel_draft, show_plan_to_owner},
    pair_checks::{reports_tested, snapshot_taken, test_pair_again},
    pair_full_access::{access_checked, check_access_again, require_full_access},
    pair_plan_delivery_and_review::{advance_pair, renew_pair_budget},
    pair_start_and_report::report_in_pair,
    pausing::{pause, pause_for_budget, resume_after_budget, tasks_changed},
    requests::handle,
    reverting::advance_reverts,
    validation::{Fault, field_faults, graph_faults, plan_faults, refuse_faults},
};

super::step::write_key!(Plan);
