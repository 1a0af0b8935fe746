//! Tasks, from dispatch to a result that is ready for review: attempts, lanes, reports and gates.
//!
//! Owns: `tasks` (except the fields that `step/ownership.rs` lists under other rooms), the `taskless` part of each tab,
//! and the plan's `next_tip_reading`.
//!
//! - A task's status changes only in [`transition`], together with its event and its notice.
//! - A task has at most one open attempt, and its lane at most one effect under way.
//! - A Worker's report counts for nothing until the host has checked the lane. What could not be checked is red.
//! - A failure that is not the work's fault costs the Worker no turn and no retry.

mod acknowledgement;
mod attempts;
mod back_to_worker;
mod boundaries;
mod briefs;
mod cleanup_debt;
mod close_and_restore;
mod command_tasks;
mod corrections;
mod dispatch;
mod gate_results;
mod holdups;
mod in_canonical;
mod lane_actions;
mod lost_workers;
mod reassign;
mod reports;
mod requests;
mod respawn;
mod taskless_workers;
mod toolless_format;
mod toolless_replies;
mod transitions;

pub use self::{
    acknowledgement::{acknowledge, await_confirmation, flag_unconfirmed_briefs, restart_confirmation_wait},
    attempts::{begin_in_pair, finish_attempt, take_from_worker},
    back_to_worker::{bounce_by_host, fail, send_back, stop_checking},
    boundaries::{check_boundary_after_turn, request_boundary_check},
    cleanup_debt::{clean_lanes, remove_lane},
    close_and_restore::{LaneOnDisk, RestoredLane, release_for_close, restore_lane},
    command_tasks::{block_rerun_after_go, command_task_ended},
    dispatch::{keep_note, start_if_possible},
    gate_results::{check_again, record_checks, record_flaky_in_wave},
    holdups::{
        begin_retry, end_holdup, hold_up, poll_destination, redispatch, retry_due_holdups, retry_holdups, tip_read,
    },
    in_canonical::require_canonical_free,
    lane_actions::{give_run_branches_a_lane, lane_action_ended, start_lane_actions},
    lost_workers::{grant_retry, renew_budgets, worker_died},
    reports::{judge_turn, keep_refused_report, record_report, store_report},
    requests::handle,
    respawn::respawn,
    toolless_replies::{act_on_toolless_reply, read_toolless_reply},
    transitions::{Transition, add_note, block_by_host, create, delete, reopen, return_to_pending, transition},
};

super::step::write_key!(Tasks);
