//! Warm lanes: paths that one task after another uses, with the build output that is kept between them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Effect, Task, Team, TeamConfig};
use crate::ids::TaskId;

/// No task's id has this form.
const PREFIX: &str = "warm.lane";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WarmLanes {
    /// The warm lanes that no task has, each with the bytes of its build output.
    pub idle: BTreeMap<PathBuf, u64>,
    /// The number of the newest lane when one was last prepared ahead. So each dispatch leads to one try at most.
    pub prepared_after: u64,
    /// Paths at which a restore from a backup has found a checkout of no known task. They are not used again.
    pub barred: BTreeSet<PathBuf>,
}

impl TeamConfig {
    /// Numbers start at 1.
    pub(crate) fn warm_path(&self, number: usize) -> PathBuf {
        self.lanes().join(format!("{PREFIX}{number}"))
    }

    pub fn is_warm_path(&self, path: &Path) -> bool {
        path.strip_prefix(self.lanes()).is_ok_and(|name| name.to_string_lossy().starts_with(PREFIX))
    }

    /// The folder that holds a warm lane's build output while no task has the lane.
    pub fn shelf_of(&self, lane: &Path) -> PathBuf {
        self.folder.join(format!("output-of-{}", name_of(lane)))
    }

    /// The branch that a warm lane has while it is prepared ahead.
    pub fn warming_branch(&self, lane: &Path) -> String {
        self.lane_branch(&TaskId(name_of(lane)))
    }
}

fn name_of(lane: &Path) -> String {
    lane.file_name().unwrap_or_default().display().to_string()
}

impl Team {
    pub(crate) fn tasks_at<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Task> {
        self.tasks.current().values().filter(move |task| task.lane.as_ref().is_some_and(|lane| lane.path == path))
    }

    /// Whether the lane is being prepared ahead, or given up.
    pub(crate) fn is_tending(&self, lane: &Path) -> bool {
        self.has_effect(|effect| match effect {
            Effect::WarmUp { path } => path == lane,
            Effect::GiveUpWarmLanes { paths } => paths.iter().any(|path| path == lane),
            _ => false,
        })
    }

    /// Whether the task has a warm lane that is not free yet: the last task is still leaving it, or it is being prepared.
    pub(crate) fn awaits_its_warm_lane(&self, task: &Task) -> bool {
        task.lane.as_ref().is_some_and(|lane| {
            lane.base.is_none()
                && self.config.is_warm_path(&lane.path)
                && (self.is_tending(&lane.path) || self.tasks_at(&lane.path).count() > 1)
        })
    }
}
