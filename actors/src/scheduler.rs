//! The Scheduler actor: it wakes each Team for its next cron, round or heartbeat.
//!
//! It goes by the date, not by a Team's own clock, so a firing is noticed as soon as a sleeping machine wakes.

use std::{collections::BTreeMap, time::UNIX_EPOCH};

use actix::{Actor, AsyncContext, Context, Handler, Message, Recipient, SpawnHandle, Supervised, WrapFuture};
use jiff::Timestamp;
use nightcrew_core::ids::TeamId;
use nightcrew_workers::platform::sleep_until;

use crate::{inputs::Apply, supervision::back_off};

#[derive(Default)]
pub struct Scheduler {
    alarms: BTreeMap<TeamId, (Timestamp, Recipient<Apply>, SpawnHandle)>,
}

impl Scheduler {
    fn set(&mut self, team: TeamId, at: Timestamp, actor: Recipient<Apply>, context: &mut Context<Self>) {
        let waker = actor.clone();
        // The alarm repeats until the Team replaces it, because the date may be set back just after the first ring.
        let ring = async move {
            for rings in 1.. {
                match sleep_until(UNIX_EPOCH + at.as_duration().unsigned_abs()).await {
                    Ok(()) => drop(waker.send(Apply::tick()).await),
                    Err(error) => tracing::error!(%error, "an alarm cannot be set"),
                }
                back_off(rings).await;
            }
        };
        self.alarms.insert(team, (at, actor, context.spawn(ring.into_actor(self))));
    }
}

impl Actor for Scheduler {
    type Context = Context<Self>;

    /// Sets the alarms again, because a restart drops their timers.
    fn started(&mut self, context: &mut Context<Self>) {
        std::mem::take(&mut self.alarms)
            .into_iter()
            .for_each(|(team, (at, actor, _))| self.set(team, at, actor, context));
    }
}

impl Supervised for Scheduler {}

/// Replaces the Team's alarm, or removes it if `at` is `None`.
pub struct NextFiring {
    pub team: TeamId,
    pub at: Option<Timestamp>,
    pub actor: Recipient<Apply>,
}

impl Message for NextFiring {
    type Result = ();
}

impl Handler<NextFiring> for Scheduler {
    type Result = ();

    fn handle(&mut self, NextFiring { team, at, actor }: NextFiring, context: &mut Context<Self>) {
        if let Some((.., alarm)) = self.alarms.remove(&team) {
            context.cancel_future(alarm);
        }
        at.into_iter().for_each(|at| self.set(team.clone(), at, actor.clone(), context));
    }
}
