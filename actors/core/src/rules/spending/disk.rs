//! The notice about a disk that is nearly full. No new task starts then, but work goes on, since landing frees space.

use nightcrew_schedules::Wait;

use crate::{
    prompts,
    rules::{messages, notices, preconditions::disk_shortage, step::Step},
    state::{Author, MessageKind, PlanState, Status, Subject, Task},
};

const LOOK_AGAIN: Wait = Wait::seconds(30);

pub fn watch_disk(step: &mut Step) {
    let is_waiting =
        |status: &Status| matches!(status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. });
    let wants_room = || {
        let is_due = |task: &&Task| step.team.plan.state == PlanState::Active || !task.is_planned();
        step.team.workflow().uses_lanes
            && step.team.tasks.current().values().filter(is_due).any(|task| is_waiting(&task.status))
    };
    match disk_shortage(step) {
        Some(shortage) if wants_room() => {
            let text = format!(
                "{shortage} No task is started until there is room. `nightcrew lane list` shows lanes that were kept."
            );
            notices::raise(step, Subject::Disk, text);
            step.due_or_schedule(LOOK_AGAIN.after(step.awake));
        }
        _ if notices::is_open(step, &Subject::Disk) => {
            if wants_room() && step.team.plan.state == PlanState::Active {
                let text =
                    format!("The disk has room again. Dispatch what is ready.\n\n{}", prompts::board(&step.team));
                messages::tell_seat(step, Author::Host, MessageKind::Plan, None, text);
            }
            notices::close(step, &Subject::Disk);
        }
        _ => {}
    }
}
