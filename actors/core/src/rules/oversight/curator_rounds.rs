//! One round of the Curator, from its digest to its record. It has failed unless it ends cleanly with a verdict.

use nightcrew_schedules::Cadence;

use super::{
    KEY,
    curator_verdicts::carry_out_verdicts,
    reading_progress::{has_read, start_reading},
};
use crate::{
    api::EventKind,
    ids::TabId,
    prompts,
    refusal::{Code, Refusal},
    rules::{
        messages, notices,
        preconditions::{manager_provider, not_active},
        step::{Answer, Step},
        tabs,
    },
    state::{Author, MessageKind, PlanState, Record, Role, Round, RoundOutcome, RoundRecord, Seat, Subject, TurnEnd},
    text::clipped,
};

/// Characters of one reply that a round's record keeps.
const OUTPUT: usize = 16_000;

/// The command `curator run`: starts a round, even if nothing has changed.
pub(super) fn run_round_now(step: &mut Step) -> Result<Answer, Refusal> {
    if step.team.seat() == Seat::Rules {
        let reason = "The rules orchestrate this Team, so it has no Curator.";
        return Err(Code::WrongStatus.because(reason, "See what it waits for with `nightcrew why`."));
    }
    if step.team.plan.state != PlanState::Active {
        return Err(not_active(step));
    }
    let provider = curator_provider(step).0;
    if let Some(next_try) = step.team.unserved_until(Role::Curator, &provider) {
        let trouble = step.team.spending.limits[&provider].trouble.in_words();
        let reason = format!("The Curator's provider, {provider}, {trouble}. The next try is at {next_try:.0}.");
        return Err(Code::NotReady.because(reason, "See what waits for it with `nightcrew why`."));
    }
    if step.team.curator.round.is_none() {
        begin_round(step, true);
    }
    Ok(Answer::Curator)
}

/// The owner's retry after a failed round. Another failure raises another notice.
pub fn retry_round(step: &mut Step) -> Result<(), Refusal> {
    step.team.curator_mut(KEY).has_failed = false;
    run_round_now(step).map(drop)
}

pub(super) fn begin_round(step: &mut Step, is_asked_for: bool) {
    let curator = step.team.curator_mut(KEY);
    curator.rounds += 1;
    curator.round_due = Some(curator.cadence.wait().past(step.now));

    let record = RoundRecord {
        number: curator.rounds,
        at: step.now,
        outcome: RoundOutcome::Running,
        provider: None,
        model: None,
        digest: String::new(),
        sha256: String::new(),
        output: String::new(),
        verdicts: Vec::new(),
        refused: Vec::new(),
        cadence: curator.cadence,
        why: String::new(),
    };
    curator.round = Some(Round {
        record,
        since: step.awake,
        is_reading: true,
        is_asked_for,
        has_tab: false,
        fault: None,
        is_corrected: false,
    });
    start_reading(step);
    advance_round(step);
}

fn make_digest(step: &mut Step) {
    let (digest, curator) = (prompts::digest(&step.team, step.now), step.team.curator_mut(KEY));
    let Some(round) = &mut curator.round else { return };
    let is_quiet = !round.is_asked_for && curator.seen_by_round.as_ref() == Some(&digest.with_spending);
    (round.is_reading, round.record.sha256) = (false, digest.with_spending);
    let (number, longer) = (round.record.number, curator.cadence.lengthened());
    if is_quiet {
        end_round(step, RoundOutcome::Quiet, longer, "nothing has changed, so no model was called");
    } else {
        round.record.digest = digest.text;
        step.event(EventKind::RoundStarted, format!("the Curator's round {number} begins"));
    }
}

pub(super) fn advance_round(step: &mut Step) {
    let Some(round) = &step.team.curator.round else { return };
    let (limit, cadence) = (step.team.config.settings.timeouts.round, step.team.curator.cadence);
    let (since, has_tab, is_reading) = (round.since, round.has_tab, round.is_reading);
    if step.team.plan.state != PlanState::Active {
        end_round(step, RoundOutcome::Ended, cadence, &format!("the plan is {}", step.team.plan.state));
    } else if has_tab && step.team.open_tab_with_role(Role::Curator).is_none() {
        end_round(step, RoundOutcome::Ended, cadence, "its tab was closed");
    } else if step.team.unserved_until(Role::Curator, &curator_provider(step).0).is_some() {
        let trouble = step.team.spending.limits[&curator_provider(step).0].trouble;
        end_round(step, RoundOutcome::Ended, cadence, &format!("its provider {}", trouble.in_words()));
    } else if is_reading {
        if has_read(step) {
            make_digest(step);
        }
    } else if step.due_or_schedule(limit.after(since)) {
        fail_round(step, &format!("it did not end within {limit} (timeouts.round)"));
    } else if !has_tab && step.team.tabs.current().values().all(|tab| tab.role != Role::Curator || tab.is_gone()) {
        open_curator(step);
    }
}

/// The Orchestrator's provider and model as they are now, unless the owner has chosen others for the Curator.
pub(super) fn curator_provider(step: &Step) -> (String, Option<String>) {
    let settings = &step.team.config.settings;
    let choice = settings.roles.get(&Role::Curator).cloned().unwrap_or_default();
    match step.team.open_tab_with_role(Role::Orchestrator).filter(|_| choice.provider.is_none()) {
        Some(tab) => (tab.first_choice().provider, choice.model.or(tab.first_choice().model)),
        None => settings.provider_for(Role::Curator, None),
    }
}

fn open_curator(step: &mut Step) {
    let (provider, model) = curator_provider(step);
    if let Err(refusal) = manager_provider(step, &provider) {
        return fail_round(step, &refusal.message);
    }
    let id = tabs::open_for_one_turn(step, Role::Curator, provider.clone(), model.clone());
    let Some(round) = &mut step.team.curator_mut(KEY).round else { return };
    (round.has_tab, round.record.provider, round.record.model) = (true, Some(provider), model);
    let digest = round.record.digest.clone();
    messages::queue(step, Author::Host, id, MessageKind::Digest, None, digest);
}

pub fn curator_turn_ended(step: &mut Step, id: TabId, end: TurnEnd, reply: &str) {
    let (has_mail, tab) = (step.team.queued_for(id).next().is_some(), &step.team.tabs[&id]);
    let fallback = tab.stands_in_for.as_ref().map(|_| (Some(tab.provider.clone()), tab.model.clone()));
    let Some(round) = &mut step.team.curator_mut(KEY).round else { return };
    if let Some(fallback) = fallback {
        (round.record.provider, round.record.model) = fallback;
    }
    round.record.output += &format!("{}\n", clipped(reply.trim(), OUTPUT));
    let fault = round.fault.clone();
    let is_valid = fault.is_none() && !round.record.verdicts.is_empty();
    match end {
        TurnEnd::Completed if has_mail => {}
        // A fallback takes the turn again, or `advance_round` ends the round without counting a failure.
        _ if end.is_provider_trouble() => {}
        TurnEnd::Completed if is_valid => carry_out_verdicts(step),
        TurnEnd::Completed if !round.is_corrected => {
            round.is_corrected = true;
            messages::queue(
                step,
                Author::Host,
                id,
                MessageKind::Correction,
                None,
                prompts::no_verdict(fault.as_deref()),
            );
        }
        TurnEnd::Completed => {
            let fault =
                fault.map_or("it gave no verdict".to_owned(), |fault| format!("its verdict was refused ({fault})"));
            fail_round(step, &format!("{fault}, also after a correction"));
        }
        end => fail_round(step, &format!("its turn ended as {end}: {}", clipped(reply, 1200))),
    }
}

pub fn fail_round(step: &mut Step, why: &str) {
    let Some(number) = step.team.curator.round.as_ref().map(|round| round.record.number) else { return };
    end_round(step, RoundOutcome::Failed, Cadence::default(), why);
    if !std::mem::replace(&mut step.team.curator_mut(KEY).has_failed, true) {
        notices::raise(step, Subject::Fallback, prompts::fallback(&step.team, number, why));
    }
}

pub(super) fn end_round(step: &mut Step, outcome: RoundOutcome, cadence: Cadence, why: &str) {
    let curator = step.team.curator_mut(KEY);
    let Some(Round { record, .. }) = curator.round.take() else { return };
    (curator.cadence, curator.round_due) = (cadence, Some(cadence.wait().past(record.at)));
    // A failed round counts as seen too. Otherwise a Curator that cannot work would spend a turn at every round.
    if outcome != RoundOutcome::Ended {
        curator.seen_by_round = Some(record.sha256.clone());
    }
    let kind = if outcome == RoundOutcome::Failed { EventKind::RoundFailed } else { EventKind::RoundEnded };
    step.event(kind, format!("the Curator's round {}: {outcome}, next in {}; {why}", record.number, cadence.wait()));
    step.record(Record::Round(RoundRecord { outcome, cadence, why: why.to_owned(), ..record }));
    if let Some(id) = step.team.open_tab_with_role(Role::Curator).map(|tab| tab.id) {
        tabs::close(step, id);
    }
}
