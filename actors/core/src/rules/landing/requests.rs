//! Hands each of this room's requests to its rule.

use super::{queue::land, results::read_landing};
use crate::{
    api::LandingRequest,
    refusal::Refusal,
    rules::step::{Answer, Step},
};

pub fn handle(step: &mut Step, request: LandingRequest) -> Result<Answer, Refusal> {
    match request {
        LandingRequest::TaskLand { ids } => land(step, &ids),
        LandingRequest::TaskLanding { ids } => read_landing(step, &ids),
    }
}
