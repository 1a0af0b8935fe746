//! The tab actors. One lifecycle serves the Orchestrator, the Planner and the Worker: start a holder, carry
//! deliveries to it, and carry its facts back. Terminal bytes never come this way.

mod facts;
mod roles;

use std::{io, marker::PhantomData, sync::Arc};

use actix::{Actor, AsyncContext, Context, Handler, Message, Recipient, ResponseFuture, Supervised, WrapFuture};
use nightcrew_core::{
    effect::{LaunchOrder, Outcome, TabAction},
    ids::{Nonce, TabId},
    state::{Charter, Permissions, ProviderKind, Role, Tab, Team},
};
use nightcrew_workers::{
    holder::{
        client,
        protocol::{Ask, Spec},
    },
    home::{Home, LaunchFolder},
    process::keeper::TOKEN_VARIABLE,
    providers::{Access, Agent, Kind},
};

use self::{
    facts::Follower,
    roles::{Orchestrator, Part, Planner, Worker},
};
use crate::{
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
    pub fn start(home: &Home, team: &Team, id: TabId, parent: Inlet) -> Self {
        match team.tabs[&id].role {
            Role::Orchestrator => Self::of::<Orchestrator>(home, team, id, parent),
            Role::Planner => Self::of::<Planner>(home, team, id, parent),
            Role::Worker => Self::of::<Worker>(home, team, id, parent),
        }
    }

    fn of<P: Part>(home: &Home, team: &Team, id: TabId, parent: Inlet) -> Self {
        let (home, charter, tab) = (home.clone(), team.charter.clone(), team.tabs[&id].clone());
        let actor =
            keep(TabActor::<P> { home, charter, tab, parent, started: None, followed: None, part: PhantomData });
        Self { order: actor.clone().recipient(), follow: actor.recipient() }
    }
}

struct TabActor<P> {
    home: Home,
    charter: Arc<Charter>,
    /// Read only for what never changes: its id, name, role, provider and model.
    tab: Tab,
    parent: Inlet,
    /// The launch that this daemon started, as opposed to one that it found.
    started: Option<Nonce>,
    followed: Option<Follow>,
    part: PhantomData<P>,
}

impl<P: Part> TabActor<P> {
    fn spec(&self, nonce: &Nonce, order: LaunchOrder) -> Spec {
        let (charter, tab) = (&self.charter, &self.tab);
        let provider = &charter.settings.providers[&tab.provider];
        let token = token(charter, nonce);
        let mut environment = charter.environment.clone();
        environment.insert("TERM".into(), "xterm-256color".into());
        environment.extend(provider.env.clone());
        let path = environment.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{}:{path}", self.home.bin().display())),
            ("PWD", order.folder.display().to_string()),
            ("NIGHTCREW_HOME", self.home.path().display().to_string()),
            ("NIGHTCREW_TEAM", charter.name.clone()),
            ("NIGHTCREW_TAB", tab.name.clone()),
            ("NIGHTCREW_ROLE", tab.role.to_string()),
            ("NIGHTCREW_SESSION", order.session.0.clone()),
            (TOKEN_VARIABLE, token.clone()),
        ];
        let model = tab.model.clone().map(|model| ("NIGHTCREW_MODEL", model));
        environment.extend(
            own.into_iter().chain(model).chain(P::variables(&order)).map(|(name, value)| (name.to_owned(), value)),
        );
        let agent = Agent {
            kind: match provider.kind {
                ProviderKind::Claude => Kind::Claude,
                ProviderKind::Command => Kind::Command,
            },
            command: provider.command.clone(),
            session: order.session.0,
            model: tab.model.clone(),
            role_text: order.role_text,
            access: if charter.settings.permissions == Permissions::Full { Access::Full } else { P::ACCESS },
        };
        Spec { home: self.home.clone(), nonce: nonce.0.clone(), token, folder: order.folder, environment, agent }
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
        context.spawn(follower.follow().into_actor(self));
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
        let folder = self.home.launch(&launch.0);
        match action {
            TabAction::Launch(order) => {
                let replaced = order.replaces.as_ref().map(|nonce| self.home.launch(&nonce.0));
                let spec = self.spec(&launch, order);
                self.started = (!folder.journal().exists()).then_some(launch);
                Box::pin(async move {
                    // It is gone already if this effect runs for the second time.
                    let _ = replaced.map(|folder| std::fs::remove_dir_all(folder.0));
                    outcome(client::start(&spec).await)
                })
            }
            TabAction::Deliver { id, text } => {
                Box::pin(async move { outcome(deliver(&folder, Ask::Deliver { id: id.0, text }).await) })
            }
            TabAction::Probe => Box::pin(async move {
                let pulse =
                    client::ask(&folder, Ask::Pulse).await.and_then(|(text, _)| text.parse().map_err(io::Error::other));
                pulse.map_or_else(|error| Outcome::Failed(error.to_string()), Outcome::Pulse)
            }),
            TabAction::Forget => Box::pin(async move { outcome(std::fs::remove_dir_all(folder.0)) }),
            TabAction::Stop => Box::pin(async move { outcome(client::stop(&folder).await) }),
            TabAction::ReadOutput => Box::pin(async move {
                Outcome::Output(facts::output(client::ask(&folder, Ask::LastOutput).await.map(|(text, _)| text)))
            }),
        }
    }
}

/// Tries for as long as the holder lives. It takes one id only once.
async fn deliver(folder: &LaunchFolder, delivery: Ask) -> io::Result<()> {
    let mut failures = 0;
    while client::ask(folder, delivery.clone()).await.is_err() && client::is_alive(folder)? {
        failures += 1;
        pause(failures).await;
    }
    Ok(())
}

fn token(charter: &Charter, launch: &Nonce) -> String {
    format!("{}.{launch}", charter.id)
}

fn outcome(result: io::Result<()>) -> Outcome {
    result.map_or_else(|error| Outcome::Failed(error.to_string()), |()| Outcome::Done)
}
