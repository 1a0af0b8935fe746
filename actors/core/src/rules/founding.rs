//! Making a Team.

use std::{path::PathBuf, sync::Arc};

use super::{
    Answer, Context, Decision, authority::Caller, planning::refuse_faults, step::Step, validation::plan_faults,
};
use crate::{
    api::{Code, EventKind, NewTeam, Refusal},
    effect::{Effect, Outcome},
    ids::{TeamId, is_plain_name},
    limits,
    state::{Author, Canonical, Charter, MessageKind, Plan, PlanState, Role, Seat, Subject, Table, Team},
};

/// The first decision of a Team. `taken` has the names of the daemon's other Teams.
pub fn found(
    new: NewTeam,
    id: TeamId,
    folder: PathBuf,
    taken: &[String],
    peers: Arc<crate::state::Peers>,
    context: Context,
) -> Result<Decision, Refusal> {
    let goal = new.goal.clone().or_else(|| new.plan.as_ref()?.goal.clone()).unwrap_or_default();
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
        require_full_access(&new)?;
    }
    let name = choose_name(new.name, if new.map.is_some() { super::map::PREFIX } else { &goal }, taken)?;
    let plan = Plan {
        goal: String::new(),
        spec: String::new(),
        state: PlanState::Draft,
        seat: new.seat,
        pair: (new.seat == Seat::Lead).then(Default::default),
        paused_by_owner: false,
        planner: None,
        unannounced: false,
        canonical_ready: matches!(new.place.canonical, Canonical::At(_)),
        release: None,
        lull: Default::default(),
        suite: None,
        baseline: new.tip.map(|commit| crate::state::Baseline { commit, number: 0 }),
        next_tip_reading: None,
    };
    let curator = crate::state::Curator { settings: new.settings.curator, ..Default::default() };
    super::budgets::require_above_zero(new.settings.budget)?;
    let spending = crate::state::Spending { budget: new.settings.budget, ..Default::default() };
    let (place, settings, sources, environment) = (new.place, new.settings, new.sources, new.environment);
    let charter =
        Arc::new(Charter { id, name, created_at: context.now, place, folder, settings, sources, environment });
    let team = Team {
        charter,
        life: Default::default(),
        plan,
        waves: Default::default(),
        curator,
        spending,
        surroundings: Default::default(),
        counter: Default::default(),
        tasks: Default::default(),
        tabs: Default::default(),
        queue: Table::default(),
        notices: Table::default(),
        crons: Table::default(),
        blueprints: Table::default(),
        gos: Table::default(),
        screens: Vec::new(),
        armed: Default::default(),
        peers,
        effects: Table::default(),
    };
    let mut step = Step::new(team, context);
    step.event(EventKind::TeamCreated, format!("made, to land on {}", step.team.charter.place.destination));
    step.staff(new.seat, new.planner)?;
    if let Some(file) = &new.plan {
        step.import_plan(&Caller::Owner, file)?;
        // No one would be there to mend it.
        if new.seat == Seat::Rules {
            refuse_faults(plan_faults(&step.team)).map_err(|refusal| Refusal {
                hint: "Mend them all, and run `nightcrew run --plan FILE --orchestrator rules` again.".into(),
                ..refusal
            })?;
        }
    }
    step.team.plan.goal = goal.clone();
    if let Some(author) = step.plan_author().filter(|_| step.team.tasks.is_empty() && !goal.is_empty()) {
        step.queue(Author::Owner, author, MessageKind::Goal, None, goal);
    }
    if let Some(order) = new.map {
        step.order_map(Author::Owner, order)?;
    }
    Ok(step.finish(Ok(Answer::Team)))
}

/// Two challengers would test and overwrite each other's work.
pub fn require_checkout_without_a_pair(new: &NewTeam, all: &[&Team]) -> Result<(), Refusal> {
    let is_rival = |team: &&&Team| {
        !team.workflow().uses_lanes && team.is_open() && team.charter.place.repository == new.place.repository
    };
    all.iter().find(is_rival).filter(|_| new.seat == Seat::Lead).map_or(Ok(()), |team| {
        let name = &team.charter.name;
        Err(Code::InAPair.because(
            format!("The pair {name} works in this checkout already."),
            format!("Give it the job with `nightcrew send lead TEXT --team {name}`, or end it with `nightcrew team close --team {name}`."),
        ))
    })
}

fn require_full_access(new: &NewTeam) -> Result<(), Refusal> {
    let provider = new.settings.cast(Role::Challenger, None).0;
    if new.settings.providers.get(&provider).is_some_and(|provider| provider.approvals == crate::state::Approvals::Ask)
    {
        let hint = "Give it another: `nightcrew run GOAL --pair --worker-provider NAME`.";
        return Err(Code::NoFullAccess.because(
            format!("A challenger asks for no approval, and the provider {provider} has approvals = \"ask\"."),
            hint,
        ));
    }
    if new.full_access {
        return Ok(());
    }
    Err(Code::NeedsConfirmation.because(
        format!(
            "A pair's challenger works in {} itself, with full access to this machine, and asks for no approval.",
            new.place.repository.display()
        ),
        "Confirm with `nightcrew run GOAL --pair --yes`.",
    ))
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
            let words = goal.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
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

impl Step {
    fn staff(&mut self, seat: Seat, planner: bool) -> Result<(), Refusal> {
        let settings = self.team.charter.settings.clone();
        let is_pair = seat == Seat::Lead;
        for (wanted, role) in [
            (seat == Seat::Agent, Role::Orchestrator),
            (planner && !is_pair, Role::Planner),
            (is_pair, Role::Lead),
            (is_pair, Role::Challenger),
        ] {
            if wanted {
                self.open_manager(role)?;
            }
        }
        // A Team whose managers take the last seats could never start a Worker.
        if self.team.agents() + self.other_agents >= settings.max_agents + usize::from(is_pair)
            && self.team.agents() > 0
        {
            return Err(self.too_many_agents());
        }
        Ok(())
    }

    pub(super) fn open_manager(&mut self, role: Role) -> Result<(), Refusal> {
        let (provider, model) = self.team.charter.settings.cast(role, None);
        self.open_tab(role, self.manager_provider(&provider)?, model, self.team.charter.canonical());
        Ok(())
    }

    pub(super) fn settle_canonical(&mut self) {
        let asked = self.team.has_effect(|effect| *effect == Effect::PrepareCanonical);
        if !self.team.plan.canonical_ready && !asked && !self.has_notice(&Subject::Canonical) {
            self.start(Effect::PrepareCanonical);
        }
    }

    pub(super) fn canonical_prepared(&mut self, outcome: Outcome) {
        if let Outcome::Failed(error) = outcome {
            let branch = &self.team.charter.place.destination;
            self.raise_notice(
                Subject::Canonical,
                format!("The Team's checkout of {branch} could not be made: {error}"),
            );
        } else {
            self.team.plan.canonical_ready = true;
        }
    }
}
