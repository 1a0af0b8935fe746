//! Builds the spec that a tab's holder is started with.

use crate::blocking::off_thread;
use std::{io, path::PathBuf, sync::Arc};

use nightcrew_core::state::{Approvals, LaunchOrder, Permissions, ProviderKind, Settings};
use nightcrew_workers::{
    checkout::Checkout,
    home::Home,
    process::ownership::TOKEN_VARIABLE,
    protocol::LaunchSpec,
    providers::{Access, Agent, Kind, sandbox_needs},
    sandbox::{Boundary, Writes},
};

use crate::role_profile::RoleProfile;

/// These keep Claude Code and OpenCode from updating themselves, since tabs that update at once can destroy the
/// install. Codex takes a flag for that, and Gemini CLI updates only from its own interface.
const NO_SELF_UPDATE: [&str; 2] = ["DISABLE_AUTOUPDATER", "OPENCODE_DISABLE_AUTOUPDATE"];

/// A launch that is to be started. The order and the profile come from the tab's Team. The rest is this machine's, and
/// a peer puts its own in their place.
pub struct Launch<'a> {
    pub order: LaunchOrder,
    pub profile: RoleProfile,
    pub program: Program<'a>,
    /// Has the providers and the permissions.
    pub settings: &'a Settings,
    /// Gives the program its environment.
    pub checkout: Checkout,
    pub sandbox: Option<TabSandbox>,
}

pub struct TabSandbox {
    pub boundary: Arc<Boundary>,
    /// The checkout that the tab works for, which for a shell is its opener's.
    pub checkout: PathBuf,
    pub writes: Writes,
    /// With a GO: the hosts and the folders of the repository's remotes.
    pub remotes: Option<(Vec<String>, Vec<PathBuf>)>,
}

#[derive(Clone, Copy)]
pub enum Program<'a> {
    Shell(&'a str),
    /// The name of a provider. Only the machine that runs the tab need have it.
    Agent(&'a str),
}

impl Launch<'_> {
    pub(super) async fn into_spec(self, home: &Home, nonce: String, token: String) -> io::Result<LaunchSpec> {
        let Self { order, profile, program, settings, checkout, sandbox } = self;
        let name = if let Program::Agent(name) = program { name } else { "" };
        let (kind, command, provider) = match program {
            Program::Shell(program) => (Kind::Shell, vec![program.to_owned()], None),
            Program::Agent(name) => {
                let provider = settings.provider(name);
                let kind = match provider.kind {
                    ProviderKind::Claude => Kind::Claude,
                    ProviderKind::Codex => Kind::Codex,
                    ProviderKind::Acp => Kind::Acp,
                    ProviderKind::Command => Kind::Command,
                };
                (kind, provider.command.clone(), Some(provider))
            }
        };
        let mut environment = checkout.environment().await?;
        environment.insert("TERM".into(), "xterm-256color".into());
        environment.extend(provider.into_iter().flat_map(|provider| provider.env.clone()).chain(profile.variables));
        if provider.is_some() {
            environment.extend(NO_SELF_UPDATE.map(|name| (name.to_owned(), "1".to_owned())));
        }
        let path = environment.get("PATH").map_or("/usr/bin:/bin", String::as_str);
        let own = [
            ("PATH", format!("{}:{}:{path}", home.bin().display(), home.spare().display())),
            ("PWD", order.folder.display().to_string()),
            ("NIGHTCREW_HOME", home.path().display().to_string()),
            (TOKEN_VARIABLE, token.clone()),
        ];
        environment.extend(own.map(|(name, value)| (name.to_owned(), value)));
        let agent = Agent {
            has_past: order.has_past,
            has_tools: profile.has_tools && provider.is_none_or(|provider| provider.tools),
            has_mcp: profile.has_tools && provider.is_some_and(|provider| provider.mcp),
            // A sealed tab takes no keys, so no one could answer its request for approval.
            asks: !profile.is_sealed && provider.is_some_and(|provider| provider.approvals == Approvals::Ask),
            kind,
            command,
            session: order.session.0,
            model: order.model,
            is_sealed: profile.is_sealed,
            role_text: order.role_text,
            access: if settings.permissions == Permissions::Full && profile.has_tools {
                Access::Full
            } else {
                profile.access
            },
        };
        let mut spec =
            LaunchSpec { home: home.clone(), nonce, token, folder: order.folder, environment, agent, sandbox: None };
        if let Some(TabSandbox { boundary, checkout, writes, remotes }) = sandbox {
            let (name, own) = (name.to_owned(), provider.map(|provider| provider.env.clone()).unwrap_or_default());
            spec = off_thread(move || {
                sandbox_needs::confine(&mut spec, &boundary, &checkout, writes, &name, &own);
                spec.sandbox
                    .iter_mut()
                    .zip(remotes)
                    .for_each(|(own, (hosts, folders))| own.policy.grant_go(hosts, &folders));
                spec
            })
            .await;
        }
        Ok(spec)
    }
}
