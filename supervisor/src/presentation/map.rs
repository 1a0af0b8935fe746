//! The product's map of contracts, and the Cartographer's jobs.

use nightcrew_core::{
    api::view::{TaskView, TeamView},
    counted,
    state::Seat,
};
use nightcrew_workers::map::{Contract, EntryPoint, Map};

use super::text::indented;

/// The tasks in which the Cartographer writes the map, oldest first.
pub fn jobs(team: &TeamView) -> impl DoubleEndedIterator<Item = &TaskView> {
    team.side_tasks.iter().filter(|task| task.id.0.starts_with("map."))
}

pub fn job_started(team: &TeamView) -> String {
    let job = jobs(team).next_back().map(|task| task.id.0.as_str()).unwrap_or_default();
    let judge = match team.orchestrator {
        Seat::Agent | Seat::Lead => "its Orchestrator has reviewed it",
        Seat::Owner => "you have accepted and landed it",
        Seat::Rules => "its checks are green",
    };
    format!(
        "The Cartographer of Team {} has the job, as task {job}. `nightcrew map show` has the result once {judge}.",
        team.name
    )
}

pub fn describe(map: &Map, team: Option<&str>) -> String {
    let flags = map.flags();
    if map.contracts.is_empty() && flags.is_empty() {
        let order =
            team.map_or("`nightcrew map create`".into(), |team| format!("`nightcrew map create --team {team}`"));
        return format!("{} has no contract yet. Have them written with {order}.", map.folder);
    }
    let mut text: String = map
        .contracts
        .iter()
        .map(|each| format!("{} ({})\n{}\n", each.title, each.file, indented(&contract(each), 2)))
        .collect();
    text += &contract_count(map);
    match flags.is_empty() {
        true => text + ". Every entry point exists.",
        false => {
            text + &format!(
                ", with {} for `nightcrew map refresh`:\n{}",
                counted(flags.len(), "flag"),
                indented(&flags.join("\n"), 2)
            )
        }
    }
}

pub fn contract_count(map: &Map) -> String {
    format!("{} in {}", counted(map.contracts.len(), "contract"), map.folder)
}

pub fn contract(contract: &Contract) -> String {
    let entry = |entry: &EntryPoint| match &entry.missing {
        Some(why) => format!("! {}  MISSING: {why}\n", entry.written()),
        None => format!("{}\n", format!("> {}  {}", entry.written(), entry.note).trim_end()),
    };
    let links = [("Uses", &contract.uses), ("Used by", &contract.used_by)];
    let lines = (!contract.summary.is_empty()).then(|| format!("{}\n", contract.summary)).into_iter();
    lines
        .chain(contract.capabilities.iter().map(|text| format!("- {text}\n")))
        .chain(contract.entry_points.iter().map(entry))
        .chain(
            links
                .iter()
                .filter(|(_, titles)| !titles.is_empty())
                .map(|(name, titles)| format!("{name}: {}\n", titles.join(", "))),
        )
        .collect()
}
