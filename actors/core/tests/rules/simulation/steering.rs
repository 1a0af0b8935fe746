//! Simulates pairs, standing goals and suggested steps.

use nightcrew_core::{
    api::{Caller, PlanRequest},
    ids::{Nonce, TabId},
    state::{Message, MessageKind, PairPhase, PlanState, Status, Suggestion, Tab, Team, TurnDriver},
};
use serde_json::json;

use super::{side_work::request, world::World};

impl World {
    pub fn steer(&mut self) {
        let agents: Vec<String> = self.team.open_tabs().map(|tab| tab.name.clone()).collect();
        let (tab, on) = (self.dice.pick(&agents).unwrap_or_default(), self.dice.percent(80));
        let request = match self.dice.below(13) {
            0..4 => request("goal_set", json!({"tab": tab, "text": "go on", "rounds": 1 + self.dice.below(4)})),
            4 => request("goal_pause", json!({"tab": tab})),
            5 => request("goal_resume", json!({"tab": tab})),
            6 => request("goal_clear", json!({"tab": tab})),
            7 => request("next_switch", json!({"tab": tab, "on": on})),
            8 => request("next_run", json!({"tab": tab})),
            9 => request("next_model", json!({"model": on.then_some("small")})),
            _ => request("next_autorun", json!({"tab": tab, "on": on})),
        };
        let _ = self.ask(Caller::Owner, request);
    }

    /// An agent tries to change its own goal. That may succeed only in a turn that the owner began.
    pub fn try_to_set_own_goal(&mut self, nonce: &Nonce) {
        let holder = &self.holders[nonce];
        let (tab, headers) = (self.team.tabs[&holder.tab].name.clone(), holder.headers.clone());
        let is_owners = headers.iter().all(|header| {
            header.ends_with("from owner")
                || !["round", "suggestion", "cron"].iter().any(|kind| header.starts_with(kind))
        }) && headers.iter().any(|header| header.ends_with("from owner"));
        // The Team may have gone on to a newer turn than the one that this agent is in.
        let is_current =
            self.team.tabs[&holder.tab].delivery.as_ref().is_none_or(|delivery| holder.has_taken(&delivery.id));
        let is_set = self
            .ask(Caller::Launch(nonce.clone()), request("goal_set", json!({"tab": tab, "text": "mine", "rounds": 1})))
            .is_ok();
        assert!(!is_set || is_owners || !is_current, "a turn of {headers:?} has the owner's authority");
        let _ = self.ask(Caller::Launch(nonce.clone()), request("goal_complete", json!({"tab": tab})));
    }

    pub fn suggest(&mut self) -> String {
        let replies =
            ["NEXT: go on".into(), "NEXT: go on".into(), "GOAL: another".into(), String::new(), "x".repeat(3000)];
        self.dice.pick(&replies).filter(|_| self.is_stormy).unwrap_or("NONE".into())
    }

    /// Takes the lead's next sensible step, and returns whether it was granted. `challenge` does so for the challenger.
    pub fn lead(&mut self, nonce: &Nonce) -> bool {
        let first = self.team.plan_in_order().into_iter().find(|task| !task.is_final());
        let (id, passes) =
            (first.map(|task| task.spec.id.0.clone()).unwrap_or_default(), first.is_some_and(|task| task.is_green()));
        let request = match self.team.plan.state {
            PlanState::Draft => PlanRequest::PlanApprove.into(),
            PlanState::Failed => {
                let number = self.dice.roll();
                request("plan_import", json!(crate::bench::plan(&[&format!("a{number}"), &format!("b{number}")])))
            }
            _ => PlanRequest::TaskVerify {
                id: if self.fault(10) { self.any_task() } else { id },
                passes,
                note: None,
                overriding: None,
            }
            .into(),
        };
        self.ask(Caller::Launch(nonce.clone()), request).is_ok()
    }

    pub fn challenge(&mut self, nonce: &Nonce) -> bool {
        let next = self
            .team
            .plan_in_order()
            .into_iter()
            .find(|task| matches!(task.status, Status::Pending | Status::InProgress));
        let Some((id, is_started)) = next.map(|task| (task.spec.id.0.clone(), task.status == Status::InProgress))
        else {
            return false;
        };
        let request = match is_started != self.fault(5) {
            true => request("report", json!({"kind": if self.fault(10) { "blocked" } else { "done" }, "summary": "s"})),
            false => PlanRequest::TaskStart { id: if self.fault(10) { self.any_task() } else { id } }.into(),
        };
        !self.fault(8) && self.ask(Caller::Launch(nonce.clone()), request).is_ok()
    }
}

/// Checks the invariants of steering and of pairs. `before` is the state before the decision. Only a request may arm a
/// tab, and the `autorun` setting once.
pub fn check(before: &Team, team: &Team, is_request: bool) {
    let is_automatic = |message: &&Message| matches!(message.kind, MessageKind::Round | MessageKind::Suggestion);
    for message in team.queue.values().filter(is_automatic).filter(|message| before.queue.get(&message.id).is_none()) {
        let tab = &team.tabs[&message.to];
        assert!(is_request || before.armed.contains_key(&tab.id), "a turn starts with nothing armed");
        assert_eq!(
            tab.delivery.as_ref().map(|delivery| &delivery.messages[..]),
            Some(&[message.id][..]),
            "an automatic turn waits, or shares its idle moment"
        );
    }
    let has_default = |id: &TabId| {
        let was_past_it = before.tabs.current().get(id).is_some_and(|tab| tab.steering.is_past_default);
        team.config.settings.autorun && !was_past_it && team.armed[id] != TurnDriver::Rounds
    };
    assert!(
        is_request || team.armed.keys().all(|id| before.armed.contains_key(id) || has_default(id)),
        "something arms itself"
    );
    let is_suggested = |tab: &Tab| matches!(tab.steering.next, Suggestion::Analyzing { .. });
    assert!(
        team.config.settings.suggestions.is_some() || !team.open_tabs().any(is_suggested),
        "no model makes a suggestion"
    );
    if let Some(pair) = &team.plan.pair {
        let tasks = team.plan_in_order();
        assert!(
            tasks.iter().filter(|task| task.status == Status::InProgress).count() <= 1,
            "two tasks of a pair are at work"
        );
        assert!(tasks.windows(2).all(|two| two[0].is_final() || !two[1].is_final()), "verdicts are out of order");
        let has_new =
            |kind| team.queue.values().any(|message| message.kind == kind && before.queue.get(&message.id).is_none());
        let was = &before.plan.pair.as_ref().unwrap().phase;
        assert_eq!(
            has_new(MessageKind::Review),
            *was != PairPhase::Review && pair.phase == PairPhase::Review,
            "not one review request"
        );
    }
}
