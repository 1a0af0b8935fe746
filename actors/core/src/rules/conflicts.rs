//! Lanes that collide with work that landed first.
//!
//! Losing that race is no fault of a Worker's, so it spends no retry. The loser then has the files to itself for a while:
//! other lanes that change them wait, so that it cannot lose again and again.

use nightcrew_schedules::Wait;

use super::{
    step::Step,
    validation::{SUITE_GATE, TEST_GATE},
};
use crate::{
    api::EventKind,
    effect::Merge,
    ids::TaskId,
    prompts,
    state::{Check, Conflict, Landing, Seat, Status, Task},
};

/// For a Worker to resolve a conflict and get its verdict, before the other lanes go ahead.
const RESERVATION: Wait = Wait::minutes(30);

impl Step {
    /// A wave of this one lane did not merge into `base`, or was red there through the lane's work.
    pub(super) fn bounce_from_stage(&mut self, id: &TaskId, base: &str, merge: Option<&Merge>, checks: &[Check]) {
        let task = &self.team.tasks[id];
        let destination = task.onto().unwrap_or(&self.team.charter.place.destination);
        let (files, reason, evidence) = match merge {
            Some(Merge::Conflicts(files)) => (
                files.clone(),
                prompts::merge_first("does not merge into", destination),
                format!("conflicts in {}", files.join(", ")),
            ),
            _ if checks.iter().any(|check| !check.ok && check.gate == SUITE_GATE) => {
                (Vec::new(), prompts::breaks_the_suite(destination), prompts::red_checks(checks))
            }
            _ => (
                Vec::new(),
                prompts::merge_first("fails its tests when merged into", destination),
                prompts::red_checks(checks),
            ),
        };
        let began = task.lane.as_ref().map_or(0, |lane| lane.number);
        let landed_meanwhile = |other: &Task| matches!(other.status, Status::Done { landing: Landing::Landed { number, .. }, .. } if number > began);
        let clashes_in_a_test = checks.iter().any(|check| !check.ok && check.gate == TEST_GATE)
            && self.team.tasks.values().any(landed_meanwhile);
        let has_collided = !files.is_empty() || clashes_in_a_test;
        // A Worker that was asked to merge this very commit has failed at it.
        let is_free = has_collided && task.conflict.as_ref().is_none_or(|conflict| conflict.base != base);
        if is_free {
            let place = task.conflict.as_ref().map(|conflict| conflict.place).unwrap_or_else(|| self.number());
            let until = RESERVATION.after(self.awake);
            self.team.tasks[id].conflict = Some(Conflict { base: base.to_owned(), files, place, until });
        }
        self.bounce_by_host(id, &reason, &evidence, is_free);
    }

    /// The conflict by which a task keeps others from its files, while it is on its way to landing.
    fn reservation<'a>(&self, task: &'a Task) -> Option<&'a Conflict> {
        let is_aside =
            matches!(task.status, Status::Blocked { .. } | Status::Failed { .. } | Status::InReview { hold: Some(_) });
        let is_on_its_way = !task.is_final() && !is_aside && task.holdup.is_none();
        task.conflict.as_ref().filter(|conflict| is_on_its_way && conflict.until > self.awake)
    }

    /// The files that the task has to leave to others for now. An owner in the seat chooses the order by hand.
    pub(super) fn reserved_against(&self, task: &Task) -> Vec<(&TaskId, &[String])> {
        if self.team.seat() == Seat::Owner && !self.team.is_ruled(task) {
            return Vec::new();
        }
        let place = task.conflict.as_ref().map_or(u64::MAX, |conflict| conflict.place);
        let rivals = self.team.tasks.current().values().filter(|other| other.onto() == task.onto());
        rivals
            .filter_map(|other| Some((&other.spec.id, self.reservation(other)?)))
            .filter(|(_, conflict)| conflict.place < place)
            .map(|(id, conflict)| (id, &conflict.files[..]))
            .collect()
    }

    /// The lane was left out of its wave for changing `file`.
    pub(super) fn yield_file(&mut self, id: &TaskId, file: &String) {
        self.team.tasks[id].holdup = None;
        let holder = self.reserved_against(&self.team.tasks[id]).into_iter().find(|(_, files)| files.contains(file));
        let Some(holder) = holder.map(|(holder, _)| holder.clone()) else { return self.queue_waves(vec![id.clone()]) };
        self.task_event(
            id,
            EventKind::TaskHeldUp,
            format!("lands after {holder}, which is resolving a conflict in {file}"),
        );
        self.team.tasks[id].yields_to = Some(holder);
    }

    /// Queues the lanes that have no one to wait for any more.
    pub(super) fn settle_yields(&mut self) {
        let mut free = Vec::new();
        for id in self.team.tasks.current().keys_where(|task| task.yields_to.is_some()) {
            let holder =
                self.team.tasks[&id].yields_to.as_ref().and_then(|holder| self.team.tasks.current().get(holder));
            let until = holder.and_then(|holder| self.reservation(holder)).map(|conflict| conflict.until);
            if until.is_none_or(|until| self.is_due(until)) && self.may_join_a_wave(&id) {
                free.push(id);
            }
        }
        free.sort_by_key(|id| self.team.tasks[id].order);
        self.queue_waves(free);
    }
}
