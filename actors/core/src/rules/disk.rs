//! No new task starts on a disk that is nearly full. Work in progress goes on, since landing frees room.

use nightcrew_schedules::Wait;

use super::step::Step;
use crate::{
    api::{Code, Refusal},
    prompts,
    state::{Author, MessageKind, PlanState, Status, Subject, Task},
};

const LOOK_AGAIN: Wait = Wait::seconds(30);

impl Step {
    fn shortage(&self) -> Option<String> {
        let least = self.team.charter.settings.min_free_disk;
        let folder = self.team.charter.folder.display();
        (self.free_disk < least)
            .then(|| format!("Only {} MiB are free at {folder}, and min_free_disk_mb is {least}.", self.free_disk))
    }

    pub(super) fn require_room(&self) -> Result<(), Refusal> {
        let hint = "The owner has a notice, and you are told when there is room. Go on with `nightcrew task land`.";
        self.shortage().map_or(Ok(()), |reason| Err(Code::LowDisk.because(reason, hint)))
    }

    pub(super) fn settle_disk(&mut self) {
        let is_waiting =
            |status: &Status| matches!(status, Status::Pending | Status::Blocked { .. } | Status::Failed { .. });
        let wants_room = || {
            let is_due = |task: &&Task| self.team.plan.state == PlanState::Active || !task.is_planned();
            self.team.workflow().uses_lanes
                && self.team.tasks.current().values().filter(is_due).any(|task| is_waiting(&task.status))
        };
        match self.shortage() {
            Some(shortage) if wants_room() => {
                let text = format!(
                    "{shortage} No task is started until there is room. `nightcrew lane list` shows lanes that were kept."
                );
                self.raise_notice(Subject::Disk, text);
                self.is_due(LOOK_AGAIN.after(self.awake));
            }
            _ if self.has_notice(&Subject::Disk) => {
                if wants_room() && self.team.plan.state == PlanState::Active {
                    let text =
                        format!("The disk has room again. Dispatch what is ready.\n\n{}", prompts::board(&self.team));
                    self.tell_seat(Author::Host, MessageKind::Plan, None, text);
                }
                self.close_notice(&Subject::Disk);
            }
            _ => {}
        }
    }
}
