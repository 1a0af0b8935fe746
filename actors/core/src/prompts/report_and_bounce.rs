//! A report as the Orchestrator gets it, with its one reminder, and a bounce as the Worker gets it.

use serde_json::json;

use super::render;
use crate::state::{Task, Team};

pub(crate) fn report(team: &Team, task: &Task) -> String {
    let at = task.report.as_ref().and_then(|report| report.claim.at).map(|at| format!("{at:.0}"));
    let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker]);
    let values = json!({
        "team": team.config.name, "task": task.spec, "report": task.report, "checks": task.checks, "at": at,
        "items": task.checklist_items(),
        "repository": team.repository.unanswered,
        "rewrites": task.checks.iter().find(|check| check.lists_rewrites()).map(|check| &check.note),
        "weakenings": task.weakenings.iter().map(ToString::to_string).collect::<Vec<_>>(), "is_in_place": task.in_place.is_some(),
        "can_listen": worker.is_some_and(|tab| tab.live().is_some() && !tab.runs_a_command() && team.provider_of(tab).tools),
        "is_behind": worker.is_some_and(|tab| !tab.untold.is_empty()),
        // After a bounce the reviewer has seen them.
        "earlier": task.summaries.split_last().filter(|_| task.bounces == 0).map_or(&[][..], |(_, earlier)| earlier),
        "notes": task.history.iter().filter_map(|note| note.text.strip_prefix(super::OWNERS_NOTE)).collect::<Vec<_>>(),
        "keeps_a_list": worker.is_some_and(|tab| team.provider_of(tab).tools && !tab.runs_a_command()),
    });
    render("report", &values)
}

pub(crate) fn bounce(task: &Task, reason: &str, evidence: &str) -> String {
    let items = task.checklist_items().into_iter().filter(|item| item.criterion);
    let criteria = items.map(|item| format!("{}: {}", item.id, item.text)).collect::<Vec<_>>().join("\n- ");
    let (id, test) = (&task.spec.id, &task.spec.test);
    format!(
        "Task {id} is back with you.\n\nReason: {reason}\n\nEvidence:\n{evidence}\n\n\
         Its criteria, as they stand now, are open again:\n- {criteria}\nIts test: {test}\n\n\
         Mend it, commit, mark the criteria that hold with `nightcrew checklist set c1,c2 done`, and run `nightcrew report done --summary TEXT` again."
    )
}
