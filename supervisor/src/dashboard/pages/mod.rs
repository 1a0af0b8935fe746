//! The page for each row of the sidebar: a heading, a list of items, and the details of the selected item.
//!
//! A page reads only the snapshot. It says what to show and which keys apply, and leaves the layout to `draw`.

mod blueprints;
mod closed;
mod crons;
mod debt;
mod inbox;
mod map;
pub mod needs;
mod page;
mod plan;
mod tab;
mod workspace;

pub use page::Page;

use super::{row::Row, snapshot::DaemonSnapshot};

pub fn of<'a>(snapshot: &'a DaemonSnapshot, row: &'a Row) -> Box<dyn Page + 'a> {
    match (row, row.team().and_then(|id| snapshot.team(id)), snapshot.tab(row)) {
        (_, Some(team), Some(tab)) => Box::new(tab::TabPage { team, tab }),
        (Row::Crons(_), Some(team), _) => Box::new(crons::CronsPage(team)),
        (Row::Blueprints(_), Some(team), _) => Box::new(blueprints::BlueprintsPage(team)),
        (_, Some(team), _) => {
            Box::new(plan::PlanPage { team, snapshot, tasks: team.plan.tasks.iter().chain(&team.side_tasks).collect() })
        }
        (Row::Map(folder), ..) => Box::new(map::MapPage { folder, snapshot }),
        (Row::Workspace(folder), ..) => Box::new(workspace::WorkspacePage::at(folder, snapshot)),
        (Row::Inbox, ..) => Box::new(inbox::InboxPage(snapshot)),
        (Row::Debt, ..) => Box::new(debt::DebtPage(&snapshot.debt)),
        (Row::Closed, ..) => Box::new(closed::ClosedPage(&snapshot.closed)),
        _ => Box::new(needs::NeedsPage { all: needs::all(snapshot), snapshot }),
    }
}
