//! The Team actor, and the one write path: decide, commit, adopt, answer, and only then act.
//!
//! It handles one input at a time, commit included. Its state is replaced whole and never changed in place, and
//! is read again from the store after a panic or a failed commit.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc};

use actix::{
    Actor, ActorFutureExt, Addr, AsyncContext, AtomicResponse, Context, Handler, Message, MessageResult, SpawnHandle,
    Supervised, WrapFuture,
};
use futures_util::FutureExt;
use jiff::Timestamp;
use nightcrew_core::{
    Decision,
    api::{Code, Refusal, Reply},
    decide,
    effect::{Effect, Pending},
    ids::{EffectId, TabId},
    input::Input,
    state::Team,
};
use nightcrew_schedules::Wait;
use tokio::sync::watch;

use crate::{
    effects::Workshop,
    faults,
    repo::Repo,
    root::Shared,
    store::Batch,
    supervision::pause,
    tabs::{Follow, Order, TabHandle},
};

const AFTER_A_FAILURE: Wait = Wait::seconds(2);

pub struct TeamActor {
    shared: Shared,
    repo: Repo,
    team: Arc<Team>,
    /// The store may hold a newer state than `team`.
    in_doubt: bool,
    /// Effects under way, each with the switch that cancels it. They go on through a restart of this actor.
    running: BTreeMap<EffectId, watch::Sender<bool>>,
    tabs: BTreeMap<TabId, TabHandle>,
    timer: Option<SpawnHandle>,
}

impl TeamActor {
    pub fn new(shared: Shared, repo: Repo, team: Arc<Team>) -> Self {
        Self { shared, repo, team, in_doubt: false, running: BTreeMap::new(), tabs: BTreeMap::new(), timer: None }
    }

    fn adopt(&mut self, team: Arc<Team>, context: &mut Context<Self>) {
        (self.team, self.in_doubt) = (team.clone(), false);
        self.tabs.retain(|id, _| !team.tabs[id].is_gone());
        for tab in team.tabs.values() {
            if let Some(launch) = tab.launch.as_ref().filter(|launch| launch.held) {
                self.tab(tab.id, context)
                    .follow
                    .do_send(Follow { launch: launch.nonce.clone(), cursor: launch.cursor });
            }
        }
        self.running.retain(|id, _| team.effects.get(id).is_some());
        for pending in team.effects.values() {
            match self.running.get(&pending.id) {
                Some(cancel) => drop(cancel.send_replace(pending.abandoned)),
                None => self.run(pending.clone(), context),
            }
        }
    }

    fn tab(&mut self, id: TabId, context: &mut Context<Self>) -> TabHandle {
        let start = || TabHandle::start(&self.shared.home, &self.team, id, context.address());
        self.tabs.entry(id).or_insert_with(start).clone()
    }

    /// Runs the effect until it has an outcome, and hands that in until it is stored.
    fn run(&mut self, pending: Pending, context: &mut Context<Self>) {
        let (cancel, cancelled) = watch::channel(pending.abandoned);
        self.running.insert(pending.id, cancel);
        let workshop = Workshop::new(self.shared.home.clone(), self.team.charter.clone(), self.repo.clone(), cancelled);
        let tab = if let Effect::Tab { tab, .. } = &pending.effect { Some(self.tab(*tab, context)) } else { None };
        let (team, home) = (context.address(), self.shared.home.clone());
        actix::spawn(async move {
            for failures in 1.. {
                let outcome = match (&pending.effect, &tab) {
                    _ if pending.abandoned => Some(nightcrew_core::effect::Outcome::Done),
                    (Effect::Tab { launch, action, .. }, Some(tab)) => {
                        tab.order.send(Order { launch: launch.clone(), action: action.clone() }).await.ok()
                    }
                    (effect, _) => AssertUnwindSafe(workshop.run(effect)).catch_unwind().await.ok(),
                };
                if let Some(outcome) = outcome {
                    faults::point(&home, || format!("ran-{}", pending.effect.name()));
                    return hand_in(&team, Input::Done { effect: pending.id, outcome }).await;
                }
                pause(failures).await;
            }
        });
    }

    fn wake_at(&mut self, moment: Option<Timestamp>, context: &mut Context<Self>) {
        if let Some(timer) = self.timer.take() {
            context.cancel_future(timer);
        }
        let wait = moment.map(|moment| Wait::millis(Wait::between(Timestamp::now(), moment).as_millis() + 1));
        self.timer = wait.map(|wait| context.notify_later(Apply { request: None, input: Input::Tick }, wait.into()));
    }
}

/// Gives a Team an input that must not be lost, however often the Team or the store fails first.
pub async fn hand_in(team: &Addr<TeamActor>, input: Input) {
    for failures in 1.. {
        if let Ok(Ok(_)) = team.send(Apply { request: None, input: input.clone() }).await {
            return;
        }
        pause(failures).await;
    }
}

/// Takes from a decision what has to be stored.
pub fn batch(decision: &mut Decision, old: Option<&Team>, request: Option<String>) -> Batch {
    Batch {
        team: decision.team.charter.id.clone(),
        rows: decision.team.changes_since(old),
        events: std::mem::take(&mut decision.events),
        records: std::mem::take(&mut decision.records),
        receipt: request.map(|id| (id, decision.reply.clone())),
    }
}

impl Actor for TeamActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.notify(Apply { request: None, input: Input::Tick });
    }
}

impl Supervised for TeamActor {
    fn restarting(&mut self, _: &mut Context<Self>) {
        // Timers are numbered anew, so the old handle could cancel another.
        (self.in_doubt, self.timer) = (true, None);
    }
}

pub struct Apply {
    /// The client's id for the request, if the input is one.
    pub request: Option<String>,
    pub input: Input,
}

impl Message for Apply {
    type Result = Reply;
}

struct Applied {
    team: Arc<Team>,
    reply: Reply,
    wake_at: Option<Timestamp>,
}

async fn apply(
    shared: Shared,
    mut team: Arc<Team>,
    in_doubt: bool,
    Apply { request, mut input }: Apply,
) -> Result<Applied, Refusal> {
    let id = team.charter.id.clone();
    if in_doubt {
        team = Arc::new(shared.store.team(id.clone()).await?);
    }
    let mut earlier_reply = None;
    if let Some(request) = request.clone() {
        earlier_reply = shared.store.read(move |database| database.receipt(&request)).await?;
    }
    if earlier_reply.is_some() {
        input = Input::Tick;
    }
    let mut decision = decide(&team, input, shared.context_for(&id))?;
    let batch = batch(&mut decision, Some(&team), request.filter(|_| earlier_reply.is_none()));
    let next = Arc::new(decision.team);
    shared.enter(&next);
    if !(batch.rows.is_empty() && batch.events.is_empty() && batch.records.is_empty()) {
        let kinds: Vec<_> = batch.events.iter().map(|event| event.kind).collect();
        let point =
            |when: &str| kinds.iter().for_each(|kind| faults::point(&shared.home, || format!("{when}-{kind:?}")));
        point("decided");
        batch.events.iter().for_each(|event| tracing::info!(team = event.team, kind = ?event.kind, tab = event.tab));
        shared.store.commit(batch).await?;
        point("stored");
    }
    Ok(Applied { team: next, reply: earlier_reply.unwrap_or(decision.reply), wake_at: decision.wake_at })
}

impl Handler<Apply> for TeamActor {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, message: Apply, _: &mut Context<Self>) -> Self::Result {
        let applying = apply(self.shared.clone(), self.team.clone(), self.in_doubt, message);
        AtomicResponse::new(Box::pin(applying.into_actor(self).map(|applied, actor, context| match applied {
            Ok(Applied { team, reply, wake_at }) => {
                actor.adopt(team, context);
                actor.wake_at(wake_at, context);
                reply
            }
            Err(refusal) => {
                if refusal.code == Code::StoreFailed {
                    actor.in_doubt = true;
                    actor.shared.enter(&actor.team);
                    actor.wake_at(Some(AFTER_A_FAILURE.after(Timestamp::now())), context);
                }
                Err(refusal)
            }
        })))
    }
}

/// Asks for the committed state.
pub struct Snapshot;

impl Message for Snapshot {
    type Result = Arc<Team>;
}

impl Handler<Snapshot> for TeamActor {
    type Result = MessageResult<Snapshot>;

    fn handle(&mut self, _: Snapshot, _: &mut Context<Self>) -> Self::Result {
        MessageResult(self.team.clone())
    }
}
