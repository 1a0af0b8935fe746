//! Whether green checks prove anything: what the evidence on a task's work means, and which edits weaken its checks.
//!
//! Owns: each task's `weakenings`.
//!
//! - Weak evidence is a warning, and red under `strict`. What the host could not find out is only ever a warning, since
//!   no Worker can mend it.
//! - Every weakening after dispatch keeps the old value. Under `strict`, only the owner makes one after a red check.

mod findings;
mod weakening;

pub use self::{
    findings::{checks_from, is_about_evidence, order_for},
    weakening::record_weakening,
};

super::step::write_key!(Evidence);
