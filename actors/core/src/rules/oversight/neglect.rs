//! Tasks whose next step is the Orchestrator's, and that wait while other work goes on. Each gets one reminder, and then
//! the owner gets a notice. A plan in which nothing at all goes on is `standstill.rs`'s.

use nightcrew_schedules::Wait;

use super::KEY;
use crate::{
    ids::{TabId, TaskId},
    prompts,
    rules::{
        messages, notices,
        preconditions::{disk_shortage, require_agent_capacity},
        step::Step,
        tabs,
    },
    state::{
        Activity, Author, Choice, MessageKind, Neglect, NeglectStage, Occasion, PlanState, Role, Status, Subject, Task,
    },
};

/// An Orchestrator in a turn cannot be reminded. The owner is told once that turn has kept tasks waiting this long.
const ENDLESS_TURN: Wait = Wait::minutes(60);

pub(super) fn watch_for_neglect(step: &mut Step, is_plan_still: bool) {
    let is_active = step.team.plan.state == PlanState::Active;
    let orchestrator = step.team.open_tab_with_role(Role::Orchestrator).filter(|_| is_active).map(|tab| tab.id);
    let waiting =
        step.team.tasks.current().keys_where(|task| orchestrator.is_some() && waits_for_the_orchestrator(step, task));
    let (now, neglected) = (step.awake, &mut step.team.curator_mut(KEY).neglected);
    neglected.retain(|id, _| waiting.contains(id));
    for id in waiting {
        neglected.entry(id).or_insert(Neglect { since: now, stage: NeglectStage::Waiting });
    }
    if let Some(orchestrator) = orchestrator.filter(|id| !is_plan_still && !is_known_to_the_owner(step, *id)) {
        escalate(step, orchestrator);
    }
    let noticed = tasks_at(step, NeglectStage::Noticed);
    let text = (!noticed.is_empty()).then(|| prompts::neglect_notice(&step.team, &noticed));
    notices::keep_in_sync(step, Subject::Neglect, text);
}

fn is_known_to_the_owner(step: &Step, orchestrator: TabId) -> bool {
    let subjects = [Subject::Standstill, Subject::Parked(orchestrator), Subject::Attention(orchestrator)];
    subjects.iter().any(|subject| notices::is_open(step, subject)) || step.team.has_asked(orchestrator)
}

fn escalate(step: &mut Step, orchestrator: TabId) {
    let (tab, lull) = (&step.team.tabs[&orchestrator], step.team.config.settings.timeouts.lull);
    let in_turn_since = tab.live().filter(|launch| launch.activity == Activity::Working).map(|launch| launch.since);
    if !tabs::is_moving(step, tab) {
        let (reminded, waiting) =
            (overdue(step, NeglectStage::Reminded, lull), overdue(step, NeglectStage::Waiting, lull));
        set_stage(step, &reminded, NeglectStage::Noticed);
        if !waiting.is_empty() {
            remind(step, orchestrator, &tasks_at(step, NeglectStage::Waiting));
        }
    } else if let Some(since) =
        in_turn_since.filter(|_| step.team.waves.queue.is_empty() && !step.team.curator.neglected.is_empty())
        && step.due_or_schedule(ENDLESS_TURN.after(since))
    {
        let waiting = [NeglectStage::Waiting, NeglectStage::Reminded].map(|stage| overdue(step, stage, ENDLESS_TURN));
        set_stage(step, &waiting.concat(), NeglectStage::Noticed);
    }
}

fn remind(step: &mut Step, orchestrator: TabId, ids: &[TaskId]) {
    set_stage(step, ids, NeglectStage::Reminded);
    let text = prompts::neglect_reminder(&step.team, ids);
    let id = messages::queue(step, Author::Host, orchestrator, MessageKind::Reminder, None, text);
    messages::note_occasion(step, Some(id), Occasion::Neglect(ids.to_vec()));
}

fn tasks_at(step: &Step, stage: NeglectStage) -> Vec<TaskId> {
    let neglected = step.team.curator.neglected.iter();
    neglected.filter(|(_, neglect)| neglect.stage == stage).map(|(id, _)| id.clone()).collect()
}

fn overdue(step: &mut Step, stage: NeglectStage, limit: Wait) -> Vec<TaskId> {
    let mut ids = tasks_at(step, stage);
    ids.retain(|id| step.due_or_schedule(limit.after(step.team.curator.neglected[id].since)));
    ids
}

fn set_stage(step: &mut Step, ids: &[TaskId], stage: NeglectStage) {
    let neglect = Neglect { since: step.awake, stage };
    step.team.curator_mut(KEY).neglected.extend(ids.iter().map(|id| (id.clone(), neglect)));
}

/// The Orchestrator has been reminded of the whole plan, so its tasks need no reminder of their own.
pub(super) fn count_all_as_reminded(step: &mut Step) {
    set_stage(step, &tasks_at(step, NeglectStage::Waiting), NeglectStage::Reminded);
}

/// The owner's answer `retry` or `dismiss` to the notice.
pub fn answer_neglect(step: &mut Step, choice: Choice) {
    let noticed = tasks_at(step, NeglectStage::Noticed);
    match step.team.open_tab_with_role(Role::Orchestrator).filter(|_| choice == Choice::Retry) {
        Some(tab) => remind(step, tab.id, &noticed),
        None => set_stage(step, &noticed, NeglectStage::Dismissed),
    }
}

/// Leaves out what cannot be done now, and what the owner has been told of in another way.
fn waits_for_the_orchestrator(step: &Step, task: &Task) -> bool {
    let (team, id) = (&step.team, &task.spec.id);
    let can_act = match (&task.status, task.attempt.as_ref()) {
        (Status::InReview { hold }, _) => hold.is_none(),
        (Status::Done { .. }, _) => {
            task.accepted_commit().is_some() && !team.waves.holds(id) && team.in_canonical().is_none()
        }
        (Status::Pending, _) => {
            task.is_planned()
                && step.team.peer_for(&task.spec).is_none()
                && team.is_ready(task)
                && !team.lacks_go(task)
                && has_room(step)
        }
        (Status::InProgress, Some(attempt)) => {
            let worker = &team.tabs[&attempt.worker];
            let waits_for_its_turn =
                worker.activity() == Some(Activity::Idle) && team.queued_for(worker.id).next().is_some();
            task.is_being_worked()
                && !(attempt.watch.is_due
                    || waits_for_its_turn
                    || tabs::is_moving(step, worker)
                    || team.awaits_an_answer(worker))
                && !notices::is_open(step, &Subject::Attention(worker.id))
        }
        // With an attempt, it was its Worker who gave up. A task that the Orchestrator has set aside has none.
        (Status::Blocked { .. } | Status::Failed { .. }, Some(attempt)) => {
            task.failures == 0
                && !tabs::is_moving(step, &team.tabs[&attempt.worker])
                && !notices::is_open(step, &Subject::Task(id.clone()))
                && has_room(step)
        }
        _ => false,
    };
    can_act && !team.is_run_by_rules(task) && !task.is_held_up() && !team.curator.blocks(id)
}

fn has_room(step: &Step) -> bool {
    step.team.running_tasks().len() < step.team.config.settings.max_workers
        && require_agent_capacity(step).is_ok()
        && disk_shortage(step).is_none()
}
