//! A task: its state, its details, its diff and its landing.

use nightcrew_core::api::view::{
    DiffView, LandingState, PairStage, RevertState, TaskDetail, TaskStatus, TaskView, WaveView,
};

use super::{checklist, text::indented, time::local_time, tone::Tone};

/// The state as the JSON names it. A pair's task has a stage, which takes the place of the status.
pub fn state(task: &TaskView) -> String {
    task.stage.map_or(task.status.to_string(), |stage| stage.to_string())
}

/// The state for a narrow list. It tells more cases apart than [`state`] does.
#[derive(serde::Serialize)]
pub struct TaskLabel {
    pub sign: &'static str,
    pub word: &'static str,
    pub tone: Tone,
}

pub fn label(task: &TaskView) -> TaskLabel {
    let (sign, word, tone) = match task.status {
        _ if let Some(stage) = task.stage => match stage {
            PairStage::Waiting => ("○", "waiting", Tone::Faint),
            PairStage::Working => ("●", "working", Tone::Busy),
            PairStage::Finished => ("◆", "finished", Tone::Waiting),
            PairStage::Confirmed => ("✓", "confirmed", Tone::Good),
            PairStage::Failed => ("✗", "failed", Tone::Bad),
        },
        TaskStatus::Pending if task.ready => ("○", "ready", Tone::Plain),
        TaskStatus::Pending => ("○", "pending", Tone::Faint),
        TaskStatus::InProgress => ("●", "at work", Tone::Busy),
        TaskStatus::InReview => ("◆", "review", Tone::Waiting),
        TaskStatus::Done if is_reverted(task) => ("↩", "reverted", Tone::Faint),
        TaskStatus::Done if task.merge.is_some() => ("✓", "landed", Tone::Good),
        TaskStatus::Done if awaits_landing(task) => ("◇", "accepted", Tone::Good),
        TaskStatus::Done => ("✓", "done", Tone::Good),
        TaskStatus::Blocked => ("!", "blocked", Tone::Bad),
        TaskStatus::Failed => ("✗", "failed", Tone::Bad),
        TaskStatus::Cancelled => ("-", "cancelled", Tone::Faint),
    };
    TaskLabel { sign, word, tone }
}

pub fn is_reverted(task: &TaskView) -> bool {
    task.revert.as_ref().is_some_and(|revert| revert.state == RevertState::Reverted)
}

/// The tasks that need a reverted one, a line each.
fn dependents(task: &TaskView) -> String {
    let needed_by = task.revert.iter().flat_map(|revert| &revert.needed_by);
    let lines = needed_by.map(|other| match other.status {
        _ if other.landed => format!("{}: has landed, and stays\n", other.id),
        TaskStatus::Pending => {
            format!("{id}: does not start until `nightcrew task edit {id} --needs`\n", id = other.id)
        }
        status => format!("{}: is {status}\n", other.id),
    });
    lines.collect()
}

pub fn reverted(task: &TaskView) -> String {
    let needed_by = match dependents(task) {
        lines if lines.is_empty() => "No task needed it.".to_owned(),
        lines => format!("These tasks needed it:\n{}", indented(&lines, 2)),
    };
    format!("Task {} {}\n{needed_by}", task.id, task.detail)
}

/// Whether the task is accepted, and has not landed yet.
pub fn awaits_landing(task: &TaskView) -> bool {
    let is_open = task.started_at.is_some() && task.stopped_at.is_none();
    task.stage.is_none() && task.status == TaskStatus::Done && task.merge.is_none() && is_open
}

pub fn headline(task: &TaskView) -> String {
    let worker = task.worker.as_ref().map(|worker| format!(", with {worker}")).unwrap_or_default();
    let detail = if task.detail.is_empty() { String::new() } else { format!(": {}", task.detail) };
    format!("Task {} is {}{worker}{detail}\n", task.id, state(task))
}

/// The edit may have removed the reason for a block, so that is not repeated.
pub fn edited(task: &TaskView) -> String {
    if !matches!(task.status, TaskStatus::Blocked | TaskStatus::Failed) || task.held_up_by.is_some() {
        return headline(task);
    }
    let go_on = match &task.worker {
        Some(worker) => {
            format!("`nightcrew send {worker} TEXT` sets its Worker going again, which is told of the edit")
        }
        None => format!("`nightcrew task dispatch {}` starts it again", task.id),
    };
    format!("Task {} is edited, and still {}. {go_on}.\n", task.id, task.status)
}

pub fn detail(detail: &TaskDetail) -> String {
    let (task, spec) = (&detail.task, &detail.spec);
    let bullets = |items: &[String]| items.iter().map(|item| format!("- {item}\n")).collect::<String>();
    let checks = detail.checks.iter().map(|check| {
        let mark = if check.warning {
            "WARNING"
        } else if check.ok {
            "ok "
        } else {
            "RED"
        };
        let flaky = if check.flaky { " (flaky)" } else { "" };
        format!("{mark} {}{flaky}: {}\n{}", check.gate, check.item, indented(&check.note, 6))
    });
    let report = detail.report.iter().map(|report| {
        format!("{} by {}, attempt {}\n{}", report.claim.kind, report.worker, report.attempt, report.claim.summary)
    });
    let sections = [
        ("Title", spec.title.clone()),
        ("Brief", spec.brief.clone()),
        ("Criteria", checklist::describe(&detail.checklist)),
        ("Command", spec.run.clone().unwrap_or_default()),
        ("Left out if this passes", spec.unless.clone().unwrap_or_default()),
        ("Needs a GO for", spec.go.clone().unwrap_or_default()),
        ("Peer", spec.peer.clone().unwrap_or_default()),
        ("Kind", spec.kind.clone().unwrap_or_default()),
        ("Test plan", spec.test.clone()),
        ("Proof", if spec.proof.is_change() { String::new() } else { spec.proof.to_string() }),
        ("Tests that it may rewrite", bullets(&spec.rewrites_tests)),
        (
            "Role",
            if spec.run.is_some() {
                String::new()
            } else {
                format!("{} ({}): {}", spec.role, spec.personality, spec.guidance)
            },
        ),
        ("Agent", spec.provider.iter().chain(&spec.model).cloned().collect::<Vec<_>>().join(", ")),
        ("Needs", spec.needs.iter().map(|need| format!("{need} ")).collect()),
        ("Tasks that needed it", dependents(task)),
        ("Files that must exist", bullets(&spec.files)),
        ("Paths to change", bullets(&spec.edit)),
        ("Paths to leave unchanged", bullets(&spec.read)),
        ("Paths in which it may undo changes", bullets(&spec.undoes)),
        ("Skills", bullets(&spec.skills)),
        ("Lane", task.lane.iter().map(|lane| format!("{}\n{}", lane.path.display(), lane.branch)).collect()),
        ("Report", report.collect()),
        (
            "Reported, not checked yet",
            detail.claim.iter().map(|claim| format!("{}: {}", claim.kind, claim.summary)).collect(),
        ),
        ("Checks", checks.collect()),
        ("Use", usage_by_attempt(task)),
        ("Accepted over red checks", task.overridden.clone().unwrap_or_default()),
        ("Weakened after dispatch", task.weakenings.iter().map(|weakening| format!("- {weakening}\n")).collect()),
        (
            "History",
            detail.history.iter().map(|note| format!("{} {}\n", local_time(note.at, "%m-%d %T"), note.text)).collect(),
        ),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    headline(task) + &sections.map(|(title, body)| format!("{title}\n{}", indented(body, 2))).collect::<String>()
}

pub fn usage_by_attempt(task: &TaskView) -> String {
    task.usage_by_attempt.iter().map(|each| format!("attempt {}: {}\n", each.attempt, each.usage)).collect()
}

/// The ids of the tasks that need this one.
pub fn needed_by(id: &str, tasks: &[TaskView]) -> Vec<String> {
    let needs_it =
        |task: &&TaskView| task.status != TaskStatus::Cancelled && task.needs.iter().any(|need| need.0 == id);
    tasks.iter().filter(needs_it).map(|task| task.id.0.clone()).collect()
}

pub fn cancel_question(id: &str, needed_by: &[String]) -> String {
    let others = (!needed_by.is_empty())
        .then(|| format!("\nThese need it, and cannot start until they are edited: {}.", needed_by.join(", ")));
    format!(
        "Task {id} is cancelled for good. Its Worker is stopped, and none of its work lands.{}",
        others.unwrap_or_default()
    )
}

pub fn revert_question(id: &str, destination: &str, needed_by: &[String]) -> String {
    let others =
        (!needed_by.is_empty()).then(|| format!("\nThese need it, and are not reverted: {}.", needed_by.join(", ")));
    format!(
        "A new commit on {destination} takes the changes of {id} back, once it has passed the checks.{}",
        others.unwrap_or_default()
    )
}

pub fn override_note(reason: &str) -> String {
    format!("Accepted over red checks: {reason}")
}

/// What a reader should know before trusting the task's green checks, a line each.
pub fn caveats(task: &TaskView) -> Vec<String> {
    let weakenings = task.weakenings.iter().map(|weakening| format!("weakened: {weakening}"));
    weakenings.chain(task.warnings.iter().map(|warning| format!("warning from {warning}"))).collect()
}

pub fn diff(view: &DiffView) -> String {
    match (view.diff.is_empty(), view.cut) {
        (true, _) => "The lane has no committed change.".into(),
        (_, true) => format!("{}\n[cut; for all of it: git diff {}...{}]", view.diff, view.from, view.to),
        _ => view.diff.clone(),
    }
}

pub fn landing(wave: &WaveView) -> String {
    let waits = |state: LandingState| if state == LandingState::Waiting { "landing waits: " } else { "" };
    let mut lines: Vec<String> =
        wave.tasks.iter().map(|task| format!("Task {}: {}{}", task.id, waits(task.state), task.detail)).collect();
    if lines.is_empty() {
        lines.push("No accepted task waits to land.".into());
    }
    if !wave.ready.is_empty() {
        lines.push(format!(
            "Ready to dispatch: {}",
            wave.ready.iter().map(|id| id.0.as_str()).collect::<Vec<_>>().join(" ")
        ));
    }
    if wave.account_due {
        lines.push("No task is left. Give your closing account in this turn: `nightcrew plan account TEXT --met yes --caveat TEXT --look-at TEXT`".into());
    }
    lines.join("\n")
}
