//! Typed ids, so that one kind cannot be passed for another.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$about:meta])* $name:ident($inner:ty);)*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    )*};
}

ids! {
    TeamId(String);
    /// Chosen by the plan's author. It is safe as a folder name, a branch name and a shell word.
    TaskId(String);
    /// Names one launch of a tab.
    Nonce(String);
    /// The provider's own conversation id.
    SessionId(String);
    /// The unguessable id in the headers of one delivery, by which the provider confirms it.
    DeliveryId(String);
    #[derive(Copy)]
    TabId(u64);
    #[derive(Copy)]
    MessageId(u64);
    #[derive(Copy)]
    NoticeId(u64);
    #[derive(Copy)]
    EffectId(u64);
    /// One command that was sent to a shell.
    #[derive(Copy)]
    RunId(u64);
}

/// Whether `name` can serve as a task id or a Team's name.
pub fn is_plain_name(name: &str) -> bool {
    name.len() <= crate::limits::NAME
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_')
}
