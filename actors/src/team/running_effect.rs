//! The switches by which a Team steers an effect that is under way, and the news that comes back from it.

use std::{pin::pin, time::Duration};

use nightcrew_core::{
    ids::{EffectId, TeamId},
    input::{GitReport, Input},
    state::{Effect, Pending, Team},
};
use nightcrew_workers::git::Report;
use tokio::sync::{mpsc::UnboundedReceiver, watch};

use crate::{directory::TeamDirectory, inputs::TeamSender};

#[derive(Default)]
pub(super) struct RunningEffect {
    pub cancel: watch::Sender<bool>,
    /// Cuts its git commands short.
    pub hurry: watch::Sender<bool>,
}

impl RunningEffect {
    pub fn follow(&self, team: &Team, pending: &Pending) {
        self.cancel.send_replace(pending.abandoned);
        self.hurry.send_replace(team.hurries(pending));
    }
}

/// Runs `work`, and passes its git's reports to the Team, all of them before this returns.
pub(super) async fn passing_on_reports<T>(
    work: impl Future<Output = T>,
    reports: &mut UnboundedReceiver<Report>,
    effect: EffectId,
    team: &TeamSender,
) -> T {
    let pass_on = async |report: Report| {
        let report = match report {
            Report::Slow { command, left } => GitReport::Slow { command, left },
            Report::NoLongerSlow => GitReport::NoLongerSlow,
            Report::Repair(text) => GitReport::Repair(text),
            Report::WaitsForGates(waits) => GitReport::WaitsForGates(waits),
        };
        team.send(None, Input::Git { effect, report }).await;
    };
    let mut work = pin!(work);
    let result = loop {
        tokio::select! {
            result = &mut work => break result,
            Some(report) = reports.recv() => pass_on(report).await,
        }
    };
    while let Ok(report) = reports.try_recv() {
        pass_on(report).await;
    }
    result
}

/// A survey starts several processes, which on a small machine would double the time that a message takes to reach its
/// agent. So one that compares with an earlier reading waits a moment. The first reading cannot wait, since it has to
/// come before the agent's writes.
pub(super) async fn let_messages_go_first(effect: &Effect, directory: &TeamDirectory, id: &TeamId) {
    const LONGEST_WAIT: Duration = Duration::from_millis(10);
    if !matches!(effect, Effect::Survey { since: Some(_), .. }) {
        return;
    }
    let is_delivering = || directory.get(id).is_some_and(|team| team.open_tabs().any(|tab| tab.delivery.is_some()));
    let mut changes = directory.subscribe();
    let delivered = async { while is_delivering() && changes.changed().await.is_ok() {} };
    let _ = tokio::time::timeout(LONGEST_WAIT, delivered).await;
}
