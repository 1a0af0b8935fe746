//! Who may do what. Owns no rows.
//!
//! - `who_may_ask.rs` has the table of which roles may make each request.
//! - `write_access.rs` has the table of what each role's program may touch.
//! - `scope.rs` refuses requests that the role may make, but not about this task or in this kind of Team.
//!
//! Only a tab's role counts. Its prompt, personality and provider never add a right.

mod confinement;
mod scope;
mod who_may_ask;
mod write_access;

pub use self::{
    confinement::{confinement_of, has_outdated_confinement},
    scope::{require_fitting_workflow, require_own_task, require_owners_approval},
    who_may_ask::{authorize, authorize_change, is_offered},
    write_access::{RoleRights, WriteAccess, rights_of_launch},
};
