//! The owner's GO for something that cannot be taken back, such as publishing.
//!
//! Owns: `gos`.
//!
//! - Only the owner's answer to its notice gives a GO.
//! - A GO holds for the exact question that was asked, so editing the task's command needs a new one.

use crate::{
    api::{Caller, EventKind, view::GoView},
    ids::TaskId,
    limits,
    refusal::{Code, Refusal},
    rules::{
        messages, notices,
        preconditions::require_free_to_move,
        step::{Answer, Step, json},
        tasks,
        tasks::Transition,
    },
    state::{Author, Go, GoState, MessageKind, Status, Subject, Task},
    text::block_quoted,
};

super::step::write_key!(Go);

pub fn ask(step: &mut Step, caller: &Caller, what: String) -> Result<Answer, Refusal> {
    limits::require_line("request", &what, "`nightcrew go ask TEXT`")?;
    let task = caller.tab(&step.team)?.and_then(|tab| step.team.task_held_by(tab)).map(|task| task.spec.id.clone());
    let asker = caller.author(&step.team)?;
    let open = step.team.gos.values().find(|go| go.state == GoState::Asked && go.asker == asker).cloned();
    let number = match open {
        Some(open) if open.what == what => open.number,
        Some(_) => {
            let hint = "End your turn; the answer comes as a message. See `nightcrew go list`.";
            return Err(Code::NeedsGo.because("The owner has not answered your last request for a GO.", hint));
        }
        None => open_go(step, asker, task, what),
    };
    Ok(Answer::Value(json(GoView::from(&step.team.gos[&number]))))
}

fn open_go(step: &mut Step, asker: Author, task: Option<TaskId>, what: String) -> u64 {
    let number = step.next_number();
    let who = task.as_ref().map_or(asker.to_string(), |task| format!("Task {task}"));
    let text = format!("{who} needs your GO:\n{}", block_quoted(&what));
    step.event(EventKind::GoAsked, &text);
    let text = text + &crate::prompts::what_a_go_grants(&step.team.config.settings.sandbox);
    notices::raise(
        step,
        Subject::Go(number),
        format!("{text}\nAnswer with `nightcrew notice answer {} go`, or deny.", notices::next_name(step)),
    );
    step.team.gos_mut(KEY).insert(number, Go { number, what, asker, task, state: GoState::Asked, at: step.now });
    let is_spent = |go: &Go| go.state != GoState::Asked && task_of(step, go).is_none_or(Task::is_final);
    for old in step.team.gos.keys_where(is_spent).iter().rev().skip(limits::GOS) {
        step.team.gos_mut(KEY).remove(old);
    }
    number
}

fn task_of<'a>(step: &'a Step, go: &Go) -> Option<&'a Task> {
    step.team.tasks.get(go.task.as_ref()?)
}

pub fn answer(step: &mut Step, number: u64, is_given: bool) {
    let go = &mut step.team.gos_mut(KEY)[&number];
    (go.state, go.at) = (if is_given { GoState::Given } else { GoState::Denied }, step.now);
    let Go { what, asker, task, state, .. } = go.clone();
    let text = format!("The GO is {state} for:\n{}", block_quoted(&what));
    step.event(EventKind::GoAnswered, &text);
    let text = if is_given { format!("{text}\nTo verify it: `nightcrew go check {number}`.") } else { text };
    let Some(id) = task.clone().filter(|_| asker == Author::Host) else {
        messages::tell_author(step, &asker, Author::Owner, MessageKind::Go, task, text);
        return;
    };
    if !is_given {
        let reason = "the owner denied its GO".to_owned();
        tasks::transition(
            step,
            &id,
            Transition::to(Status::Failed { reason: reason.clone() }, EventKind::TaskFailed, reason),
        );
    }
    let next = if is_given {
        format!("Start it with `nightcrew task dispatch {id}`.")
    } else {
        format!("Task {id} has failed.")
    };
    messages::tell_seat(step, Author::Owner, MessageKind::Go, task, format!("{text}\n{next}"));
}

/// Takes back the GOs that were given for a task, so that it is asked for anew.
pub fn revoke(step: &mut Step, id: &TaskId) {
    for number in step.team.gos.keys_where(|go| go.state == GoState::Given && go.task.as_ref() == Some(id)) {
        step.team.gos_mut(KEY).remove(&number);
    }
}

/// Asks for a task's GO once the task could start, and withdraws questions that no longer apply.
pub fn ask_and_withdraw(step: &mut Step) {
    let is_moot = |go: &Go| match &go.asker {
        Author::Tab(name) => step.team.find_open_tab(name).is_none(),
        _ => task_of(step, go)
            .is_none_or(|task| task.status != Status::Pending || task.spec.go_question().as_ref() != Some(&go.what)),
    };
    for number in step.team.gos.keys_where(|go| go.state == GoState::Asked && is_moot(go)) {
        step.team.gos_mut(KEY).remove(&number);
        notices::close(step, &Subject::Go(number));
    }
    let is_unasked = |task: &Task| {
        step.team.lacks_go(task)
            && step.team.is_ready(task)
            && require_free_to_move(step, task).is_ok()
            && step.team.gos_for(task).all(|go| go.state != GoState::Asked)
    };
    for id in step.team.tasks.current().keys_where(is_unasked) {
        open_go(step, Author::Host, Some(id.clone()), step.team.tasks[&id].spec.go_question().unwrap_or_default());
    }
}
