//! Telling the owner of a task that the rules cannot move on, and acting on the answer.

use crate::{
    ids::{TabId, TaskId},
    prompts,
    refusal::{Code, Refusal},
    rules::{notices, peers, review, step::Step, tabs, tasks},
    state::{Acknowledgement, Activity, Author, Choice, Down, Effect, Status, Subject, TabAction, Task},
    text::clipped,
};

pub fn sync_stuck_notices(step: &mut Step) {
    let ruled = step.team.tasks.current().values().filter(|task| !task.is_final() && step.team.is_run_by_rules(task));
    let stuck = step.team.notices.values().map(|notice| &notice.subject);
    let stuck: Vec<&TaskId> =
        stuck.filter_map(|subject| if let Subject::Stuck(id) = subject { Some(id) } else { None }).collect();
    let news = ruled.filter_map(|task| {
        let cause = what_stops(step, task);
        (cause.is_some() != stuck.contains(&&task.spec.id)).then(|| (task.spec.id.clone(), cause))
    });
    for (id, cause) in news.collect::<Vec<_>>() {
        let subject = Subject::Stuck(id.clone());
        match cause {
            Some(cause) => notices::raise(step, subject, prompts::stuck(&id, &clipped(&cause, 4000))),
            None => notices::close(step, &subject),
        }
    }
}

fn what_stops(step: &Step, task: &Task) -> Option<String> {
    let detail = || prompts::status_detail(&step.team, task);
    let attempt = match &task.status {
        // The holdup has a notice of its own.
        _ if task.holdup.is_some() => return None,
        // The failure ends the task's run, which has a notice of its own.
        Status::Failed { .. } if task.run_number().is_some() => return None,
        Status::Blocked { .. } | Status::Failed { .. } => {
            return Some(format!("is {}: {}", task.status.kind(), detail()));
        }
        Status::Pending
            if let Err(Refusal { code: Code::PeerUnreachable, message, .. }) = peers::place_for(step, &task.spec)
                && step.team.is_ready(task) =>
        {
            return Some(format!("cannot start. {message}"));
        }
        Status::InReview { hold: None } => {
            return task.failed_review().map(|check| format!("has passed its tests, but {}", check.note));
        }
        Status::Pending => return step.team.dead_need(task).filter(|_| task.is_planned()).map(|_| detail()),
        _ => task.attempt.as_ref().filter(|attempt| task.is_being_worked() && !attempt.watch.is_due)?,
    };
    let worker = &step.team.tabs[&attempt.worker];
    let (name, has_mail) = (&worker.name, worker.cut_short || step.team.queued_for(worker.id).next().is_some());
    Some(match worker.activity() {
        _ if worker.down == Some(Down::Parked) => format!("has lost its Worker: {}", task.history.last()?.text),
        None => return None,
        // A start that takes too long gets a notice of its own first, which the owner may close without mending it.
        Some(Activity::Starting) if !worker.live()?.overdue || is_being_read(step, worker.id) => return None,
        // A command that has begun has its timeout.
        Some(Activity::Working) if worker.runs_a_command() => return None,
        _ if step.team.is_cut_off(worker) || notices::is_open(step, &Subject::Attention(worker.id)) => {
            return None;
        }
        _ if attempt.acknowledgement == Acknowledgement::Overdue => {
            format!("waits for {name}, which has not confirmed its brief.")
        }
        Some(Activity::Idle) if worker.live()?.overdue => format!("waits for {name}, which has stalled."),
        Some(Activity::Idle) if has_mail || step.team.awaits_an_answer(worker) => return None,
        _ if tabs::is_moving(step, worker) => return None,
        Some(Activity::Idle) => format!("waits for {name}, which is idle. See `nightcrew tab turns {name}`."),
        _ => format!("waits for {name}, which has stalled. See `nightcrew tab read {name}`."),
    })
}

/// Whether the tab's output is being read for a notice.
fn is_being_read(step: &Step, id: TabId) -> bool {
    step.team
        .has_effect(|effect| matches!(effect, Effect::Tab { tab, action: TabAction::ReadOutput, .. } if *tab == id))
}

/// The owner's retry renews every budget of the task. `note` goes to its Worker.
pub fn answer_stuck(step: &mut Step, id: TaskId, choice: Choice, note: Option<String>) -> Result<(), Refusal> {
    if choice == Choice::Cancel {
        return review::cancel(step, id, &Author::Owner).map(drop);
    }
    let task = &step.team.tasks[&id];
    if matches!(task.status, Status::InReview { .. })
        && task.failed_review().is_some()
        && task.attempt.is_some()
        && note.is_none()
    {
        tasks::check_again(step, &id);
        return Ok(());
    }
    let has_room = step.team.running_tasks().len() < step.team.config.settings.max_workers;
    tasks::renew_budgets(step, &id);
    tasks::pardon_push(step, &id);
    let task = &step.team.tasks[&id];
    // If another task has taken its place under `max_workers`, it waits as pending.
    if task.attempt.is_some() && task.spec.run.is_none() && (has_room || task.status == Status::InProgress) {
        return tasks::respawn(step, id, &Author::Owner, note).map(drop);
    }
    tasks::keep_note(step, &id, &Author::Owner, note)?;
    tasks::return_to_pending(step, &id, "the owner wants it tried again");
    Ok(())
}
