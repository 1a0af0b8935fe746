//! A plan as its author writes it, before defaults are filled in and anything is checked.

use serde::{Deserialize, Serialize};

use crate::{
    ids::TaskId,
    limits,
    refusal::{Code, Refusal},
    state::TaskSpec,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanFile {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub goal: Option<String>,
    /// The specification: what every task's Worker should know.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<String>,
    /// For a Blueprint only: the command that a run has to pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defaults: Option<TaskFields>,
    #[serde(default, rename = "task")]
    pub tasks: Vec<TaskFields>,
}

impl PlanFile {
    /// Call this before [`Self::specs`], which can take many times the file's size.
    pub fn require_within_limits(&self) -> Result<(), Refusal> {
        let count = self.tasks.len();
        if count > limits::TASKS {
            return Err(limits::too_many_tasks(count));
        }
        let shared =
            self.defaults.as_ref().and_then(|defaults| serde_json::to_vec(defaults).ok()).unwrap_or_default().len();
        if shared * count > limits::DEFAULTS_FILLED_IN {
            let limit = limits::DEFAULTS_FILLED_IN >> 20;
            return Err(Code::TooLarge.because(
                format!("[defaults] has {shared} bytes, which each of the {count} tasks would get; the limit is {limit} MiB for all."),
                "Put the long text in the plan's `spec`, which every Worker gets and which is stored once.",
            ));
        }
        Ok(())
    }

    /// Each task with the file's defaults filled in.
    pub fn specs(&self) -> Vec<TaskSpec> {
        let base = self.defaults.clone().unwrap_or_default().over(TaskSpec::default());
        self.tasks.iter().map(|fields| fields.clone().over(base.clone())).collect()
    }
}

/// Declares `TaskFields`, in which every field of [`TaskSpec`] is optional, and the conversions between the two.
macro_rules! task_fields {
    (always { $($name:ident: $kind:ty,)* } optional { $($optional:ident,)* }) => {
        /// Some of a task's fields: a `[[task]]`, the `[defaults]`, or an edit.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct TaskFields {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$kind>,)*
            $(#[serde(skip_serializing_if = "Option::is_none")] pub $optional: Option<String>,)*
        }

        impl TaskFields {
            /// `base` with the fields that are given here replaced. Blank text clears an optional field.
            pub fn over(self, base: TaskSpec) -> TaskSpec {
                TaskSpec {
                    $($name: self.$name.unwrap_or(base.$name),)*
                    $($optional: self.$optional.or(base.$optional).filter(|text| !text.trim().is_empty()),)*
                }
            }
        }

        impl From<TaskSpec> for TaskFields {
            /// Leaves out the fields that have their default value.
            fn from(spec: TaskSpec) -> Self {
                let default = TaskSpec::default();
                Self {
                    $($name: (spec.$name != default.$name).then_some(spec.$name),)*
                    $($optional: spec.$optional,)*
                }
            }
        }
    };
}

task_fields! {
    always {
        id: TaskId,
        title: String,
        brief: String,
        criteria: Vec<String>,
        test: String,
        role: String,
        guidance: String,
        personality: String,
        needs: Vec<TaskId>,
        edit: Vec<String>,
        read: Vec<String>,
        skills: Vec<String>,
        gates: Vec<String>,
        files: Vec<String>,
        undoes: Vec<String>,
        proof: crate::state::Proof,
        rewrites_tests: Vec<String>,
        commits: bool,
    }
    optional {
        provider,
        model,
        kind,
        run,
        unless,
        go,
        peer,
    }
}
