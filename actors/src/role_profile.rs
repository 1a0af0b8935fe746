//! What a tab's role asks of the program that runs in it. The Team's machine works it out, and sends it along if the
//! tab runs on a peer, so its fields are part of the peer protocol.

use nightcrew_core::state::Environment;
use nightcrew_workers::providers::Access;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RoleProfile {
    pub access: Access,
    /// Only the daemon may give the tab input.
    pub is_sealed: bool,
    pub has_tools: bool,
    /// Added to the program's environment.
    pub variables: Environment,
}
