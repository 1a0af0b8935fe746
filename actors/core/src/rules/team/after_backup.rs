//! Bringing a Team from a backup of the store in line with what git and the machine show to have happened since.

use std::{collections::BTreeMap, path::PathBuf};

use jiff::Timestamp;

use super::bringing_back::{FoundOnDisk, find_canonical, take_lane_back};
use crate::{
    api::EventKind,
    ids::TaskId,
    prompts,
    rules::{crons, go, landing, messages, notices, plan, step::Step, tasks, tasks::Transition},
    state::{Acknowledgement, Author, Effect, Landing, MessageKind, Squash, Status, Subject, Task, Wanted},
    text::{counted, listed},
};

/// What has happened since a backup was made, as far as it can be seen.
#[derive(Clone, Debug)]
pub struct SinceBackup {
    pub backup_at: Timestamp,
    /// How many events all Teams have logged since, if that is known.
    pub events: Option<u64>,
    /// Each task's merge commit, for landings that the backup lacks. The error says why git could not be read.
    pub landings: Result<BTreeMap<TaskId, String>, String>,
    /// For those of `landings` that are squashes: the commit whose changes they took.
    pub sources: BTreeMap<TaskId, String>,
    /// The lanes that the backup does not know as made, each with the commit at which it left the destination.
    pub new_lanes: BTreeMap<TaskId, String>,
    /// The checkouts at the paths of warm lanes, each with its branch unless it is detached.
    pub warm_checkouts: BTreeMap<PathBuf, Option<String>>,
    pub on_disk: FoundOnDisk,
    /// How many of the Team's running tabs the backup did not know. They have been ended.
    pub ended_tabs: usize,
}

/// Returns one sentence for each finding. The owner also gets them as a notice.
pub fn catch_up(step: &mut Step, since: &SinceBackup) -> Vec<String> {
    let mut findings = Vec::new();
    // The lanes come first, so that they count as older than the landings, and have to pass those tasks' tests.
    since.new_lanes.iter().for_each(|(id, base)| tasks::adopt_lane(step, id, base.clone()));
    let mut on_disk = since.on_disk.clone();
    for id in tasks::follow_warm_lanes(step, &since.warm_checkouts) {
        on_disk.lanes.entry(id).and_modify(|left| left.has_folder = false);
    }
    match &since.landings {
        Ok(landings) => {
            // A revert that the backup lacks can be recorded only after the task that it takes back.
            let (known, new): (Vec<_>, Vec<_>) = landings.iter().partition(|(id, _)| step.team.tasks.get(id).is_some());
            for (id, merge) in known.into_iter().chain(new) {
                findings.push(record_landing(step, id, merge, since.sources.get(id)));
            }
        }
        Err(_) if !step.team.is_open() => {}
        Err(error) => {
            let _ = plan::pause(step, &Author::Owner);
            findings.push(format!("Git cannot say what has landed, so check that before you resume the plan: {error}"));
        }
    }
    if !step.team.is_open() {
        return findings;
    }
    find_canonical(step, &since.on_disk);
    for id in step.team.tasks.current().keys_where(|task| !task.is_final()) {
        findings.extend(guard_go(step, &id));
        findings.extend(match since.new_lanes.contains_key(&id) {
            true if step.team.tasks[&id].spec.run.is_some() => Some(block_command(step, &id)),
            true => Some(format!("Task {id} was started since. Its next Worker finds that work in its lane.")),
            false => block_if_lane_is_gone(step, &id, &on_disk),
        });
    }
    if since.ended_tabs > 0 {
        findings.push(format!("Ended {} that the backup does not know.", counted(since.ended_tabs, "running tab")));
    }
    // They may have fired already.
    crons::skip_closed_time(step);
    announce(step, since, &findings);
    findings
}

fn record_landing(step: &mut Step, id: &TaskId, merge: &str, source: Option<&String>) -> String {
    if step.team.tasks.get(id).is_none() {
        landing::record_found_revert(step, id);
    }
    if step.team.tasks.get(id).is_none() {
        return format!("Task {id} is not in the backup, but has landed as {merge:.10}. Do not add it again.");
    }
    leave_wave(step, id);
    landing::forget_release(step);
    let squash = source.map(|source| Squash { source: source.clone(), landing: merge.to_owned(), is_empty: false });
    landing::record_squash(step, id, squash);
    let landing = Landing::Landed { merge: merge.to_owned(), number: step.next_number() };
    let detail = format!("landed as {merge:.10} after the backup was made");
    let status = Status::Done { landing, overridden: None };
    tasks::transition(step, id, Transition::to(status, EventKind::TaskLanded, detail));
    tasks::finish_attempt(step, id, Wanted::Closed);
    landing::announce_revert(step, id);
    format!("Task {id} has landed as {merge:.10}, and is recorded as done.")
}

/// What needs a GO cannot be taken back, and may have been done since the backup. So it never starts on an earlier GO.
fn guard_go(step: &mut Step, id: &TaskId) -> Option<String> {
    let task = &step.team.tasks[id];
    task.spec.go.as_ref()?;
    let is_briefed = task.attempt.as_ref().is_some_and(|attempt| attempt.acknowledgement == Acknowledgement::Given);
    if task.status == Status::InProgress && !is_briefed {
        tasks::block_by_host(step, id, "it needed a GO, and may have run after the backup was made".into());
    }
    go::revoke(step, id);
    Some(format!("Task {id} needs a GO, and may have run already. It does not start again without a new one."))
}

/// The host never runs a command twice by itself.
fn block_command(step: &mut Step, id: &TaskId) -> String {
    let reason = "its command was started after the backup was made, and may have run";
    tasks::block_by_host(step, id, reason.into());
    format!("Task {id} is blocked: {reason}.")
}

/// The host removes a lane only when its task has ended. Since this one has not landed, it must not go on by itself.
fn block_if_lane_is_gone(step: &mut Step, id: &TaskId, on_disk: &FoundOnDisk) -> Option<String> {
    let was_made = |task: &Task| task.lane.as_ref().is_some_and(|lane| lane.base.is_some() && lane.cleanup.is_none());
    let left = on_disk.lanes.get(id).filter(|left| !left.has_folder && was_made(&step.team.tasks[id]))?;
    let reason = "its lane was removed after the backup was made, so it has probably been cancelled or completed";
    leave_wave(step, id);
    tasks::block_by_host(step, id, reason.into());
    take_lane_back(step, id, Some(*left));
    Some(format!("Task {id} is blocked: {reason}."))
}

fn leave_wave(step: &mut Step, id: &TaskId) {
    if step.team.waves.queue.front().is_some_and(|wave| wave.contains(id)) {
        step.abandon_effects(|effect| matches!(effect, Effect::Stage { .. } | Effect::Advance { .. }));
        landing::restage(step);
    }
    landing::leave_queue(step, id).expect("its wave is no longer moving the destination");
}

fn announce(step: &mut Step, since: &SinceBackup, findings: &[String]) {
    let lost = match since.events {
        Some(0) => "No event is known to have been logged after it.",
        _ => {
            "Messages, reports, reviews, changes to the plan and usage from after it are lost. A message that was queued then may arrive a second time."
        }
    };
    let head = format!("This Team was restored from a backup of the store, made at {:.0}. {lost}", since.backup_at);
    let text = [&[head][..], findings].concat().join("\n");
    step.event(EventKind::TeamRestored, "is restored from a backup of the store");
    notices::close(step, &Subject::Store);
    notices::raise(step, Subject::Store, text.clone());
    if step.team.leader().is_some() && (since.events != Some(0) || !findings.is_empty()) {
        let ready = listed(step.team.ready_tasks());
        let text =
            format!("{text}\n\nThis is what counts now. Ready to start: {ready}.\n{}", prompts::board(&step.team));
        messages::tell_seat(step, Author::Host, MessageKind::Restored, None, text);
    }
}
