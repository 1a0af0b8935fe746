//! Decides what the owner's phone shows, and what a tap on it means.
//!
//! The [`Alert`]s say what is open now, and the [`Phone`] what has been pushed. Every push and clear follows from the
//! difference, so a restart or an outage needs no case of its own. The phone is no row of the store, since it has to
//! tell of a store that fails.
//!
//! - A notification's buttons work once between them, and only for the notice as it was pushed.
//! - A burst makes one sound, and what needs no answer makes none.

mod alerts;
mod messages;
mod state;

pub use self::{
    alerts::{Alert, alerts_of},
    messages::{Button, Message},
    state::{Outgoing, Phone, Tap},
};
