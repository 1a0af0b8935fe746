//! `nightcrew task`: writes, dispatches, reviews and lands tasks.

use clap::Subcommand;
use nightcrew_core::api::{
    Code, DispatchRequest, LandingRequest, PlanRequest, Query, Request, ReviewRequest,
    view::{LandingState, RevertState, TaskView, WaveView},
};

use nightcrew_core::state::TaskStatus;

use super::{context::CommandContext, task_fields::TaskFieldArgs};
use crate::{error::Result, files::text, presentation};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum TaskCommand {
    /// Add a task; it needs --criterion, --test, --role, --guidance and --personality, or else --run
    Add {
        id: String,
        #[command(flatten)]
        fields: TaskFieldArgs,
    },
    /// Change some of a task's fields; a list that is given replaces the whole list
    Edit {
        id: String,
        #[command(flatten)]
        fields: TaskFieldArgs,
    },
    /// Show a task with its report, checks and history
    Show { id: String },
    /// Show the committed changes of a task's lane
    Diff { id: String },
    /// Give a ready, blocked or failed task to a new Worker
    Dispatch {
        id: String,
        /// Something more for the brief
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Work in the destination's own checkout, with no lane; nothing else is accepted before its verdict
        #[arg(long)]
        canonical: bool,
    },
    /// Start a task's Worker again, in its lane and its conversation
    Respawn {
        id: String,
        /// A message for the Worker, such as the answer to what blocked it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Give a task to a live Worker that has finished its own
    Reassign { id: String, tab: String },
    /// Drop a task and close its Worker; unmerged work is kept
    Cancel { id: String },
    /// Set a task aside and close its Worker; its lane is kept
    Block {
        id: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Mark a task done without a Worker's result; nothing is merged
    Complete {
        id: String,
        /// The result
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: String,
    },
    /// Accept the result in review, so that it can land
    Accept {
        id: String,
        /// Accept although a check is red; the reason is stored and shown
        #[arg(long = "override", value_name = "REASON", allow_hyphen_values = true)]
        overriding: Option<String>,
        /// Refuse unless this is the attempt in review
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// Keep a task in review, with a reason
    Hold {
        id: String,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
    },
    /// Send the result back to its Worker
    Bounce {
        id: String,
        /// Which criterion does not hold
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        /// The failing output, or the lines at fault
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        evidence: String,
        /// Refuse unless this is the attempt in review
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// Begin the next task of the plan (a pair's challenger)
    Start { id: String },
    /// Give the verdict on the next reported task (a pair's lead)
    #[command(group(clap::ArgGroup::new("verdict").required(true)))]
    Verify {
        id: String,
        /// Every criterion holds; the last task's pass completes the plan
        #[arg(long, group = "verdict")]
        pass: bool,
        /// End the plan as failed
        #[arg(long, group = "verdict")]
        fail: bool,
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
        /// Pass although a check is red; the reason is stored and shown
        #[arg(long = "override", value_name = "REASON", conflicts_with = "fail", allow_hyphen_values = true)]
        overriding: Option<String>,
    },
    /// Merge and test accepted tasks, move the destination, and wait for the result
    Land {
        /// By default, every accepted task
        #[arg(value_name = "ID")]
        ids: Vec<String>,
    },
    /// Take a landed task's changes back with a tested revert, and wait for the result
    Revert {
        id: String,
        /// Why; it goes into the commit and the recap
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

impl TaskCommand {
    pub fn run(self, context: &CommandContext) -> Result<()> {
        let optional = |argument: Option<String>| argument.map(text).transpose();
        let request: Request = match self {
            Self::Show { id } => return context.show(Query::TaskShow { id }, presentation::task::detail),
            Self::Diff { id } => return context.show(Query::TaskDiff { id }, presentation::task::diff),
            Self::Land { ids } => return land(context, ids),
            Self::Revert { id, reason } => return revert(context, id, optional(reason)?),
            Self::Add { id, fields } => PlanRequest::TaskAdd(fields.with_id(Some(id))?).into(),
            Self::Edit { id, fields } => {
                return context
                    .show(PlanRequest::TaskEdit { id, fields: fields.with_id(None)? }, presentation::task::edited);
            }
            Self::Dispatch { id, note, canonical } => {
                DispatchRequest::TaskDispatch { id, note: optional(note)?, canonical }.into()
            }
            Self::Respawn { id, note } => DispatchRequest::TaskRespawn { id, note: optional(note)? }.into(),
            Self::Reassign { id, tab } => DispatchRequest::TaskReassign { id, tab }.into(),
            Self::Start { id } => return start(context, id),
            Self::Verify { id, pass, note, overriding, .. } => {
                PlanRequest::TaskVerify { id, passes: pass, note: optional(note)?, overriding: optional(overriding)? }
                    .into()
            }
            Self::Cancel { id } => return cancel(context, id),
            Self::Block { id, reason } => ReviewRequest::TaskBlock { id, reason: text(reason)? }.into(),
            Self::Complete { id, note } => ReviewRequest::TaskComplete { id, note: text(note)? }.into(),
            Self::Accept { id, overriding, attempt } => {
                ReviewRequest::TaskAccept { id, attempt, overriding: optional(overriding)? }.into()
            }
            Self::Hold { id, reason } => ReviewRequest::TaskHold { id, reason: text(reason)? }.into(),
            Self::Bounce { id, reason, evidence, attempt } => {
                ReviewRequest::TaskBounce { id, attempt, reason: text(reason)?, evidence: text(evidence)? }.into()
            }
        };
        context.show(request, presentation::task::headline)
    }
}

/// A task whose wave is moving the destination is cancelled once that step has been ended, unless it lands first.
fn cancel(context: &CommandContext, id: String) -> Result<()> {
    let mut task: TaskView = context.client.call(ReviewRequest::TaskCancel { id: id.clone() })?;
    let is_settled = |task: &TaskView| task.status == TaskStatus::Cancelled || task.landed;
    if !is_settled(&task) {
        task = context.client.wait_for(&Query::TaskShow { id }.into(), is_settled)?;
    }
    if task.landed {
        let reason = format!("Task {} had landed before it could be cancelled.", task.id);
        return Err(Code::WrongStatus.because(reason, format!("See `nightcrew task show {}`.", task.id)));
    }
    context.output.show(&task, presentation::task::headline);
    Ok(())
}

/// Waits until the checkout's files are recorded, so that the task's first change counts as its own.
fn start(context: &CommandContext, id: String) -> Result<()> {
    let read = |task: &TaskView| Query::TaskShow { id: task.id.0.clone() }.into();
    let task = context.client.follow_up(PlanRequest::TaskStart { id }, read, |task: &TaskView| !task.starting)?;
    context.output.show(&task, presentation::task::headline);
    Ok(())
}

/// Starts a landing and waits for it. The daemon stores it before answering, so leaving this command does not stop it.
fn land(context: &CommandContext, ids: Vec<String>) -> Result<()> {
    let any = |wave: &WaveView, state: LandingState| wave.tasks.iter().any(|task| task.state == state);
    let read = |wave: &WaveView| {
        LandingRequest::TaskLanding { ids: wave.tasks.iter().map(|task| task.id.0.clone()).collect() }.into()
    };
    let wave =
        context.client.follow_up(LandingRequest::TaskLand { ids }, read, |wave| !any(wave, LandingState::Landing))?;
    if any(&wave, LandingState::Waiting) {
        let hint = "The landing goes on by itself once the way is clear. Where that takes the owner, there is a notice: `nightcrew notice list`.";
        return Err(Code::LandingWaits.because(presentation::task::landing(&wave), hint));
    }
    if any(&wave, LandingState::Bounced) {
        return Err(Code::LandingFailed.because(
            format!("Not every task has landed.\n{}", presentation::task::landing(&wave)),
            "See `nightcrew plan show`.",
        ));
    }
    context.output.show(&wave, presentation::task::landing);
    Ok(())
}

/// Starts a revert and waits for it. As with a landing, leaving this command does not stop it.
fn revert(context: &CommandContext, id: String, reason: Option<String>) -> Result<()> {
    let _started: TaskView = context.client.call(PlanRequest::TaskRevert { id: id.clone(), reason })?;
    let is_settled = |task: &TaskView| task.revert.as_ref().is_none_or(|revert| revert.state != RevertState::Landing);
    let task = context.client.wait_for(&Query::TaskShow { id }.into(), is_settled)?;
    let Some(revert) = &task.revert else {
        let reason = format!("The revert of {} was cancelled.", task.id);
        return Err(Code::LandingFailed.because(reason, format!("See `nightcrew task show {}`.", task.id)));
    };
    let code = match revert.state {
        RevertState::Reverted => {
            context.output.show(&task, presentation::task::reverted);
            return Ok(());
        }
        RevertState::Landing | RevertState::Waiting => Code::LandingWaits,
        RevertState::Blocked | RevertState::WithWorker => Code::LandingFailed,
    };
    let reason = format!("Task {} is not reverted yet: {}", task.id, revert.detail);
    Err(code.because(reason, format!("Follow it with `nightcrew task show {}`.", revert.task)))
}
