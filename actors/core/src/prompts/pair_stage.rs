//! The stage that is shown for each task of a pair.

use crate::{
    api::view::PairStage,
    state::{Status, Task, Team},
};

/// `None` outside a pair.
pub(crate) fn pair_stage(team: &Team, task: &Task) -> Option<PairStage> {
    team.plan.pair.as_ref().map(|_| match task.status {
        Status::Pending | Status::Cancelled => PairStage::Waiting,
        Status::InProgress => PairStage::Working,
        Status::InReview { .. } => PairStage::Finished,
        Status::Done { .. } => PairStage::Confirmed,
        Status::Blocked { .. } | Status::Failed { .. } => PairStage::Failed,
    })
}
