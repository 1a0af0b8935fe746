//! Intakes: storing them, following their issues, and picking the issue that gets the next Team.
//!
//! An issue is marked as taken in the transaction that creates its Team, so it never gets two.

use std::path::Path;

use jiff::Timestamp;
use nightcrew_schedules::Wait;

use super::write::RegistryWrite;
use crate::{
    api::{NewTeam, PullRequestOrder},
    input::{Finding, Sighted},
    limits,
    refusal::{Code, Refusal},
    rules::{spending, step::Decision},
    state::{
        Forge, ForgeFailure, ForgeTrouble, Intake, IntakeOrder, IssueState, LabelledIssue, Measure, Registry, Seat,
        Team, Use,
    },
    text::listed,
};

const CHANGED: &str = "the issue has changed since it got its label, and the forge does not say whether its text has. Only the text that the labeller saw counts.";

/// What has happened to an intake.
#[derive(Clone, Debug)]
pub enum IntakeNews {
    Read(Vec<Sighted>),
    Failed(ForgeFailure),
    /// The issue's status comment says why it was refused.
    Told(u64),
    /// A whole round has gone without a failure.
    Served,
}

/// The checks that need no forge.
pub fn require_sound_intake(order: &IntakeOrder) -> Result<(), Refusal> {
    limits::require_line("label", &order.label, "`nightcrew intake add LABEL`")?;
    if order.label.contains(',') || order.label.contains(char::is_control) {
        return Err(Code::BadName.because(
            "A forge cannot search for a label with a comma or a line break.",
            "Choose another: `nightcrew intake add LABEL`.",
        ));
    }
    if !order.settings.sandbox.enabled && !order.may_lack_a_sandbox {
        let hint = "Run `nightcrew init`, which switches it on. To do without, write enabled = false under [sandbox] in your own config.";
        return Err(Code::NeedsSandbox
            .because("An intake gives agents what strangers have written, so it needs the sandbox.", hint));
    }
    if order.seat == Seat::Rules && !order.planner && order.plan.is_none() {
        let hint = "Add a Planner: `nightcrew intake add LABEL --orchestrator rules --planner`.";
        return Err(
            Code::InvalidPlan.because("The rules use no model, so they cannot turn an issue into a plan.", hint)
        );
    }
    [order.daily, order.settings.budget].into_iter().try_for_each(spending::require_above_zero)
}

/// An intake with this label gets the new order, and keeps what it knows of its issues and its use.
pub fn add_intake(
    registry: &Registry,
    order: IntakeOrder,
    forge: Forge,
    now: Timestamp,
) -> Result<RegistryWrite, Refusal> {
    require_sound_intake(&order)?;
    let (mut write, key) = (RegistryWrite::of(registry.clone()), Intake::key_of(&order.place.git_folder, &order.label));
    write.registry.enter(&order.place);
    let earlier = write
        .registry
        .intakes
        .remove(&key)
        .filter(|earlier| (&earlier.forge.api, &earlier.forge.repository) == (&forge.api, &forge.repository));
    let (issues, uses, counted) =
        earlier.map(|earlier| (earlier.issues, earlier.uses, earlier.counted)).unwrap_or_default();
    write.registry.intakes.insert(key, Intake { order, added_at: now, forge, issues, uses, counted, trouble: None });
    if write.registry.intakes.values().count() > limits::INTAKES {
        return Err(Code::TooLarge.because(
            format!("There are {} intakes already.", limits::INTAKES),
            "Remove one: `nightcrew intake remove LABEL`.",
        ));
    }
    Ok(write)
}

/// The intake of the caller's repository, or else the only one with this label.
pub fn intake_named<'a>(registry: &'a Registry, label: &str, git_folder: Option<&Path>) -> Result<&'a Intake, Refusal> {
    let named: Vec<&Intake> =
        registry.intakes.values().filter(|intake| intake.order.label.to_lowercase() == label.to_lowercase()).collect();
    match (git_folder, &named[..]) {
        (None, [only]) => Ok(only),
        _ => {
            named.iter().copied().find(|intake| Some(&*intake.order.place.git_folder) == git_folder).ok_or_else(|| {
                let known =
                    listed(registry.intakes.values().map(|intake| {
                        format!("{} in {}", intake.order.label, intake.order.place.repository.display())
                    }));
                Code::UnknownIntake.because(
                    format!("There is no intake {label:.80} here. Intakes: {known}."),
                    "See `nightcrew intake list`.",
                )
            })
        }
    }
}

/// Its Teams go on.
pub fn remove_intake(registry: &Registry, key: &String) -> RegistryWrite {
    let mut write = RegistryWrite::of(registry.clone());
    write.registry.intakes.remove(key);
    write
}

pub fn update_intake(
    registry: &Registry,
    key: &String,
    news: IntakeNews,
    all: &[&Team],
    now: Timestamp,
) -> RegistryWrite {
    let mut write = RegistryWrite::of(registry.clone());
    if registry.intakes.get(key).is_none() {
        return write;
    }
    let intake = &mut write.registry.intakes[key];
    count_use(intake, all, now);
    match news {
        IntakeNews::Failed(failure) => {
            intake.trouble = Some(ForgeTrouble::following(intake.trouble.as_ref(), failure, now))
        }
        IntakeNews::Read(sighted) => {
            let mut known = std::mem::take(&mut intake.issues);
            let entry = |Sighted { number, title, url, labelling, finding }| {
                let earlier =
                    known.remove(&number).filter(|earlier| earlier.labelling == labelling).map(|earlier| earlier.state);
                Some((number, LabelledIssue { labelling, title, url, state: earlier.or(finding.map(state_for))? }))
            };
            intake.issues = sighted.into_iter().filter_map(entry).collect();
        }
        IntakeNews::Told(number) => {
            if let Some(IssueState::Refused { is_told, .. }) =
                intake.issues.get_mut(&number).map(|issue| &mut issue.state)
            {
                *is_told = true;
            }
        }
        IntakeNews::Served => intake.trouble = None,
    }
    write
}

fn state_for(finding: Finding) -> IssueState {
    match finding {
        Finding::Sound(text) => IssueState::Queued(text),
        Finding::LabelledByAStranger(name) => IssueState::Ignored(name),
        Finding::ChangedSince => IssueState::Refused { reason: CHANGED.into(), is_told: false },
        Finding::Taken => IssueState::Taken,
    }
}

/// Enters what the intake's Teams have used since the last call. Uses within ten minutes share an entry.
fn count_use(intake: &mut Intake, all: &[&Team], now: Timestamp) {
    let totals = intake.own_teams(all).into_iter().map(|team| (team.config.id.clone(), team.spending.total()));
    let totals = totals.map(|(id, total)| (id, (total.tokens.total(), total.cost.0))).collect();
    let before = std::mem::replace(&mut intake.counted, totals);
    for (id, (tokens, cost)) in &intake.counted {
        let (old_tokens, old_cost) = before.get(id).copied().unwrap_or_default();
        let more = Use { at: now, tokens: tokens.saturating_sub(old_tokens), cost: cost.saturating_sub(old_cost) };
        match intake.uses.last_mut().filter(|last| Wait::minutes(10).past(last.at) > now) {
            _ if (more.tokens, more.cost) == (0, 0) => {}
            Some(last) => (last.tokens, last.cost) = (last.tokens + more.tokens, last.cost + more.cost),
            None => intake.uses.push(more),
        }
    }
    intake.uses.retain(|each| Intake::DAY.past(each.at) > now);
}

/// The oldest issue in the queue, if a Team may start. An issue waits while it still has a Team from before.
pub fn next_issue(registry: &Registry, intake: &Intake, all: &[&Team], now: Timestamp) -> Option<u64> {
    let teams = intake.forge.teams_for_issues(all);
    let is_free = |number: u64| !teams.iter().any(|(team, issue)| team.is_open() && issue.number == number);
    let mut queued = intake
        .issues
        .iter()
        .filter(|(_, issue)| matches!(issue.state, IssueState::Queued(_)))
        .map(|(number, _)| *number);
    queued.find(|number| is_free(*number)).filter(|_| intake.obstacle(registry, all, now).is_none())
}

/// Takes the next issue. `tip` is that of the base, and `create` makes a Team. A refusal that is about the issue is stored,
/// and any other is returned.
pub fn take_issue(
    registry: &Registry,
    key: &String,
    tip: String,
    (all, now): (&[&Team], Timestamp),
    create: impl FnOnce(NewTeam) -> Result<Decision, Refusal>,
) -> Result<RegistryWrite, Refusal> {
    let mut write = RegistryWrite::of(registry.clone());
    let Some((intake, number)) =
        registry.intakes.get(key).and_then(|intake| Some((intake, next_issue(registry, intake, all, now)?)))
    else {
        return Ok(write);
    };
    let IssueState::Queued(text) = intake.issues[&number].state.clone() else {
        unreachable!("the next issue is queued")
    };
    let IntakeOrder { seat, planner, plan, place, mut settings, sources, environment, daily, .. } =
        intake.order.clone();
    for measure in [Measure::Tokens, Measure::Cost] {
        settings.budget.set(measure, settings.budget.get(measure).or(daily.get(measure)));
    }
    let plan = plan
        .map(serde_json::from_value)
        .transpose()
        .map_err(|error| Code::InvalidPlan.because(error.to_string(), "Run `nightcrew intake add LABEL` again."))?;
    let pull_request =
        Some(PullRequestOrder { base: None, issue: Some(number), found: Some((intake.forge.clone(), Some(*text))) });
    let new = NewTeam {
        name: None,
        goal: None,
        plan,
        seat,
        planner,
        full_access: false,
        map: None,
        place,
        tip: Some(tip),
        pull_request,
        settings,
        sources,
        environment,
    };
    let state = match create(new) {
        Ok(decision) => {
            write.teams.push(decision);
            IssueState::Taken
        }
        Err(refusal) if refusal.code == Code::TooLarge => IssueState::Refused {
            reason: format!("the issue and its comments have more than {} bytes.", limits::TEXT),
            is_told: false,
        },
        Err(refusal) => return Err(refusal),
    };
    write.registry.intakes[key].issues.entry(number).and_modify(|issue| issue.state = state);
    Ok(write)
}
