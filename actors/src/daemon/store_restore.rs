//! `store restore`: replaces a damaged store, or its unreadable Teams, from the backups. No daemon runs meanwhile.
//!
//! The new store is built and brought up to date in a draft, which takes the old one's place in one rename. So a restore
//! that is interrupted can be run again, and no daemon ever acts on a backup as it was.

use std::{collections::BTreeMap, fs::File, io, path::PathBuf};

use nightcrew_core::{
    api::{
        Code, Refusal,
        view::{BackupView, RestoredStoreView, RestoredTeamView},
    },
    counted,
    ids::TeamId,
    registry::{SinceBackup, restore_from_backup},
    state::{RowChange, Team, TeamConfig},
};
use nightcrew_schedules::Moment;
use nightcrew_workers::{home::Home, stray_output_cleanup::children};

use super::since_backup::{end_unknown_holders, look};
use crate::{
    capacity::Capacity,
    faults,
    store::{
        Batch, Database, Examination, StoreError, Write, backup_files,
        files::{self, Draft},
    },
    team::batch,
};

pub struct RestoreOrder {
    /// A backup that replaces the store, even a sound one.
    pub from: Option<PathBuf>,
    /// The owner agrees to go on without what no backup has.
    pub confirmed: bool,
}

/// The store that is being built.
struct Restore<'a> {
    home: &'a Home,
    database: Database,
    /// Each Team that comes from a backup, with that backup.
    sources: BTreeMap<TeamId, BackupView>,
    /// How many events the old store had logged, if that is known.
    logged: Option<u64>,
    view: RestoredStoreView,
}

/// The caller holds the daemon's lock.
pub async fn restore_store(home: &Home, order: &RestoreOrder) -> Result<RestoredStoreView, Refusal> {
    let is_whole = match files::verified(home) {
        Ok(_) if order.from.is_some() => false,
        Ok(Some(database)) if !Examination::of(&database)?.faults().is_empty() => true,
        Ok(_) => return Ok(RestoredStoreView::default()),
        Err(StoreError::Damaged(_)) => false,
        Err(newer @ StoreError::Newer(_)) => {
            let reason = format!("The store is not damaged: {newer}.");
            return Err(Code::VersionMismatch.because(reason, "Install the newer nightcrew again."));
        }
        Err(error) => return Err(error.into()),
    };
    let mut view = RestoredStoreView { restored: true, ..RestoredStoreView::default() };
    if !is_whole {
        view.backup = choose_backup(home, order, &mut view.warnings)?;
    }
    let source = if is_whole { Some(home.store()) } else { view.backup.as_ref().map(|backup| backup.path.clone()) };
    let (draft, database) = draft_from(home, source)?;
    let mut restore = Restore { home, database, sources: BTreeMap::new(), logged: files::last_count(home), view };
    restore.replace_unreadable(order)?;
    restore.catch_up().await?;

    let Restore { database, mut view, .. } = restore;
    drop(database);
    faults::point(home, || "store-restored".into());
    view.set_aside = files::copy_aside(home).map_err(StoreError::from)?;
    draft.finish(&home.store()).map_err(StoreError::from)?;
    Ok(view)
}

/// Without a source, the draft is an empty store.
fn draft_from(home: &Home, source: Option<PathBuf>) -> Result<(Draft, Database), StoreError> {
    let mut draft = Draft::of_the_store(home)?;
    let database = match source {
        Some(path) => draft.copy_from(&File::open(path)?).map(|_| Database::open(draft.file()?))?,
        None => Database::create(draft.file()?),
    };
    Ok((draft, database?))
}

/// The newest backup whose file is whole, or `None` if the owner agrees to start without one.
fn choose_backup(home: &Home, order: &RestoreOrder, warnings: &mut Vec<String>) -> Result<Option<BackupView>, Refusal> {
    if let Some(path) = &order.from {
        let unusable = |why: String| {
            let reason = format!("{} cannot be restored: {why}.", path.display());
            Code::BadFile.because(reason, "`nightcrew store check` lists the backups.")
        };
        let events = Examination::of_backup(path).map_err(|error| unusable(error.to_string()))?.events;
        let changed = || jiff::Timestamp::try_from(path.metadata()?.modified()?).map_err(io::Error::other);
        let at = backup_files::from_name(path).map_or_else(changed, |backup| Ok(backup.at));
        let at = at.map_err(|error| unusable(error.to_string()))?;
        return Ok(Some(BackupView { path: path.clone(), at, events, fault: None }));
    }
    for backup in backup_files::list(home) {
        match Examination::of_backup(&backup.path) {
            Ok(_) => return Ok(Some(backup)),
            Err(error) => warnings.push(format!("The backup {} was passed over: {error}.", backup.path.display())),
        }
    }
    require_consent(order, "There is no usable backup, so going on means an empty store, without any of its Teams.")?;
    warnings.push("There was no usable backup, so the store is empty. What has landed is still in git.".into());
    Ok(None)
}

fn require_consent(order: &RestoreOrder, loss: &str) -> Result<(), Refusal> {
    let reason = format!("{loss} Their agents are ended, and their lanes and branches stay.");
    let hint =
        "Confirm with `nightcrew store restore --yes`, or name a copy with `nightcrew store restore --from FILE`.";
    if order.confirmed { Ok(()) } else { Err(Code::NeedsConfirmation.because(reason, hint)) }
}

impl Restore<'_> {
    /// Takes each Team that the draft cannot read from the newest backup that can. The other Teams lose nothing.
    fn replace_unreadable(&mut self, order: &RestoreOrder) -> Result<(), Refusal> {
        let (found, backups) = (Examination::of(&self.database)?, backup_files::list(self.home));
        if let Some(backup) = &self.view.backup {
            self.sources.extend(found.teams.iter().map(|id| (id.clone(), backup.clone())));
            self.view.lost_events = self.logged.map(|logged| logged.saturating_sub(backup.events));
        }
        let newest = self.logged.max(backups.first().map(|backup| backup.events));
        let mut writes = vec![Write::SkipEventsTo(newest.unwrap_or(0))];
        if found.unreadable_history > 0 {
            writes.push(Write::DropUnreadableHistory);
            let rows = counted(found.unreadable_history, "unreadable row");
            self.view.warnings.push(format!("Dropped {rows} of the history."));
        }
        for (id, fault) in &found.unreadable {
            let read = |backup: &BackupView| Database::verified(File::open(&backup.path)?)?.team_with_archives(id);
            match backups.iter().find_map(|backup| Some((backup, read(backup).ok()?))) {
                Some((backup, (team, clock))) => {
                    writes.push(self.replacement(&team, clock)?);
                    self.sources.insert(id.clone(), backup.clone());
                }
                None => {
                    require_consent(order, &format!("{fault}. No backup has it, so going on means dropping it."))?;
                    self.view.warnings.push(format!("{fault}. No backup has it, so it is dropped."));
                    writes.push(Write::Forget(id.clone()));
                }
            }
        }
        Ok(self.database.commit(&writes)?)
    }

    /// Replaces all of the Team's rows. Its events and records stay.
    fn replacement(&self, team: &Team, clock: Moment) -> Result<Write, StoreError> {
        let id = team.config.id.clone();
        let deletions = self.database.row_keys(&id)?.into_iter().map(|key| RowChange { key, value: None });
        let rows = deletions.chain(team.changes_since(None)).collect();
        Ok(Write::Team(Batch { team: id, clock, rows, events: Vec::new(), records: Vec::new(), receipt: None }))
    }

    /// Ends the holders that the draft does not know, and has the core decide about each Team from a backup.
    async fn catch_up(&mut self) -> Result<(), StoreError> {
        let load = |id: TeamId| self.database.team_with_archives(&id).map(|loaded| (id, loaded));
        let teams: BTreeMap<_, _> = self.database.team_ids()?.into_iter().map(load).collect::<Result<_, _>>()?;
        let is_known = |id: &TeamId, nonce: &str| {
            let tabs = teams.get(id).into_iter().flat_map(|(team, _)| team.tabs.current().values());
            tabs.filter_map(|tab| tab.launch.as_ref()).any(|launch| launch.nonce.0 == nonce)
        };
        let ended = end_unknown_holders(self.home, is_known).await?;
        let capacity = Capacity::load(self.home, Default::default(), Default::default());
        let (all, mut writes): (Vec<&Team>, _) = (teams.values().map(|(team, _)| team).collect(), Vec::new());
        let mut found_lanes = Vec::new();
        for (id, (team, clock)) in &teams {
            let Some(backup) = self.sources.get(id) else { continue };
            let events = self.logged.map(|logged| logged.saturating_sub(backup.events));
            let ended_tabs = ended.get(id).copied().unwrap_or(0);
            let since = SinceBackup { ended_tabs, ..look(team, &all, backup.at, events).await };
            let (mut decision, findings) = restore_from_backup(team, &since, capacity.context_for(id, *clock));
            found_lanes.extend(decision.team.tasks.current().values().filter_map(|task| task.lane.clone()));
            writes.push(Write::Team(batch(&mut decision, Some(team), *clock, None)));
            if team.is_open() || !findings.is_empty() {
                self.view.teams.push(RestoredTeamView { name: team.config.name.clone(), as_of: backup.at, findings });
            }
        }
        let orphans: usize = ended.iter().filter(|(id, _)| !teams.contains_key(id)).map(|(_, count)| count).sum();
        if orphans > 0 {
            self.view.warnings.push(format!("Ended {} of Teams that are lost.", counted(orphans, "running tab")));
        }
        self.name_stray_lanes(&all, &found_lanes);
        self.database.commit(&writes)
    }

    /// `found` has the lanes of the Teams from a backup, as they are now.
    fn name_stray_lanes(&mut self, teams: &[&Team], found: &[nightcrew_core::state::Lane]) {
        let has_a_task = |lane: &PathBuf| {
            let mut owners = teams.iter().filter(|team| lane.starts_with(&team.config.folder));
            let is_its = |task: &nightcrew_core::state::Task| {
                lane.ends_with(&task.spec.id.0) || task.lane.as_ref().is_some_and(|own| own.path == *lane)
            };
            owners.any(|team| team.tasks.values().any(is_its)) || found.iter().any(|own| own.path == *lane)
        };
        let folders = children(&self.home.teams()).unwrap_or_default();
        let lanes = folders.iter().flat_map(|folder| children(&folder.join(TeamConfig::LANES)).unwrap_or_default());
        let named =
            |lane: PathBuf| format!("The lane {} belongs to no task now, and is left as it is.", lane.display());
        self.view.warnings.extend(lanes.filter(|lane| !has_a_task(lane)).map(named));
    }
}
