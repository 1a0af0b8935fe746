//! Carries out a tab action on a host, and turns the result into the outcome that the core expects.

use std::io;

use super::launch::TabSandbox;
use crate::checkouts::boundary_of;
use nightcrew_core::{
    input::{LaunchFailure, PeerFailure, ProgramFailure, TabOutcome},
    state::{Author, Confinement, LaunchOrder, TabAction, TeamConfig},
};
use nightcrew_workers::sandbox::Writes;

use nightcrew_workers::git::PushGuard;

use super::{
    context::TabContext,
    facts,
    host::{Launched, TabHost},
    launch::{Launch, Program},
    roles,
};
use crate::checkouts::{checkout_at, git_for};

pub(super) async fn perform(host: impl TabHost, context: &TabContext, action: TabAction) -> TabOutcome {
    let of_program = |error: io::Error| ProgramFailure(error.to_string());
    match action {
        TabAction::Launch(order) => TabOutcome::Launch(match launch(&host, context, order).await {
            Ok(Launched::Started) => Ok(()),
            Ok(Launched::NoRoom) => Err(LaunchFailure::PeerFull),
            Err(error) => Err(LaunchFailure::NotStarted(of_program(error))),
        }),
        TabAction::ReadOutput => TabOutcome::ReadOutput(facts::output(host.last_output().await)),
        TabAction::Probe => TabOutcome::Probe(host.pulse().await.ok().flatten()),
        TabAction::CheckAccess => TabOutcome::CheckAccess(host.check_access().await.map_err(of_program)),
        TabAction::Health { check, folder, .. } => {
            let checkout = checkout_at(&context.home, &context.current_config(), &folder);
            TabOutcome::Health(host.check_health(checkout, check, &folder).await.map_err(of_program))
        }
        TabAction::Rebind { transfer, from } => {
            TabOutcome::Rebind(host.rebind(transfer, from).await.map_err(|error| PeerFailure(error.to_string())))
        }
        TabAction::Deliver { id, text, as_user } => sent(host.deliver(id.0, text, as_user).await),
        TabAction::Interrupt => sent(host.interrupt().await),
        TabAction::Permit { question, allows } => sent(host.permit(question, allows).await),
        TabAction::Stop => sent(host.stop().await),
        TabAction::AllowPushes { allows } => sent(guard_pushes(&host, context, !allows).await),
        TabAction::Shell(order) => sent(host.order_shell(order).await),
        TabAction::Vacate { peer, reading } => sent(host.vacate(&peer, &reading).await),
    }
}

/// The core learns from the launch's facts whether such an action worked, so a failure is only logged.
fn sent(result: io::Result<()>) -> TabOutcome {
    if let Err(error) = result {
        tracing::info!(%error, "a tab did not take an action");
    }
    TabOutcome::Sent
}

async fn guard_pushes(host: &impl TabHost, context: &TabContext, is_guarded: bool) -> io::Result<()> {
    match host.push_guard() {
        Some(guard) if is_guarded => git_for(&context.config).put_up(&guard).await.map(drop).map_err(io::Error::other),
        guard => guard.map_or(Ok(()), |guard| guard.lift()),
    }
}

async fn launch(host: &impl TabHost, context: &TabContext, order: LaunchOrder) -> io::Result<Launched> {
    let (config, tab) = (context.current_config(), &context.tab);
    let provider = order.provider.clone().unwrap_or_else(|| tab.provider.clone());
    let program = match &tab.shell {
        Some(shell) => Program::Shell(&shell.program),
        None => Program::Agent(&provider),
    };
    let mut profile = roles::profile(&context.config, tab, &order);
    if let Some(guard) =
        host.push_guard().filter(|_| tab.shell.as_ref().is_none_or(|shell| shell.opener != Author::Owner))
    {
        // A repository that git cannot read must not keep an agent from starting. Its pushes are still found afterwards.
        sent(guard_pushes(host, context, true).await);
        profile
            .variables
            .insert(PushGuard::VARIABLE.into(), guard.parameters(profile.variables.get(PushGuard::VARIABLE)));
    }
    if order.folder == config.review_folder() {
        std::fs::create_dir_all(&order.folder)?;
    }
    let sandbox = match &order.sandbox {
        Some(confinement) => sandbox_of(context, &config, confinement).await,
        None => None,
    };
    let launch = Launch {
        sandbox,
        profile,
        program,
        settings: &config.settings,
        checkout: checkout_at(&context.home, &config, &order.folder),
        order,
    };
    host.launch(launch).await
}

async fn sandbox_of(context: &TabContext, config: &TeamConfig, confinement: &Confinement) -> Option<TabSandbox> {
    let Confinement { settings, has_go, works_in } = confinement.clone();
    // Without its remotes the step cannot push, which its own error then says.
    let remotes = if has_go { Some(git_for(config).remote_places().await.unwrap_or_default()) } else { None };
    Some(TabSandbox {
        boundary: boundary_of(config, &if has_go { settings.with_go() } else { settings })?,
        writes: if works_in.is_some() { Writes::AsAnAgent } else { Writes::Nothing },
        checkout: works_in.map_or(config.canonical(), |folder| checkout_at(&context.home, config, &folder).path),
        remotes,
    })
}
