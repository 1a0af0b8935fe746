//! Simulated holders and agents. Once the faults stop, agents behave correctly, but one that hangs or loops goes on so.

use std::path::PathBuf;

use crate::outcomes::success_of_action;
use nightcrew_core::{
    api::{AgentRequest, Caller, DispatchRequest, LandingRequest, NewAccount, PlanRequest, Request, ReviewRequest},
    ids::{DeliveryId, Nonce, RunId, SessionId, TabId},
    input::{Fact, LaunchEnd, Output, ProgramFailure, TabOutcome},
    state::{Claim, ClaimKind, Down, LaunchOrder, PlanState, Role, Status, TabAction, Tokens, TurnEnd, Used},
};

use super::world::World;

#[derive(Clone, Copy, PartialEq)]
enum Doing {
    Starting,
    Nothing,
    /// In a turn, with the number of actions taken so far.
    Turn(usize),
    Hanging,
    /// In a turn that commits and spends, and ends only if it is interrupted.
    Looping,
    /// Waiting for a permission, with the number of actions taken so far.
    Asking(usize),
}

pub struct Holder {
    pub tab: TabId,
    pub folder: PathBuf,
    pub is_alive: bool,
    pub journal: Vec<Fact>,
    pub session: SessionId,
    doing: Doing,
    pub inbox: Option<(DeliveryId, String)>,
    last_delivery: Option<DeliveryId>,
    pulse: u64,
    is_shell: bool,
    is_in_place: bool,
    /// The headers of the messages in the newest turn.
    pub headers: Vec<String>,
    pub given: Option<(RunId, String)>,
    pub last_run: Option<RunId>,
}

impl Holder {
    pub fn can_act(&self) -> bool {
        self.is_alive
            && !matches!(self.doing, Doing::Hanging | Doing::Looping | Doing::Asking(_))
            && (self.doing != Doing::Nothing || self.inbox.is_some() || self.given.is_some())
    }

    pub fn is_looping(&self) -> bool {
        self.is_alive && self.doing == Doing::Looping
    }

    fn end(&mut self, end: LaunchEnd) {
        if std::mem::take(&mut self.is_alive) {
            self.journal.push(Fact::Ended { end, output: Output::Empty });
        }
    }

    pub fn has_taken(&self, delivery: &DeliveryId) -> bool {
        self.inbox.is_none() && self.last_delivery.as_ref() == Some(delivery)
    }

    pub fn die(&mut self) {
        self.end(LaunchEnd::Died { how: "died".into() });
    }
}

impl World {
    pub fn launch(&mut self, tab: TabId, nonce: &Nonce, order: &LaunchOrder) {
        if self.holders.contains_key(nonce) {
            return;
        }
        let (is_worker, is_shell) = (
            order.task.is_some() && order.folder != self.team.config.canonical(),
            self.team.tabs[&tab].shell.is_some(),
        );
        let is_rival = |other: &Holder| {
            other.is_alive && (other.tab == tab || (is_worker && !other.is_shell && other.folder == order.folder))
        };
        assert!(!self.holders.values().any(is_rival), "two live agents in one tab or one lane");
        assert!(!is_worker || self.repository.lanes.contains_key(&order.folder), "a Worker starts without a lane");
        let (folder, session) = (order.folder.clone(), order.session.clone());
        let holder = Holder {
            tab,
            folder,
            session,
            is_alive: true,
            journal: Vec::new(),
            doing: Doing::Starting,
            inbox: None,
            last_delivery: None,
            pulse: 0,
            is_shell,
            is_in_place: order.is_in_place,
            headers: Vec::new(),
            given: None,
            last_run: None,
        };
        self.holders.insert(nonce.clone(), holder);
    }

    pub fn order_holder(&mut self, nonce: &Nonce, action: &TabAction) -> TabOutcome {
        let Some(holder) = self.holders.get_mut(nonce) else {
            return match action {
                TabAction::ReadOutput => TabOutcome::ReadOutput(Output::Unreadable("no holder".into())),
                _ => success_of_action(action),
            };
        };
        match action {
            TabAction::Deliver { id, text, .. } if holder.last_delivery.as_ref() != Some(id) => {
                assert!(
                    holder.inbox.is_none() && matches!(holder.doing, Doing::Nothing | Doing::Hanging)
                        || !holder.is_alive
                        || self.ledger.has_gap,
                    "one idle moment starts two turns"
                );
                (holder.inbox, holder.last_delivery) = (Some((id.clone(), text.clone())), Some(id.clone()));
            }
            TabAction::Shell(order) => {
                let is_new = |(run, _): &(RunId, String)| Some(*run) > holder.last_run;
                holder.given = order.run.clone().filter(is_new).or(holder.given.take());
            }
            TabAction::Interrupt
                if matches!(holder.doing, Doing::Turn(_) | Doing::Looping | Doing::Asking(_)) && holder.is_alive =>
            {
                holder.journal.push(Fact::TurnEnded { end: TurnEnd::Interrupted, reply: String::new() });
                holder.doing = Doing::Nothing;
            }
            TabAction::Permit { .. } => {
                if let (Doing::Asking(done), true) = (holder.doing, holder.is_alive) {
                    holder.journal.push(Fact::Working);
                    holder.doing = Doing::Turn(done);
                }
            }
            TabAction::Stop => holder.end(LaunchEnd::Halted),
            TabAction::CheckAccess if self.is_stormy && self.dice.percent(15) => {
                return TabOutcome::CheckAccess(Err(ProgramFailure("it asks".into())));
            }
            TabAction::Probe if holder.is_looping() => {
                holder.pulse += 1;
                return TabOutcome::Probe(Some(holder.pulse));
            }
            TabAction::Probe => return TabOutcome::Probe(Some(holder.pulse)),

            _ => {}
        }
        success_of_action(action)
    }

    pub fn act(&mut self, nonce: &Nonce) {
        let (dies, hangs, asks) = (self.fault(2), self.fault(1), self.fault(1));
        let (loops, refusal) = (self.has_outages_and_loops && self.fault(5), self.refusal_for(self.holders[nonce].tab));
        let holder = self.holders.get_mut(nonce).unwrap();
        holder.pulse += 1;
        match holder.doing {
            _ if dies => holder.die(),
            _ if hangs && !holder.is_shell => holder.doing = Doing::Hanging,
            Doing::Starting => {
                holder.journal.push(Fact::Ready);
                holder.doing = Doing::Nothing;
            }
            _ if holder.is_shell => self.run_command(nonce),
            Doing::Turn(_) if let Some(end) = refusal => {
                holder.journal.push(Fact::TurnEnded { end, reply: "no service".into() });
                holder.doing = Doing::Nothing;
            }
            Doing::Turn(0)
                if loops
                    && self
                        .team
                        .task_held_by(&self.team.tabs[&holder.tab])
                        .is_some_and(|task| task.is_being_worked()) =>
            {
                holder.doing = Doing::Looping
            }
            Doing::Turn(done) if asks && !self.team.tabs[&holder.tab].role.is_one_turn() => {
                holder.journal.push(Fact::Asks { question: "q".into(), what: "it".into() });
                holder.doing = Doing::Asking(done);
            }
            Doing::Turn(_) if self.team.tabs[&holder.tab].role == Role::Reviewer => {
                let reply = self.review();
                self.end_turn(nonce, reply);
            }
            Doing::Turn(_) if !self.team.provider_of(&self.team.tabs[&holder.tab]).tools => {
                let odd = [
                    "Which file?",
                    "",
                    "NIGHTCREW DELETE other\nNIGHTCREW REPORT done\ns",
                    "NIGHTCREW REPORT blocked\ns",
                ];
                let reply = if self.fault(30) {
                    self.dice.pick(&odd).unwrap()
                } else {
                    "NIGHTCREW DELETE file\nNIGHTCREW REPORT done\ns"
                };
                self.end_turn(nonce, reply);
            }
            Doing::Turn(_) if self.team.tabs[&holder.tab].role == Role::Advisor => {
                let reply = self.suggest();
                self.end_turn(nonce, &reply);
            }
            Doing::Turn(done) => {
                holder.doing = Doing::Turn(done + 1);
                let tab = holder.tab;
                if self.fault(4) {
                    self.try_to_set_own_goal(nonce);
                }
                let goes_on = match self.team.tabs[&tab].role {
                    _ if self.team.tabs[&tab].runs_a_command() => false,
                    Role::Lead => self.lead(nonce) || self.account(nonce),
                    Role::Challenger => self.challenge(nonce),
                    Role::Worker | Role::Cartographer => self.work(nonce, done),
                    Role::Orchestrator => done < 30 && (self.orchestrate(nonce) || self.account(nonce)),
                    Role::Curator => done < 2 && self.curate(nonce),
                    Role::Planner | Role::Shell | Role::Advisor | Role::Reviewer => false,
                };
                if !goes_on {
                    self.end_turn(nonce, "reply");
                }
            }
            _ => {
                let (delivery, text) = holder.inbox.take().unwrap();
                holder.headers = text
                    .lines()
                    .filter_map(|line| line.strip_prefix(&format!("[nightcrew {delivery}] ")))
                    .map(str::to_owned)
                    .collect();
                holder.journal.extend([Fact::TurnStarted, Fact::Taken { delivery }]);
                let used = Used { tokens: Some(Tokens { input: 99, cached: 7, output: 1 }), cost: None };
                holder.journal.extend(refusal.is_none().then_some(Fact::Used(used)));
                if !self.team.provider_of(&self.team.tabs[&holder.tab]).tools {
                    self.ledger.forgets(&holder.session);
                }
                holder.doing = Doing::Turn(0);
                self.ledger.took(&holder.session, &text);
            }
        }
    }

    fn end_turn(&mut self, nonce: &Nonce, reply: &str) {
        let odd = self
            .fault(12)
            .then(|| self.dice.pick(&[TurnEnd::Failed, TurnEnd::Failed, TurnEnd::Limited, TurnEnd::Interrupted]))
            .flatten();
        let asides = [
            vec![Fact::Compacted],
            vec![Fact::Background],
            vec![Fact::Waiting { what: "a dialog".into() }, Fact::Working],
        ];
        let aside = self.fault(8).then(|| self.dice.pick(&asides)).flatten().unwrap_or_default();
        let has_reported = self
            .team
            .task_held_by(&self.team.tabs[&self.holders[nonce].tab])
            .is_some_and(|task| task.open_claim().is_some());
        let leaves_a_job = has_reported && self.fault(10);
        let holder = self.holders.get_mut(nonce).unwrap();
        holder.journal.extend(aside);
        if leaves_a_job {
            holder.journal.push(Fact::Background);
            return holder.doing = Doing::Nothing;
        }
        if odd.is_some() && self.dice.percent(40) {
            let reset = self
                .context
                .now
                .checked_add(jiff::SignedDuration::from_mins(self.dice.below(300) as i64 - 30))
                .unwrap();
            holder.journal.extend([Fact::ResetsAt(reset), Fact::Dropped]);
            self.ledger.forgets(&holder.session);
        }
        holder.journal.push(Fact::TurnEnded { end: odd.unwrap_or(TurnEnd::Completed), reply: reply.into() });
        holder.doing = Doing::Nothing;
    }

    /// A Worker commits, reports and ends its turn, unless it skips a step or adds one.
    fn work(&mut self, nonce: &Nonce, done: usize) -> bool {
        let (folder, skips, is_broken) = (self.holders[nonce].folder.clone(), self.fault(20), self.fault(20));
        if self.fault(8) {
            let name = format!("sh-{}", self.holders[nonce].tab);
            self.use_shell(Caller::Launch(nonce.clone()), &name);
        }
        if self.fault(6) {
            self.keep_a_list_or_ask(Caller::Launch(nonce.clone()));
        }
        let has_no_lane = folder == self.team.config.canonical() && !self.holders[nonce].is_in_place;
        match done {
            _ if (skips || has_no_lane) && done < 2 => {}
            0 => self.repository.commit(&folder, is_broken),
            1 => {
                let kind = if self.fault(10) { ClaimKind::Blocked } else { ClaimKind::Done };
                let claim = Claim { kind, summary: if self.fault(5) { "" } else { "did it" }.into(), at: None };
                if self.fault(15) {
                    self.holders.get_mut(nonce).unwrap().journal.push(Fact::Spooled { claim });
                } else {
                    let _ = self.ask(Caller::Launch(nonce.clone()), AgentRequest::Report(claim));
                }
            }
            _ if skips => {
                let request = self.random_order();
                assert!(self.ask(Caller::Launch(nonce.clone()), request).is_err(), "a Worker gave an order");
            }
            _ => return false,
        }
        true
    }

    fn curate(&mut self, nonce: &Nonce) -> bool {
        let (task, to) = (self.any_task(), self.dice.pick(&["orchestrator", "worker-1", "worker-2"]));
        let kind = if self.is_stormy {
            self.dice.pick(&["ok", "remind", "remind", "blocked", "interrupt"])
        } else {
            Some("ok")
        };
        let (task, text) = (self.fault(50).then_some(task), (kind != Some("ok")).then_some("because"));
        let to = to.filter(|_| self.is_stormy);
        let verdict = crate::curator::verdict(serde_json::json!({"kind": kind, "to": to, "task": task, "text": text}));
        let order = self.random_order();
        assert!(self.ask(Caller::Launch(nonce.clone()), order).is_err(), "the Curator gave an order");
        self.ask(Caller::Launch(nonce.clone()), verdict).is_err()
    }

    /// Makes the first sensible request that is granted, and returns whether there was one.
    fn orchestrate(&mut self, nonce: &Nonce) -> bool {
        if self.fault(25) {
            let request = self.random_order();
            let _ = self.ask(Caller::Launch(nonce.clone()), request);
            return !self.fault(20);
        }
        let mut steps: Vec<Request> =
            Vec::from_iter((self.team.plan.state == PlanState::Draft).then_some(PlanRequest::PlanApprove.into()));
        // An Orchestrator that waits for the other Workers makes waves of several lanes.
        let gathers = self.fault(90) && self.team.tasks.values().any(|task| task.status == Status::InProgress);
        for task in self.team.tasks.values().filter(|task| !self.team.is_run_by_rules(task)) {
            let (id, worker) =
                (task.spec.id.0.clone(), task.attempt.as_ref().map(|attempt| &self.team.tabs[&attempt.worker]));
            let is_stuck = worker
                .is_some_and(|tab| tab.down == Some(Down::Parked) || tab.live().is_some_and(|launch| launch.overdue));
            let attempt = Some(task.attempts);
            steps.push(match &task.status {
                Status::Pending => DispatchRequest::TaskDispatch { id, note: None, canonical: false }.into(),
                Status::InReview { .. } if task.is_green() => {
                    ReviewRequest::TaskAccept { id, attempt, overriding: None }.into()
                }
                Status::InReview { .. } => {
                    ReviewRequest::TaskBounce { id, attempt, reason: "red".into(), evidence: "red".into() }.into()
                }
                Status::Blocked { .. } | Status::Failed { .. } => {
                    DispatchRequest::TaskRespawn { id, note: None }.into()
                }
                Status::InProgress if is_stuck => DispatchRequest::TaskRespawn { id, note: None }.into(),
                Status::InProgress
                    if self.team.plan.standstill.reminded
                        && !worker.is_some_and(|tab| self.team.awaits_an_answer(tab)) =>
                {
                    DispatchRequest::TaskRespawn { id, note: None }.into()
                }
                _ if !gathers && task.accepted_commit().is_some() && !self.team.waves.holds(&task.spec.id) => {
                    LandingRequest::TaskLand { ids: Vec::new() }.into()
                }
                _ => continue,
            });
        }
        steps.into_iter().any(|step| self.ask(Caller::Launch(nonce.clone()), step).is_ok())
    }

    /// A leader that has no work left mostly gives its account. That never keeps its turn going.
    fn account(&mut self, nonce: &Nonce) -> bool {
        let is_due = self.team.currently_planned().all(|task| task.is_final()) && self.team.current_account().is_none();
        if is_due && !self.fault(30) {
            let account =
                NewAccount { text: "it is done".into(), caveats: vec!["untried".into()], ..NewAccount::default() };
            let _ = self.ask(Caller::Launch(nonce.clone()), PlanRequest::PlanAccount(account));
        }
        false
    }

    fn random_order(&mut self) -> Request {
        let (id, text) = (self.any_task(), || "because".to_owned());
        match self.dice.below(30) {
            0..5 => DispatchRequest::TaskDispatch { id, note: None, canonical: self.dice.percent(50) }.into(),
            5..9 => ReviewRequest::TaskAccept { id, attempt: None, overriding: None }.into(),
            9..13 => ReviewRequest::TaskBounce { id, attempt: None, reason: text(), evidence: text() }.into(),
            13..17 => LandingRequest::TaskLand { ids: vec![id] }.into(),
            17..19 => DispatchRequest::TaskRespawn { id, note: None }.into(),
            19..25 => DispatchRequest::TaskReassign { id, tab: format!("worker-{}", 1 + self.dice.below(4)) }.into(),
            25..27 => ReviewRequest::TaskHold { id, reason: text() }.into(),
            27 => ReviewRequest::TaskBlock { id, reason: text() }.into(),
            28 => ReviewRequest::TaskComplete { id, note: text() }.into(),
            _ => ReviewRequest::TaskAccept { id, attempt: None, overriding: Some(text()) }.into(),
        }
    }
}
