//! The crate's entry points: they run the rules, and render the reply from the resulting state.

use std::{path::PathBuf, sync::Arc};

use nightcrew_schedules::Moment;
use serde_json::Value;

use crate::{
    api::{
        Caller, NewTeam,
        view::{BlueprintView, EditedPlan},
    },
    ids::TeamId,
    input::Input,
    refusal::Refusal,
    rules::{
        inputs, plan,
        registry::{self, HeldTeam, RegistryWrite},
        steering,
        step::{Answer, Context, Decision, json},
        team,
    },
    state::{Peers, Registry, Team},
    views,
};

/// Applies one input. An `Err` changes nothing; a refusal that has to be recorded is the reply of an `Ok` decision.
pub fn decide(team: &Team, input: Input, context: Context) -> Result<Decision, Refusal> {
    let now = context.awake;
    inputs::decide(team, input, context).map(|decided| with_reply(decided, now))
}

/// The first decision of a Team. `taken` has the names of the daemon's other Teams.
pub fn create_team(
    new: NewTeam,
    id: TeamId,
    folder: PathBuf,
    taken: &[String],
    peers: Arc<Peers>,
    context: Context,
) -> Result<Decision, Refusal> {
    let empty = team::empty_team(&new, id, folder, taken, peers, context.now)?;
    let now = context.awake;
    inputs::start_team(empty, new, context).map(|decided| with_reply(decided, now))
}

/// Begins the transfer of the Worker `name` to the Orchestrator of `to`. The reply is the Worker's tab.
pub fn intend_transfer(
    registry: &Registry,
    from: &HeldTeam<'_>,
    to: &Team,
    caller: &Caller,
    name: &str,
) -> Result<RegistryWrite, Refusal> {
    let (write, tab) = registry::intend_transfer(registry, from, to, caller, name)?;
    Ok(RegistryWrite { reply: render(&write.teams[0].team, Answer::Tab(tab), from.1.awake), ..write })
}

fn with_reply((decision, answer): (Decision, Option<Answer>), now: Moment) -> Decision {
    match answer {
        Some(answer) => Decision { reply: Ok(render(&decision.team, answer, now)), ..decision },
        None => decision,
    }
}

fn render(team: &Team, answer: Answer, now: Moment) -> Value {
    match answer {
        Answer::Team => json(views::team(team, now)),
        Answer::Plan => json(views::plan(team)),
        Answer::EditedPlan => json(EditedPlan { plan: views::plan(team), faults: plan::plan_faults(team) }),
        Answer::Task(id) => json(views::task(team, &team.tasks[&id])),
        Answer::Tab(id) => json(views::tab(team, &team.tabs[&id])),
        Answer::Goal(id) => json(steering::goal_view(team, &team.tabs[&id]).ok()),
        Answer::Next(id) => json(views::suggestion(team, &team.tabs[&id])),
        Answer::Blueprint(key) => json(BlueprintView::new(&team.config.name, &team.blueprints[&key])),
        Answer::Curator => json(views::curator(team)),
        Answer::Spending => json(views::spending(team, now)),
        Answer::Value(value) => value,
    }
}
