//! Hands each input to the room that handles it. Owns no rows.

mod notice_answers;
mod outcomes;
mod redaction;
mod requests;

use self::{outcomes::effect_ended, requests::decide_request};
use crate::{
    api::NewTeam,
    input::Input,
    refusal::Refusal,
    rules::{
        decision, oversight,
        step::{Answer, Context, Decision},
        tasks, team, turns,
    },
    state::Team,
};

/// Returns the decision, and the view with which to answer a request that was granted.
pub fn decide(team: &Team, input: Input, context: Context) -> Result<(Decision, Option<Answer>), Refusal> {
    let mut step = decision::begin(team.clone(), context.clone());
    match input {
        Input::Request { caller, request } => return decide_request(team, &caller, request, context),
        Input::Done { effect, outcome } => effect_ended(&mut step, effect, outcome),
        Input::Git { effect, report } => oversight::git_reported(&mut step, effect, report),
        Input::Fact { tab, launch, cursor, fact } => turns::apply_fact(&mut step, tab, &launch, cursor, fact),
        Input::CleanLanes { checkout } => tasks::clean_lanes(&mut step, checkout),
        Input::Surroundings { config, missing_program } => {
            team::observe_surroundings(&mut step, config, missing_program)
        }
        Input::Tick => {}
    }
    Ok((decision::finish(step), None))
}

/// The first decision of a new Team. `empty` comes from `team::empty_team`.
pub fn start_team(empty: Team, new: NewTeam, context: Context) -> Result<(Decision, Option<Answer>), Refusal> {
    let mut step = decision::begin(empty, context);
    let answer = team::start(&mut step, new)?;
    Ok((decision::finish(step), Some(answer)))
}
