//! Works out who a call comes from: the owner, a tab, or a job. The caller's own word for its role is never taken.

use nightcrew_core::{
    api::{Caller, Refusal},
    ids::{Nonce, TeamId},
};
use nightcrew_workers::process::ownership::ProcessOwner;

/// Where a call comes from.
pub(super) enum Origin {
    Owner,
    Tab(TeamId, Nonce),
    /// A `setup`, a gate or a git hook that the daemon has started.
    Job,
}

impl Origin {
    /// A process's ancestors count before its token, because it can drop or swap the token.
    pub fn of(process_owner: Option<ProcessOwner>, token: Option<String>) -> Result<Self, Refusal> {
        match (process_owner, token) {
            (Some(ProcessOwner::Job | ProcessOwner::Daemon), _) => Ok(Self::Job),
            (Some(ProcessOwner::Launch(token)), _) | (None, Some(token)) => {
                let (team, nonce) = token.split_once('.').ok_or_else(Caller::launch_ended)?;
                Ok(Self::Tab(TeamId(team.into()), Nonce(nonce.into())))
            }
            (None, None) => Ok(Self::Owner),
        }
    }

    /// Who the caller is to the given Team.
    pub fn toward(&self, team: Option<&TeamId>) -> Caller {
        match self {
            Self::Owner => Caller::Owner,
            Self::Tab(own, nonce) if Some(own) == team => Caller::Launch(nonce.clone()),
            Self::Tab(..) => Caller::Stranger,
            Self::Job => Caller::Job,
        }
    }
}
