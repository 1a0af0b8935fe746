//! A run that is being followed: its status line, and its summary at the end.

use nightcrew_core::{
    api::view::{LaneView, TabState, TaskStatus, TeamView},
    state::{PlanState, Seat},
};

use super::{account, lane, notice, plan, text::indented};

pub fn status_line(team: &TeamView) -> String {
    let tasks = &team.plan.tasks;
    let mut parts = match team.plan.state {
        PlanState::Active => {
            let word = if team.orchestrator == Seat::Lead { "confirmed" } else { "landed" };
            vec![format!(
                "{} of {} {word}",
                tasks.iter().filter(|task| task.landed && !task.without_work).count(),
                tasks.len()
            )]
        }
        state if team.plan.closing.account_awaited => vec![format!("plan {state}, waiting for the closing account")],
        state => vec![format!("plan {state}")],
    };
    parts.extend((!team.notices.is_empty()).then(|| "NEEDS YOU".to_owned()));
    parts.extend(
        team.tabs.iter().filter(|tab| tab.state != TabState::Idle).map(|tab| format!("{} {}", tab.name, tab.state)),
    );
    parts.join(" | ")
}

pub fn summary(team: &TeamView, lanes: &[LaneView]) -> String {
    let tasks = &team.plan.tasks;
    let merged = tasks.iter().filter(|task| task.merge.is_some()).count();
    let done = tasks.iter().filter(|task| task.status == TaskStatus::Done).count();
    let (name, state, count) = (&team.name, team.plan.state, tasks.len());
    let mut text = match team.orchestrator {
        Seat::Lead => format!(
            "\nPair {name}: plan {state}. {done} of {count} confirmed. For a next plan: `nightcrew send lead TEXT --team {name}`\n"
        ),
        _ => {
            let idle = tasks.iter().filter(|task| task.without_work).count();
            let apart = if idle > 0 { format!(", {idle} completed without work") } else { String::new() };
            format!(
                "\nTeam {name}: plan {state}. {done} of {count} done, {merged} merged into {}{apart}.\n",
                team.destination
            )
        }
    };
    text += &indented(&plan::tasks(tasks), 2);
    text += &format!("{}\n", plan::suite(team.plan.check.as_deref(), team.plan.suite.as_ref()));
    text += &plan::release(&team.plan);
    text += &account::describe(&team.plan);
    text.extend(team.pull_request.iter().map(|own| super::forge::pull_request(own) + "\n"));
    text += &format!("Used in {}: {}.\n", team.spending.elapsed(), team.spending.usage);
    let kept: String = lanes.iter().filter(|lane| lane.state.is_kept()).map(lane::describe).collect();
    for (title, body) in
        [("Lanes that were kept", kept), ("Needs you", team.notices.iter().map(notice::describe).collect())]
    {
        if !body.is_empty() {
            text += &format!("{title}\n{}", indented(&body, 2));
        }
    }
    text
}
