//! Keeps a green result from the Orchestrator until a second reviewer has answered. The room `second_review` runs the
//! reviewer.

use super::{
    KEY,
    gate_results::{note_if_red, submit},
};
use crate::{
    ids::TaskId,
    rules::step::Step,
    state::{Check, PendingReview, REVIEW_FAILED, REVIEW_GATE, SecondReview},
};

/// `diff` is the lane's patch, or why there is none.
pub(super) fn await_review(step: &mut Step, id: &TaskId, commit: String, diff: Result<String, String>) {
    let task = &step.team.tasks[id];
    let earlier = task.second_review.clone().filter(|review| review.subject == task.review_subject(&commit));
    match (earlier, diff) {
        (Some(review), _) => submit_reviewed(step, id, commit, Ok(review.findings)),
        (None, Err(why)) => submit_reviewed(step, id, commit, Err(why)),
        (None, Ok(diff)) => {
            let review =
                PendingReview { commit, diff: step.redacted(&diff), has_reviewer: false, since: None, failures: 0 };
            step.team.tasks_mut(KEY)[id]
                .attempt
                .iter_mut()
                .for_each(|attempt| attempt.review = Some(review.clone().into()));
        }
    }
}

/// `answer` is the reviewer's findings, or why it gave none. Findings are red where no agent is there to weigh them.
pub fn submit_reviewed(step: &mut Step, id: &TaskId, commit: String, answer: Result<Vec<String>, String>) {
    let task = &step.team.tasks[id];
    let check = match &answer {
        Ok(findings) if findings.is_empty() => {
            Check::new(REVIEW_GATE, "a second reviewer finds no fault", true, "it approves".into())
        }
        Ok(findings) => Check::finding(
            REVIEW_GATE,
            "a second reviewer has findings",
            step.team.is_run_by_rules(task),
            findings.join("\n"),
        ),
        Err(why) => {
            Check::new(REVIEW_GATE, REVIEW_FAILED, false, format!("there is no review, which is no approval: {why}"))
        }
    };
    let subject = task.review_subject(&commit);
    if let Ok(findings) = answer {
        note_if_red(step, id, std::slice::from_ref(&check));
        step.team.tasks_mut(KEY)[id].second_review = Some(SecondReview { subject, findings });
    }
    step.team.tasks_mut(KEY)[id].checks.push(check);
    submit(step, id, Some(commit));
}
