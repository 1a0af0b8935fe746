//! The switches by which a Team steers an effect that is under way, and the news that comes back from it.

use std::pin::pin;

use nightcrew_core::{
    ids::EffectId,
    input::{GitReport, Input},
    state::{Pending, Team},
};
use nightcrew_workers::git::Report;
use tokio::sync::{mpsc::UnboundedReceiver, watch};

use crate::inputs::TeamSender;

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
