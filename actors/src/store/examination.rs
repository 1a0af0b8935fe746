//! Reads every row of a store whose file is whole, to find those that make no sense.

use std::{collections::BTreeMap, fs::File, path::Path};

use nightcrew_core::{api::view::StoreView, counted, ids::TeamId, state::Team};
use nightcrew_workers::home::Home;

use super::{
    backup_files,
    database::{Database, Result},
    files,
};

pub struct Examination {
    pub teams: Vec<TeamId>,
    /// The Teams that cannot be read, each with a sentence that says why.
    pub unreadable: BTreeMap<TeamId, String>,
    /// How many events and records cannot be read.
    pub unreadable_history: usize,
    pub events: u64,
}

impl Examination {
    pub fn of(database: &Database) -> Result<Self> {
        database.registry()?;
        let teams = database.team_ids()?;
        let fault_of = |id: &TeamId| {
            let error = database.check_team(id).err()?;
            let name = database.rows(id).ok().and_then(|rows| Team::name_in(&rows)).unwrap_or_else(|| id.to_string());
            Some((id.clone(), format!("Team {name} cannot be read: {error}")))
        };
        let unreadable = teams.iter().filter_map(fault_of).collect();
        Ok(Self {
            teams,
            unreadable,
            unreadable_history: database.unreadable_history()?,
            events: database.newest_event()?,
        })
    }

    pub fn of_backup(path: &Path) -> Result<Self> {
        Self::of(&Database::verified(File::open(path)?)?)
    }

    pub fn faults(&self) -> Vec<String> {
        let history = (self.unreadable_history > 0)
            .then(|| format!("{} of the history cannot be read", counted(self.unreadable_history, "row")));
        self.unreadable.values().cloned().chain(history).collect()
    }
}

/// Checks a store that no daemon has open. Its file is not changed.
pub fn check_store(home: &Home) -> Result<StoreView> {
    view(home, files::verified(home)?.as_ref())
}

pub(super) fn view(home: &Home, database: Option<&Database>) -> Result<StoreView> {
    let found = database.map(Examination::of).transpose()?;
    Ok(StoreView {
        path: home.store(),
        exists: found.is_some(),
        teams: found.as_ref().map_or(0, |found| found.teams.len()),
        events: found.as_ref().map_or(0, |found| found.events),
        faults: found.map(|found| found.faults()).unwrap_or_default(),
        backups: backup_files::list(home),
    })
}

/// Reads each of the view's backups, and notes what is wrong with it.
pub fn check_backups(view: &mut StoreView) {
    for backup in &mut view.backups {
        backup.fault = match Examination::of_backup(&backup.path) {
            Ok(found) => found.faults().into_iter().next(),
            Err(error) => Some(error.to_string()),
        };
    }
    // A running daemon may have replaced one meanwhile.
    view.backups.retain(|backup| backup.path.exists());
}
