//! Following one launch's journal to its end.

use std::io;

use actix::Addr;
use nightcrew_core::{
    ids::{DeliveryId, Nonce, SessionId, TabId},
    input::{Fact, Input, LaunchEnd, Output, TurnEnd},
};
use nightcrew_workers::{
    holder::{
        client, journal,
        protocol::{self, Ask, End},
    },
    home::Home,
};
use tokio::io::AsyncReadExt;

use crate::{
    faults,
    supervision::pause,
    team::{TeamActor, hand_in},
};

pub struct Follower {
    pub home: Home,
    pub team: Addr<TeamActor>,
    pub tab: TabId,
    pub launch: Nonce,
    pub cursor: u64,
    /// A holder that goes while this daemon watches has died. One that was gone before went with the machine.
    pub was_seen_alive: bool,
}

impl Follower {
    pub async fn follow(mut self) {
        let folder = self.home.launch(&self.launch.0);
        for failures in 1.. {
            if let Ok((_, mut holder)) = client::ask(&folder, Ask::Follow).await {
                self.was_seen_alive = true;
                loop {
                    if self.pass_on().await {
                        return;
                    }
                    if !matches!(holder.read(&mut [0; 256]).await, Ok(1..)) {
                        break;
                    }
                }
            }
            // In this order, so that a holder's last words are read before it is missed.
            let is_gone = client::is_alive(&folder).is_ok_and(|is_alive| !is_alive);
            if self.pass_on().await {
                return;
            }
            if is_gone {
                let output = Output::Unreadable("its holder is gone".into());
                return self.tell(self.cursor + 1, Fact::Ended { end: self.vanished("lost its holder"), output }).await;
            }
            pause(failures).await;
        }
    }

    /// Hands in the facts that are new, and says whether the last of all was among them.
    async fn pass_on(&mut self) -> bool {
        let facts = journal::read(&self.home.launch(&self.launch.0).journal(), self.cursor);
        let facts =
            facts.inspect_err(|error| tracing::warn!(%error, launch = %self.launch, "a journal cannot be read"));
        let mut has_ended = false;
        for (cursor, fact) in facts.unwrap_or_default() {
            faults::point(&self.home, || "tab-fact".into());
            has_ended = matches!(fact, protocol::Fact::Ended { .. });
            self.tell(cursor, self.translated(fact)).await;
            self.cursor = cursor;
        }
        has_ended
    }

    async fn tell(&self, cursor: u64, fact: Fact) {
        hand_in(&self.team, Input::Fact { tab: self.tab, launch: self.launch.clone(), cursor, fact }).await;
    }

    fn vanished(&self, how: &str) -> LaunchEnd {
        if self.was_seen_alive { LaunchEnd::Died { how: how.into() } } else { LaunchEnd::Halted }
    }

    fn translated(&self, fact: protocol::Fact) -> Fact {
        use protocol::Fact as Said;
        match fact {
            Said::Process { pid } => Fact::Process { pid },
            Said::Ready => Fact::Ready,
            Said::SessionChanged { session } => Fact::SessionChanged { session: SessionId(session) },
            Said::Compacted => Fact::Compacted,
            Said::TurnStarted => Fact::TurnStarted,
            Said::Taken { delivery } => Fact::Taken { delivery: DeliveryId(delivery) },
            Said::Waiting { what } => Fact::Waiting { what },
            Said::Working => Fact::Working,
            Said::Background => Fact::Background,
            Said::TurnEnded { end, reply } => Fact::TurnEnded { end: turn_end(end), reply },
            Said::Unknown { why } => Fact::Unknown { why },
            Said::Ended { end, output: text } => {
                let end = match end {
                    End::Died { how } => LaunchEnd::Died { how },
                    End::Stopped => LaunchEnd::Halted,
                    End::Signalled => self.vanished("was ended by a signal to its holder"),
                };
                Fact::Ended { end, output: output(Ok(text)) }
            }
        }
    }
}

fn turn_end(end: protocol::TurnEnd) -> TurnEnd {
    match end {
        protocol::TurnEnd::Completed => TurnEnd::Completed,
        protocol::TurnEnd::Failed => TurnEnd::Failed,
        protocol::TurnEnd::Limited => TurnEnd::Limited,
        protocol::TurnEnd::Interrupted => TurnEnd::Interrupted,
    }
}

pub fn output(text: io::Result<String>) -> Output {
    match text {
        Ok(text) if text.is_empty() => Output::Empty,
        Ok(text) => Output::Text(text),
        Err(error) => Output::Unreadable(error.to_string()),
    }
}
