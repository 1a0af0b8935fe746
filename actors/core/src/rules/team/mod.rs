//! A Team as a whole: creating it, changing its settings, closing it and restoring it.
//!
//! Owns: `config`, `life`, `surroundings`, and the plan's `canonical_ready`.
//!
//! - Agents can write to the config files, so a changed file applies only when the owner accepts it.
//! - A closed Team keeps its rows. Only its attempts and processes end, and only lanes without work are removed.
//! - Closing, restoring and the inventory each name every field of `Team`, so that a new field does not compile until
//!   it has a place in them.

mod canonical;
mod closing;
mod creating;
mod restoring;
mod settings;

pub use self::{
    canonical::{canonical_prepared, canonical_removed, prepare_canonical},
    closing::{begin_close, continue_close},
    creating::{empty_team, require_checkout_without_a_pair, start},
    restoring::{FoundOnDisk, restore},
    settings::{
        answer_proposal, dismiss_config_change, observe_surroundings, propose_setup, reload_config, sync_config_notices,
    },
};

super::step::write_key!(Team);
