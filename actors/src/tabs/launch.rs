//! What a tab's holder is started with. The tab's Team says what it is to be, and the machine that runs it adds the rest.

use nightcrew_core::{
    effect::LaunchOrder,
    state::{Approvals, Environment, Permissions, Provider, ProviderKind},
};
use nightcrew_workers::{
    holder::protocol::Spec,
    home::Home,
    process::keeper::TOKEN_VARIABLE,
    providers::{Access, Agent, Kind},
};
use serde::{Deserialize, Serialize};

use super::{TabActor, roles::Part};

/// What a tab's role asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Casting {
    access: Access,
    is_sealed: bool,
    has_tools: bool,
    variables: Environment,
}

pub struct Machine<'a> {
    pub home: &'a Home,
    pub environment: &'a Environment,
    pub permissions: Permissions,
}

#[derive(Clone, Copy)]
pub enum Program<'a> {
    Shell(&'a str),
    Agent(&'a Provider),
}

impl<P: Part> TabActor<P> {
    pub(super) fn casting(&self, order: &LaunchOrder) -> Casting {
        let own = [
            ("NIGHTCREW_TEAM", self.charter.name.clone()),
            ("NIGHTCREW_TAB", self.tab.name.clone()),
            ("NIGHTCREW_ROLE", self.tab.role.to_string()),
            ("NIGHTCREW_SESSION", order.session.0.clone()),
        ];
        let model = order.model.clone().map(|model| ("NIGHTCREW_MODEL", model));
        Casting {
            access: match P::ACCESS {
                // A Worker without a task, or a restored one whose lane is gone.
                Access::OwnFolder if order.folder == self.charter.canonical() && !order.is_in_place => Access::Read,
                access => access,
            },
            is_sealed: P::IS_SEALED,
            has_tools: P::HAS_TOOLS,
            variables: own
                .into_iter()
                .chain(model)
                .chain(P::variables(order))
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        }
    }
}

impl Machine<'_> {
    pub fn spec(
        &self,
        program: Program<'_>,
        nonce: String,
        token: String,
        casting: Casting,
        order: LaunchOrder,
    ) -> Spec {
        let (kind, command, provider) = match program {
            Program::Shell(program) => (Kind::Shell, vec![program.to_owned()], None),
            Program::Agent(provider) => {
                let kind = match provider.kind {
                    ProviderKind::Claude => Kind::Claude,
                    ProviderKind::Codex => Kind::Codex,
                    ProviderKind::Acp => Kind::Acp,
                    ProviderKind::Command => Kind::Command,
                };
                (kind, provider.command.clone(), Some(provider))
            }
        };
        let mut environment = self.environment.clone();
        environment.insert("TERM".into(), "xterm-256color".into());
        environment.extend(provider.into_iter().flat_map(|provider| provider.env.clone()).chain(casting.variables));
        let path = environment.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{}:{}:{path}", self.home.bin().display(), self.home.spare().display())),
            ("PWD", order.folder.display().to_string()),
            ("NIGHTCREW_HOME", self.home.path().display().to_string()),
            (TOKEN_VARIABLE, token.clone()),
        ];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let agent = Agent {
            has_past: order.has_past,
            has_tools: casting.has_tools && provider.is_none_or(|provider| provider.tools),
            has_mcp: casting.has_tools && provider.is_some_and(|provider| provider.mcp),
            // No one could answer a sealed tab's dialog.
            asks: !casting.is_sealed && provider.is_some_and(|provider| provider.approvals == Approvals::Ask),
            kind,
            command,
            session: order.session.0,
            model: order.model,
            is_sealed: casting.is_sealed,
            role_text: order.role_text,
            access: if self.permissions == Permissions::Full && casting.has_tools {
                Access::Full
            } else {
                casting.access
            },
        };
        Spec { home: self.home.clone(), nonce, token, folder: order.folder, environment, agent }
    }
}
