//! `nightcrew lane`.

use clap::Subcommand;
use indicatif::HumanBytes;
use nightcrew_core::api::{Request, view::LaneView};

use super::Session;
use crate::Result;

#[derive(Subcommand)]
pub enum Lane {
    /// Show lanes in use, and those that were kept because they may hold work
    List,
}

impl Lane {
    pub fn run(self, session: &Session) -> Result<()> {
        session.show(Request::LaneList, |lanes: &Vec<LaneView>| match lanes.is_empty() {
            true => "There is no lane.".into(),
            false => lanes.iter().map(words).collect(),
        })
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
