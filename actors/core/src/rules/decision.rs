//! The first and the last step of every decision.

use crate::{
    rules::{
        reactions, settle,
        step::{Context, Decision, Step},
    },
    state::Team,
};

pub fn begin(team: Team, context: Context) -> Step {
    Step::new(team, context, reactions::react)
}

pub fn finish(mut step: Step) -> Decision {
    settle::settle(&mut step);
    step.into_decision()
}
