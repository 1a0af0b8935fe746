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
mod awaiting_review;
mod back_to_worker;
mod begin_and_end_attempt;
mod boundaries;
mod builders;
mod cleanup_debt;
mod command_tasks;
mod corrections;
mod dispatch;
mod early_conflicts;
mod first_brief;
mod found_lanes;
mod gate_results;
mod holdups;
mod in_canonical;
mod in_pods;
mod kept_across_close;
mod lane_actions;
mod lane_paths;
mod lost_workers;
mod reassign;
mod requests;
mod respawn;
mod taskless_workers;
mod toolless_format;
mod toolless_replies;
mod transitions;
mod turn_reports;

pub use self::{
    acknowledgement::{acknowledge, await_confirmation, flag_unconfirmed_briefs, restart_confirmation_wait},
    awaiting_review::submit_reviewed,
    back_to_worker::{bounce_by_host, fail, put_off_checks, send_back, stop_checking},
    begin_and_end_attempt::{begin_in_pair, finish_attempt, take_from_worker},
    boundaries::{check_boundary_after_turn, request_boundary_check},
    builders::tend_builders_lanes,
    cleanup_debt::{clean_lanes, remove_lane},
    command_tasks::{block_rerun_after_go, command_task_ended},
    dispatch::{keep_note, start_if_possible},
    early_conflicts::{suspect_conflict, suspect_conflicts},
    found_lanes::adopt_lane,
    gate_results::{check_again, note_if_red, pardon_push, record_checks, record_flaky_in_wave},
    holdups::{
        allow_mending, begin_retry, end_holdup, hold_up, poll_destination, redispatch, retry_due_holdups,
        retry_holdups, start_again_by_host, tip_read,
    },
    in_canonical::require_canonical_free,
    in_pods::{fetch_work_so_far, forget_copies_in, go_on_from_home, send_lane_to_pod},
    kept_across_close::{LaneOnDisk, RestoredLane, release_for_close, restore_lane},
    lane_actions::{give_run_branches_a_lane, lane_action_ended, start_lane_actions},
    lane_paths::{follow_warm_lanes, move_from_kept_lanes},
    lost_workers::{grant_retry, renew_budgets, worker_died},
    reassign::reassign,
    requests::handle,
    respawn::respawn,
    toolless_replies::{act_on_toolless_reply, read_toolless_reply},
    transitions::{Transition, add_note, block_by_host, create, delete, reopen, return_to_pending, transition},
    turn_reports::{judge_turn, keep_refused_report, record_report, store_report},
};

super::step::write_key!(Tasks);
