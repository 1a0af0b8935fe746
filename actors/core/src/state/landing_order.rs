//! The order in which Teams that share a destination land on it. `rules/landing/order.rs` has the rules.

use serde::{Deserialize, Serialize};

use super::{Effect, Team};

/// A Team's place in the line for its destination, while another Team lands there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlaceInLine {
    /// The lowest ticket goes next.
    pub ticket: u64,
    /// The name of the Team that this Team waits for.
    pub behind: String,
}

/// Another Team that is landing on the same destination, or waits to.
#[derive(Clone, Debug, PartialEq)]
pub struct Rival {
    pub name: String,
    /// The rival's ticket in the line. `None` if it is landing now.
    pub ticket: Option<u64>,
}

impl Team {
    /// Whether this Team is merging, testing or fast-forwarding a wave for its destination. While it waits for a slow git
    /// command, other Teams may go first.
    pub fn has_landing_turn(&self) -> bool {
        self.effects.values().filter(|pending| pending.slow_git.is_none()).any(|pending| {
            matches!(pending.effect, Effect::Stage { onto: None, .. } | Effect::Advance { onto: None, .. })
        })
    }

    /// This Team as a rival of `other`. `None` unless it is landing, or waiting to land, on the same destination.
    pub fn as_rival_of(&self, other: &Self) -> Option<Rival> {
        let (own, others) = (&self.config.place, &other.config.place);
        let shares = (&own.git_folder, &own.destination) == (&others.git_folder, &others.destination);
        let ticket = if self.has_landing_turn() { None } else { Some(self.waves.in_line.as_ref()?.ticket) };
        (shares && self.config.id != other.config.id).then(|| Rival { name: self.config.name.clone(), ticket })
    }
}
