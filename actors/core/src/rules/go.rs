//! The owner's GO. It is asked for by a notice, and only the answer to that notice gives it.

use super::{
    Answer,
    authority::Caller,
    json,
    step::{Step, Transition},
};
use crate::{
    api::{Code, EventKind, Refusal, query},
    ids::TaskId,
    limits, prompts,
    state::{Author, Go, GoState, MessageKind, Status, Subject, Task},
};

impl Step {
    pub(super) fn ask_for_go(&mut self, caller: &Caller, what: String) -> Result<Answer, Refusal> {
        limits::require_line("request", &what, "`nightcrew go ask TEXT`")?;
        let task = caller.tab(&self.team)?.and_then(|tab| self.team.task_held_by(tab)).map(|task| task.spec.id.clone());
        let asker = caller.author(&self.team)?;
        let open = self.team.gos.values().find(|go| go.state == GoState::Asked && go.asker == asker).cloned();
        let number = match open {
            Some(open) if open.what == what => open.number,
            Some(_) => {
                let hint = "End your turn; the answer comes as a message. See `nightcrew go list`.";
                return Err(Code::NeedsGo.because("The owner has not answered your last request for a GO.", hint));
            }
            None => self.open_go(asker, task, what),
        };
        Ok(Answer::Value(json(query::go(&self.team.gos[&number]))))
    }

    fn open_go(&mut self, asker: Author, task: Option<TaskId>, what: String) -> u64 {
        let number = self.number();
        let who = task.as_ref().map_or(asker.to_string(), |task| format!("Task {task}"));
        let text = format!("{who} needs your GO:\n{}", prompts::set_off(&what));
        self.event(EventKind::GoAsked, &text);
        self.raise_notice(
            Subject::Go(number),
            format!("{text}\nAnswer with `nightcrew notice answer {} go`, or deny.", self.next_notice_name()),
        );
        self.team.gos.insert(number, Go { number, what, asker, task, state: GoState::Asked, at: self.now });
        let is_spent = |go: &Go| go.state != GoState::Asked && self.task_of(go).is_none_or(Task::is_final);
        for old in self.team.gos.keys_where(is_spent).iter().rev().skip(limits::GOS) {
            self.team.gos.remove(old);
        }
        number
    }

    fn task_of(&self, go: &Go) -> Option<&Task> {
        self.team.tasks.get(go.task.as_ref()?)
    }

    pub(super) fn answer_go(&mut self, number: u64, is_given: bool) {
        let go = &mut self.team.gos[&number];
        (go.state, go.at) = (if is_given { GoState::Given } else { GoState::Denied }, self.now);
        let Go { what, asker, task, state, .. } = go.clone();
        let text = format!("The GO is {state} for:\n{}", prompts::set_off(&what));
        self.event(EventKind::GoAnswered, &text);
        let Some(id) = task.clone().filter(|_| asker == Author::Host) else {
            self.tell_author(&asker, Author::Owner, MessageKind::Go, task, text);
            return;
        };
        if !is_given {
            let reason = "the owner denied its GO".to_owned();
            self.transition(
                &id,
                Transition::to(Status::Failed { reason: reason.clone() }, EventKind::TaskFailed, reason),
            );
        }
        let next = if is_given {
            format!("Start it with `nightcrew task dispatch {id}`.")
        } else {
            format!("Task {id} has failed.")
        };
        self.tell_seat(Author::Owner, MessageKind::Go, task, format!("{text}\n{next}"));
    }

    /// The host asks when a task could start. A question that is about nothing any more is withdrawn.
    pub(super) fn settle_gos(&mut self) {
        let is_moot = |go: &Go| match &go.asker {
            Author::Tab(name) => self.team.find_open_tab(name).is_none(),
            _ => self.task_of(go).is_none_or(|task| {
                task.status != Status::Pending || task.spec.go_question().as_ref() != Some(&go.what)
            }),
        };
        for number in self.team.gos.keys_where(|go| go.state == GoState::Asked && is_moot(go)) {
            self.team.gos.remove(&number);
            self.close_notice(&Subject::Go(number));
        }
        let is_unasked = |task: &Task| {
            self.team.lacks_go(task)
                && self.team.is_ready(task)
                && self.require_free_to_move(task).is_ok()
                && self.team.gos_for(task).all(|go| go.state != GoState::Asked)
        };
        for id in self.team.tasks.current().keys_where(is_unasked) {
            self.open_go(Author::Host, Some(id.clone()), self.team.tasks[&id].spec.go_question().unwrap_or_default());
        }
    }

    /// A task that was set aside goes back to pending, where the question is put again.
    pub(super) fn wait_for_go(&mut self, id: TaskId) -> Result<Answer, Refusal> {
        if self.team.tasks[&id].status == Status::Pending {
            let hint = "The owner has a notice, and you are told of the answer. See `nightcrew go list`.";
            return Err(Code::NeedsGo.because(format!("Task {id} needs the owner's GO."), hint));
        }
        self.return_to_pending(&id, "it waits for the owner's GO");
        Ok(Answer::Task(id))
    }
}
