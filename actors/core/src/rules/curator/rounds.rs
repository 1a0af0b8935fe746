//! One round, from its digest to its record. It has failed unless it ends cleanly with a verdict.

use nightcrew_schedules::Cadence;

use crate::{
    api::{EventKind, Refusal},
    ids::TabId,
    input::TurnEnd,
    prompts::{self, clipped},
    rules::{Answer, step::Step},
    state::{Author, MessageKind, PlanState, Record, Role, Round, RoundOutcome, RoundRecord, Subject},
};

/// Characters of one reply that a round's record keeps.
const OUTPUT: usize = 16_000;

impl Step {
    pub(in crate::rules) fn run_round(&mut self) -> Result<Answer, Refusal> {
        if self.team.seat() == crate::state::Seat::Rules {
            let reason = "The rules orchestrate this Team, so it has no Curator.";
            return Err(crate::api::Code::WrongStatus.because(reason, "See what it waits for with `nightcrew why`."));
        }
        if self.team.plan.state != PlanState::Active {
            return Err(self.not_active());
        }
        let provider = self.curator_cast().0;
        if let Some(reset) = self.team.spending.limited_until(&provider) {
            let reason = format!("The Curator's provider, {provider}, is at its usage limit until {reset:.0}.");
            return Err(crate::api::Code::NotReady.because(reason, "See what waits for it with `nightcrew why`."));
        }
        if self.team.curator.round.is_none() {
            self.begin_round(true);
        }
        Ok(Answer::Curator)
    }

    pub(super) fn begin_round(&mut self, is_asked_for: bool) {
        let (digest, curator) = (prompts::digest(&self.team, self.now), &mut self.team.curator);
        curator.rounds += 1;
        curator.round_due = Some(curator.cadence.wait().past(self.now));
        let is_quiet = !is_asked_for && curator.seen_by_round.as_ref() == Some(&digest.sha256);
        let record = RoundRecord {
            number: curator.rounds,
            at: self.now,
            outcome: RoundOutcome::Running,
            provider: None,
            model: None,
            digest: if is_quiet { String::new() } else { digest.text },
            sha256: digest.sha256,
            output: String::new(),
            verdicts: Vec::new(),
            refused: Vec::new(),
            cadence: curator.cadence,
            why: String::new(),
        };
        let (number, longer) = (record.number, curator.cadence.lengthened());
        curator.round = Some(Round { record, since: self.awake, has_tab: false, fault: None, is_corrected: false });
        if is_quiet {
            self.end_round(RoundOutcome::Quiet, longer, "nothing has changed, so no model was called");
        } else {
            self.event(EventKind::RoundStarted, format!("the Curator's round {number} begins"));
        }
    }

    pub(super) fn settle_round(&mut self) {
        let Some(round) = &self.team.curator.round else { return };
        let (limit, cadence) = (self.team.charter.settings.timeouts.round, self.team.curator.cadence);
        let (since, has_tab) = (round.since, round.has_tab);
        if self.team.plan.state != PlanState::Active {
            self.end_round(RoundOutcome::Ended, cadence, &format!("the plan is {}", self.team.plan.state));
        } else if has_tab && self.team.manager(Role::Curator).is_none() {
            self.end_round(RoundOutcome::Ended, cadence, "its tab was closed");
        } else if self.team.spending.limited_until(&self.curator_cast().0).is_some() {
            self.end_round(RoundOutcome::Ended, cadence, "its provider is at a usage limit");
        } else if self.is_due(limit.after(since)) {
            self.fail_round(&format!("it did not end within {limit} (timeouts.round)"));
        } else if !has_tab && self.team.tabs.current().values().all(|tab| tab.role != Role::Curator || tab.is_gone()) {
            self.seat_curator();
        }
    }

    /// The Orchestrator's provider and model as they are now, unless the owner has chosen others for the Curator.
    pub(super) fn curator_cast(&self) -> (String, Option<String>) {
        let settings = &self.team.charter.settings;
        let casting = settings.roles.get(&Role::Curator).cloned().unwrap_or_default();
        match self.team.manager(Role::Orchestrator).filter(|_| casting.provider.is_none()) {
            Some(tab) => (tab.provider.clone(), casting.model.or(tab.model.clone())),
            None => settings.cast(Role::Curator, None),
        }
    }

    fn seat_curator(&mut self) {
        let (provider, model) = self.curator_cast();
        if let Err(refusal) = self.manager_provider(&provider) {
            return self.fail_round(&refusal.message);
        }
        let id = self.open_afresh(Role::Curator, provider.clone(), model.clone());
        let Some(round) = &mut self.team.curator.round else { return };
        (round.has_tab, round.record.provider, round.record.model) = (true, Some(provider), model);
        let digest = round.record.digest.clone();
        self.queue(Author::Host, id, MessageKind::Digest, None, digest);
    }

    pub(in crate::rules) fn curator_turn_ended(&mut self, id: TabId, end: TurnEnd, reply: &str) {
        let has_mail = self.team.queued_for(id).next().is_some();
        let Some(round) = &mut self.team.curator.round else { return };
        round.record.output += &format!("{}\n", clipped(reply.trim(), OUTPUT));
        let fault = round.fault.clone();
        let is_valid = fault.is_none() && !round.record.verdicts.is_empty();
        match end {
            TurnEnd::Completed if has_mail => {}
            // The limit ends the round, which is no failure.
            TurnEnd::Limited => {}
            TurnEnd::Completed if is_valid => self.carry_out_verdicts(),
            TurnEnd::Completed if !round.is_corrected => {
                round.is_corrected = true;
                self.queue(Author::Host, id, MessageKind::Correction, None, prompts::no_verdict(fault.as_deref()));
            }
            TurnEnd::Completed => {
                let fault =
                    fault.map_or("it gave no verdict".to_owned(), |fault| format!("its verdict was refused ({fault})"));
                self.fail_round(&format!("{fault}, also after a correction"));
            }
            end => self.fail_round(&format!("its turn ended as {end}: {}", clipped(reply, 1200))),
        }
    }

    pub(in crate::rules) fn fail_round(&mut self, why: &str) {
        let Some(number) = self.team.curator.round.as_ref().map(|round| round.record.number) else { return };
        self.end_round(RoundOutcome::Failed, Cadence::default(), why);
        if !std::mem::replace(&mut self.team.curator.has_failed, true) {
            self.raise_notice(Subject::Fallback, prompts::fallback(&self.team, number, why));
        }
    }

    pub(in crate::rules) fn end_round(&mut self, outcome: RoundOutcome, cadence: Cadence, why: &str) {
        let curator = &mut self.team.curator;
        let Some(Round { record, .. }) = curator.round.take() else { return };
        (curator.cadence, curator.round_due) = (cadence, Some(cadence.wait().past(record.at)));
        // A failed round counts as seen too, or a Curator that cannot work would spend turns on every cadence.
        if outcome != RoundOutcome::Ended {
            curator.seen_by_round = Some(record.sha256.clone());
        }
        let kind = if outcome == RoundOutcome::Failed { EventKind::RoundFailed } else { EventKind::RoundEnded };
        self.event(
            kind,
            format!("the Curator's round {}: {outcome}, next in {}; {why}", record.number, cadence.wait()),
        );
        self.records.push(Record::Round(RoundRecord { outcome, cadence, why: why.to_owned(), ..record }));
        if let Some(id) = self.team.manager(Role::Curator).map(|tab| tab.id) {
            self.close(id);
        }
    }
}
