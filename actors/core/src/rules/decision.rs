//! Begins and finishes a decision. Finishing settles the state.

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
