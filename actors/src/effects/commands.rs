//! Runs `setup` and gates in a Team's checkouts. A red gate is run a second time, alone, before it counts.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use nightcrew_core::state::Check;
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::{Checkout, Limit, Setup, Usage},
    command_verdict::{Purpose, Symptom, Tally, Verdict},
    evidence::Trial,
    git::{INCLUDE_FILE, Leftovers, PushGuard, Result, command_log_of},
};

use super::runner::EffectRunner;
use crate::checkouts::checkout_at;

/// The gate name under which a task's checks list a failed `setup`, or a link that it left into canonical.
const SETUP_GATE: &str = "setup";
/// How long a gate's second run waits for a port that is in use. Agents run their own tests without taking the locks.
const PORT_WAIT: Duration = Duration::from_secs(15);

/// A check, with what its output says about the cause.
pub(super) struct GateResult {
    pub check: Check,
    pub symptom: Option<Symptom>,
    pub tally: Option<Tally>,
    pub selected_no_test: bool,
}

impl GateResult {
    pub fn of_trial(gate: &str, item: &str, Trial { ok, note, tally, selected_no_test, .. }: Trial) -> Self {
        Self { check: Check::new(gate, item, ok, note), symptom: None, tally, selected_no_test }
    }

    fn of(gate: &str, item: &str, Verdict { ok, note, symptom, tally, selected_no_test }: Verdict) -> Self {
        Self { check: Check::new(gate, item, ok, note), symptom, tally, selected_no_test }
    }
}

fn limit(time: Wait, setting: &str) -> Limit {
    Limit { time: time.into(), name: format!("{time} ({setting})") }
}

impl EffectRunner {
    pub(super) fn checkout(&self, folder: &Path) -> Checkout {
        checkout_at(&self.home, &self.config, folder)
    }

    pub(super) fn setup(&self) -> Setup {
        let settings = &self.config.settings;
        Setup {
            command: settings.setup.clone(),
            inputs: settings.setup_inputs.clone(),
            limit: limit(settings.timeouts.setup, "timeouts.setup"),
            included: self.config.place.repository.join(INCLUDE_FILE),
        }
    }

    /// Sets the checkout up if it needs that, and returns the failure if there is one.
    pub(super) async fn set_up(&self, folder: &Path, usage: Usage) -> Result<Option<GateResult>> {
        let setup = self.setup();
        let verdict = match self.elsewhere(folder).await {
            Some(lane) => self.set_up_there(lane, usage).await?,
            None => self.checkout(folder).set_up(&self.git, &setup, usage, self.cancelled.clone()).await?,
        };
        Ok((!verdict.ok).then(|| {
            GateResult::of(
                SETUP_GATE,
                setup.command.as_deref().unwrap_or(if setup.included.exists() { INCLUDE_FILE } else { "git checkout" }),
                verdict,
            )
        }))
    }

    /// Sets the checkout up, and makes sure that a test there would run its own code. Returns the failure if there is
    /// one.
    pub(super) async fn make_ready(&self, folder: &Path, usage: Usage) -> Result<Option<GateResult>> {
        if let Some(failed) = self.set_up(folder, usage).await? {
            return Ok(Some(failed));
        }
        if self.elsewhere(folder).await.is_some() {
            return Ok(None);
        }
        if let Some([one, other]) = self.git.names_in_two_cases(folder).await? {
            let note = format!("this file system cannot tell {one} from {other}; keep one of them, or rename it");
            return Ok(Some(GateResult::of(
                SETUP_GATE,
                "no two files differ only in letter case",
                Verdict::failed(note),
            )));
        }
        Ok(self.checkout(folder).find_leak().await?.map(|leak| {
            let note = format!("{leak}, so a test here would run the owner's code, and not the lane's");
            GateResult::of(SETUP_GATE, "nothing leads back into canonical", Verdict::failed(note))
        }))
    }

    /// A test is an agent's code, so it may not push either. The owner's own gates may be meant to.
    async fn guarded(&self, checkout: Checkout, command: &str) -> Checkout {
        let (settings, guard) = (&self.config.settings, PushGuard(self.config.folder.clone()));
        let is_the_owners = settings.gates.values().chain(&settings.release_gate).any(|own| own == command);
        if is_the_owners || !self.git.put_up(&guard).await.unwrap_or(false) {
            return checkout;
        }
        checkout.with_variable(PushGuard::VARIABLE, guard.parameters(self.config.environment.get(PushGuard::VARIABLE)))
    }

    pub(super) async fn run_command(&self, folder: &Path, command: &str) -> Verdict {
        if let Some(lane) = self.elsewhere(folder).await {
            return self.run_gate_there(lane, command, false).await;
        }
        let limit = limit(self.config.settings.timeouts.gate, "timeouts.gate");
        // A test may use `git stash` too. A failure of the guard says nothing about the test.
        let has_a_stash =
            folder != self.config.canonical() && self.git.guard_stash_from_gate(folder).await.unwrap_or(false);
        let checkout = self.guarded(self.checkout(folder), command).await;
        if !has_a_stash {
            return checkout.run(command, Purpose::Check, &limit, self.cancelled.clone()).await;
        }
        let checkout = checkout.with_variable("GIT_TRACE2", command_log_of(folder).display().to_string());
        let verdict = checkout.run(command, Purpose::Check, &limit, self.cancelled.clone()).await;
        let _ = self.git.guard_stash_from_gate(folder).await;
        verdict
    }

    /// Runs the command and then undoes its changes, so that the next one tests the same files. Canonical's files may
    /// be the owner's, so there the changes are only recorded.
    ///
    /// The lock on the gates is held only while the command runs, so that a git filter which hangs does not stop other
    /// Teams' gates.
    async fn run_and_undo(&self, folder: &Path, command: &str, is_alone: bool) -> Verdict {
        let leftovers = if folder == self.config.canonical() { Leftovers::Stay } else { Leftovers::Go };
        let running = async {
            self.git.begin_host_command(folder, leftovers).await?;
            let verdict = match self.elsewhere(folder).await {
                Some(lane) => self.run_gate_there(lane, command, is_alone).await,
                None => match self.gate_turn(is_alone).await {
                    Ok(_turn) => self.run_command(folder, command).await,
                    Err(cancelled) => Verdict::failed(cancelled.0),
                },
            };
            self.git.end_host_command(folder).await.map(|()| verdict)
        };
        running.await.unwrap_or_else(|error| {
            self.git.note_if_a_write_failed(&error.0);
            Verdict::failed(format!("git cannot read the checkout around it: {error}"))
        })
    }

    pub(super) async fn gate_once(&self, folder: &Path, gate: &str, command: &str) -> GateResult {
        GateResult::of(gate, command, self.run_and_undo(folder, command, false).await)
    }

    /// Runs a gate. If it is red, it may have collided with another, and is run once more, alone.
    pub(super) async fn gate(&self, folder: &Path, gate: &str, command: &str) -> GateResult {
        let first = self.gate_once(folder, gate, command).await;
        self.again_if_red(folder, first).await
    }

    /// Like `gate`, for the stage or the comparison checkout. The checkout is set up anew for the second run, so that
    /// the first run's output cannot affect it.
    pub(super) async fn scratch_gate(&self, folder: &Path, gate: &str, command: &str) -> Result<GateResult> {
        let first = self.gate_once(folder, gate, command).await;
        if !first.check.ok && !self.is_cancelled() {
            self.checkout(folder).remove_output(&self.git).await?;
            if self.make_ready(folder, Usage::Scratch).await?.is_some() {
                return Ok(first);
            }
        }
        Ok(self.again_if_red(folder, first).await)
    }

    pub(super) async fn again_if_red(&self, folder: &Path, first: GateResult) -> GateResult {
        if first.check.ok || self.is_cancelled() {
            return first;
        }
        let (gate, command) = (&first.check.gate, &first.check.item);
        let run_alone = || self.run_and_undo(folder, command, true);
        let mut verdict = run_alone().await;
        let began = Instant::now();
        while verdict.symptom == Some(Symptom::PortInUse) && began.elapsed() < PORT_WAIT && !self.is_cancelled() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            verdict = run_alone().await;
        }
        let mut second = GateResult::of(gate, command, verdict);
        if second.check.ok {
            second.check.flaky = true;
            second.check.note =
                format!("It {} when it was run again, alone. Before, {}", second.check.note, first.check.note);
        }
        second
    }
}
