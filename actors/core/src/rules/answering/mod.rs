//! Workers without tools. The host shows them their files, and writes and commits what their replies hold.

mod format;

use self::format::Handed;
use super::step::Step;
use crate::{
    Caller,
    api::{Code, Refusal},
    ids::{TabId, TaskId},
    input::TurnEnd,
    paths::Boundary,
    prompts::listed,
    state::{Acknowledgement, Attachment, Author, Claim, ClaimKind, Edit, Memory, MessageKind, TaskSpec},
};

/// What a completed turn of such a Worker amounts to.
pub(super) enum Reading {
    Report,
    Answer,
    /// Completes the sentence "Your reply ...".
    Fault(String),
}

fn outside(spec: &TaskSpec, edits: &[Edit]) -> Vec<String> {
    let boundary = Boundary::new(&spec.edit, &spec.read);
    let escapes = |path: &str| path.split('/').any(|part| matches!(part, "" | "..")) || path.contains(char::is_control);
    let is_allowed = |path: &str| !escapes(path) && !spec.edit.is_empty() && boundary.allows(path);
    edits.iter().filter(|edit| !is_allowed(&edit.path)).map(|edit| format!("{:.200}", edit.path)).collect()
}

impl Step {
    pub(super) fn require_editable_files(&self, id: &TaskId, provider: &crate::state::Provider) -> Result<(), Refusal> {
        let spec = &self.team.tasks[id].spec;
        if provider.tools || !spec.commits || !spec.edit.is_empty() {
            return Ok(());
        }
        Err(Code::BadContext.because(
            format!("The provider of task {id} has no tools, and the task names no file that it may change."),
            format!("Name them with `nightcrew task edit {id} --edit PATH`, or give the task another --provider."),
        ))
    }

    /// To be called while the turn still counts as running. `None` for any other tab, and for a turn that is not about a task.
    pub(super) fn read_reply(&mut self, id: TabId, reply: &str) -> Option<Reading> {
        let tab = Some(&self.team.tabs[&id]).filter(|tab| !self.team.provider_of(tab).tools)?;
        let caller = Caller::Launch(tab.live()?.nonce.clone());
        if !self.team.provider_of(tab).resumes {
            self.team.tabs[&id].memory = Memory::Cleared;
        }
        let task = self.team.task_held_by(&self.team.tabs[&id])?;
        task.attempt.as_ref().filter(|attempt| attempt.acknowledgement == Acknowledgement::Given)?;
        let (task, spec) = (task.spec.id.clone(), task.spec.clone());
        let (kind, fault) = match format::read(reply) {
            Ok(None) if reply.trim().is_empty() => return Some(Reading::Fault("was empty".into())),
            Ok(None) => return Some(Reading::Answer),
            Err(fault) => (ClaimKind::Done, fault),
            Ok(Some(Handed { kind, summary, edits })) => match &outside(&spec, &edits)[..] {
                [] => match self.report(&caller, Claim { kind, summary, at: None }) {
                    Ok(_) => {
                        self.keep_edits(&task, if kind == ClaimKind::Done { edits } else { Vec::new() });
                        return Some(Reading::Report);
                    }
                    Err(refusal) => (kind, format!("was refused ({})", refusal.message)),
                },
                paths => (kind, format!("changes files that are not yours to change ({})", listed(paths))),
            },
        };
        let refusal = Code::BadRequest.because(format!("Its reply {fault}."), "");
        self.keep_refused_report(&caller, Claim { kind, summary: reply.to_owned(), at: None }, &refusal);
        Some(Reading::Fault(fault))
    }

    /// They are written when the report is checked. The Worker's view of its files follows them.
    fn keep_edits(&mut self, task: &TaskId, edits: Vec<Edit>) {
        let Some(attempt) = &mut self.team.tasks[task].attempt else { return };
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

    pub(super) fn act_on_reply(&mut self, task: &TaskId, worker: TabId, reading: Reading, reply: &str) {
        match reading {
            Reading::Fault(fault) => self.correct_turn(
                task,
                worker,
                TurnEnd::Completed,
                &format!("changed nothing, since its reply {fault}"),
                reply,
            ),
            Reading::Report => self.weigh_turn(task, worker, TurnEnd::Completed, reply),
            Reading::Answer => {
                let from = Author::Tab(self.team.tabs[&worker].name.clone());
                self.tell_seat(from, MessageKind::Answer, Some(task.clone()), crate::prompts::clipped(reply, 16_000));
                if self.team.tasks[task].open_claim().is_some() {
                    self.weigh_turn(task, worker, TurnEnd::Completed, reply);
                }
            }
        }
    }
}
