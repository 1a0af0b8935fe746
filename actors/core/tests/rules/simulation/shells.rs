//! Simulates the use of shells and crons, and a holder that runs their commands.

use nightcrew_core::{
    api::{Caller, CronRequest, ShellRequest},
    ids::{Nonce, RunId},
    input::Fact,
    state::{RunOutcome, RunResult},
};
use serde_json::json;

use super::world::World;
use crate::bench::open_shell;

impl World {
    /// The owner or an agent does something with the shell `name`, which may not exist.
    pub fn use_shell(&mut self, caller: Caller, name: &str) {
        let (name, is_owner) = (name.to_owned(), caller == Caller::Owner);
        let _ = self.ask(caller.clone(), open_shell(&name));
        let request = match self.dice.below(10) {
            0 => ShellRequest::ShellClose { name }.into(),
            1 => ShellRequest::ShellTimeout { name, bound: None }.into(),
            2 => ShellRequest::ShellRerun { name }.into(),
            3 if is_owner => crate::crons::add("poke", "@hourly", "UTC", "once", "orchestrator"),
            5 if is_owner => CronRequest::CronRun { name: self.dice.pick(&["poke", "job"]).unwrap().into() }.into(),
            4 if is_owner => {
                let action = json!({"run": {"command": "check", "program": "bash"}});
                CronRequest::CronAdd(
                    serde_json::from_value(
                        json!({"name": "job", "line": "@hourly", "zone": "UTC", "missed": "once", "action": action}),
                    )
                    .unwrap(),
                )
                .into()
            }
            5 => ShellRequest::ShellRun { name, command: "serve".into(), health: Some("check".into()), wait: false }
                .into(),
            _ => {
                let command = self.ledger.next_command();
                ShellRequest::ShellRun { name, command, health: None, wait: false }.into()
            }
        };
        let _ = self.ask(caller, request);
    }

    /// Starts the run that the shell was given, or ends the one that it has started. A server keeps running.
    pub fn run_command(&mut self, nonce: &Nonce) {
        let outcome = self.dice.pick(&[RunOutcome::Succeeded, RunOutcome::Failed, RunOutcome::TimedOut]).unwrap();
        let holder = self.holders.get_mut(nonce).unwrap();
        let (run, command): (RunId, String) = holder.given.take().unwrap();
        if holder.last_run < Some(run) {
            self.ledger.runs(run);
            holder.journal.push(Fact::CommandStarted {
                run: Some(run),
                command: command.clone(),
                at: jiff::Timestamp::UNIX_EPOCH,
            });
            (holder.last_run, holder.given) = (Some(run), (command != "serve").then_some((run, command)));
        } else {
            let result = RunResult {
                outcome,
                exit_code: Some(0),
                elapsed_ms: 1,
                deadline: None,
                output: String::new(),
                selected_no_test: false,
            };
            holder.journal.push(Fact::CommandEnded { run: Some(run), result });
        }
    }
}
