//! The text of all prompts and messages from the host to agents, and of the longer notices to the owner.
//!
//! Commands are written in backticks, with placeholders in capitals. A test finds each one and parses it.

mod alerts;
mod digest;
mod holdups;
mod kinds;
mod map;
mod progress;
mod runs;
mod spending;
mod steering;

use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde_json::{Value, json};

pub use self::runs::run_outcome;

pub(crate) use self::{
    alerts::*, digest::digest, holdups::*, kinds::unknown_kind, map::*, progress::*, runs::run_report, spending::*,
    steering::*,
};
pub(crate) use crate::text::*;
use crate::{
    api::view::WaveView,
    ids::DeliveryId,
    state::LANDING_TRAILER,
    state::{Author, Memory, Message, MessageKind, Permissions, ProviderKind, Role, Tab, Task, TaskOrigin, Team},
};

/// The most tasks that [`board`] lists. Unfinished tasks come first.
const BOARD_ROWS: usize = 60;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../templates/", $name, ".md")))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.expect("the default delimiters are valid"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("quote", |text: &str| block_quoted(text));
    templates.add_filter("fenced", |text: &str| fenced(text));
    let sources = templates![
        "answerer",
        "orchestrator",
        "planner",
        "curator",
        "cartographer",
        "helper",
        "lead",
        "challenger",
        "advisor",
        "pair_plan",
        "pair_review",
        "worker",
        "messages",
        "shells",
        "plan_format",
        "lanes",
        "own_lane",
        "subfolder",
        "brief",
        "report",
        "board",
        "landing"
    ];
    for (name, source) in sources {
        templates.add_template(name, source).expect("built-in templates parse");
    }
    templates
});

fn render(name: &str, values: &Value) -> String {
    let text = TEMPLATES.get_template(name).and_then(|template| template.render(Serde(values)));
    text.expect("built-in templates get the values that they name").trim_end().to_owned()
}

pub(crate) fn role(team: &Team, tab: &Tab) -> String {
    let (config, settings, provider) = (&team.config, &team.config.settings, team.provider_of(tab));
    let answerers = settings.providers.iter().filter(|(_, provider)| !provider.tools).map(|(name, _)| name);
    let values = json!({
        "team": config.name,
        "tab": tab.name,
        "destination": config.place.destination,
        "max_workers": settings.max_workers,
        "gates": settings.gates.keys().collect::<Vec<_>>(),
        "is_claude": provider.kind == ProviderKind::Claude,
        "is_sandboxed": provider.kind == ProviderKind::Codex && settings.permissions != Permissions::Full,
        "answerers": answerers.collect::<Vec<_>>(),
        "worker_provider": settings.provider_for(Role::Worker, None).0,
        "has_planner": team.open_tab_with_role(Role::Planner).is_some(),
        "kinds": kinds::names(settings),
        "kind": tab.taskless.as_ref().and_then(|taskless| kinds::text(settings, taskless.kind.as_ref()?)),
        "parent": tab.taskless.as_ref().map(|taskless| taskless.parent.to_string()),
        "contracts": settings.contracts,
        "is_remote": tab.remote.is_some(),
        "peers": team.peers.keys().collect::<Vec<_>>(),
        "suggestion": crate::limits::SUGGESTION,
        "setup": settings.setup, "check": settings.check, "subfolder": config.place.subfolder,
    });
    match () {
        () if !provider.tools && tab.role != Role::Advisor => render("answerer", &values),
        () if tab.taskless.is_some() => render("helper", &values),
        () => render(&tab.role.to_string(), &values),
    }
}

pub(crate) fn brief(team: &Team, task: &Task) -> String {
    let earlier = task
        .history
        .iter()
        .filter(|note| task.attempts > 1 || note.text.starts_with("note from") || note.text.starts_with("bounced"));
    let (goal, spec) = match &task.origin {
        TaskOrigin::Plan => (team.plan.goal.as_str(), team.plan.spec.as_str()),
        TaskOrigin::Map => ("", ""),
        TaskOrigin::Run { blueprint, .. } => {
            team.blueprints.get(blueprint).map_or(("", ""), |own| (&own.goal, &own.spec))
        }
    };
    let values = json!({
        "goal": goal,
        "spec": spec,
        "items": task.checklist_items(),
        "kind": task.spec.kind.as_ref().and_then(|kind| kinds::text(&team.config.settings, kind)),
        "is_map": task.origin == TaskOrigin::Map,
        "setup": team.config.settings.setup, "check": team.config.settings.check, "subfolder": team.config.place.subfolder,
        "is_remote": task.attempt.as_ref().is_some_and(|attempt| team.tabs[&attempt.worker].remote.is_some()),
        "task": task.spec,
        "lane": task.lane,
        "destination": task.onto().unwrap_or(&team.config.place.destination),
        "reopened": task.attempts > 1,
        "history": earlier.map(|note| &note.text).collect::<Vec<_>>(),
        "skills": task.attempt.as_ref().map_or(&[][..], |attempt| &attempt.skills),
        "files": task.attempt.as_ref().map_or(&[][..], |attempt| &attempt.files),
        "has_tools": task.attempt.as_ref().is_none_or(|attempt| team.provider_of(&team.tabs[&attempt.worker]).tools),
    });
    render("brief", &values)
}

pub(crate) fn report(team: &Team, task: &Task) -> String {
    let at = task.report.as_ref().and_then(|report| report.claim.at).map(|at| format!("{at:.0}"));
    let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker]);
    let values = json!({
        "team": team.config.name, "task": task.spec, "report": task.report, "checks": task.checks, "at": at,
        "items": task.checklist_items(), "is_in_place": task.in_place.is_some(),
        "keeps_a_list": worker.is_some_and(|tab| team.provider_of(tab).tools && !tab.runs_a_command()),
    });
    render("report", &values)
}

pub(crate) fn landing(wave: &WaveView) -> String {
    render("landing", &json!(wave))
}

/// An overview of the tasks and their statuses.
pub(crate) fn board(team: &Team) -> String {
    let mut tasks = team.tasks_in_order();
    tasks.retain(|task| task.is_planned() || (task.origin == TaskOrigin::Map && !task.is_final()));
    tasks.sort_by_key(|task| task.is_final());
    let rows = tasks.iter().take(BOARD_ROWS).map(|task| {
        let detail = clipped(status_detail(team, task).lines().next().unwrap_or_default(), 200);
        let status = pair_stage(team, task).map_or(json!(task.status.kind()), |stage| json!(stage));
        let worker = task.attempt.as_ref().map(|attempt| &team.tabs[&attempt.worker].name);
        json!({"id": task.spec.id, "status": status, "worker": worker, "detail": detail})
    });
    let values = json!({
        "goal": clipped(&team.plan.goal, 4000),
        "state": team.plan.state,
        "tasks": rows.collect::<Vec<_>>(),
        "more": tasks.len().saturating_sub(BOARD_ROWS),
    });
    render("board", &values)
}

/// Restates an agent's role and current work, since it may have lost its context.
pub(crate) fn standing(team: &Team, tab: &Tab) -> String {
    let who = format!("You are {}, the {} of nightcrew Team {}.", tab.name, tab.role, team.config.name);
    match (tab.role, team.task_held_by(tab)) {
        (Role::Curator, _) => {
            let digest = team.curator.round.iter().map(|round| round.record.digest.as_str());
            format!("{who} Your digest:\n{}", digest.collect::<String>())
        }
        (Role::Challenger, _)
            if team.plan.pair.as_ref().is_some_and(|pair| pair.phase == crate::state::PairPhase::Executing) =>
        {
            format!("{who} This is the plan that you are in the middle of.\n\n{}", pair_plan(team))
        }
        (Role::Lead, _)
            if team.plan.pair.as_ref().is_some_and(|pair| pair.phase == crate::state::PairPhase::Review)
                && team.queued_for(tab.id).all(|message| message.kind != MessageKind::Review) =>
        {
            format!("{who}\n{}\n\n{}", board(team), pair_review(team))
        }
        (Role::Worker | Role::Cartographer, None) => {
            format!(
                "{who} You have no task{}.",
                tab.taskless.as_ref().map(|taskless| format!(", and work for {}", taskless.parent)).unwrap_or_default()
            )
        }
        (_, Some(task)) => {
            let id = &task.spec.id;
            format!(
                "{who} Your task is {id}, and it is {} ({}). `nightcrew task show {id}` has the whole of it, and \
                 `git log` what you have committed. Work on it ends with `nightcrew report done --summary TEXT`.",
                task.status.kind(),
                status_detail(team, task)
            )
        }
        _ => format!("{who}\n{}", board(team)),
    }
}

/// The text of one turn. Each header has `mark`, which is new for every delivery, so no message can forge a header.
pub(crate) fn delivery(team: &Team, tab: &Tab, mark: &DeliveryId, messages: &[&Message]) -> String {
    let part = |kind: &str, from: &Author, text: &str| format!("[nightcrew {mark}] {kind} from {from}\n{text}\n");
    let held = team.task_held_by(tab);
    if tab.runs_a_command() {
        return held.and_then(|task| task.spec.run.clone()).unwrap_or_default();
    }
    let mut parts = Vec::new();
    if !team.provider_of(tab).system_prompt && tab.memory != Memory::Whole {
        parts.push(part("role", &Author::Host, &role(team, tab)));
    }
    let has = |kind: MessageKind| messages.iter().any(|message| message.kind == kind);
    match (tab.memory, held) {
        (Memory::New | Memory::Whole, _) => {}
        _ if has(MessageKind::Brief) => {}
        (Memory::Cleared, Some(task)) => {
            parts.extend(team.provider_of(tab).tools.then(|| part("standing", &Author::Host, &standing(team, tab))));
            parts.push(part("brief", &Author::Host, &brief(team, task)));
        }
        _ => parts.push(part("standing", &Author::Host, &standing(team, tab))),
    }
    if tab.cut_short && tab.memory != Memory::New && !has(MessageKind::Resume) && !has(MessageKind::Brief) {
        parts.push(part("resume", &Author::Host, CUT_SHORT));
    }
    if (tab.cut_short || tab.memory == Memory::Cleared) && !tab.unfinished.is_empty() {
        let earlier = tab
            .unfinished
            .iter()
            .map(|message| format!("\n{} by {}:\n{}", message.kind, message.from, block_quoted(&message.text)));
        parts.push(part(
            "unfinished",
            &Author::Host,
            &format!("The turn that was cut short was about this:{}", earlier.collect::<String>()),
        ));
    }
    let breaches = held.and_then(|task| task.attempt.as_ref()).into_iter().flat_map(|attempt| &attempt.watch.breaches);
    parts.extend(breaches.map(|breach| part("boundary", &Author::Host, &format!("You made {breach}"))));
    parts.extend(messages.iter().map(|message| part(&message.kind.to_string(), &message.from, &message.text)));
    let asks_for_work = [MessageKind::Correction, MessageKind::Bounce, MessageKind::Resume].into_iter().any(has);
    if asks_for_work && !team.provider_of(tab).tools && tab.role != Role::Advisor {
        let text = "You run no command. Reply with a NIGHTCREW FILE block for each file that changes, and then NIGHTCREW REPORT.";
        parts.push(part("reminder", &Author::Host, text));
    }
    parts.join("\n")
}

pub(crate) fn merge_message(team: &Team, task: &Task) -> String {
    let title = clipped(task.spec.title.lines().next().unwrap_or_default(), 200).replace(char::is_control, " ");
    let (id, destination) = (&task.spec.id, task.onto().unwrap_or(&team.config.place.destination));
    let subject = team
        .config
        .settings
        .merge_subject
        .replace("{task}", &id.0)
        .replace("{branch}", destination)
        .replace("{title}", &title);
    format!("{subject}\n\n{LANDING_TRAILER} {}/{id}", team.config.name)
}

pub(crate) fn bounce(task: &Task, reason: &str, evidence: &str) -> String {
    let items = task.checklist_items().into_iter().filter(|item| item.criterion);
    let criteria = items.map(|item| format!("{}: {}", item.id, item.text)).collect::<Vec<_>>().join("\n- ");
    let (id, test) = (&task.spec.id, &task.spec.test);
    format!(
        "Task {id} is back with you.\n\nReason: {reason}\n\nEvidence:\n{evidence}\n\n\
         Its criteria, as they stand now, are open again:\n- {criteria}\nIts test: {test}\n\n\
         Mend it, commit, and run `nightcrew report done --summary TEXT` again."
    )
}
