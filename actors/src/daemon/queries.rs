//! Answers the requests that read one Team, from its committed state and the store's records.

use nightcrew_core::{
    api::{
        Call, Code, Query, Refusal,
        view::{DiffView, GoView},
    },
    authorize, limits, require_open,
    state::{Record, RoundRecord, RunRecord, Team, Turn},
    views::{self, DiffRange},
};
use nightcrew_workers::{git::LaneHistory, holder_client, secrets};
use serde::{Serialize, de::DeserializeOwned};

use super::{Answer, Daemon, Origin, text};
use crate::checkouts::git_for;

impl Daemon {
    pub(super) async fn query(&self, origin: &Origin, call: &Call, request: &Query) -> Answer {
        let (team, _) = &self.snapshots(origin, call).await?.remove(0);
        let caller = &origin.toward(Some(&team.config.id));
        authorize(team, caller, request.kind())?;
        // A closed Team's plan is still the owner's to read, and to give to another Team.
        if !matches!(request, Query::PlanShow | Query::PlanExport | Query::TaskShow { .. } | Query::TaskDiff { .. })
            || !matches!(origin, Origin::Owner)
        {
            require_open(team)?;
        }
        match request {
            Query::Standing => self.show(team, |team| views::standing(team, caller)).await,
            Query::ConfigShow => text(views::config(team)),
            Query::PlanShow => self.show(team, |team| Ok(views::plan(team))).await,
            Query::PlanExport => self.show(team, |team| Ok(views::plan_file(team))).await,
            Query::TaskShow { id } => self.show(team, |team| views::task_detail(team, id)).await,
            Query::TaskDiff { id } => {
                let range = self.store.with_archives(team, |team| views::diff_range(team, id)).await??;
                diff(team, range, self.store.with_archives(team, |team| views::read_first(team, id)).await??).await
            }
            Query::TabShow { tab } => self.show(team, |team| Ok(views::tab(team, team.tab_named(tab)?))).await,
            Query::ChecklistShow { of } => {
                self.show(team, |team| nightcrew_core::checklist(team, caller, of.as_deref())).await
            }
            Query::GoalShow { tab } => {
                self.show(team, |team| views::goal_view(team, views::steerable_agent(team, tab)?)).await
            }
            Query::NextShow { tab } => {
                self.show(team, |team| Ok(views::suggestion(team, views::steerable_agent(team, tab)?))).await
            }
            Query::GoList => text(team.gos.values().map(GoView::from).collect::<Vec<_>>()),
            &Query::CuratorRounds { last } => {
                let past = self.last_records::<RoundRecord>(team, Record::ROUNDS.into(), last).await?;
                text(
                    past.into_iter()
                        .chain(team.curator.round.iter().map(|round| round.record.clone()))
                        .collect::<Vec<_>>(),
                )
            }
            Query::BlueprintHistory { name, last } => {
                let blueprint = team.blueprint_named(name)?;
                let running = self.store.with_archives(team, |team| views::run_so_far(team, blueprint)).await?;
                let mut runs = self.last_records::<RunRecord>(team, Record::runs_of(name), *last).await?;
                // The run may have ended since the snapshot, and then is among the records already.
                runs.extend(running.filter(|running| runs.iter().all(|run| run.number != running.number)));
                text(&runs[runs.len().saturating_sub(limits::TURNS.min(*last))..])
            }
            Query::TabScreen { tab, lines } => {
                let launch = self
                    .store
                    .with_archives(team, |team| team.tab_named(tab).map(|tab| tab.last_launch.clone()))
                    .await??;
                let (folder, lines) = (launch.map(|launch| self.home.launch(&launch.0)), *lines);
                let screen =
                    crate::blocking::off_thread(move || holder_client::read_screen(&folder?, lines).ok()).await;
                text(screen.map(|screen| team.config.redacted(&screen, secrets::redact)))
            }
            Query::TabTurns { tab, last } => {
                let id = self.store.with_archives(team, |team| team.tab_named(tab).map(|tab| tab.id)).await??;
                text(self.last_records::<Turn>(team, Record::turns_of(id), *last).await?)
            }
        }
    }

    /// For a view that may need the Team's archives.
    async fn show<T: Serialize>(&self, team: &Team, view: impl Fn(&Team) -> Result<T, Refusal>) -> Answer {
        text(self.store.with_archives(team, view).await??)
    }

    async fn last_records<T: DeserializeOwned + Send + 'static>(
        &self,
        team: &Team,
        shelf: String,
        count: usize,
    ) -> Result<Vec<T>, Refusal> {
        let (id, count) = (team.config.id.clone(), count.min(limits::TURNS));
        Ok(self.store.read(move |database| database.records(&id, &shelf, count)).await?)
    }
}

async fn diff(team: &Team, DiffRange { mut from, to, lane, destination }: DiffRange, first: Vec<String>) -> Answer {
    let git = git_for(&team.config);
    let failed =
        |error| Code::GitFailed.because(format!("{error}"), "See whether the lane is ready: `nightcrew lane list`.");
    // Commits that were taken off the destination are not the lane's, and will not land.
    if let Some(lane) = &lane {
        let history = LaneHistory {
            path: &lane.path,
            branch: &lane.branch,
            destination: &destination,
            base: lane.base.as_deref(),
        };
        from = git.fork_of(&history, &to).await.map_err(failed)?.unwrap_or(from);
    }
    let mut diff = git.reading_at_most(limits::FILE).diff(&from, &to, &first).await.map_err(failed)?;
    let cut = diff.len() > limits::FILE;
    diff.truncate(diff.floor_char_boundary(limits::FILE));
    text(DiffView { from, to, diff, cut })
}
