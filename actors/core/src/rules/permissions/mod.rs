//! Who may do what. Owns no rows.
//!
//! - `requests.rs` has the table of which roles may make each request.
//! - `roles.rs` has the table of what each role's program may touch.
//! - `scope.rs` refuses requests that the role may make, but not about this task or in this kind of Team.
//!
//! Only a tab's role counts. Its prompt, personality and provider never add a right.

mod requests;
mod roles;
mod scope;

pub use self::{
    requests::{authorize, authorize_change, is_offered},
    roles::{RoleRights, WriteAccess, rights_of_launch},
    scope::{require_fitting_workflow, require_own_task},
};
