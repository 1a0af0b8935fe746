//! `nightcrew lane`.

use clap::Subcommand;
use indicatif::HumanBytes;
use nightcrew_core::{
    api::{
        Request,
        view::{CleanView, LaneView},
    },
    state::LaneOutcome,
};

use super::{Session, close};
use crate::{Result, output::indented};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Lane {
    /// Show lanes in use, and those that were kept because they may hold work
    List,
    /// Show which kept lanes and stray build output can go now; with --yes, remove them
    Clean,
}

impl Lane {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List => session.show(Request::LaneList, |lanes: &Vec<LaneView>| match lanes.is_empty() {
                true => "There is no lane.".into(),
                false => lanes.iter().map(words).collect(),
            }),
            Self::Clean => clean(session),
        }
    }
}

fn clean(session: &Session) -> Result<()> {
    let view: CleanView = session.client.call(Request::LaneClean { confirmed: session.confirmed })?;
    let has_work = has_work(&view);
    if has_work && session.can_ask() {
        return match session.agrees(&cleaning(&view)) {
            true => session.show(Request::LaneClean { confirmed: true }, cleaning),
            false => Ok(()),
        };
    }
    session.output.show(&view, |view| {
        cleaning(view) + if has_work { "Nothing has been removed. To do it: `nightcrew lane clean --yes`" } else { "" }
    });
    Ok(())
}

/// Whether it is a preview that would remove anything.
pub fn has_work(view: &CleanView) -> bool {
    let mut outcomes = view.lanes.iter().map(|lane| &lane.remains).chain(&view.checkouts).chain(&view.strays);
    !view.applied
        && outcomes.any(|remains| {
            remains.outcome == LaneOutcome::Removed
                || (remains.outcome == LaneOutcome::BranchOnly && remains.path.exists())
        })
}

pub fn cleaning(view: &CleanView) -> String {
    let lanes = view.lanes.iter().map(|lane| format!("Team {}, {}", lane.team, close::lane(lane)));
    let checkouts = view.checkouts.iter().map(|checkout| close::remains("A closed Team's checkout", checkout));
    let body: String =
        lanes.chain(checkouts).chain(view.strays.iter().map(|stray| close::remains("Stray folder", stray))).collect();
    match view.applied {
        _ if body.is_empty() => "There is nothing to clean.\n".into(),
        true => body,
        false => format!("Cleaning would do this:\n{}", indented(&body, 2)),
    }
}

pub fn words(lane: &LaneView) -> String {
    let mut text = format!("{} {}: {}, on branch {}\n", lane.team, lane.task, lane.state, lane.branch);
    if lane.path.exists() {
        text += &format!(
            "  {}{}\n",
            lane.path.display(),
            lane.bytes.map(|bytes| format!(" ({})", HumanBytes(bytes))).unwrap_or_default()
        );
    }
    if let (Some(reason), Some(command)) = (&lane.reason, &lane.command) {
        text += &format!("  Kept because {reason}\n  To delete it, with that work: {command}\n");
    }
    text
}
