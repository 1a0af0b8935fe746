//! A task as the plan's author wrote it.

use crate::ids::TaskId;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskSpec {
    pub id: TaskId,
    pub title: String,
    pub brief: String,
    pub criteria: Vec<String>,
    pub test: String,
    pub role: String,
    pub guidance: String,
    pub personality: String,
    pub needs: Vec<TaskId>,
    pub edit: Vec<String>,
    pub read: Vec<String>,
    pub skills: Vec<String>,
    pub gates: Vec<String>,
    /// Paths that must exist in the reported commit.
    pub files: Vec<String>,
    /// False for a task whose result is its report alone.
    pub commits: bool,
    pub provider: Option<String>,
    pub model: Option<String>,
    pub kind: Option<String>,
    /// Makes it a command task, which no agent works on.
    pub run: Option<String>,
    /// A command whose passing shows that there is nothing to do.
    pub unless: Option<String>,
    /// What the owner has to give a GO for, before the task starts.
    pub go: Option<String>,
    /// The machine that it is worked on, or `any`.
    pub peer: Option<String>,
}

impl TaskSpec {
    /// With the command, so that a GO does not hold for another.
    pub fn go_question(&self) -> Option<String> {
        let command = self.run.as_ref().map(|command| format!("\nIt runs: {command}")).unwrap_or_default();
        self.go.as_ref().map(|what| format!("{what}{command}"))
    }
}

impl Default for TaskSpec {
    fn default() -> Self {
        Self {
            id: TaskId(String::new()),
            title: String::new(),
            brief: String::new(),
            criteria: Vec::new(),
            test: String::new(),
            role: String::new(),
            guidance: String::new(),
            personality: String::new(),
            needs: Vec::new(),
            edit: Vec::new(),
            read: Vec::new(),
            skills: Vec::new(),
            gates: Vec::new(),
            files: Vec::new(),
            commits: true,
            provider: None,
            model: None,
            kind: None,
            run: None,
            unless: None,
            go: None,
            peer: None,
        }
    }
}
