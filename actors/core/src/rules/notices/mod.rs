//! Notices: things that the owner should see or answer. `inputs/notice_answers.rs` acts on the answers.
//!
//! Owns: `notices` and `last_word`.
//!
//! - A subject has at most one open notice. The word that a plan has ended is the exception, and is never shown.
//! - A notice is closed when the owner answers it or its cause is gone.
//! - Each notice goes to the owner's notify command until that succeeds or the notice closes.

mod notify;
mod raising;
mod word_of_end;

pub use self::{
    notify::{push_ended, start_pushes},
    raising::{close, find, is_open, keep_in_sync, next_name, raise, raise_with_proposal},
    word_of_end::{drop_failed_word_of_end, push_word_of_end, pushes_word_of_end, raise_for_word_of_end},
};

super::step::write_key!(Notices);
