//! The Team actor, one for each Team. It passes inputs through the write path, and then runs the effects, the tab
//! actors and the timer that the new state asks for.
//!
//! It handles one input at a time, commit included, and acts only on what is committed. Its state is replaced whole and
//! never changed in place, and is read again from the store after a panic or a failed commit.

mod awake_clock;
mod running_effect;
mod surroundings;
mod write_path;

use std::{collections::BTreeMap, panic::AssertUnwindSafe, rc::Rc, sync::Arc, time::Instant};

use actix::{
    Actor, ActorFutureExt, Addr, AsyncContext, AtomicResponse, Context, Handler, Message, MessageResult, SpawnHandle,
    Supervised, WrapFuture,
};
use futures_util::FutureExt;
use nightcrew_core::{
    api::{Code, Refusal, Reply},
    ids::{EffectId, TabId},
    input::{Input, Outcome},
    registry,
    state::{Effect, Pending, Team},
};
use nightcrew_schedules::{Moment, Wait};
use nightcrew_workers::git::{Report, Watch};
use tokio::sync::{Notify, mpsc, oneshot};

use self::{
    awake_clock::Clock,
    running_effect::{RunningEffect, passing_on_reports},
    write_path::Applied,
};
pub use self::{
    surroundings::{CheckSurroundings, Installation},
    write_path::{WritePath, batch},
};
use crate::{
    checkouts::git_for,
    effects::{EffectRunner, GateLocks},
    faults,
    forge::Forges,
    inputs::{Apply, TeamSender},
    parked::ParkedTeams,
    repo::Repo,
    scheduler::{NextFiring, Scheduler},
    supervision::back_off,
    tabs::{Follow, Perform, TabActor, TabContext},
};

/// The wait for the next tick after the store has failed.
const AFTER_A_FAILURE: Wait = Wait::seconds(2);

/// What every Team's actor is started with.
#[derive(Clone)]
pub struct TeamServices {
    pub write_path: WritePath,
    pub parked: ParkedTeams,
    pub scheduler: Addr<Scheduler>,
    pub installation: Rc<Installation>,
    pub gate_locks: GateLocks,
    pub forges: Forges,
    /// Tells the Root that a closed Team has nothing under way any more, that a Team wants to be closed, or that a
    /// transfer has its receipt.
    pub wake_root: Rc<Notify>,
    /// Tells the Root that a Team has ended its turn to land, or has left the line for one.
    pub landing_moved_on: Rc<Notify>,
}

pub struct TeamActor {
    services: TeamServices,
    repo: Repo,

    team: Arc<Team>,
    clock: Clock,
    /// The store may hold a newer state than `team`.
    may_be_stale: bool,
    /// Effects under way. They go on through a restart of this actor.
    running: BTreeMap<EffectId, RunningEffect>,
    tabs: BTreeMap<TabId, Addr<TabActor>>,
    timer: Option<SpawnHandle>,
    /// The time for which the Scheduler has an alarm for this Team.
    alarm: Option<jiff::Timestamp>,
    /// The config files and the binary as they were when the core was last told of them.
    last_stamp: Option<surroundings::Stamp>,
    /// Whether a timer is set to compare them again.
    has_check_timer: bool,
}

impl TeamActor {
    pub fn new(mut services: TeamServices, repo: Repo, team: Arc<Team>, stored: Moment) -> Self {
        services.gate_locks = services.gate_locks.for_a_new_team();
        let clock = Clock { stored, loaded: Instant::now() };
        Self {
            services,
            repo,

            team,
            clock,
            may_be_stale: false,
            running: BTreeMap::new(),
            tabs: BTreeMap::new(),
            timer: None,
            alarm: None,
            last_stamp: None,
            has_check_timer: false,
        }
    }

    fn sender(&self, context: &Context<Self>) -> TeamSender {
        TeamSender::new(context.address().recipient(), self.team.config.clone(), self.services.parked.clone())
    }

    /// Takes on a committed state, and brings the alarm, the tab actors and the running effects in line with it.
    fn adopt(&mut self, team: Arc<Team>, context: &mut Context<Self>) {
        let is_in_the_way = |team: &Team| (team.has_landing_turn(), team.waves.in_line.is_some());
        if is_in_the_way(&self.team) != is_in_the_way(&team) {
            self.services.landing_moved_on.notify_one();
        }
        (self.team, self.may_be_stale) = (team.clone(), false);
        if team.is_at_rest() || team.wants_to_close() || registry::due_transfer(&team).is_some() {
            self.services.wake_root.notify_one();
        }
        let at = team.next_firing();
        if std::mem::replace(&mut self.alarm, at) != at {
            let (team, actor) = (team.config.id.clone(), context.address().recipient());
            self.services.scheduler.do_send(NextFiring { team, at, actor });
        }
        // A closed Team keeps no tab actors: they remember the Team's name, which a restore may change.
        self.tabs.retain(|id, _| team.tabs.current().get(id).is_some_and(|tab| !tab.is_gone()) && !team.is_at_rest());
        for tab in team.tabs.current().values() {
            if let Some(launch) = tab.launch.as_ref().filter(|launch| launch.holder_started) {
                self.tab(tab.id, context).do_send(Follow { launch: launch.nonce.clone(), cursor: launch.cursor });
            }
        }
        self.watch_surroundings(context);
        self.running.retain(|id, _| team.effects.get(id).is_some());
        for pending in team.effects.values() {
            match self.running.get(&pending.id) {
                Some(running) => running.follow(&team, pending),
                None => self.run(pending.clone(), context),
            }
        }
    }

    /// Starts `message` on the write path. The caller passes the result to [`Self::conclude`].
    fn apply(&self, message: Apply) -> impl Future<Output = Result<Applied, Refusal>> + use<> {
        self.services.write_path.clone().apply(self.team.clone(), self.clock.now(), self.may_be_stale, message)
    }

    /// Acts on the result of the write path. After a failed commit it is unknown what the store holds, so the Team
    /// reloads at a tick soon after.
    fn conclude(&mut self, applied: Result<Applied, Refusal>, context: &mut Context<Self>) -> Reply {
        let Applied { team, reply, wake_at } = applied.inspect_err(|refusal| {
            if refusal.code == Code::StoreFailed {
                self.may_be_stale = true;
                self.services.write_path.directory.insert(self.team.clone());
                self.wake_at(Some(AFTER_A_FAILURE.after(self.clock.now())), context);
            }
        })?;
        // This input takes away the timer that a failure has set, but only a tick takes the Team off the list of parked ones.
        if self.may_be_stale {
            self.tick(context);
        }
        self.adopt(team, context);
        self.wake_at(wake_at, context);
        reply
    }

    /// The tab's actor, which is started on first use.
    fn tab(&mut self, id: TabId, context: &Context<Self>) -> Addr<TabActor> {
        let sender = self.sender(context);
        let start = || {
            let WritePath { home, directory, links, store, .. } = self.services.write_path.clone();
            let (config, tab) = (self.team.config.clone(), self.team.tabs[&id].clone());
            TabActor::start(TabContext { home, directory, links, store, config, tab }, sender)
        };
        self.tabs.entry(id).or_insert_with(start).clone()
    }

    /// Runs the effect, again after each panic, and then sends its outcome to this actor until that is stored.
    fn run(&mut self, pending: Pending, context: &mut Context<Self>) {
        let running = self.running.entry(pending.id).or_default();
        running.follow(&self.team, &pending);
        let (reporter, mut reports) = mpsc::unbounded_channel();
        // That command was the last daemon's.
        if pending.slow_git.is_some() {
            let _ = reporter.send(Report::NoLongerSlow);
        }
        if pending.waits_for_gates {
            let _ = reporter.send(Report::WaitsForGates(false));
        }
        let (watch, cancelled) =
            (Arc::new(Watch::new(running.hurry.subscribe(), reporter)), running.cancel.subscribe());

        let (home, config) = (self.services.write_path.home.clone(), self.team.config.clone());
        let runner = EffectRunner {
            home: home.clone(),
            git: git_for(&config).watched_by(watch.clone()),
            watch,
            config,
            repo: self.repo.clone(),

            directory: self.services.write_path.directory.clone(),
            links: self.services.write_path.links.clone(),
            locks: self.services.gate_locks.clone(),
            remote_lane: crate::effects::RemoteLane::of(&pending.effect),
            forges: self.services.forges.clone(),
            pull_request: self.team.pull_request.as_ref().map(|own| own.forge.clone()),
            cancelled,
        };
        let tab = if let Effect::Tab { tab, .. } = &pending.effect { Some(self.tab(*tab, context)) } else { None };
        let sender = self.sender(context);
        actix::spawn(async move {
            let mut parked = None;
            for failures in 1.. {
                let outcome = match (&pending.effect, &tab) {
                    _ if pending.abandoned => Some(Outcome::Cancelled),
                    (Effect::Tab { launch, action, .. }, Some(tab)) => tab
                        .send(Perform { launch: launch.clone(), action: action.clone() })
                        .await
                        .ok()
                        .map(Outcome::Tab),
                    (effect, _) => {
                        let work = AssertUnwindSafe(Box::pin(runner.run(effect))).catch_unwind();
                        passing_on_reports(work, &mut reports, pending.id, &sender).await.ok()
                    }
                };
                if let Some(outcome) = outcome {
                    faults::point(&home, || format!("ran-{}", pending.effect.name()));
                    return sender.send(None, Input::Done { effect: pending.id, outcome }).await;
                }
                sender.note_failure(
                    failures,
                    &mut parked,
                    format!("the daemon hits a bug in {}", pending.effect.name()),
                );
                back_off(failures).await;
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
        let sender = self.sender(context);
        actix::spawn(async move { sender.tick().await });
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
        // A restart drops all timers and numbers new ones from the start, so the old handle could cancel the wrong one.
        (self.may_be_stale, self.timer, self.has_check_timer) = (true, None, false);
    }
}

impl Handler<Apply> for TeamActor {
    type Result = AtomicResponse<Self, Reply>;

    fn handle(&mut self, message: Apply, _: &mut Context<Self>) -> Self::Result {
        let applying = self.apply(message);
        AtomicResponse::new(Box::pin(
            applying.into_actor(self).map(|applied, actor, context| actor.conclude(applied, context)),
        ))
    }
}

/// Keeps the Team from taking any input while the Root decides about it together with others.
pub struct Pause {
    /// Receives the reading of the Team's clock once the Team is paused.
    pub paused: oneshot::Sender<Moment>,
    /// The pause ends when the sender of this is dropped. The Team then reloads its state from the store.
    pub resume: oneshot::Receiver<()>,
}

impl Message for Pause {
    type Result = ();
}

impl Handler<Pause> for TeamActor {
    type Result = AtomicResponse<Self, ()>;

    fn handle(&mut self, Pause { paused, resume }: Pause, _: &mut Context<Self>) -> Self::Result {
        let (write_path, team, clock) = (self.services.write_path.clone(), self.team.clone(), self.clock);
        let waiting = async move {
            let _ = paused.send(clock.now());
            let _ = resume.await;
            write_path.apply(team, clock.now(), true, Apply::tick()).await
        };
        AtomicResponse::new(Box::pin(
            waiting.into_actor(self).map(|applied, actor, context| drop(actor.conclude(applied, context))),
        ))
    }
}

/// Asks for the committed state and the reading of the Team's clock.
pub struct Snapshot;

impl Message for Snapshot {
    type Result = (Arc<Team>, Moment);
}

impl Handler<Snapshot> for TeamActor {
    type Result = MessageResult<Snapshot>;

    fn handle(&mut self, _: Snapshot, _: &mut Context<Self>) -> Self::Result {
        MessageResult((self.team.clone(), self.clock.now()))
    }
}
