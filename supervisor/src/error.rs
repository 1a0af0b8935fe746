//! The crate's one error type. Every failure is a [`Refusal`]: a code, a message, and a hint on what to do.

use std::fmt::Display;

use nightcrew_core::api::{Code, Refusal};

pub type Result<T> = std::result::Result<T, Refusal>;

/// For `map_err`: turns an error into a refusal whose message begins with `what`.
pub fn io_failure<E: Display>(what: impl Display) -> impl FnOnce(E) -> Refusal {
    move |error| Code::Io.because(format!("{what}: {error}."), "Mend that and run the command again.")
}
