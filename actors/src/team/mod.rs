//! The Team actor. It handles one input at a time, commit included, and acts only on what is committed.
//!
//! Its state is replaced whole and never changed in place, and is read again from the store after a panic or a
//! failed commit.

mod inlet;
mod surroundings;
mod write_path;

use std::{
    collections::BTreeMap,
    panic::AssertUnwindSafe,
    sync::{Arc, Weak},
    time::Instant,
};

use actix::{
    Actor, ActorFutureExt, AsyncContext, AtomicResponse, Context, Handler, Message, MessageResult, SpawnHandle,
    Supervised, WrapFuture,
};
use futures_util::FutureExt;
use nightcrew_core::{
    api::{Code, Refusal, Reply},
    effect::{Effect, Outcome, Pending},
    ids::{EffectId, TabId},
    input::Input,
    state::Team,
};
use nightcrew_schedules::{Moment, Wait};
use tokio::sync::{oneshot, watch};

use self::write_path::{Applied, apply};
pub use self::{
    inlet::Inlet,
    surroundings::{Installation, Look},
    write_path::{batch, commit},
};
use crate::{
    effects::Workshop,
    faults,
    repo::{Claim, Repo},
    scheduler::NextFiring,
    shared::Shared,
    supervision::pause,
    tabs::{Follow, Order, TabHandle},
};

const AFTER_A_FAILURE: Wait = Wait::seconds(2);

/// The Team's time for deadlines. It goes on from its reading at the last commit, by the system's monotonic clock,
/// which stands still while the machine sleeps.
#[derive(Clone, Copy)]
struct Clock {
    stored: Moment,
    loaded: Instant,
}

impl Clock {
    fn now(self) -> Moment {
        Wait::millis(u64::try_from(self.loaded.elapsed().as_millis()).unwrap_or(u64::MAX)).after(self.stored)
    }
}

pub struct TeamActor {
    shared: Shared,
    repo: Repo,
    /// That of the latest wave. Only its effects keep it, so a wave that waits for the owner holds up no other Team.
    claim: Weak<Claim>,
    team: Arc<Team>,
    clock: Clock,
    /// The store may hold a newer state than `team`.
    in_doubt: bool,
    /// Effects under way, each with the switch that cancels it. They go on through a restart of this actor.
    running: BTreeMap<EffectId, watch::Sender<bool>>,
    tabs: BTreeMap<TabId, TabHandle>,
    timer: Option<SpawnHandle>,
    /// The firing of which the Scheduler has been told.
    alarm: Option<jiff::Timestamp>,
    /// The surroundings of which the Team has been told, and whether a timer is set to look at them again.
    seen: Option<surroundings::Stamp>,
    will_look: bool,
}

impl TeamActor {
    pub fn new(shared: Shared, repo: Repo, team: Arc<Team>, stored: Moment) -> Self {
        let clock = Clock { stored, loaded: Instant::now() };
        Self {
            shared,
            repo,
            claim: Weak::new(),
            team,
            clock,
            in_doubt: false,
            running: BTreeMap::new(),
            tabs: BTreeMap::new(),
            timer: None,
            alarm: None,
            seen: None,
            will_look: false,
        }
    }

    fn inlet(&self, context: &Context<Self>) -> Inlet {
        Inlet::new(self.shared.clone(), self.team.charter.clone(), context.address())
    }

    fn adopt(&mut self, team: Arc<Team>, context: &mut Context<Self>) {
        (self.team, self.in_doubt) = (team.clone(), false);
        if team.is_at_rest() || nightcrew_core::transfer::due(&team).is_some() {
            self.shared.came_to_rest.notify_one();
        }
        let at = team.next_firing();
        if std::mem::replace(&mut self.alarm, at) != at {
            self.shared.scheduler.do_send(NextFiring { team: team.charter.id.clone(), at, actor: context.address() });
        }
        // A tab's actor knows the Team by its name, which a restore may change.
        self.tabs.retain(|id, _| team.tabs.current().get(id).is_some_and(|tab| !tab.is_gone()) && !team.is_at_rest());
        for tab in team.tabs.current().values() {
            if let Some(launch) = tab.launch.as_ref().filter(|launch| launch.held) {
                self.tab(tab.id, context)
                    .follow
                    .do_send(Follow { launch: launch.nonce.clone(), cursor: launch.cursor });
            }
        }
        self.watch_surroundings(context);
        self.running.retain(|id, _| team.effects.get(id).is_some());
        for pending in team.effects.values() {
            match self.running.get(&pending.id) {
                Some(cancel) => drop(cancel.send_replace(pending.abandoned)),
                None => self.run(pending.clone(), context),
            }
        }
    }

    fn conclude(&mut self, applied: Result<Applied, Refusal>, context: &mut Context<Self>) -> Reply {
        let Applied { team, reply, wake_at } = applied.inspect_err(|refusal| {
            if refusal.code == Code::StoreFailed {
                self.in_doubt = true;
                self.shared.enter(&self.team);
                self.wake_at(Some(AFTER_A_FAILURE.after(self.clock.now())), context);
            }
        })?;
        self.adopt(team, context);
        self.wake_at(wake_at, context);
        reply
    }

    fn tab(&mut self, id: TabId, context: &Context<Self>) -> TabHandle {
        let inlet = self.inlet(context);
        self.tabs.entry(id).or_insert_with(|| TabHandle::start(&self.shared, &self.team, id, inlet)).clone()
    }

    /// The fast-forward starts while the stage's outcome is still being handed in, and so takes over its claim.
    fn claim_for(&mut self, effect: &Effect) -> Arc<Claim> {
        if matches!(effect, Effect::Advance { .. }) {
            return self.claim.upgrade().unwrap_or_default();
        }
        let claim = Arc::default();
        if matches!(effect, Effect::Stage { .. }) {
            self.claim = Arc::downgrade(&claim);
        }
        claim
    }

    /// Runs the effect until it has an outcome, and hands that in until it is stored.
    fn run(&mut self, pending: Pending, context: &mut Context<Self>) {
        let (cancel, cancelled) = watch::channel(pending.abandoned);
        self.running.insert(pending.id, cancel);
        let claim = self.claim_for(&pending.effect);
        let workshop = Workshop::new(&self.shared, self.team.charter.clone(), self.repo.clone(), claim, cancelled);
        let tab = if let Effect::Tab { tab, .. } = &pending.effect { Some(self.tab(*tab, context)) } else { None };
        let (inlet, home) = (self.inlet(context), self.shared.home.clone());
        actix::spawn(async move {
            let mut trouble = None;
            for failures in 1.. {
                let outcome = match (&pending.effect, &tab) {
                    _ if pending.abandoned => Some(Outcome::Done),
                    (Effect::Tab { launch, action, .. }, Some(tab)) => {
                        tab.order.send(Order { launch: launch.clone(), action: action.clone() }).await.ok()
                    }
                    (effect, _) => AssertUnwindSafe(workshop.run(effect)).catch_unwind().await.ok(),
                };
                if let Some(outcome) = outcome {
                    faults::point(&home, || format!("ran-{}", pending.effect.name()));
                    return inlet.hand_in(None, Input::Done { effect: pending.id, outcome }).await;
                }
                inlet.failed(failures, &mut trouble, format!("the daemon hits a bug in {}", pending.effect.name()));
                pause(failures).await;
            }
        });
    }

    fn wake_at(&mut self, moment: Option<Moment>, context: &mut Context<Self>) {
        if let Some(timer) = self.timer.take() {
            context.cancel_future(timer);
        }
        let wait = moment.map(|moment| Wait::millis(Wait::between(self.clock.now(), moment).as_millis() + 1));
        self.timer = wait.map(|wait| context.run_later(wait.into(), |actor, context| actor.tick(context)));
    }

    fn tick(&self, context: &Context<Self>) {
        let inlet = self.inlet(context);
        actix::spawn(async move { inlet.tick().await });
    }
}

impl Actor for TeamActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.tick(context);
    }
}

impl Supervised for TeamActor {
    fn restarting(&mut self, _: &mut Context<Self>) {
        // Timers are numbered anew, so the old handle could cancel another.
        (self.in_doubt, self.timer, self.will_look) = (true, None, false);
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

impl Handler<Apply> for TeamActor {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, message: Apply, _: &mut Context<Self>) -> Self::Result {
        let applying = apply(self.shared.clone(), self.team.clone(), self.clock.now(), self.in_doubt, message);
        AtomicResponse::new(Box::pin(
            applying.into_actor(self).map(|applied, actor, context| actor.conclude(applied, context)),
        ))
    }
}

/// Keeps the Team from taking any input while the Root decides about it together with others.
pub struct Hold {
    /// Gets the Team's time once it stands still.
    pub held: oneshot::Sender<Moment>,
    /// Ends when its sender is dropped. The Team then reads its state from the store.
    pub release: oneshot::Receiver<()>,
}

impl Message for Hold {
    type Result = ();
}

impl Handler<Hold> for TeamActor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, Hold { held, release }: Hold, _: &mut Context<Self>) -> Self::Result {
        let (shared, team, clock) = (self.shared.clone(), self.team.clone(), self.clock);
        let waiting = async move {
            let _ = held.send(clock.now());
            let _ = release.await;
            apply(shared, team, clock.now(), true, Apply { request: None, input: Input::Tick }).await
        };
        AtomicResponse::new(Box::pin(
            waiting.into_actor(self).map(|applied, actor, context| drop(actor.conclude(applied, context))),
        ))
    }
}

/// Asks for the committed state, and the Team's time. It is a copy, so what is loaded from its archive goes with it.
pub struct Snapshot;

impl Message for Snapshot {
    type Result = (Arc<Team>, Moment);
}

impl Handler<Snapshot> for TeamActor {
    type Result = MessageResult<Snapshot>;

    fn handle(&mut self, _: Snapshot, _: &mut Context<Self>) -> Self::Result {
        MessageResult((Arc::new(Team::clone(&self.team)), self.clock.now()))
    }
}
