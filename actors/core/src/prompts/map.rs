//! The task and the brief for a Cartographer's job.

use super::listed;
use crate::{
    api::MapOrder,
    state::{TaskSpec, Team},
};

pub(crate) fn map_task(team: &Team, is_refresh: bool) -> TaskSpec {
    TaskSpec {
        title: format!("{} the map's contracts", if is_refresh { "Refresh" } else { "Write" }),
        criteria: [
            "Each stable part of the product that is in focus has one contract",
            "Each capability is something that the code does today",
            "Each entry point exists",
        ]
        .map(str::to_owned)
        .into(),
        role: "cartographer".into(),
        guidance: "Describe what stays true across refactorings. Read the code before you write of it.".into(),
        personality: "exact".into(),
        edit: vec![team.config.settings.contracts.clone()],
        commits: !is_refresh,
        ..TaskSpec::default()
    }
}

pub(crate) fn map_brief(team: &Team, order: &MapOrder) -> String {
    let folder = &team.config.settings.contracts;
    let mut brief = match order.is_refresh {
        true => format!(
            "Bring the contracts in {folder} up to date with the code. Begin with what `nightcrew map show` flags. If all of them still hold, change nothing and say so."
        ),
        false => format!("Write the product's contracts in {folder}. Keep those that are there and still hold."),
    };
    if !order.focus.is_empty() {
        brief +=
            &format!("\nKeep to these paths: {}", order.focus.chunks(30).map(listed).collect::<Vec<_>>().join(", "));
    }
    brief + &order.description.as_ref().map(|text| format!("\n\n{text}")).unwrap_or_default()
}
