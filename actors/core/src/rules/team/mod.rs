//! A Team as a whole: creating it, changing its settings, closing it, and restoring it after a close or from a backup.
//!
//! Owns: `config`, `life`, `surroundings`, and the plan's `canonical_ready`.
//!
//! - Agents can write to the config files, so a changed file applies only when the owner accepts it.
//! - A closed Team keeps its rows. Only its attempts and processes end, and only lanes without work are removed.
//! - Closing, restoring and the inventory each name every field of `Team`, so that a new field does not compile until
//!   it has a place in them.

mod after_backup;
mod bringing_back;
mod canonical;
mod creating;
mod settings;
mod winding_down;

pub use self::{
    after_backup::{SinceBackup, catch_up},
    bringing_back::{FoundOnDisk, restore},
    canonical::{canonical_prepared, canonical_removed, prepare_canonical},
    creating::{empty_team, require_checkout_without_a_pair, require_issue_without_a_team, start},
    settings::{
        answer_proposal, choose_suggestion_model, dismiss_config_change, observe_surroundings, propose_setup,
        reload_config, sync_config_notices,
    },
    winding_down::{begin_close, continue_close},
};

super::step::write_key!(Team);
