//! Reading a Team whose archives may not be loaded. The core never reads the store itself.
//!
//! The caller wraps the work in [`Team::try_read`]. If the work touched an archive that is not loaded, its result is
//! dropped, and the caller is told which archive to load before it tries again. That is safe because decisions and
//! views have no side effects.

use std::{
    slice,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    ARCHIVE, Archived, Rows, Tab, Table, Task, Team,
    archive::{Row, Stored},
    rows::read_table,
};
use crate::ids::{TabId, TaskId, TeamId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArchiveKind {
    Tasks,
    Tabs,
}

/// The parsed rows of one archive.
#[derive(Clone)]
pub enum Archive {
    Tasks(Table<TaskId, Task>),
    Tabs(Table<TabId, Tab>),
}

#[derive(Debug, PartialEq, Eq)]
pub struct NeedsArchive {
    pub team: TeamId,
    pub kind: ArchiveKind,
}

impl ArchiveKind {
    pub const ALL: [Self; 2] = [Self::Tasks, Self::Tabs];

    /// The key prefix of this archive's rows.
    pub fn prefix(self) -> String {
        match self {
            Self::Tasks => format!("{ARCHIVE}{}/", Task::KIND),
            Self::Tabs => format!("{ARCHIVE}{}/", Tab::KIND),
        }
    }

    /// The error names the row that could not be read.
    pub fn parse(self, rows: &Rows) -> Result<Archive, String> {
        match self {
            Self::Tasks => read_table(rows, &self.prefix(), Task::key).map(Archive::Tasks),
            Self::Tabs => read_table(rows, &self.prefix(), Tab::key).map(Archive::Tabs),
        }
    }
}

impl Team {
    pub fn load_archive(&mut self, archive: Archive) {
        match archive {
            Archive::Tasks(rows) => self.tasks.stored = Stored::Loaded(rows),
            Archive::Tabs(rows) => self.tabs.stored = Stored::Loaded(rows),
        }
    }

    /// Call this once the state's changes are stored. Unloads the archives, except that an unfinished plan keeps its
    /// finished tasks loaded, since its other tasks depend on them.
    pub fn committed(&mut self) {
        self.tasks.committed(self.is_open() && !self.plan.state.has_ended());
        self.tabs.committed(false);
    }

    /// A copy of a committed state with neither archive loaded, as it is after the daemon's start.
    pub fn without_archives(&self) -> Self {
        let mut team = self.clone();
        team.tasks.committed(false);
        team.tabs.committed(false);
        team
    }

    pub fn try_read<T>(&self, read: impl FnOnce(&Self) -> T) -> Result<T, NeedsArchive> {
        Self::try_read_all(slice::from_ref(self), |teams| read(&teams[0]))
    }

    pub fn try_read_all<T>(teams: &[Self], read: impl FnOnce(&[Self]) -> T) -> Result<T, NeedsArchive> {
        let (mut teams, mut flags) = (teams.to_vec(), Vec::new());
        for team in &mut teams {
            let needs = |kind| NeedsArchive { team: team.config.id.clone(), kind };
            flags.push((needs(ArchiveKind::Tasks), flag_reads_of(&mut team.tasks)));
            flags.push((needs(ArchiveKind::Tabs), flag_reads_of(&mut team.tabs)));
        }
        let result = read(&teams);
        flags.into_iter().find(|(_, was_needed)| was_needed.load(Relaxed)).map_or(Ok(result), |(needs, _)| Err(needs))
    }
}

fn flag_reads_of<V: Row>(table: &mut Archived<V>) -> Arc<AtomicBool> {
    let flag = Arc::default();
    if let Stored::NotLoaded(was_needed) = &mut table.stored {
        *was_needed = Arc::downgrade(&flag);
    }
    flag
}
