//! Making a Team, with its name and its managers.

use std::{path::PathBuf, sync::Arc};

use jiff::Timestamp;

use crate::{
    api::{Caller, EventKind, NewTeam},
    ids::{TeamId, is_plain_name},
    limits,
    refusal::{Code, Refusal},
    rules::{
        plan,
        preconditions::too_many_agents,
        spending,
        step::{Answer, Step},
        tabs,
    },
    state::{
        Author, Baseline, Canonical, Curator, Issue, PULL_REQUEST_BRANCHES, Peers, Plan, PlanState, PullRequest, Role,
        Seat, Spending, Table, Team, TeamConfig,
    },
};

/// A new Team's state before its first decision. `taken` has the names of the daemon's other Teams.
pub fn empty_team(
    new: &NewTeam,
    id: TeamId,
    folder: PathBuf,
    taken: &[String],
    peers: Arc<Peers>,
    now: Timestamp,
) -> Result<Team, Refusal> {
    let goal = goal_of(new);
    if !goal.is_empty()
        || (new.plan.is_none() && new.map.is_none() && (matches!(new.seat, Seat::Agent | Seat::Lead) || new.planner))
    {
        limits::require_text("goal", &goal, "`nightcrew run GOAL`")?;
    }
    if new.seat == Seat::Rules && !goal.is_empty() && new.plan.is_none() && !new.planner {
        let hint = "Give one, with `nightcrew run --plan FILE --orchestrator rules`, or add --planner.";
        return Err(Code::InvalidPlan.because("The rules use no model, so they cannot turn a goal into a plan.", hint));
    }
    if new.seat == Seat::Lead {
        plan::require_full_access(new)?;
    }
    let found = new.pull_request.as_ref().and_then(|order| order.found.clone());
    if found.is_some() && new.seat == Seat::Lead {
        return Err(Code::InAPair.because(
            "A pair works in your checkout, and opens no pull request.",
            "Use a Team: `nightcrew run GOAL --pr`.",
        ));
    }
    let pull_request = found.map(|(forge, text)| PullRequest::new(forge, text.map(|text| text.issue)));
    let stem = match pull_request.as_ref().and_then(|own| own.issue.as_ref()) {
        Some(issue) => format!("issue {}", issue.number),
        None if new.map.is_some() => plan::MAP_PREFIX.to_owned(),
        None => goal.clone(),
    };
    let name = choose_name(new.name.clone(), &stem, taken)?;
    let mut place = new.place.clone();
    if let (Some(_), Some(base)) = (&pull_request, &new.tip) {
        place.destination = format!("{PULL_REQUEST_BRANCHES}{name}-{:.6}", id.0);
        place.canonical = Canonical::Own { from: base.clone() };
    }
    let plan = Plan {
        end: Default::default(),
        approval: Default::default(),
        overtaken: Default::default(),
        goal: String::new(),
        spec: String::new(),
        state: PlanState::Draft,
        seat: new.seat,
        pair: (new.seat == Seat::Lead).then(Default::default),
        paused_by_owner: false,
        planner: None,
        unannounced: false,
        canonical_ready: matches!(place.canonical, Canonical::At(_)),
        release: None,
        standstill: Default::default(),
        suite: None,
        baseline: new.tip.clone().map(|commit| Baseline { commit, number: 0 }),
        next_tip_reading: None,
    };
    let curator = Curator { settings: new.settings.curator, ..Default::default() };
    spending::require_above_zero(new.settings.budget)?;
    let spending = Spending { budget: new.settings.budget, ..Default::default() };
    let NewTeam { settings, sources, environment, .. } = new.clone();
    let config = Arc::new(TeamConfig { id, name, created_at: now, place, folder, settings, sources, environment });
    Ok(Team {
        config,
        life: Default::default(),
        plan,
        waves: Default::default(),
        curator,
        spending,
        surroundings: Default::default(),
        repository: Default::default(),
        pull_request,
        counter: Default::default(),
        tasks: Default::default(),
        tabs: Default::default(),
        queue: Table::default(),
        notices: Table::default(),
        crons: Table::default(),
        blueprints: Table::default(),
        gos: Table::default(),
        screens: Vec::new(),
        last_word: None,
        warm: Default::default(),
        armed: Default::default(),
        peers,
        effects: Table::default(),
    })
}

/// The first decision of a Team: its managers, its plan and its goal.
pub fn start(step: &mut Step, new: NewTeam) -> Result<Answer, Refusal> {
    step.event(EventKind::TeamCreated, format!("made, to land on {}", step.team.config.place.destination));
    open_managers(step, new.seat, new.planner)?;
    if let Some(file) = &new.plan {
        plan::import(step, &Caller::Owner, file)?;
        // Under the rules no agent is there to mend a faulty plan.
        if new.seat == Seat::Rules {
            let hint = "Mend them all, and run `nightcrew run --plan FILE --orchestrator rules` again.".into();
            plan::refuse_faults(plan::plan_faults(&step.team)).map_err(|refusal| Refusal { hint, ..refusal })?;
        }
    }
    plan::set_goal(step, goal_of(&new));
    if let Some(order) = new.map {
        plan::order_map(step, Author::Owner, order)?;
    }
    Ok(Answer::Team)
}

fn goal_of(new: &NewTeam) -> String {
    if let Some((_, Some(issue))) = new.pull_request.as_ref().and_then(|order| order.found.as_ref()) {
        return crate::prompts::issue_goal(issue, new.goal.as_deref());
    }
    new.goal.clone().or_else(|| new.plan.as_ref()?.goal.clone()).unwrap_or_default()
}

/// Refuses a second Team for one issue, since both would write its status comment.
pub fn require_issue_without_a_team(new: &NewTeam, all: &[&Team]) -> Result<(), Refusal> {
    let Some((forge, Some(text))) = new.pull_request.as_ref().and_then(|order| order.found.as_ref()) else {
        return Ok(());
    };
    let has_it = |(team, issue): &(&Team, &Issue)| team.is_open() && issue.number == text.issue.number;
    forge.teams_for_issues(all).into_iter().find(has_it).map_or(Ok(()), |(team, issue)| {
        let name = &team.config.name;
        Err(Code::AlreadyStarted.because(
            format!("Team {name} has issue {} already.", issue.number),
            format!("To start over, first run `nightcrew team close --team {name}`."),
        ))
    })
}

/// Refuses a second pair in one checkout, since two challengers would test and overwrite each other's work.
pub fn require_checkout_without_a_pair(new: &NewTeam, all: &[&Team]) -> Result<(), Refusal> {
    let is_rival = |team: &&&Team| {
        !team.workflow().uses_lanes && team.is_open() && team.config.place.repository == new.place.repository
    };
    all.iter().find(is_rival).filter(|_| new.seat == Seat::Lead).map_or(Ok(()), |team| {
        let name = &team.config.name;
        Err(Code::InAPair.because(
            format!("The pair {name} works in this checkout already."),
            format!("Give it the job with `nightcrew send lead TEXT --team {name}`, or end it with `nightcrew team close --team {name}`."),
        ))
    })
}

fn choose_name(given: Option<String>, goal: &str, taken: &[String]) -> Result<String, Refusal> {
    let is_taken = |name: &str| taken.iter().any(|other| other.eq_ignore_ascii_case(name));
    match given {
        Some(name) if !is_plain_name(&name) => Err(Code::BadName.because(
            format!("A Team's name has up to {} letters, digits, - and _, and {name:.80} does not fit.", limits::NAME),
            "Choose another: `nightcrew run GOAL --name NAME`.",
        )),
        Some(name) if is_taken(&name) => Err(Code::NameTaken.because(
            format!("There is a Team called {name} already."),
            format!("See it with `nightcrew status --team {name}`, or choose another name."),
        )),
        Some(name) => Ok(name),
        None => {
            let words =
                goal.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty() && word.is_ascii());
            let words: Vec<String> = words.take(3).map(|word| format!("{word:.12}").to_lowercase()).collect();
            let stem = if words.is_empty() { "team".to_owned() } else { words.join("-") };
            Ok(free_name(&stem, taken))
        }
    }
}

/// `stem`, with a number after it if another Team has that name.
pub(super) fn free_name(stem: &str, taken: &[String]) -> String {
    let numbered = (2..).map(|number: u32| format!("{stem:.length$}-{number}", length = limits::NAME - 6));
    let mut names = [stem.to_owned()].into_iter().chain(numbered);
    names.find(|name| !taken.iter().any(|other| other.eq_ignore_ascii_case(name))).expect("the numbers do not end")
}

fn open_managers(step: &mut Step, seat: Seat, planner: bool) -> Result<(), Refusal> {
    let settings = step.team.config.settings.clone();
    let is_pair = seat == Seat::Lead;
    for (wanted, role) in [
        (seat == Seat::Agent, Role::Orchestrator),
        (planner && !is_pair, Role::Planner),
        (is_pair, Role::Lead),
        (is_pair, Role::Challenger),
    ] {
        if wanted {
            tabs::open_manager(step, role)?;
        }
    }
    // A Team whose managers fill `max_agents` could never start a Worker. A pair needs none.
    if step.team.agents() + step.other_agents >= settings.max_agents + usize::from(is_pair) && step.team.agents() > 0 {
        return Err(too_many_agents(step));
    }
    Ok(())
}
