//! The replies of Workers without tools. The host writes and commits the edits that a report holds.

use super::{
    KEY,
    corrections::correct_turn,
    toolless_format::{ParsedReport, parse_reply},
    turn_reports::{judge_turn, keep_refused_report, store_report},
};
use crate::{
    api::Caller,
    ids::{TabId, TaskId},
    paths::Boundary,
    refusal::{Code, Refusal},
    rules::{messages, step::Step, tabs},
    state::{Acknowledgement, Attachment, Author, Claim, ClaimKind, Edit, MessageKind, Provider, TaskSpec, TurnEnd},
    text::{clipped, listed},
};

/// What a completed turn of such a Worker amounts to.
pub enum ToollessReply {
    Report,
    Answer,
    /// Completes the sentence "Your reply ...".
    Fault(String),
}

fn paths_outside_the_boundary(spec: &TaskSpec, edits: &[Edit]) -> Vec<String> {
    let boundary = Boundary::new(&spec.edit, &spec.read);
    let escapes = |path: &str| path.split('/').any(|part| matches!(part, "" | "..")) || path.contains(char::is_control);
    let is_allowed = |path: &str| !escapes(path) && !spec.edit.is_empty() && boundary.allows(path);
    edits.iter().filter(|edit| !is_allowed(&edit.path)).map(|edit| format!("{:.200}", edit.path)).collect()
}

pub(super) fn require_editable_files(step: &Step, id: &TaskId, provider: &Provider) -> Result<(), Refusal> {
    let spec = &step.team.tasks[id].spec;
    if provider.tools || !spec.commits || !spec.edit.is_empty() {
        return Ok(());
    }
    Err(Code::BadContext.because(
        format!("The provider of task {id} has no tools, and the task names no file that it may change."),
        format!("Name them with `nightcrew task edit {id} --edit PATH`, or give the task another --provider."),
    ))
}

/// Has to be called before the tab becomes idle, since it may store a report. Returns `None` for a tab with tools, and
/// for a turn that is not about a task.
pub fn read_toolless_reply(step: &mut Step, id: TabId, reply: &str) -> Option<ToollessReply> {
    let tab = Some(&step.team.tabs[&id]).filter(|tab| !step.team.provider_of(tab).tools)?;
    let caller = Caller::Launch(tab.live()?.nonce.clone());
    if !step.team.provider_of(tab).resumes {
        tabs::forget_conversation(step, id);
    }
    let task = step.team.task_held_by(&step.team.tabs[&id])?;
    task.attempt.as_ref().filter(|attempt| attempt.acknowledgement == Acknowledgement::Given)?;
    let (task, spec) = (task.spec.id.clone(), task.spec.clone());
    let (kind, fault) = match parse_reply(reply) {
        Ok(None) if reply.trim().is_empty() => return Some(ToollessReply::Fault("was empty".into())),
        Ok(None) => return Some(ToollessReply::Answer),
        Err(fault) => (ClaimKind::Done, fault),
        Ok(Some(ParsedReport { kind, summary, edits })) => match &paths_outside_the_boundary(&spec, &edits)[..] {
            [] => match store_report(step, &caller, Claim { kind, summary: step.redacted(&summary), at: None }) {
                Ok(_) => {
                    keep_edits(step, &task, if kind == ClaimKind::Done { edits } else { Vec::new() });
                    return Some(ToollessReply::Report);
                }
                Err(refusal) => (kind, format!("was refused ({})", refusal.message)),
            },
            paths => (kind, format!("changes files that are not yours to change ({})", listed(paths))),
        },
    };
    let refusal = Code::BadRequest.because(format!("Its reply {fault}."), "");
    keep_refused_report(step, &caller, Claim { kind, summary: step.redacted(reply), at: None }, &refusal);
    Some(ToollessReply::Fault(fault))
}

/// Stores the edits, which are written when the report is checked, and updates the files that the Worker is shown.
fn keep_edits(step: &mut Step, task: &TaskId, edits: Vec<Edit>) {
    let Some(attempt) = &mut step.team.tasks_mut(KEY)[task].attempt else { return };
    for mut edit in edits {
        let before = attempt.files.extract_if(.., |file| file.path == edit.path).next();
        if before.is_some_and(|file| file.text.contains("\r\n")) {
            edit.text = edit.text.map(|text| text.replace('\n', "\r\n"));
        }
        attempt.files.extend(edit.text.clone().map(|text| Attachment {
            path: edit.path.clone(),
            text,
            is_editable: true,
        }));
        attempt.edits.retain(|earlier| earlier.path != edit.path);
        attempt.edits.push(edit);
    }
}

pub fn act_on_toolless_reply(step: &mut Step, task: &TaskId, worker: TabId, reading: ToollessReply, reply: &str) {
    match reading {
        ToollessReply::Fault(fault) => correct_turn(
            step,
            task,
            worker,
            TurnEnd::Completed,
            &format!("changed nothing, since its reply {fault}"),
            reply,
        ),
        ToollessReply::Report => judge_turn(step, task, worker, TurnEnd::Completed, reply),
        ToollessReply::Answer => {
            let from = Author::Tab(step.team.tabs[&worker].name.clone());
            messages::tell_seat(step, from, MessageKind::Answer, Some(task.clone()), clipped(reply, 16_000));
            if step.team.tasks[task].open_claim().is_some() {
                judge_turn(step, task, worker, TurnEnd::Completed, reply);
            }
        }
    }
}
