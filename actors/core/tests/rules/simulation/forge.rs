//! Simulates a forge: red checks, reviews, a moving base, people's pushes, answers on the issue, outages and refusals.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::AssertUnwindSafe,
    sync::Arc,
};

use nightcrew_core::{
    api::{AgentRequest, Caller, Event, EventKind},
    input::{ForgeDone, ForgeOutcome, Input, Reading},
    state::{
        CheckState, Effect, ForgeAction, ForgeCheck, ForgeFailure, Lead, MergeWhen, MessageKind, Opened, PlanState,
        PullRequest, PullRequestEnd, ReadingOrder, Remark, Seat, Seen, Team,
    },
};
use nightcrew_schedules::{Moment, Wait};

use super::{STORM_STEPS, demand_progress, world::World};
use crate::intakes;

#[derive(Default)]
pub struct Forge {
    /// The branch's tip there. The commits of people begin with a letter, and the Team's are numbers.
    remote: Option<String>,
    is_open: bool,
    end: Option<PullRequestEnd>,
    /// The newest commit of the base, if it conflicts.
    base: Option<String>,
    checks: BTreeMap<String, CheckState>,
    remarks: Vec<String>,
    comments: BTreeMap<String, String>,
    /// No request may begin before this.
    silent_until: Option<Moment>,
    /// The commits whose red checks have gone to the Orchestrator since the owner last gave more rounds.
    rounds: BTreeSet<String>,
    numbers: usize,
}

impl World {
    fn has_merged(&self, commit: &String) -> bool {
        self.team.tasks.values().any(|task| task.merges() == Some(commit) && task.has_delivered())
    }

    fn leading_copy(&self) -> Lead {
        match &self.forge.remote {
            Some(remote) if remote.starts_with('p') && !self.has_merged(remote) => Lead::Remote,
            Some(remote) if *remote == self.repository.tip() => Lead::Neither,
            _ => Lead::Local,
        }
    }

    pub fn ask_forge(&mut self, action: &ForgeAction) -> ForgeOutcome {
        if let ForgeAction::RemoveBranch { .. } = action {
            assert!(
                matches!(self.forge.end, Some(PullRequestEnd::Merged(_))),
                "a branch is removed that is not merged"
            );
            return Ok(ForgeDone::Done);
        }
        if self.fault(4) {
            return Err(ForgeFailure::Refused("no right".into()));
        }
        // The request may take effect, and its reply be lost.
        let (is_down, is_lost) = (self.fault(6), self.fault(10));
        let outage =
            ForgeFailure::Unavailable { reason: "down".into(), wait: self.fault(50).then_some(Wait::minutes(5)) };
        let result = if is_down { Err(outage.clone()) } else { self.serve(action) };
        if is_lost { Err(outage) } else { result }
    }

    fn serve(&mut self, action: &ForgeAction) -> ForgeOutcome {
        match action {
            ForgeAction::Read(order) => return Ok(self.read_forge(order)),
            ForgeAction::Push { .. } if self.leading_copy() == Lead::Remote => {
                return Err(ForgeFailure::Unavailable { reason: "fetch first".into(), wait: None });
            }
            ForgeAction::Push { commit } => self.forge.remote = Some(commit.clone()),
            ForgeAction::Open(_) => {
                assert!(self.forge.remote.is_some(), "a pull request is opened without its branch");
                self.forge.is_open = true;
                return Ok(ForgeDone::Opened(Opened { number: 2, url: "url".into() }));
            }
            ForgeAction::Comment(comment) => {
                let earlier = self.forge.comments.insert(comment.key.clone(), comment.text.clone());
                assert!(
                    comment.key == "status" || earlier.is_none_or(|text| text == comment.text),
                    "{} is answered twice",
                    comment.key
                );
            }
            ForgeAction::Merge { .. } if let Some(end) = &self.forge.end => return Ok(ForgeDone::Ended(end.clone())),
            ForgeAction::Merge { commit, .. } => {
                assert!(
                    self.team.config.settings.forge.merge == MergeWhen::WhenGreen
                        && self.forge.checks[commit] == CheckState::Green,
                    "a merge that is not allowed"
                );
                if self.forge.remote.as_ref() != Some(commit) || self.fault(30) {
                    return Ok(ForgeDone::NotMerged("not now".into()));
                }
                self.forge.end = Some(PullRequestEnd::Merged(commit.clone()));
            }
            ForgeAction::Describe { .. } | ForgeAction::RemoveBranch { .. } => {}
        }
        Ok(ForgeDone::Done)
    }

    /// People act just before a reading.
    fn read_forge(&mut self, order: &ReadingOrder) -> ForgeDone {
        self.forge.numbers += 1;
        let (number, is_red) = (self.forge.numbers, self.fault(50));
        match if self.is_stormy && self.forge.is_open && self.forge.end.is_none() {
            self.dice.below(40)
        } else {
            usize::MAX
        } {
            0..6 => self.forge.remarks.push(format!("remark-{number}")),
            6..9 => self.forge.remote = Some(format!("p{number}")),
            9..12 => self.forge.base = Some(format!("b{number}")),
            12 => {
                self.forge.end = self.dice.pick(&[
                    PullRequestEnd::Closed,
                    PullRequestEnd::Unlabelled,
                    PullRequestEnd::Merged("0".into()),
                ])
            }
            _ => {}
        }
        if let Some(end) = &self.forge.end {
            return ForgeDone::Ended(end.clone());
        }
        let check = self.forge.remote.clone().filter(|_| self.forge.is_open).map(|commit| {
            let finish = |state: &mut CheckState| {
                if *state == CheckState::Pending {
                    *state = if is_red { CheckState::Red } else { CheckState::Green }
                }
            };
            let state = *self.forge.checks.entry(commit).and_modify(finish).or_insert(CheckState::Pending);
            ForgeCheck { name: "ci".into(), state, url: String::new(), log: String::new(), on_base: None }
        });
        let conflicts = self.forge.base.as_ref().is_some_and(|base| !self.has_merged(base));
        let seen = Seen {
            local: self.repository.tip(),
            remote: self.forge.remote.clone(),
            lead: self.leading_copy(),
            base: self.forge.base.clone().unwrap_or_default(),
            has_work: !self.repository.landed_tasks.is_empty(),
            lacks_base: conflicts,
            conflicts,
            checks: Vec::from_iter(check),
            ..Seen::default()
        };
        let remark = |key: &String| Remark {
            key: key.clone(),
            author: "owner".into(),
            text: "words".into(),
            ..Remark::default()
        };
        let remarks = self
            .forge
            .remarks
            .iter()
            .filter(|key| order.number.is_some() && !order.known.contains(key))
            .map(remark)
            .collect();
        let reply = (order.wants_replies && self.dice.percent(50))
            .then(|| (remark(&format!("reply-{number}")), self.forge.comments.keys().cloned().collect()));
        ForgeDone::Read(Box::new(Reading {
            seen: Some(seen),
            remarks,
            replies: Vec::from_iter(reply),
            passed_over: Vec::new(),
        }))
    }

    /// Checks one decision, before the world adopts it.
    pub fn check_forge(&mut self, after: &Team, events: &[Event], is_request: bool) {
        let (Some(old), Some(new)) = (&self.team.pull_request, &after.pull_request) else { return };
        let asked = new
            .troubles
            .iter()
            .filter(|(name, trouble)| old.troubles.get(*name) != Some(trouble))
            .find_map(|(_, (trouble, _))| trouble.asked_wait());
        self.forge.silent_until =
            asked.map(|wait| wait.after(self.context.awake)).or(self.forge.silent_until.filter(|_| !is_request));
        for pending in after.effects.values().filter(|pending| self.team.effects.get(&pending.id).is_none()) {
            let Effect::Forge(action) = &pending.effect else { continue };
            assert!(
                !after.is_open() || self.forge.silent_until <= Some(self.context.awake),
                "a rate limit is not obeyed"
            );
            if let ForgeAction::Push { .. } | ForgeAction::Open(_) | ForgeAction::Merge { .. } = action {
                assert!(
                    after.plan.state.has_ended() && after.waves.queue.is_empty() && new.end.is_none(),
                    "{action:?} in the middle of the work"
                );
            }
        }
        if new.fixes.rounds < old.fixes.rounds {
            self.forge.rounds.clear();
        }
        for message in after
            .queue
            .values()
            .filter(|message| message.kind == MessageKind::PullRequest && self.team.queue.get(&message.id).is_none())
        {
            assert!(events.iter().any(|event| event.kind == EventKind::PullRequestNews), "waiting costs a turn");
            if message.text.starts_with("Checks are red") {
                assert!(self.forge.rounds.insert(new.fixes.commit.clone()), "one red check is told twice");
                assert!(
                    self.forge.rounds.len() <= after.config.settings.forge.fix_rounds as usize,
                    "too many fix rounds"
                );
            }
        }
    }
}

#[test]
fn a_pull_request_is_seen_through_every_storm() {
    let mut seen: BTreeMap<&str, usize> = BTreeMap::new();
    let number = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let only = number("NIGHTCREW_SEED");
    for seed in only.map_or(0..number("NIGHTCREW_SEEDS").unwrap_or(80), |seed| seed..seed + 1) {
        let mut world = World::new(seed, only.is_some());
        if world.team.plan.seat == Seat::Lead {
            continue;
        }
        let settings = &mut Arc::make_mut(&mut world.team.config).settings.forge;
        (settings.fix_rounds, settings.merge) =
            (1, if world.dice.percent(60) { MergeWhen::WhenGreen } else { MergeWhen::Never });
        world.team.pull_request =
            Some(PullRequest::new(intakes::forge(), world.dice.percent(60).then(|| intakes::issue(1))));
        world.store_whole();
        world.apply(Input::Tick).unwrap();
        // The second storm begins once the pull request is open, and the first calm does not wait for its checks.
        let storm = |world: &mut World| {
            let leader =
                world.team.leader().and_then(|tab| tab.live()).map(|launch| Caller::Launch(launch.nonce.clone()));
            if let Some(leader) = leader.filter(|_| world.dice.percent(20)) {
                let _ = world.ask(leader, AgentRequest::Ask { text: "Which?".into(), choices: Vec::new() });
            }
            (0..STORM_STEPS / 2).for_each(|_| _ = world.step());
        };
        let living = AssertUnwindSafe(|| {
            storm(&mut world);
            world.calm_down();
            let _ = (0..3000).any(|_| world.forge.is_open || (!world.have_a_say() && !world.step()));
            world.is_stormy = true;
            storm(&mut world);
            storm(&mut world);
            demand_progress(&mut world);
            demand_delivery(&world);
        });
        std::panic::catch_unwind(living).unwrap_or_else(|_| panic!("to see it again: NIGHTCREW_SEED={seed}"));
        let (forge, team) = (&world.forge, &world.team);
        let merges = || team.tasks.values().filter(|task| task.merges().is_some() && task.is_merged());
        for (what, holds) in [
            ("opened", forge.is_open),
            ("merged", matches!(forge.end, Some(PullRequestEnd::Merged(_)))),
            ("closed itself", world.registry.closes.values().any(|close| close.closed_by == "host")),
            ("fix round", !forge.rounds.is_empty()),
            ("answered", forge.comments.keys().any(|key| key.starts_with("answer"))),
            ("asked", forge.comments.keys().any(|key| key.starts_with("question"))),
            ("merge by the host", merges().any(|task| task.attempts == 0)),
            ("merge by a Worker", merges().any(|task| task.attempts > 0)),
        ] {
            *seen.entry(what).or_default() += usize::from(holds);
        }
    }
    println!("{seen:?}");
    assert!(only.is_some() || seen.values().all(|count| *count > 0), "too little happens: {seen:?}");
}

/// In the calm, a finished Team has delivered and answered all, or else the owner has a notice.
fn demand_delivery(world: &World) {
    let (team, forge) = (&world.team, &world.forge);
    let own = team.pull_request.as_ref().unwrap();
    let is_told = team.notices.values().any(|notice| !notice.subject.only_informs());
    if !team.plan.state.has_ended()
        || is_told
        || own.end.is_some()
        || world.repository.landed_tasks.is_empty()
        || team.leader().is_some_and(|tab| tab.is_in_a_turn())
    {
        return;
    }
    assert!(
        forge.end.is_none()
            && forge.is_open
            && world.leading_copy() == Lead::Neither
            && own.remarks.is_empty()
            && own.outbox.is_empty(),
        "not delivered: {}",
        world.waits()
    );
    let is_green = forge.checks.get(forge.remote.as_ref().unwrap()) == Some(&CheckState::Green);
    assert!(
        is_green || team.plan.state == PlanState::Failed || !own.dismissed.is_empty(),
        "red in silence: {}",
        world.waits()
    );
}
