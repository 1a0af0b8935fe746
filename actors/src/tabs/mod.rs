//! The tab actors. One lifecycle serves the managers, the Worker and the Shell: start a holder, carry
//! deliveries to it, and carry its facts back. Terminal bytes never come this way.

mod facts;
pub mod launch;
mod remote;
mod roles;
mod shell;

use std::{
    io,
    marker::PhantomData,
    sync::Arc,
    time::{Duration, Instant},
};

use actix::{Actor, AsyncContext, Context, Handler, Message, Recipient, ResponseFuture, Supervised, WrapFuture};
use nightcrew_core::{
    effect::{Outcome, TabAction},
    ids::{Nonce, TabId},
    state::{Charter, Role, Tab, Team},
};
use nightcrew_workers::{
    holder::{client, protocol::Ask},
    home::{Home, LaunchFolder},
};

use self::{
    facts::Follower,
    launch::{Machine, Program},
    remote::Member,
    roles::{Advisor, Challenger, Curator, Orchestrator, Part, Planner, Shell, Worker},
};
use crate::{
    effects::checkout_at,
    shared::Shared,
    supervision::{keep, pause},
    team::Inlet,
};

/// A tab actor of any role.
#[derive(Clone)]
pub struct TabHandle {
    pub order: Recipient<Order>,
    pub follow: Recipient<Follow>,
}

impl TabHandle {
    pub fn start(shared: &Shared, team: &Team, id: TabId, parent: Inlet) -> Self {
        match team.tabs[&id].role {
            Role::Challenger => Self::of::<Challenger>(shared, team, id, parent),
            Role::Advisor => Self::of::<Advisor>(shared, team, id, parent),
            Role::Orchestrator | Role::Lead => Self::of::<Orchestrator>(shared, team, id, parent),
            Role::Planner => Self::of::<Planner>(shared, team, id, parent),
            Role::Curator => Self::of::<Curator>(shared, team, id, parent),
            Role::Shell => Self::of::<Shell>(shared, team, id, parent),
            Role::Worker | Role::Cartographer => Self::of::<Worker>(shared, team, id, parent),
        }
    }

    fn of<P: Part>(shared: &Shared, team: &Team, id: TabId, parent: Inlet) -> Self {
        let (home, charter, tab) = (shared.home.clone(), team.charter.clone(), team.tabs[&id].clone());
        let actor = keep(TabActor::<P> {
            shared: shared.clone(),
            home,
            charter,
            tab,
            parent,
            started: None,
            followed: None,
            part: PhantomData,
        });
        Self { order: actor.clone().recipient(), follow: actor.recipient() }
    }
}

struct TabActor<P> {
    shared: Shared,
    home: Home,
    charter: Arc<Charter>,
    /// Read only for what never changes: its id, name, role, provider and a shell's program.
    tab: Tab,
    parent: Inlet,
    /// The launch that this daemon started, as opposed to one that it found.
    started: Option<Nonce>,
    followed: Option<Follow>,
    part: PhantomData<P>,
}

impl<P: Part> TabActor<P> {
    /// With the settings that the Team has now.
    fn charter(&self) -> Arc<Charter> {
        self.shared.team(&self.charter.id).map_or(self.charter.clone(), |team| team.charter.clone())
    }

    fn member(&self, launch: &Nonce) -> Option<Member> {
        let member = || Member {
            shared: self.shared.clone(),
            charter: self.charter.clone(),
            tab: self.tab.id,
            launch: launch.clone(),
        };
        self.tab.remote.is_some().then(member)
    }

    fn follow(&mut self, context: &mut Context<Self>) {
        let Some(Follow { launch, cursor }) = self.followed.clone() else { return };
        let was_seen_alive = self.started.as_ref() == Some(&launch);
        let follower = Follower {
            home: self.home.clone(),
            team: self.parent.clone(),
            tab: self.tab.id,
            token: token(&self.charter, &launch),
            launch,
            cursor,
            was_seen_alive,
        };
        match self.member(&follower.launch) {
            Some(member) => context.spawn(member.follow(follower).into_actor(self)),
            None => context.spawn(follower.follow().into_actor(self)),
        };
    }
}

impl<P: Part> Actor for TabActor<P> {
    type Context = Context<Self>;

    /// After a restart this repeats facts that the Team has had. It drops them by their cursor.
    fn started(&mut self, context: &mut Context<Self>) {
        self.follow(context);
    }
}

impl<P: Part> Supervised for TabActor<P> {}

/// Says which launch is the tab's, and how far its facts have been applied.
#[derive(Clone)]
pub struct Follow {
    pub launch: Nonce,
    pub cursor: u64,
}

impl Message for Follow {
    type Result = ();
}

impl<P: Part> Handler<Follow> for TabActor<P> {
    type Result = ();

    fn handle(&mut self, follow: Follow, context: &mut Context<Self>) {
        let launch = follow.launch.clone();
        if self.followed.replace(follow).is_none_or(|before| before.launch != launch) {
            self.follow(context);
        }
    }
}

pub struct Order {
    pub launch: Nonce,
    pub action: TabAction,
}

impl Message for Order {
    type Result = Outcome;
}

impl<P: Part> Handler<Order> for TabActor<P> {
    type Result = ResponseFuture<Outcome>;

    fn handle(&mut self, Order { launch, action }: Order, _: &mut Context<Self>) -> Self::Result {
        if let Some(member) = self.member(&launch) {
            let casting = if let TabAction::Launch(order) = &action { Some(self.casting(order)) } else { None };
            return Box::pin(member.act(action, casting));
        }
        let folder = self.home.launch(&launch.0);
        match action {
            TabAction::Rebind { .. } | TabAction::Vacate { .. } => Box::pin(async { Outcome::Done }),
            TabAction::Launch(order) => {
                let replaced = order.replaces.as_ref().map(|nonce| self.home.launch(&nonce.0));
                let (home, charter, casting) = (self.home.clone(), self.charter(), self.casting(&order));
                let (shell, provider) =
                    (self.tab.shell.as_ref().map(|shell| shell.program.clone()), self.tab.provider.clone());
                self.started = (!folder.journal().exists()).then(|| launch.clone());
                let starting = async move {
                    // It is gone already if this effect runs for the second time.
                    let _ = replaced.map(|folder| std::fs::remove_dir_all(folder.0));
                    let program = shell
                        .as_deref()
                        .map_or_else(|| Program::Agent(charter.settings.provider(&provider)), Program::Shell);
                    let environment = checkout_at(&home, &charter, &order.folder).environment().await?;
                    let machine =
                        Machine { home: &home, environment: &environment, permissions: charter.settings.permissions };
                    client::start(&machine.spec(program, launch.0.clone(), token(&charter, &launch), casting, order))
                        .await
                };
                Box::pin(async move { outcome(starting.await) })
            }
            TabAction::Deliver { id, text } => {
                Box::pin(async move { outcome(deliver(&folder, Ask::Deliver { id: id.0, text }).await) })
            }
            TabAction::Interrupt => {
                Box::pin(async move { outcome(client::ask(&folder, Ask::Interrupt).await.map(drop)) })
            }
            TabAction::Permit { question, allows } => {
                Box::pin(async move { outcome(deliver(&folder, Ask::Permit { question, allows }).await) })
            }
            TabAction::Shell(order) => Box::pin(async move { outcome(deliver(&folder, shell::ask(order)).await) }),
            TabAction::Health { check, folder, .. } => {
                Box::pin(shell::check_health(self.home.clone(), self.charter.clone(), check, folder))
            }
            TabAction::Probe => Box::pin(async move {
                let pulse = client::pulse(&folder).await;
                pulse.map_or_else(|error| Outcome::Failed(error.to_string()), Outcome::Pulse)
            }),
            TabAction::CheckAccess => Box::pin(async move { outcome(check_access(&folder).await) }),

            TabAction::Stop => Box::pin(async move { outcome(client::stop(&folder).await) }),
            TabAction::ReadOutput => Box::pin(async move {
                Outcome::Output(facts::output(client::ask(&folder, Ask::LastOutput).await.map(|(text, _)| text)))
            }),
        }
    }
}

/// Tries for as long as the holder lives. It takes one id only once.
pub async fn deliver(folder: &LaunchFolder, delivery: Ask) -> io::Result<()> {
    let mut failures = 0;
    while client::ask(folder, delivery.clone()).await.is_err() && client::is_alive(folder)? {
        failures += 1;
        pause(failures).await;
    }
    Ok(())
}

/// An agent that has just become ready may not have drawn its screen yet, so a no counts only when it has stood a while.
async fn check_access(folder: &LaunchFolder) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match client::ask(folder, Ask::CheckAccess).await {
            Err(_) if began.elapsed() < Duration::from_secs(5) => tokio::time::sleep(Duration::from_millis(100)).await,
            answer => return answer.map(drop),
        }
    }
}

fn token(charter: &Charter, launch: &Nonce) -> String {
    format!("{}.{launch}", charter.id)
}

fn outcome(result: io::Result<()>) -> Outcome {
    result.map_or_else(|error| Outcome::Failed(error.to_string()), |()| Outcome::Done)
}
