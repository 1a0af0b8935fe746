//! Decisions about the registry and several Teams at once: close, restore, transfer, peers, pools, intakes and workspaces.
//!
//! Owns: the `Registry`, which belongs to no Team.
//!
//! - Each decision is stored in one transaction. Until then the daemon gives its Teams no other input.

mod close_or_refuse;
mod from_backup;
mod intakes;
mod inventory;
mod peer_list;
mod pool_list;
mod restore_and_undo;
mod transfer_commit;
mod workspaces;
mod write;

pub use self::{
    close_or_refuse::{
        CloseOrder, checkout_in_use, close, close_finished, preview_close, require_accounted_for, teams_to_close,
    },
    from_backup::{SinceBackup, branches_to_look_for, restore_from_backup},
    intakes::{
        IntakeNews, add_intake, intake_named, next_issue, remove_intake, require_sound_intake, take_issue,
        update_intake,
    },
    inventory::{checkout_fate, finish_closes, kept, lane_fate, lanes_of, remains},
    peer_list::{add_peer, remove_peer},
    pool_list::{add_pool, remove_pool, require_sound_pool},
    restore_and_undo::{close_named, restore, undoable},
    transfer_commit::{complete_transfer, due_transfer, intend_transfer},
    workspaces::{arrange_workspace, workspace_at},
    write::{HeldTeam, RegistryWrite},
};
pub use super::peers::way_to_join;
