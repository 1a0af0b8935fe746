//! What a client sends to the daemon, and what it gets back.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Request;
use crate::refusal::Refusal;

pub const WIRE_VERSION: u32 = 1;

pub type Reply = Result<Value, Refusal>;

/// One line on the daemon's socket. It has no field for a role: the daemon works that out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub version: u32,
    /// Chosen by the client and kept on a retry, so that the request acts once.
    pub id: String,
    /// `NIGHTCREW_TOKEN`, which names a launch.
    pub token: Option<String>,
    pub team: Option<String>,
    /// The caller's folder, which selects the Team if none is named.
    pub folder: Option<PathBuf>,
    pub request: Request,
}
