//! `nightcrew status`.

use nightcrew_core::api::{
    Request,
    spending::UsageView,
    view::{StatusView, TabView, TeamView},
};

use nightcrew_core::state::{PlanState, Seat};

use super::{Session, cron, notice, plan};
use crate::{
    Result,
    output::{brief, counted, indented, table},
};

const MOVES: usize = 5;

pub fn run(session: &Session) -> Result<()> {
    session.show(if session.output.json { Request::Status } else { Request::Glance }, words)
}

pub fn words(status: &StatusView) -> String {
    let parked = status.parked.iter().map(|parked| format!("Team {} is parked: {}\n", parked.name, parked.reason));
    match parked.chain(status.teams.iter().map(team)).collect::<Vec<_>>() {
        all if all.is_empty() && status.closed > 0 => {
            "No Team is open. `nightcrew closed` shows what can be restored, and `nightcrew run GOAL` starts a new one."
                .into()
        }
        all if all.is_empty() => {
            "No Team yet. In a git repository, start one with `nightcrew run GOAL`, or try `nightcrew demo`.".into()
        }
        all => all.join("\n"),
    }
}

fn team(team: &TeamView) -> String {
    let mut text = format!(
        "Team {}: plan {}, lands on {} in {}\n",
        team.name,
        team.plan.state,
        team.destination,
        team.repository.display()
    );
    if let Some(code) = team.tabs.iter().find_map(|tab| tab.code.as_ref()) {
        text = format!("Pair {} ({code}): plan {}, in {}\n", team.name, team.plan.state, team.canonical.display());
    }
    if !team.plan.goal.is_empty() {
        text += &format!("  Goal: {}\n", brief(&team.plan.goal));
    }
    if team.orchestrator == Seat::Rules {
        text += "  The rules orchestrate it.\n";
    } else if team.plan.state == PlanState::Active && team.orchestrator != Seat::Lead {
        text += &indented(&super::curator::words(&team.curator), 2);
    }
    let more = (team.moves.len() > MOVES).then(|| format!("and {} more: `nightcrew why`\n", team.moves.len() - MOVES));
    let sections = [
        ("Needs you", team.notices.iter().map(notice::words).collect()),
        ("Your move", team.moves.iter().take(MOVES).map(|text| brief(text) + "\n").chain(more).collect()),
        ("Tasks", unlisted(team).map_or_else(|| plan::tasks(&team.plan.tasks), |words| words + "\n")),
        ("Beside the plan", plan::tasks(&team.side_tasks)),
        ("Tabs", table(team.tabs.iter().map(tab))),
        (
            "Goals",
            team.tabs
                .iter()
                .filter_map(|tab| tab.goal.as_ref())
                .map(|goal| format!("{}: {}: {}\n", goal.tab, super::goal::standing(goal), brief(&goal.goal.text)))
                .collect(),
        ),
        (
            "Next steps",
            team.tabs
                .iter()
                .filter_map(|tab| tab.next.as_ref())
                .filter(|next| next.text.is_some() || next.reason.is_some() || next.autorun)
                .map(|next| format!("{}: {}\n", next.tab, brief(&super::next::line(next))))
                .collect(),
        ),
        ("Crons", cron::rows(&team.crons)),
        ("Blueprints", super::blueprint::rows(&team.blueprints)),
        ("Use", usage(team)),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("  {title}\n{}", indented(body, 4));
    }
    text
}

pub fn unlisted(team: &TeamView) -> Option<String> {
    Some(format!("All {} are finished: `nightcrew plan show --team {}`", team.plan.unlisted?, team.name))
}

fn usage(team: &TeamView) -> String {
    let row = |name: String, usage: &UsageView| {
        [name, counted(usage.turns as usize, "turn"), usage.tokens_in_words(), usage.cost_in_words()]
    };
    let mut rows: Vec<_> =
        team.spending.usage_by_role.iter().map(|(role, usage)| row(format!("as {role}"), usage)).collect();
    for task in team.plan.tasks.iter().filter(|task| task.usage.turns > 0) {
        rows.push(row(format!("for {}", task.id), &task.usage));
        let attempts = task.usage_by_attempt.iter().filter(|_| task.attempts > 1);
        rows.extend(attempts.map(|each| row(format!("  attempt {}", each.attempt), &each.usage)));
    }
    super::budget::words(&team.spending) + &table(rows)
}

pub fn tab_state(tab: &TabView) -> String {
    match tab.reachable {
        Some(false) => "unreachable".into(),
        _ if tab.transferring => "transferring".into(),
        _ => tab.state.to_string(),
    }
}

fn tab(tab: &TabView) -> [String; 5] {
    let server = tab.ready.map_or("", |is_ready| if is_ready { "ready: " } else { "not ready: " });
    let command = tab.command.as_deref().map(|command| format!("{server}{}", brief(command)));
    let task = tab.task.as_ref().map(ToString::to_string).or(command).or(tab.failure.clone()).unwrap_or_default();
    let queued = if tab.queued > 0 { format!("{} queued", tab.queued) } else { String::new() };
    [tab.name.clone(), tab_state(tab), tab.provider.clone(), task, queued]
}
