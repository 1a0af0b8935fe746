//! The actor of one tab. It picks the tab's host, and follows the tab's current launch.

use std::rc::Rc;

use actix::{Actor, Addr, AsyncContext, Context, Handler, Message, ResponseFuture, Supervised, WrapFuture};
use nightcrew_core::{ids::Nonce, input::TabOutcome, state::TabAction};

use super::{
    actions::perform, context::TabContext, facts::FactSender, host::TabHost, local::LocalHost, peer::PeerHost,
};
use crate::{inputs::TeamSender, supervision::supervise};

pub struct TabActor {
    context: Rc<TabContext>,
    team: TeamSender,
    /// The local launch that this daemon started, as opposed to one that it found running.
    started: Option<Nonce>,
    followed: Option<Follow>,
}

enum Host {
    Local(LocalHost),
    Peer(PeerHost),
}

impl TabActor {
    pub fn start(context: TabContext, team: TeamSender) -> Addr<Self> {
        supervise(Self { context: Rc::new(context), team, started: None, followed: None })
    }

    fn host(&self, launch: &Nonce) -> Host {
        let TabContext { home, config, tab, .. } = &*self.context;
        match tab.remote {
            Some(_) => Host::Peer(PeerHost::new(self.context.clone(), launch.clone())),
            None => Host::Local(LocalHost::new(home, &config.id.0, launch.0.clone())),
        }
    }

    fn follow(&mut self, context: &mut Context<Self>) {
        let Some(Follow { launch, cursor }) = self.followed.clone() else { return };
        let facts = FactSender {
            home: self.context.home.clone(),
            config: self.context.config.clone(),
            team: self.team.clone(),
            tab: self.context.tab.id,
            was_seen_alive: self.started.as_ref() == Some(&launch),
            launch,
            cursor,
        };
        match self.host(&facts.launch) {
            Host::Local(host) => context.spawn(host.follow(facts).into_actor(self)),
            Host::Peer(host) => context.spawn(host.follow(facts).into_actor(self)),
        };
    }
}

impl Actor for TabActor {
    type Context = Context<Self>;

    /// After a restart this may send facts that the Team has had. The Team recognises them by their cursor.
    fn started(&mut self, context: &mut Context<Self>) {
        self.follow(context);
    }
}

impl Supervised for TabActor {}

/// Tells the actor which launch is the tab's, and up to where in its journal the Team has applied the facts.
#[derive(Clone)]
pub struct Follow {
    pub launch: Nonce,
    pub cursor: u64,
}

impl Message for Follow {
    type Result = ();
}

impl Handler<Follow> for TabActor {
    type Result = ();

    fn handle(&mut self, follow: Follow, context: &mut Context<Self>) {
        let launch = follow.launch.clone();
        if self.followed.replace(follow).is_none_or(|before| before.launch != launch) {
            self.follow(context);
        }
    }
}

/// Has the actor carry out one action on a launch. Actions run side by side, so that a stop need not wait for a
/// delivery.
pub struct Perform {
    pub launch: Nonce,
    pub action: TabAction,
}

impl Message for Perform {
    type Result = TabOutcome;
}

impl Handler<Perform> for TabActor {
    type Result = ResponseFuture<TabOutcome>;

    fn handle(&mut self, Perform { launch, action }: Perform, _: &mut Context<Self>) -> Self::Result {
        let context = self.context.clone();
        match self.host(&launch) {
            Host::Local(host) => {
                if matches!(action, TabAction::Launch(_)) {
                    self.started = host.is_new().then_some(launch);
                }
                Box::pin(async move { perform(host, &context, action).await })
            }
            Host::Peer(host) => Box::pin(async move { perform(host, &context, action).await }),
        }
    }
}
