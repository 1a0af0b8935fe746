//! What only a person can clear. The owner hears of each blocker once, in the host's words.

use crate::{
    api::{Code, Refusal},
    ids::TaskId,
    limits, prompts,
    rules::step::Step,
    state::{Author, Blocker, Choice, MessageKind, PlanState, Role, Status, Subject, Task},
};

/// Two blockers are the same if their words are, whatever the case and the punctuation.
fn words(text: &str) -> Vec<String> {
    text.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

impl Step {
    pub(super) fn note_blocker(&mut self, task: TaskId, text: String) -> &'static str {
        if let Some(known) = self.team.curator.blockers.iter_mut().find(|known| words(&known.text) == words(&text)) {
            known.tasks.insert(task);
            known.is_back = known.is_decided;
            return "no new notice: this blocker is known";
        }
        let number = self.number();
        self.team.curator.blockers.push(Blocker {
            number,
            text,
            tasks: [task].into(),
            is_decided: false,
            is_back: false,
        });
        "the owner has a notice"
    }

    /// Raises a notice for each blocker after the first `known`, now that all of their tasks are listed.
    pub(super) fn announce_blockers(&mut self, known: usize) {
        let stops_everything = self.is_stopped_by_blockers();
        for blocker in self.team.curator.blockers.clone().into_iter().skip(known) {
            let text = prompts::blocker(&self.next_notice_name(), &blocker, stops_everything);
            self.propose(Subject::Blocker(blocker.number), text, stops_everything.then_some(Choice::Pause));
        }
    }

    /// Whether blockers stop every task that could otherwise move.
    pub(in crate::rules) fn is_stopped_by_blockers(&self) -> bool {
        let (team, curator) = (&self.team, &self.team.curator);
        let could_move = |task: &&Task| match task.status {
            Status::Pending => team.is_ready(task),
            Status::Blocked { .. } | Status::Failed { .. } | Status::InReview { hold: Some(_) } => false,
            _ => !task.is_final(),
        };
        curator.blockers.iter().any(|blocker| !blocker.is_decided)
            && team.currently_planned().filter(could_move).all(|task| curator.holds_up(&task.spec.id))
    }

    pub(in crate::rules) fn answer_blocker(
        &mut self,
        number: u64,
        choice: Choice,
        answer: Option<String>,
    ) -> Result<(), Refusal> {
        let Some(blocker) = self.team.curator.blockers.iter_mut().find(|blocker| blocker.number == number) else {
            return Ok(());
        };
        match (choice, answer) {
            (Choice::Decide, answer) => {
                let answer = answer.unwrap_or_default();
                limits::require_text("decision", &answer, "`nightcrew notice answer ID decide TEXT`")?;
                blocker.is_decided = true;
                let (task, text) = (blocker.tasks.first().cloned(), prompts::decision(blocker, &answer));
                self.tell_seat(Author::Owner, MessageKind::Decision, task, text);
                self.team.curator.reminded.retain(|(name, _)| *name != Role::Orchestrator.to_string());
                self.team.plan.lull = Default::default();
            }
            (_, Some(_)) => {
                let hint = "To send it to the Orchestrator: `nightcrew notice answer ID decide TEXT`.";
                return Err(Code::BadRequest.because(format!("The choice {choice} takes no text."), hint));
            }
            (Choice::Pause, None) if self.team.plan.state != PlanState::Failed => {
                drop(self.pause_plan(&Author::Owner)?)
            }
            _ => {}
        }
        Ok(())
    }

    /// An owner who chose to wait, and then resumes the plan or writes to its Orchestrator, waits no longer.
    pub(in crate::rules) fn end_blocker_waits(&mut self) {
        for index in 0..self.team.curator.blockers.len() {
            let is_answered = !self.has_notice(&Subject::Blocker(self.team.curator.blockers[index].number));
            self.team.curator.blockers[index].is_decided |= is_answered;
        }
    }

    /// A task that has come to review or to its end is past its blockers. After a decision, any change shows that.
    pub(in crate::rules) fn lift_blockers(&mut self, id: &TaskId) {
        let is_past = matches!(
            self.team.tasks[id].status,
            Status::InReview { hold: None } | Status::Done { .. } | Status::Cancelled
        );
        let blockers = &mut self.team.curator.blockers;
        blockers
            .iter_mut()
            .filter(|blocker| is_past || blocker.is_decided)
            .for_each(|blocker| _ = blocker.tasks.remove(id));
        for gone in blockers.extract_if(.., |blocker| blocker.tasks.is_empty()).collect::<Vec<_>>() {
            self.close_notice(&Subject::Blocker(gone.number));
        }
    }
}
