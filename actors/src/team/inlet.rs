//! The way in for inputs that have no client to retry them, and so must not be lost.

use std::sync::Arc;

use actix::Addr;
use nightcrew_core::{api::Code, input::Input, state::Charter};

use super::{Apply, TeamActor};
use crate::{
    shared::{Shared, Trouble},
    supervision::pause,
};

/// Failures in a row after which the Team is shown as parked.
const PATIENCE: u32 = 3;

#[derive(Clone)]
pub struct Inlet {
    shared: Shared,
    charter: Arc<Charter>,
    team: Addr<TeamActor>,
}

impl Inlet {
    pub fn new(shared: Shared, charter: Arc<Charter>, team: Addr<TeamActor>) -> Self {
        Self { shared, charter, team }
    }

    /// Returns once the input is stored, however often the Team or the store fails first.
    pub async fn hand_in(&self, request: Option<String>, input: Input) {
        let mut trouble = None;
        for failures in 1.. {
            let reason = match self.team.send(Apply { request: request.clone(), input: input.clone() }).await {
                Ok(Err(refusal)) if refusal.code == Code::StoreFailed => refusal.message,
                Ok(_) => return,
                Err(_) => "the daemon hits a bug whenever it takes this Team's next step".to_owned(),
            };
            self.failed(failures, &mut trouble, reason);
            pause(failures).await;
        }
    }

    /// A tick that fails is followed by another: from the timer, or from the actor's restart.
    pub(super) async fn tick(&self) {
        let id = &self.charter.id;
        let reason = match self.team.send(Apply { request: None, input: Input::Tick }).await {
            Ok(Ok(_)) => return self.shared.set_stuck(id, None),
            Ok(Err(refusal)) => refusal.message,
            Err(_) => "the daemon hits a bug whenever it looks at this Team".to_owned(),
        };
        self.shared.set_stuck(id, Some(self.shared.trouble(id, &self.charter.name, reason)));
    }

    /// The owner sees the trouble for as long as it is kept in `trouble`.
    pub(super) fn failed(&self, failures: u32, trouble: &mut Option<Trouble>, reason: String) {
        if failures == PATIENCE {
            *trouble = Some(self.shared.trouble(&self.charter.id, &self.charter.name, reason));
        }
    }
}
