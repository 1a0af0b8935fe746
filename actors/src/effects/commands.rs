//! Running `setup` and gates in a Team's checkouts.

use std::{
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use nightcrew_core::state::{Charter, Check};
use nightcrew_schedules::Wait;
use nightcrew_workers::{
    checkout::{Checkout, Limit, Setup, Usage},
    gates::{Purpose, Symptom, Verdict},
    git::{INCLUDE_FILE, Leftovers, Result},
    home::Home,
};
use tokio::sync::{Mutex, RwLock};

use super::Workshop;

/// Names a failure of `setup` among a task's checks, or something that it left which leads back into canonical.
const SETUP_GATE: &str = "setup";
/// An agent runs its own tests outside the locks. A port that it holds is waited for this long.
const PORT_PATIENCE: Duration = Duration::from_secs(15);

/// Shared by all Teams, since ports and processors are.
#[derive(Clone, Default)]
pub struct Locks {
    /// Gates hold it side by side. A second run of a red gate holds it alone.
    gates: Arc<RwLock<()>>,
    /// For the Teams' comparison checkouts, of which each Team has one.
    pub(super) comparison: Arc<Mutex<()>>,
}

/// A check, with what its output says about the cause.
pub(super) struct GateResult {
    pub check: Check,
    pub symptom: Option<Symptom>,
}

impl GateResult {
    fn of(gate: &str, item: &str, Verdict { ok, note, symptom }: Verdict) -> Self {
        Self { check: Check::new(gate, item, ok, note), symptom }
    }
}

/// The Team's checkout that holds `folder`. Any folder outside its own checkouts is treated as the owner's.
pub fn checkout_at(home: &Home, charter: &Charter, folder: &Path) -> Checkout {
    let holds = |top: &&Path| [Some(charter.lanes().as_path()), Some(&charter.folder)].contains(&top.parent());
    let path = folder.ancestors().find(holds).unwrap_or(&charter.place.repository);
    let owners = vec![charter.place.repository.clone(), charter.canonical()];
    let path = if folder == charter.canonical() { folder } else { path };
    Checkout::new(home, path, owners, Arc::new(charter.environment.clone())).with_path(&charter.settings.path)
}

fn limit(time: Wait, setting: &str) -> Limit {
    Limit { time: time.into(), name: format!("{time} ({setting})") }
}

impl Workshop {
    pub(super) fn checkout(&self, folder: &Path) -> Checkout {
        checkout_at(&self.home, &self.charter, folder)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    pub(super) fn setup(&self) -> Setup {
        let settings = &self.charter.settings;
        Setup {
            command: settings.setup.clone(),
            inputs: settings.setup_inputs.clone(),
            limit: limit(settings.timeouts.setup, "timeouts.setup"),
            included: self.charter.place.repository.join(INCLUDE_FILE),
        }
    }

    /// Sets the checkout up if it needs that, and returns the failure if there is one.
    pub(super) async fn set_up(&self, folder: &Path, usage: Usage) -> Result<Option<GateResult>> {
        let setup = self.setup();
        let verdict = self.checkout(folder).set_up(&self.git, &setup, usage, self.cancelled.clone()).await?;
        Ok((!verdict.ok).then(|| GateResult::of(SETUP_GATE, setup.command.as_deref().unwrap_or(INCLUDE_FILE), verdict)))
    }

    /// Also makes sure that a test in the checkout would test that checkout.
    pub(super) async fn make_ready(&self, folder: &Path, usage: Usage) -> Result<Option<GateResult>> {
        if let Some(failed) = self.set_up(folder, usage).await? {
            return Ok(Some(failed));
        }
        Ok(self.checkout(folder).find_leak().await?.map(|leak| {
            let note = format!("{leak}, so a test here would run the owner's code, and not the lane's");
            GateResult::of(SETUP_GATE, "nothing leads back into canonical", Verdict::failed(note))
        }))
    }

    pub(super) async fn run_command(&self, folder: &Path, command: &str) -> Verdict {
        let limit = limit(self.charter.settings.timeouts.gate, "timeouts.gate");
        self.checkout(folder).run(command, Purpose::Check, &limit, self.cancelled.clone()).await
    }

    /// Takes back what the command has changed, so that the next one tests the same files. Canonical's files may be the
    /// owner's, so there the changes are only noted.
    async fn run_and_tidy(&self, folder: &Path, command: &str) -> Verdict {
        let leftovers = if folder == self.charter.canonical() { Leftovers::Stay } else { Leftovers::Go };
        let running = async {
            self.git.begin_host_command(folder, leftovers).await?;
            let verdict = self.run_command(folder, command).await;
            self.git.end_host_command(folder).await.map(|()| verdict)
        };
        running
            .await
            .unwrap_or_else(|error| Verdict::failed(format!("git cannot read the checkout around it: {error}")))
    }

    pub(super) async fn gate_once(&self, folder: &Path, gate: &str, command: &str) -> GateResult {
        let _beside_others = self.unless_cancelled(async { Ok(self.locks.gates.read().await) }).await;
        GateResult::of(gate, command, self.run_and_tidy(folder, command).await)
    }

    /// A red gate may have collided with another, so it is run once more, alone.
    pub(super) async fn gate(&self, folder: &Path, gate: &str, command: &str) -> GateResult {
        let first = self.gate_once(folder, gate, command).await;
        self.again_if_red(folder, first).await
    }

    /// As `gate`, in one of the host's scratch checkouts. That is set up anew for the second run, which so gets neither
    /// help nor harm from what ran before.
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

    async fn again_if_red(&self, folder: &Path, first: GateResult) -> GateResult {
        if first.check.ok || self.is_cancelled() {
            return first;
        }
        let (gate, command) = (&first.check.gate, &first.check.item);
        let Ok(_alone) = self.unless_cancelled(async { Ok(self.locks.gates.write().await) }).await else {
            return first;
        };
        let (began, mut verdict) = (Instant::now(), self.run_and_tidy(folder, command).await);
        while verdict.symptom == Some(Symptom::PortInUse) && began.elapsed() < PORT_PATIENCE && !self.is_cancelled() {
            tokio::time::sleep(Duration::from_secs(1)).await;
            verdict = self.run_and_tidy(folder, command).await;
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
