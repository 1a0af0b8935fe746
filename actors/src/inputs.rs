//! How an input reaches a Team: the message, and a sender that retries it.

use std::sync::Arc;

use actix::{Message, Recipient};
use nightcrew_core::{
    api::{Code, Reply},
    input::Input,
    state::TeamConfig,
};

use crate::{
    parked::{ParkGuard, ParkedTeams},
    supervision::back_off,
};

const FAILURES_BEFORE_PARKING: u32 = 3;

/// Has a Team decide on one input. It is answered once the decision is stored.
pub struct Apply {
    /// The client's id for the request, if the input is one. A second input with the same id gets the first one's
    /// reply.
    pub request: Option<String>,
    pub input: Input,
}

impl Apply {
    pub fn tick() -> Self {
        Self { request: None, input: Input::Tick }
    }
}

impl Message for Apply {
    type Result = Reply;
}

/// Sends the inputs that must not be lost, because no client would retry them: outcomes, facts and ticks.
#[derive(Clone)]
pub struct TeamSender {
    team: Recipient<Apply>,
    config: Arc<TeamConfig>,
    parked: ParkedTeams,
}

impl TeamSender {
    pub fn new(team: Recipient<Apply>, config: Arc<TeamConfig>, parked: ParkedTeams) -> Self {
        Self { team, config, parked }
    }

    /// Returns once the input is stored or refused, however often the Team's actor or the store fails first.
    pub async fn send(&self, request: Option<String>, input: Input) {
        let mut parked = None;
        for failures in 1.. {
            let reason = match self.team.send(Apply { request: request.clone(), input: input.clone() }).await {
                Ok(Err(refusal)) if refusal.code == Code::StoreFailed => refusal.message,
                Ok(_) => return,
                Err(_) => "the daemon hits a bug whenever it takes this Team's next step".to_owned(),
            };
            self.note_failure(failures, &mut parked, reason);
            back_off(failures).await;
        }
    }

    /// Sends one tick. A failed tick needs no retry here: the Team's timer, or its actor's restart, sends another.
    pub async fn tick(&self) {
        let id = &self.config.id;
        let reason = match self.team.send(Apply::tick()).await {
            Ok(Ok(_)) => return self.parked.ticked(id),
            Ok(Err(refusal)) => refusal.message,
            Err(_) => "the daemon hits a bug whenever it looks at this Team".to_owned(),
        };
        self.parked.park_until_a_tick(id, &self.config.name, reason);
    }

    /// Parks the Team once a retry loop has failed often enough in a row. The loop keeps `guard` until it succeeds.
    pub fn note_failure(&self, failures: u32, guard: &mut Option<ParkGuard>, reason: String) {
        if failures == FAILURES_BEFORE_PARKING {
            *guard = Some(self.parked.park(&self.config.id, &self.config.name, reason));
        }
    }
}
