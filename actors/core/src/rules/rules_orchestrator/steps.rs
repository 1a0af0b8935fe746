//! Starts ready tasks, judges results by their checks, and lands what is accepted.

use crate::{
    ids::TaskId,
    prompts,
    rules::{gates, landing, notices, preconditions::require_free_to_move, repository, review, step::Step, tasks},
    state::{Author, Status, Subject, Task, TaskOrigin},
};

pub fn take_steps(step: &mut Step) {
    let is_hosts = |task: &Task| !task.is_final() && (step.team.is_run_by_rules(task) || !task.is_planned());
    let mut room = step.team.config.settings.max_workers.saturating_sub(step.team.running_tasks().len());
    let could_move = |task: &Task| room > 0 || task.status != Status::Pending || task.origin == TaskOrigin::Map;
    let tasks = step.team.tasks.current().values();
    let mut tasks: Vec<&Task> =
        tasks.filter(|task| could_move(task) && is_hosts(task) && require_free_to_move(step, task).is_ok()).collect();
    if tasks.is_empty() {
        return;
    }
    tasks.sort_by_key(|task| task.order);
    let mut ids: Vec<TaskId> = tasks.into_iter().map(|task| task.spec.id.clone()).collect();
    for id in &ids {
        let task = &step.team.tasks[id];
        if task.status == (Status::InReview { hold: None }) && step.team.is_run_by_rules(task) {
            judge(step, id);
        } else if task.origin == TaskOrigin::Map && task.status == Status::Pending {
            tasks::start_if_possible(step, id);
        } else if room > 0 && step.team.is_ready(task) && !step.team.lacks_go(task) {
            room -= usize::from(tasks::start_if_possible(step, id));
        }
    }
    // Tasks that are accepted while a wave runs wait, and form the next wave.
    if step.team.waves.queue.is_empty()
        && step.team.in_canonical().is_none()
        && !notices::is_open(step, &Subject::Stage)
        && !step.team.repository.is_in_doubt()
    {
        ids.retain(|id| {
            let task = &step.team.tasks[id];
            step.team.is_run_by_rules(task) && task.accepted_commit().is_some() && !task.is_held_up()
        });
        landing::queue_waves(step, ids);
    }
}

fn judge(step: &mut Step, id: &TaskId) {
    let task = &step.team.tasks[id];
    // A failed review is not the Worker's fault, and has a notice. So has a changed hook, which a landing would run.
    if task.failed_review().is_some() || (task.is_green() && !repository::is_trusted(step)) {
        return;
    }
    if task.is_green() {
        // This is refused only while a Worker is in canonical, and is then tried again later.
        let _ = review::accept(step, id.clone(), &Author::Host, Some(task.attempts), None);
    } else if task.spec.run.is_some() || task.stands_by_its_work || gates::push_without_go(task).is_some() {
        tasks::fail(step, id, format!("its checks are red:\n{}", prompts::red_checks(&task.checks)));
    } else {
        tasks::bounce_by_host(
            step,
            id,
            "its checks are red. Mend the cause without weakening a test.",
            &prompts::red_checks(&task.checks),
            false,
        );
    }
}
