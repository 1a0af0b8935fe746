//! Blockers: obstacles that the Curator has found, and that only the owner can clear.

use super::KEY;
use crate::{
    ids::TaskId,
    limits, prompts,
    refusal::{Code, Refusal},
    rules::{messages, notices, step::Step},
    state::{Author, Blocker, Choice, MessageKind, PlanState, Role, Status, Subject, Task},
};

/// Two blockers are the same if their words are, whatever the case and the punctuation.
fn normalized_words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

pub(super) fn note_blocker(step: &mut Step, task: TaskId, text: String) -> &'static str {
    if step.team.curator.blocks(&task) {
        return "no new notice: this task has a blocker already";
    }
    if let Some(known) = step
        .team
        .curator_mut(KEY)
        .blockers
        .iter_mut()
        .find(|known| normalized_words(&known.text) == normalized_words(&text))
    {
        known.tasks.insert(task);
        known.is_back = known.is_decided;
        return "no new notice: this blocker is known";
    }
    let number = step.next_number();
    step.team.curator_mut(KEY).blockers.push(Blocker {
        number,
        text,
        tasks: [task].into(),
        is_decided: false,
        is_back: false,
    });
    "the owner has a notice"
}

/// Raises a notice for each blocker after the first `known`, now that all of their tasks are listed.
pub(super) fn announce_blockers(step: &mut Step, known: usize) {
    let stops_everything = is_stopped_by_blockers(step);
    for blocker in step.team.curator.blockers.clone().into_iter().skip(known) {
        let text = prompts::blocker(&notices::next_name(step), &blocker, stops_everything);
        notices::raise_with_proposal(
            step,
            Subject::Blocker(blocker.number),
            text,
            stops_everything.then_some(Choice::Pause),
        );
    }
}

/// Whether blockers stop every task that could otherwise move.
pub(super) fn is_stopped_by_blockers(step: &Step) -> bool {
    let (team, curator) = (&step.team, &step.team.curator);
    let could_move = |task: &&Task| match task.status {
        Status::Pending => team.is_ready(task),
        Status::Blocked { .. } | Status::Failed { .. } | Status::InReview { hold: Some(_) } => false,
        _ => !task.is_final(),
    };
    curator.blockers.iter().any(|blocker| !blocker.is_decided)
        && team.currently_planned().filter(could_move).all(|task| curator.blocks(&task.spec.id))
}

/// Returns whether the owner's choice asks for the plan to be paused.
pub fn answer_blocker(step: &mut Step, number: u64, choice: Choice, answer: Option<String>) -> Result<bool, Refusal> {
    let Some(blocker) = step.team.curator_mut(KEY).blockers.iter_mut().find(|blocker| blocker.number == number) else {
        return Ok(false);
    };
    match (choice, answer) {
        (Choice::Decide, answer) => {
            let answer = answer.unwrap_or_default();
            limits::require_text("decision", &answer, "`nightcrew notice answer ID decide TEXT`")?;
            blocker.is_decided = true;
            let (task, text) = (blocker.tasks.first().cloned(), prompts::decision(blocker, &answer));
            messages::tell_seat(step, Author::Owner, MessageKind::Decision, task, text);
            step.team.curator_mut(KEY).reminded.retain(|(name, _)| *name != Role::Orchestrator.to_string());
            *step.team.standstill_mut(KEY) = Default::default();
        }
        (_, Some(_)) => {
            let hint = "To send it to the Orchestrator: `nightcrew notice answer ID decide TEXT`.";
            return Err(Code::BadRequest.because(format!("The choice {choice} takes no text."), hint));
        }
        (_, None) => {}
    }
    Ok(choice == Choice::Pause && step.team.plan.state != PlanState::Failed)
}

/// Marks the blockers whose notices were answered as decided. Called when the owner resumes the plan or writes to the
/// Orchestrator, which ends an earlier choice to wait.
pub fn end_blocker_waits(step: &mut Step) {
    for index in 0..step.team.curator.blockers.len() {
        let is_answered = !notices::is_open(step, &Subject::Blocker(step.team.curator.blockers[index].number));
        step.team.curator_mut(KEY).blockers[index].is_decided |= is_answered;
    }
}

/// Takes a task off its blockers once it is in review or has ended. After the owner's decision, any change of status
/// does that.
pub fn lift_blockers(step: &mut Step, id: &TaskId) {
    let is_past =
        matches!(step.team.tasks[id].status, Status::InReview { hold: None } | Status::Done { .. } | Status::Cancelled);
    let blockers = &mut step.team.curator_mut(KEY).blockers;
    blockers
        .iter_mut()
        .filter(|blocker| is_past || blocker.is_decided)
        .for_each(|blocker| _ = blocker.tasks.remove(id));
    for gone in blockers.extract_if(.., |blocker| blocker.tasks.is_empty()).collect::<Vec<_>>() {
        notices::close(step, &Subject::Blocker(gone.number));
    }
}
