//! When a gate may run. All Teams take turns, because they share the machine's ports and processors.

use std::{pin::pin, sync::Arc, thread, time::Duration};

use nightcrew_workers::git::{Report, Result};
use tokio::{
    sync::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard, watch},
    time::timeout,
};

use super::{runner::EffectRunner, stage_tests::RedDestination};

/// The default of `max_gates` on a machine with fewer processors. Many gates mostly wait, and some hang.
const LEAST_DEFAULT: usize = 4;
/// A shorter wait is not worth a write to the store.
const TOLD_AFTER: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct GateLocks {
    machine: Arc<Machine>,
    /// Held while a Team uses its comparison checkout, in which a red command is tried on other commits.
    pub(super) comparison: Arc<Mutex<()>>,
    /// Held while a Team uses the checkout in which it gathers evidence.
    pub(super) proof: Arc<Mutex<()>>,
    /// What the halving of the Team's present wave has found out about its destination.
    pub(super) red_destination: Arc<Mutex<Option<RedDestination>>>,
}

#[derive(Default)]
struct Machine {
    /// A gate's first run takes this for reading. The second run of a red gate takes it for writing, and so runs alone.
    gates: RwLock<()>,
    first_runs: watch::Sender<usize>,
    /// Held by the gate that is next, so that gates start in the order in which they came.
    line: Mutex<()>,
}

pub(super) enum Turn<'a> {
    Alone { _gates: RwLockWriteGuard<'a, ()> },
    Shared { _gates: RwLockReadGuard<'a, ()>, _counted: Counted<'a> },
}

pub(super) struct Counted<'a>(&'a watch::Sender<usize>);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

impl GateLocks {
    pub fn for_a_new_team(&self) -> Self {
        Self { machine: self.machine.clone(), ..Self::default() }
    }
}

impl Machine {
    async fn turn(&self, is_alone: bool, most: usize) -> Turn<'_> {
        if is_alone {
            return Turn::Alone { _gates: self.gates.write().await };
        }
        let _next = self.line.lock().await;
        drop(self.first_runs.subscribe().wait_for(|count| *count < most).await);
        self.first_runs.send_modify(|count| *count += 1);
        Turn::Shared { _counted: Counted(&self.first_runs), _gates: self.gates.read().await }
    }
}

impl EffectRunner {
    /// The wait does not count against the gate's time limit.
    pub(super) async fn gate_turn(&self, is_alone: bool) -> Result<Turn<'_>> {
        let by_processors = || thread::available_parallelism().map_or(1, usize::from).max(LEAST_DEFAULT);
        let most = self.config.settings.max_gates.unwrap_or_else(by_processors);
        let mut turn = pin!(self.unless_cancelled(async { Ok(self.locks.machine.turn(is_alone, most).await) }));
        if let Ok(turn) = timeout(TOLD_AFTER, &mut turn).await {
            return turn;
        }
        self.git.report(Report::WaitsForGates(true));
        let turn = turn.await;
        self.git.report(Report::WaitsForGates(false));
        turn
    }
}
