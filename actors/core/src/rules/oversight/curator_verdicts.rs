//! Checking the Curator's verdicts against the plan.
//!
//! A verdict is checked when it is given, so that the Curator hears of a fault at once. It is checked again and carried
//! out when the turn has ended, since the Team has gone on meanwhile.

use nightcrew_schedules::Cadence;

use super::{KEY, blockers::announce_blockers, curator_rounds::end_round, reminders::carry_out};
use crate::{
    api::{Caller, EventKind},
    limits,
    refusal::{Code, Refusal},
    rules::{
        notices,
        step::{Answer, Step, json},
    },
    state::{CuratorFinding, Role, RoundOutcome, Subject, Tab, Verdict, VerdictKind},
    text::listed,
};

const HINT: &str = "Give one of `nightcrew curator verdict ok --next 60m`, \
    `nightcrew curator verdict remind --to TAB --text TEXT --next 45m`, \
                    `nightcrew curator verdict interrupt --to TAB --text TEXT --next 45m` and \
    `nightcrew curator verdict blocked --task ID --blocker TEXT --next 60m`.";
const MOST: usize = 100;

pub(super) fn give_verdict(step: &mut Step, verdict: Verdict) -> Result<Answer, Refusal> {
    let verdict = resolve_verdict(step, verdict).map_err(|fault| Code::BadVerdict.because(fault, HINT))?;
    let Some(round) = &mut step.team.curator_mut(KEY).round else { return Err(Caller::launch_ended()) };
    let verdicts = &mut round.record.verdicts;
    verdicts.retain(|CuratorFinding { verdict: old, .. }| {
        (old.kind, &old.to, &old.task) != (verdict.kind, &verdict.to, &verdict.task)
    });
    if verdicts.len() >= MOST {
        return Err(Code::TooLarge.because(format!("A round has at most {MOST} verdicts."), "End your turn."));
    }
    verdicts.push(CuratorFinding { verdict: verdict.clone(), result: None });
    round.fault = None;
    Ok(Answer::Value(json(verdict)))
}

pub fn keep_refused_verdict(step: &mut Step, refusal: &Refusal) {
    step.event(EventKind::VerdictRefused, format!("refused a verdict: {}", refusal.message));
    if let Some(round) = &mut step.team.curator_mut(KEY).round {
        round.fault = Some(refusal.message.clone());
        round.record.refused.push(refusal.message.clone());
        round.record.refused.truncate(MOST);
    }
}

/// Returns the verdict with its recipient and its task as the Team names them, or says what is wrong with it.
pub(super) fn resolve_verdict(step: &Step, verdict: Verdict) -> Result<Verdict, String> {
    let team = &step.team;
    if [&verdict.text, &verdict.why].into_iter().flatten().any(|text| text.len() > limits::VERDICT) {
        return Err(format!("A text in a verdict has at most {} bytes.", limits::VERDICT));
    }
    let named = verdict.task.as_deref().map(|id| team.task_named(id)).transpose().map_err(|refusal| refusal.message)?;
    let holder = named
        .and_then(|task| task.attempt.as_ref())
        .filter(|_| matches!(verdict.kind, VerdictKind::Blocked | VerdictKind::Interrupt));
    let to = verdict.to.as_deref().or(holder.map(|attempt| team.tabs[&attempt.worker].name.as_str()));
    let tab = recipient(step, to.unwrap_or("orchestrator"))?;
    let own = tab.and_then(|tab| team.task_held_by(tab));
    let task = named.or(own);
    let is_worker = tab.is_some_and(|tab| tab.role.takes_tasks());
    let (name, id) = (tab.map_or("orchestrator", |tab| &tab.name), task.map(|task| task.spec.id.0.clone()));
    let fault = match verdict.kind {
        VerdictKind::Fine if verdict.text.is_some() => {
            "An ok has no --text or --blocker; its reason goes in --why.".into()
        }
        VerdictKind::Fine => return Ok(Verdict { to: Some(name.to_owned()), task: id, ..verdict }),
        _ if verdict.text.as_ref().is_none_or(|text| text.trim().is_empty()) => {
            "A reminder or an interruption needs --text, and a blocker --blocker.".into()
        }
        _ if task.is_some_and(|task| team.is_run_by_rules(task)) => {
            format!("Task {} is a Blueprint's, which the rules orchestrate.", id.unwrap_or_default())
        }
        _ if task.is_some_and(|task| task.is_final()) => format!("Task {} is finished.", id.unwrap_or_default()),
        VerdictKind::Blocked if task.is_none() => "A blocker needs the --task that it stops.".into(),
        VerdictKind::Interrupt if !is_worker => {
            "Only a Worker is interrupted. Name it with --to, or its --task.".into()
        }
        _ if is_worker && own.map(|task| &task.spec.id) != task.map(|task| &task.spec.id) => {
            format!("{name} does not hold task {}.", id.unwrap_or_default())
        }
        VerdictKind::Remind | VerdictKind::Interrupt
            if is_worker && !own.is_some_and(|task| team.is_worked_on(task)) =>
        {
            format!("{name} has handed in, or has nothing to do yet. The next step is the Orchestrator's.")
        }
        _ => return Ok(Verdict { to: Some(name.to_owned()), task: id, ..verdict }),
    };
    Err(fault)
}

/// Returns `None` for the owner in the Orchestrator's seat.
fn recipient<'a>(step: &'a Step, name: &str) -> Result<Option<&'a Tab>, String> {
    let is_member = |tab: &&Tab| tab.can_be_steered();
    match step.team.open_tab_named(name).ok().filter(is_member) {
        None if !name.eq_ignore_ascii_case("orchestrator") => {
            let others = step.team.open_tabs().filter(is_member).filter(|tab| tab.role != Role::Orchestrator);
            let names = listed(["orchestrator"].into_iter().chain(others.map(|tab| tab.name.as_str())));
            Err(format!("There is no recipient {name:.80}. Recipients: {names}."))
        }
        found => Ok(found),
    }
}

pub(super) fn carry_out_verdicts(step: &mut Step) {
    let Some(mut findings) = step.team.curator.round.as_ref().map(|round| round.record.verdicts.clone()) else {
        return;
    };
    let verdicts: Vec<Verdict> = findings.iter().map(|finding| finding.verdict.clone()).collect();
    let known = step.team.curator.blockers.len();
    for kind in [VerdictKind::Blocked, VerdictKind::Interrupt, VerdictKind::Remind] {
        for finding in findings.iter_mut().filter(|finding| finding.verdict.kind == kind) {
            finding.result = Some(carry_out(step, finding.verdict.clone(), &verdicts));
        }
    }
    announce_blockers(step, known);
    step.team.curator_mut(KEY).round.iter_mut().for_each(|round| round.record.verdicts = findings.clone());

    let Some(Verdict { next, why, .. }) = verdicts.last() else { return };
    let (cadence, mut why) = (Cadence::nearest_to(*next), why.clone().unwrap_or("the Curator chose it".into()));
    if cadence.wait() != *next {
        let clamped = format!("the cadence of {next} that it asked for was clamped to {}", cadence.wait());
        step.event(EventKind::CadenceClamped, &clamped);
        why += &format!("; {clamped}");
    }
    step.team.curator_mut(KEY).has_failed = false;
    notices::close(step, &Subject::Fallback);
    end_round(step, RoundOutcome::Succeeded, cadence, &why);
}
