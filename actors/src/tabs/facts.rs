//! Following one launch's journal to its end.

use std::io;

use nightcrew_core::{
    ids::{DeliveryId, Nonce, RunId, SessionId, TabId},
    input::{Fact, Input, LaunchEnd, Output, TurnEnd},
    state::{Dollars, Tokens, Used},
};
use nightcrew_workers::{
    holder::{
        client, journal,
        protocol::{self, Ask, End, SHUTDOWN_SPREAD},
    },
    home::Home,
    process::keeper,
};
use tokio::io::AsyncReadExt;

use crate::{faults, supervision::pause, team::Inlet};

pub struct Follower {
    pub home: Home,
    pub team: Inlet,
    pub tab: TabId,
    pub launch: Nonce,
    pub token: String,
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
                return self.miss_holder().await;
            }
            pause(failures).await;
        }
    }

    /// The holder went without a last word, so nothing has ended what ran below it.
    async fn miss_holder(&mut self) {
        // At a shutdown this daemon is about to go too, and the next one resumes the tab instead of mourning it.
        tokio::time::sleep(SHUTDOWN_SPREAD).await;
        let token = self.token.clone();
        let _ = tokio::task::spawn_blocking(move || keeper::end_strays(&token)).await;
        if let Ok(Some(line)) = journal::torn_end(&self.home.launch(&self.launch.0).journal(), self.cursor) {
            self.cursor += line.len() as u64;
            self.tell(None, self.set_aside(&line)).await;
        }
        self.cursor += 1;
        let output = Output::Unreadable("its holder is gone".into());
        self.tell(None, Fact::Ended { end: self.vanished("lost its holder"), output }).await;
    }

    /// Hands in the facts that are new, and says whether the last of all was among them.
    async fn pass_on(&mut self) -> bool {
        let (path, applied) = (self.home.launch(&self.launch.0).journal(), self.cursor);
        let entries = journal::read(&path, applied);
        let entries =
            entries.inspect_err(|error| tracing::warn!(%error, launch = %self.launch, "a journal cannot be read"));
        let has_ended = self.pass_on_entries(entries.unwrap_or_default()).await;
        journal::release(&path, applied, self.cursor);
        has_ended
    }

    pub async fn pass_on_entries(&mut self, entries: Vec<(u64, journal::Entry)>) -> bool {
        let mut has_ended = false;
        for (cursor, entry) in entries {
            faults::point(&self.home, || "tab-fact".into());
            has_ended = matches!(entry, Ok(protocol::Fact::Ended { .. }));
            // A report may also have reached the daemon directly, before its sender knew. It has one id for both ways.
            let request = if let Ok(protocol::Fact::Spooled { id, .. }) = &entry { Some(id.clone()) } else { None };
            self.cursor = cursor;
            if let Some(fact) = entry.map_or_else(|line| Some(self.set_aside(&line)), |fact| self.translated(fact)) {
                self.tell(request, fact).await;
            }
        }
        has_ended
    }

    pub async fn tell(&self, request: Option<String>, fact: Fact) {
        self.team
            .hand_in(request, Input::Fact { tab: self.tab, launch: self.launch.clone(), cursor: self.cursor, fact })
            .await;
    }

    fn set_aside(&self, line: &[u8]) -> Fact {
        let kept = self.home.set_aside(&format!("{}-{}", self.launch, self.cursor), line);
        Fact::Torn { kept: kept.map_or_else(|error| format!("no file ({error})"), |path| path.display().to_string()) }
    }

    fn vanished(&self, how: &str) -> LaunchEnd {
        if self.was_seen_alive { LaunchEnd::Died { how: how.into() } } else { LaunchEnd::Halted }
    }

    /// `None` for what only goes into the log.
    fn translated(&self, fact: protocol::Fact) -> Option<Fact> {
        use protocol::Fact as Said;
        Some(match fact {
            Said::Oddity(what) => {
                tracing::info!(launch = %self.launch, what, "an agent program sent something that is passed over");
                return None;
            }
            Said::Asks { question, what } => Fact::Asks { question, what },
            Said::Used { tokens, cost } => Fact::Used(Used {
                tokens: tokens.map(|protocol::Tokens { input, cached, output }| Tokens { input, cached, output }),
                cost: cost.map(Dollars),
            }),
            Said::ResetsAt(at) => Fact::ResetsAt(at.try_into().ok()?),
            Said::Dropped => Fact::Dropped,
            Said::Process { pid } => Fact::Process { pid },
            Said::Ready => Fact::Ready,
            Said::SessionChanged { session } => Fact::SessionChanged { session: SessionId(session) },
            Said::ModelChanged { model } => Fact::ModelChanged { model },
            Said::Typed => Fact::Typed,
            Said::Compacted => Fact::Compacted,
            Said::TurnStarted => Fact::TurnStarted,
            Said::Taken { delivery } => Fact::Taken { delivery: DeliveryId(delivery) },
            Said::Waiting { what } => Fact::Waiting { what },
            Said::Working => Fact::Working,
            Said::Background => Fact::Background,
            Said::TurnEnded { end, reply } => Fact::TurnEnded { end: turn_end(end), reply },
            Said::Unknown { why } => Fact::Unknown { why },
            Said::CommandStarted { run, command, at } => Fact::CommandStarted {
                run: run.map(RunId),
                command,
                at: at.try_into().unwrap_or_else(|_| jiff::Timestamp::now()),
            },
            Said::CommandEnded { run, end, elapsed, output } => {
                Fact::CommandEnded { run: run.map(RunId), result: super::shell::result(end, elapsed, output) }
            }
            Said::Folder { path } => Fact::Folder { path },
            Said::Spooled { body, .. } => match serde_json::from_value(body.clone()) {
                Ok(claim) => Fact::Spooled { claim },
                Err(_) => self.set_aside(body.to_string().as_bytes()),
            },
            Said::Ended { end, output: text } => {
                let end = match end {
                    End::Died { how } => LaunchEnd::Died { how },
                    End::Stopped => LaunchEnd::Halted,
                    End::Signalled => self.vanished("was ended by a signal to its holder"),
                };
                Fact::Ended { end, output: output(Ok(text)) }
            }
        })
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
