//! Needs you: each notice with its evidence and its choices, and each Team in which it is the owner's move.

use nightcrew_core::{
    api::{
        Query,
        view::{NoticeView, TabView, TaskDetail, TaskStatus, TeamView},
    },
    state::Role,
};
use serde_json::{Value, json};

use super::task_parts;
use crate::{
    presentation::{self, task::awaits_landing},
    web::reader::{Page, Reader, clock},
};

/// The most notices on the page, and the most of them whose task is read for evidence.
const SHOWN: usize = 100;
const WITH_EVIDENCE: usize = 10;
/// The most moves, and tasks to look at, of one Team.
const MOVES: usize = 8;

pub async fn needs(reader: Reader) -> Page {
    let (status, mut cards) = (&reader.status, Vec::new());
    let notices = presentation::notice::in_order(status);
    for (index, notice) in notices.iter().enumerate().take(SHOWN) {
        let team = status.teams.iter().find(|team| team.name == notice.team);
        let mut card = card(notice, team);
        if let Some(id) = notice.task.as_ref().filter(|_| index < WITH_EVIDENCE && notice.asker.is_none())
            && let Ok(detail) = reader.read::<TaskDetail>(team, Query::TaskShow { id: id.0.clone() }).await
        {
            card["red_checks"] = json!(detail.checks.iter().filter(|check| !check.ok).collect::<Vec<_>>());
            card["report"] = json!(detail.report);
        }
        cards.push(card);
    }
    let count = presentation::notice::count(status);
    let values = json!({
        "headline": presentation::notice::needs_you(count),
        "notices": cards,
        "more": notices.len().saturating_sub(SHOWN),
        "moves": status.teams.iter().filter(|team| !team.moves.is_empty()).map(moves).collect::<Vec<_>>(),
        "teams": status.teams.iter().map(|team| task_parts::summary(team, &team.plan.tasks)).collect::<Vec<_>>(),
        "is_calm": count == 0,
    });
    reader.page("needs.html", "Needs you", values)
}

fn card(notice: &NoticeView, team: Option<&TeamView>) -> Value {
    let is_question = notice.asker.is_some();
    let mut choices: Vec<&str> =
        notice.choices.iter().map(String::as_str).filter(|choice| !notice.needs_text(choice)).collect();
    // The choice that sends the text field, and the field's label.
    let with_text = match notice.choices.iter().find(|choice| notice.needs_text(choice)).map(String::as_str) {
        _ if is_question => Some((
            "answer",
            "Send answer",
            if choices == ["dismiss"] { "Your answer" } else { "Or answer in your own words" },
        )),
        Some("change") => Some(("change", "Ask for changes", "Or say what should be different")),
        Some(other) => Some((other, "Send decision", "Your decision, for the Orchestrator")),
        None => None,
    };
    choices.retain(|choice| !is_question || *choice != "dismiss");
    let text = notice.text_beside_buttons();
    let plan = team.filter(|_| notice.is_a_plan_to_approve());
    let (text, rest) = text.split_once('\n').filter(|_| plan.is_some()).unwrap_or((&text, ""));
    let faults: Vec<&str> = rest.lines().filter(|line| line.starts_with("It cannot be approved")).collect();
    json!({
        "view": notice, "fingerprint": presentation::notice::fingerprint(notice),
        "team": team.map(|team| &team.id),
        "when": clock().ago(notice.at),
        "kind": match () {
            () if is_question => "Question",
            () if plan.is_some() => "Plan to approve",
            () if notice.only_informs => "For your information",
            () => "Notice",
        },
        "text": text,
        "choices": choices,
        "with_text": with_text,
        "takes_a_note": !is_question && choices == ["retry", "cancel"],
        "recipient": team.filter(|_| with_text.is_none()).and_then(|team| recipient(team, notice.tab.as_deref())),
        "plan": plan.map(|team| json!({"goal": team.plan.goal, "graph": task_parts::graph(team, &team.plan.tasks), "in_full": rest, "faults": faults})),
    })
}

/// Who gets a message about a notice: its own agent, or else the Team's leader.
pub fn recipient<'a>(team: &'a TeamView, tab: Option<&str>) -> Option<&'a String> {
    let own = team.tabs.iter().find(|own| Some(own.name.as_str()) == tab && takes_messages(own));
    own.or(team.tabs.iter().find(|tab| matches!(tab.role, Role::Orchestrator | Role::Lead))).map(|tab| &tab.name)
}

pub fn takes_messages(tab: &TabView) -> bool {
    tab.role != Role::Shell && !tab.role.is_one_turn()
}

fn moves(team: &TeamView) -> Value {
    let is_to_look_at = |task: &&nightcrew_core::api::view::TaskView| {
        task.ready
            || awaits_landing(task)
            || matches!(task.status, TaskStatus::InReview | TaskStatus::Blocked | TaskStatus::Failed)
    };
    let mut tasks: Vec<_> = team.plan.tasks.iter().chain(&team.side_tasks).filter(is_to_look_at).collect();
    tasks.sort_by_key(|task| task_parts::group(task));
    let rows: Vec<Value> = tasks.into_iter().take(MOVES).map(|task| task_parts::brief(team, task)).collect();
    json!({"id": team.id, "name": team.name, "texts": team.moves.iter().take(MOVES).collect::<Vec<_>>(), "more": team.moves.len().saturating_sub(MOVES), "tasks": rows, "can_resume": team.plan.state == nightcrew_core::state::PlanState::Paused && !team.spending.budget_spent})
}
