//! Why the store could not be read or written.

use std::io;

use super::FORMAT;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store has format {0}, from a newer nightcrew; this one reads format {FORMAT}")]
    Newer(u64),
    /// The file is not what was written, or is gone. The text completes the sentence "The store ...".
    #[error("it {0}")]
    Damaged(String),
    #[error("{0}")]
    Failed(String),
}

macro_rules! failures {
    ($($error:ty),*) => {$(
        impl From<$error> for StoreError {
            fn from(error: $error) -> Self {
                Self::Failed(error.to_string())
            }
        }
    )*};
}

failures!(
    redb::DatabaseError,
    redb::TransactionError,
    redb::TableError,
    redb::StorageError,
    redb::CommitError,
    serde_json::Error,
    io::Error,
    actix::MailboxError
);

pub type Result<T> = std::result::Result<T, StoreError>;
