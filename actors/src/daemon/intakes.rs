//! Runs the intakes. Each has a loop of its own, which reads the forge and hands what it finds to the Root.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use jiff::Timestamp;
use nightcrew_core::{
    api::Code,
    refusal_comment,
    registry::{self, IntakeNews},
    state::{Comment, ForgeFailure, Intake, IssueState, TeamConfig},
};
use tokio::task::JoinHandle;

use super::Daemon;
use crate::{
    checkouts::workplace_of,
    faults,
    forge::Session,
    root::{RegistryChange, WriteRegistry},
};

impl Daemon {
    /// Keeps one loop running for each intake. An intake that is added again starts over, with a reading at once.
    pub(super) async fn run_intakes(self) {
        let (mut changes, mut loops) = (self.registry.clone(), BTreeMap::<String, (Timestamp, JoinHandle<()>)>::new());
        loop {
            let stored = changes.borrow_and_update().clone();
            let is_outdated = |key: &String, (added_at, _): &mut (Timestamp, _)| {
                stored.intakes.get(key).is_none_or(|now| now.added_at != *added_at)
            };
            loops.extract_if(.., is_outdated).for_each(|(_, (_, task))| task.abort());
            for (key, intake) in stored.intakes.iter() {
                loops
                    .entry(key.clone())
                    .or_insert_with(|| (intake.added_at, actix::spawn(self.clone().follow_intake(key.clone()))));
            }
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    fn intake(&self, key: &String) -> Option<Intake> {
        self.registry().intakes.get(key).cloned()
    }

    pub(super) fn config_of(&self, Intake { order, .. }: &Intake) -> TeamConfig {
        self.config_without_a_team(&order.place, &order.settings, &order.sources, &order.environment)
    }

    async fn follow_intake(self, key: String) {
        // The forge may have asked the last daemon for a pause.
        if let Some(wait) = self.intake(&key).and_then(|intake| intake.trouble?.asked_wait()) {
            tokio::time::sleep(wait.into()).await;
        }
        while let Some(intake) = self.intake(&key) {
            let crashed =
                ForgeFailure::Refused("The daemon hits a bug. `nightcrew daemon status` names the log.".into());
            let news =
                match AssertUnwindSafe(self.serve_intake(&key, &intake)).catch_unwind().await.unwrap_or(Err(crashed)) {
                    Ok(()) => IntakeNews::Served,
                    Err(failure) => IntakeNews::Failed(failure),
                };
            let _ = self.change_intake(RegistryChange::UpdateIntake(key.clone(), news)).await;
            let Some(intake) = self.intake(&key) else { return };

            let poll = intake.order.settings.forge.poll;
            tokio::time::sleep(intake.trouble.map_or(poll, |trouble| trouble.wait(poll)).into()).await;
        }
    }

    async fn serve_intake(&self, key: &String, intake: &Intake) -> Result<(), ForgeFailure> {
        if self.registry().workspace_of(&intake.order.place).is_none() {
            return Ok(());
        }
        let session = Session::new(&self.forges, intake.forge.clone(), workplace_of(&self.config_of(intake)));
        let known = intake.issues.iter().map(|(number, issue)| (*number, issue.labelling.event)).collect();
        let sighted = session.labelled(intake.order.label.clone(), known).await?;
        self.change_intake(RegistryChange::UpdateIntake(key.clone(), IntakeNews::Read(sighted))).await?;

        while self.has_next_issue(key) {
            let tip = session.base_tip().await?;
            self.change_intake(RegistryChange::TakeIssue { key: key.clone(), tip }).await?;
            faults::point(&self.home, || "intake-took".into());
            self.backups.hurry().await;
        }
        for (number, issue) in self.intake(key).map(|intake| intake.issues).unwrap_or_default() {
            if let IssueState::Refused { reason, is_told: false } = issue.state {
                session
                    .post(Comment {
                        key: Comment::STATUS.into(),
                        on: number,
                        thread: None,
                        text: refusal_comment(&reason),
                    })
                    .await?;
                self.change_intake(RegistryChange::UpdateIntake(key.clone(), IntakeNews::Told(number))).await?;
            }
        }
        Ok(())
    }

    fn has_next_issue(&self, key: &String) -> bool {
        let (stored, all) = (self.registry(), self.directory.all());
        let all: Vec<_> = all.iter().map(Arc::as_ref).collect();
        stored
            .intakes
            .get(key)
            .and_then(|intake| registry::next_issue(&stored, intake, &all, Timestamp::now()))
            .is_some()
    }

    async fn change_intake(&self, change: RegistryChange) -> Result<(), ForgeFailure> {
        let reply = self.root.send(WriteRegistry { request: None, change }).await.map_err(super::restarted).flatten();
        reply.map(drop).map_err(|refusal| match refusal.code {
            Code::AtCapacity | Code::StoreFailed => ForgeFailure::Unavailable { reason: refusal.message, wait: None },
            _ => ForgeFailure::Refused(format!("{} {}", refusal.message, refusal.hint)),
        })
    }
}
