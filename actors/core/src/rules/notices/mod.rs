//! Notices: things that the owner should see or answer. `inputs/notice_answers.rs` acts on the answers.
//!
//! Owns: `notices`.
//!
//! - A subject has at most one open notice.
//! - A notice is closed when the owner answers it or its cause is gone.
//! - Each notice goes to the owner's notify command until that succeeds or the notice closes.

mod notify;
mod raising;

pub use self::{
    notify::{push_ended, start_pushes},
    raising::{close, find, is_open, keep_in_sync, next_name, raise, raise_with_proposal},
};

super::step::write_key!(Notices);
