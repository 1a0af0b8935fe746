//! What a tab's holder is started with.

use nightcrew_core::{
    effect::LaunchOrder,
    ids::Nonce,
    state::{Approvals, Environment, Permissions, ProviderKind},
};
use nightcrew_workers::{
    holder::protocol::Spec,
    process::keeper::TOKEN_VARIABLE,
    providers::{Access, Agent, Kind},
};

use super::{TabActor, roles::Part, token};

impl<P: Part> TabActor<P> {
    fn program(&self) -> (Kind, Vec<String>, Environment) {
        if let Some(shell) = &self.tab.shell {
            return (Kind::Shell, vec![shell.program.clone()], Environment::new());
        }
        let provider = self.charter.settings.provider(&self.tab.provider);
        let kind = match provider.kind {
            ProviderKind::Claude => Kind::Claude,
            ProviderKind::Codex => Kind::Codex,
            ProviderKind::Acp => Kind::Acp,
            ProviderKind::Command => Kind::Command,
        };
        (kind, provider.command.clone(), provider.env.clone())
    }

    pub(super) fn spec(&self, nonce: &Nonce, order: LaunchOrder) -> Spec {
        let (charter, tab) = (&self.charter, &self.tab);
        let (kind, command, variables) = self.program();
        let token = token(charter, nonce);
        let mut environment = charter.environment.clone();
        environment.insert("TERM".into(), "xterm-256color".into());
        environment.extend(variables);
        let path = environment.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{}:{path}", self.home.bin().display())),
            ("PWD", order.folder.display().to_string()),
            ("NIGHTCREW_HOME", self.home.path().display().to_string()),
            ("NIGHTCREW_TEAM", charter.name.clone()),
            ("NIGHTCREW_TAB", tab.name.clone()),
            ("NIGHTCREW_ROLE", tab.role.to_string()),
            ("NIGHTCREW_SESSION", order.session.0.clone()),
            (TOKEN_VARIABLE, token.clone()),
        ];
        let model = order.model.clone().map(|model| ("NIGHTCREW_MODEL", model));
        environment.extend(
            own.into_iter().chain(model).chain(P::variables(&order)).map(|(name, value)| (name.to_owned(), value)),
        );
        let provider = charter.settings.providers.get(&tab.provider).filter(|_| tab.shell.is_none());
        let agent = Agent {
            has_past: order.has_past,
            has_tools: P::HAS_TOOLS && provider.is_none_or(|provider| provider.tools),
            has_mcp: P::HAS_TOOLS && provider.is_some_and(|provider| provider.mcp),
            // No one could answer a sealed tab's dialog.
            asks: !P::IS_SEALED && provider.is_some_and(|provider| provider.approvals == Approvals::Ask),
            kind,
            command,
            session: order.session.0,
            model: order.model,
            is_sealed: P::IS_SEALED,
            role_text: order.role_text,
            access: match P::ACCESS {
                _ if charter.settings.permissions == Permissions::Full && P::HAS_TOOLS => Access::Full,
                // A Worker without a task, or a restored one whose lane is gone.
                Access::OwnFolder if order.folder == charter.canonical() && !order.is_in_place => Access::Read,
                access => access,
            },
        };
        Spec { home: self.home.clone(), nonce: nonce.0.clone(), token, folder: order.folder, environment, agent }
    }
}
