//! Who is calling. The daemon works this out from the socket's peer process; a request cannot claim it.

use crate::{
    ids::Nonce,
    refusal::{Code, Refusal},
    state::{Author, Role, Seat, Tab, Team},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Owner,
    /// A process that belongs to this launch of one of the Team's tabs.
    Launch(Nonce),
    /// A process of another Team.
    Stranger,
    /// A gate, a setup command or a git hook. Agents can write these, so they may make no request.
    Job,
}

impl Caller {
    /// The calling tab, or `None` for the owner.
    pub fn tab<'a>(&self, team: &'a Team) -> Result<Option<&'a Tab>, Refusal> {
        match self {
            Self::Owner => Ok(None),
            Self::Launch(nonce) => {
                let tab = team.open_tabs().find(|tab| tab.live().is_some_and(|launch| launch.nonce == *nonce));
                tab.map(Some).ok_or_else(Self::launch_ended)
            }
            Self::Stranger => Err(Code::WrongTeam.because(
                format!("This process belongs to another Team than {}.", team.config.name),
                "Leave out --team to address your own: `nightcrew status`.",
            )),
            Self::Job => Err(Self::not_a_member()),
        }
    }

    pub fn launch_ended() -> Refusal {
        Code::LaunchEnded.because(
            "This process belongs to a launch that has ended or been replaced.",
            "Stop working. The owner can see who holds the work now with `nightcrew status`.",
        )
    }

    pub fn not_a_member() -> Refusal {
        Code::NotAMember.because(
            "Gates, setup commands and git hooks cannot call the daemon that runs them.",
            "Run the command from your own shell or from an agent's tab: `nightcrew status`.",
        )
    }

    /// Refuses all but the owner, for requests that are about no one Team.
    pub fn require_owner(&self) -> Result<(), Refusal> {
        if *self == Self::Owner {
            return Ok(());
        }
        Err(Code::NotOwner.because(
            "Only the owner may do that, from outside every tab.",
            "A manager can ask the owner with `nightcrew ask TEXT`; a Worker with `nightcrew report blocked --summary TEXT`.",
        ))
    }

    pub(crate) fn author(&self, team: &Team) -> Result<Author, Refusal> {
        Ok(self.tab(team)?.map_or(Author::Owner, |tab| Author::Tab(tab.name.clone())))
    }
    /// Whether the caller acts as the Orchestrator. The owner does if no agent has that seat.
    pub(crate) fn has_seat(&self, team: &Team) -> Result<bool, Refusal> {
        Ok(self.tab(team)?.map_or(matches!(team.seat(), Seat::Owner | Seat::Rules), |tab| {
            matches!(tab.role, Role::Orchestrator | Role::Lead)
        }))
    }
}
