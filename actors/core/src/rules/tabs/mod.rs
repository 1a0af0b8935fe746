//! Tabs and their processes: opening, launching, restarting, watching and closing them, and delivering to them.
//!
//! Owns: `screens`, and `tabs` (except the fields that `step/ownership.rs` lists under other rooms).
//!
//! - What is wanted of a tab is stored apart from what was observed, and launches follow from the difference.
//! - A tab has at most one launch, and at most one delivery in flight.
//! - Only a provider's facts change a tab's activity. Silence never counts as idle.
//! - Restarts are counted, and wait longer each time.

mod activity;
mod agents_after_restore;
mod closing;
mod deaths_and_backoff;
mod give_and_take;
mod launch_and_resume;
mod lost_conversation;
mod message_delivery;
mod opening;
mod permission_prompts;
mod provider_switch;
mod sandbox_renewal;
mod turn_bookkeeping;
mod turn_due;
mod watchdog;
mod workers;

pub use self::{
    activity::{observe, set_activity},
    agents_after_restore::{put_away, restore_agent},
    closing::{close, find_closable},
    deaths_and_backoff::{
        back_off, clear_failures, end_rests, park, rest, restart_manager, restart_within_budget, retry_failed_turn,
        unpark,
    },
    give_and_take::{add_running, give_away, hand_to_orchestrator, take_in},
    launch_and_resume::{
        end_with_its_machine, launch_attempted, relaunch, start_action, start_and_stop_processes, stop,
        stop_until_needed, wake,
    },
    message_delivery::{deliver, is_sending, ready_for_delivery, tell_later, withdraw},
    opening::{open, open_for_one_turn, open_manager, open_shell},
    permission_prompts::answer_permission,
    provider_switch::switch_provider,
    sandbox_renewal::renew_sandboxes,
    turn_bookkeeping::{
        EndedTurn, TurnOrigin, begin_turn, end_turn, forget_conversation, forget_failed_turn, forget_unfinished, halt,
        interrupt, note_report, owe_turn, restart_unhalted,
    },
    turn_due::{has_a_turn_due, has_nothing_to_do, is_at_work, is_moving},
    watchdog::{activity_deadline, probe_ended, restart_deadlines, still_not_ready},
    workers::{assign, cartographer_for, dismiss, forget_task, move_to_folder, unassign},
};

super::step::write_key!(Tabs);
