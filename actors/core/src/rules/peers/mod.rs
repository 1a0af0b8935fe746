//! Workers on other machines. Their Team is here and decides everything. A peer only runs their processes, in copies
//! of their lanes.
//!
//! Owns: the `remote` part of each tab.
//!
//! - While its link is down a Worker is neither dead nor done, and none of its deadlines runs.
//! - A Worker that is being transferred has exactly one parent at all times.

mod outages;
mod placement;
mod transfer_between_machines;
mod transfer_to_new_parent;

pub use self::{
    outages::{follow_links, snooze_notice},
    placement::{ANY_PEER, open_worker, peer_of_attempt, place_for, place_shell, place_shell_of},
    transfer_between_machines::{handed_over, join_from_peer, leave_for_peer, way_to_join},
    transfer_to_new_parent::{begin_transfer, clear_transfer, drop_transfer, receipt_arrived},
};

super::step::write_key!(Peers);
