//! Translates the entries of a launch's journal into the core's facts, and sends them to the Team.

use std::{io, sync::Arc};

use nightcrew_core::{
    ids::{DeliveryId, Nonce, RunId, SessionId, TabId},
    input::{Fact, Input, LaunchEnd, Output},
    state::{Dollars, TeamConfig, Tokens, TurnEnd, Used},
};
use nightcrew_workers::{home::Home, journal, protocol, protocol::End};

use crate::{faults, inputs::TeamSender, shutdown};

pub struct FactSender {
    pub(super) home: Home,
    pub(super) config: Arc<TeamConfig>,
    pub(super) team: TeamSender,
    pub(super) tab: TabId,
    pub(super) launch: Nonce,
    /// The offset in the journal up to which facts have been sent.
    pub(super) cursor: u64,
    /// Whether this daemon has seen the holder running. If so, its loss is a death. If not, it went with the machine.
    pub(super) was_seen_alive: bool,
}

impl FactSender {
    /// Returns whether the last entry was the launch's end.
    pub(super) async fn send_entries(&mut self, entries: Vec<(u64, journal::Entry)>) -> bool {
        let mut has_ended = false;
        for (cursor, entry) in entries {
            faults::point(&self.home, || "tab-fact".into());
            has_ended = matches!(entry, Ok(protocol::Fact::Ended { .. }));
            if self.was_seen_alive && matches!(entry, Ok(protocol::Fact::Ended { end: End::Signalled, .. })) {
                shutdown::wait_out(&self.config.environment).await;
            }
            // A spooled report may also have reached the daemon directly. It has the same id both ways, and so acts
            // once.
            let request = if let Ok(protocol::Fact::Spooled { id, .. }) = &entry { Some(id.clone()) } else { None };
            self.cursor = cursor;
            if let Some(fact) = entry.map_or_else(|line| Some(self.set_aside(&line)), |fact| self.translated(fact)) {
                self.send(request, fact).await;
            }
        }
        has_ended
    }

    /// Reports the half-written last line of a holder that is gone.
    pub(super) async fn send_torn_line(&mut self, line: &[u8]) {
        self.cursor += line.len() as u64;
        self.send(None, self.set_aside(line)).await;
    }

    /// Reports an end that is not in the journal. The cursor still moves on, or the Team would drop the fact as a
    /// repeat.
    pub(super) async fn send_end_without_holder(&mut self, end: LaunchEnd) {
        self.cursor += 1;
        self.send(None, Fact::Ended { end, output: Output::Unreadable("its holder is gone".into()) }).await;
    }

    async fn send(&self, request: Option<String>, fact: Fact) {
        self.team
            .send(request, Input::Fact { tab: self.tab, launch: self.launch.clone(), cursor: self.cursor, fact })
            .await;
    }

    /// Saves a line that cannot be read in a file, for a person to look at, and returns the fact that says so.
    fn set_aside(&self, line: &[u8]) -> Fact {
        let kept = self.home.set_aside(&format!("{}-{}", self.launch, self.cursor), line);
        Fact::Torn { kept: kept.map_or_else(|error| format!("no file ({error})"), |path| path.display().to_string()) }
    }

    /// How a launch ended whose holder was killed.
    pub(super) fn killed_end(&self, how: &str) -> LaunchEnd {
        if self.was_seen_alive { LaunchEnd::Died { how: how.into() } } else { LaunchEnd::Halted }
    }

    /// Returns `None` for what the core need not know.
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
            Said::CommandEnded { run, end, elapsed, output, selected_no_test } => Fact::CommandEnded {
                run: run.map(RunId),
                result: super::shell::run_result(end, elapsed, output, selected_no_test),
            },
            Said::Folder { path } => Fact::Folder { path },
            Said::Spooled { body, .. } => match serde_json::from_value(body.clone()) {
                Ok(claim) => Fact::Spooled { claim },
                Err(_) => self.set_aside(body.to_string().as_bytes()),
            },
            Said::Ended { end, output: text } => {
                let end = match end {
                    End::Died { how } => LaunchEnd::Died { how },
                    End::Stopped => LaunchEnd::Halted,
                    End::Signalled => self.killed_end("was ended by a signal to its holder"),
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
        protocol::TurnEnd::Unavailable => TurnEnd::Unavailable,
        protocol::TurnEnd::Denied => TurnEnd::Denied,
        protocol::TurnEnd::Interrupted => TurnEnd::Interrupted,
    }
}

pub(super) fn output(text: io::Result<String>) -> Output {
    match text {
        Ok(text) if text.is_empty() => Output::Empty,
        Ok(text) => Output::Text(text),
        Err(error) => Output::Unreadable(error.to_string()),
    }
}
