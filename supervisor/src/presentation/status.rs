//! Every Team with its tasks, tabs and notices, as `nightcrew status` prints them.

use nightcrew_core::{
    api::view::{DaemonView, StatusView, TeamView},
    state::{PlanState, Seat},
};

use super::{
    blueprint, cron, curator, goal, next_step, notice, plan, spending, tab,
    text::{first_line, indented, table},
};

/// How many of the owner's moves are listed for one Team.
const MOVES: usize = 5;

pub fn describe(status: &StatusView) -> String {
    let (phone, web) = (status.phone.iter().map(super::phone::status), status.web.iter().map(super::web::summary));
    let is_out_of_reach = |web: &nightcrew_core::api::view::WebView| {
        web.address.as_ref().is_some_and(|own| own.contains("//127.0.0.1") || own.contains("//localhost"))
    };
    let warning = status.web.iter().filter(|web| status.phone.is_some() && is_out_of_reach(web)).map(|_| "A phone cannot open that address, so the links in notifications lead nowhere. See --url of `nightcrew web start`.\n".to_owned());
    let guests = table(status.guests.iter().map(|own| {
        [
            format!("{} of Team {} on {}", own.tab, own.team, own.caller),
            own.provider.clone(),
            own.task.clone().unwrap_or_default(),
        ]
    }));
    let guests =
        (!guests.is_empty()).then(|| format!("Guests, which run here for other machines\n{}", indented(&guests, 2)));
    match guests.into_iter().chain(phone).chain(web).chain(warning).collect::<String>() {
        ways if ways.is_empty() => teams(status),
        ways => format!("{}\n\n{ways}", teams(status).trim_end()),
    }
}

fn teams(status: &StatusView) -> String {
    let parked = status.parked.iter().map(|parked| format!("Team {} is parked: {}\n", parked.name, parked.reason));
    match parked
        .chain(status.intakes.iter().map(super::forge::intake))
        .chain(status.teams.iter().map(|own| team(own, &status.daemon)))
        .collect::<Vec<_>>()
    {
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

fn team(team: &TeamView, daemon: &DaemonView) -> String {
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
        text += &format!("  Goal: {}\n", first_line(&team.plan.goal));
    }
    text.extend(team.pull_request.iter().map(|own| indented(&super::forge::pull_request(own), 2)));
    text += &indented(&super::sandbox::describe(&team.sandbox, daemon.sandbox.as_ref()), 2);
    if team.orchestrator == Seat::Rules {
        text += "  The rules orchestrate it.\n";
    } else if team.plan.state == PlanState::Active && team.orchestrator != Seat::Lead {
        text += &indented(&curator::schedule(&team.curator), 2);
    }
    let more = (team.moves.len() > MOVES).then(|| format!("and {} more: `nightcrew why`\n", team.moves.len() - MOVES));
    let sections = [
        ("Needs you", team.notices.iter().map(notice::describe).collect()),
        ("Your move", team.moves.iter().take(MOVES).map(|text| first_line(text) + "\n").chain(more).collect()),
        ("Tasks", plan::unlisted(team).map_or_else(|| plan::tasks(&team.plan.tasks), |words| words + "\n")),
        ("Beside the plan", plan::tasks(&team.side_tasks)),
        ("Tabs", table(team.tabs.iter().map(tab::row))),
        (
            "Goals",
            team.tabs
                .iter()
                .filter_map(|tab| tab.goal.as_ref())
                .map(|goal| format!("{}: {}: {}\n", goal.tab, goal::state(goal), first_line(&goal.goal.text)))
                .collect(),
        ),
        (
            "Next steps",
            team.tabs
                .iter()
                .filter_map(|tab| tab.next.as_ref())
                .filter(|next| next.text.is_some() || next.reason.is_some() || next.autorun)
                .map(|next| format!("{}: {}\n", next.tab, first_line(&next_step::line(next))))
                .collect(),
        ),
        ("Crons", cron::rows(&team.crons)),
        ("Blueprints", blueprint::rows(&team.blueprints)),
        ("Use", spending::breakdown(team)),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
        text += &format!("  {title}\n{}", indented(body, 4));
    }
    text
}
