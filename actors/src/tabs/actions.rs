//! Carries out a tab action on a host, and turns the result into the outcome that the core expects.

use nightcrew_core::{
    input::Outcome,
    state::{LaunchOrder, TabAction},
};

use super::{
    context::TabContext,
    facts,
    host::{Launched, TabHost},
    launch::{Launch, Program},
    roles::{self, TabRole},
};
use crate::checkouts::checkout_at;

pub(super) async fn perform<R: TabRole>(host: impl TabHost, context: &TabContext, action: TabAction) -> Outcome {
    let done = |()| Outcome::Done;
    let result = match action {
        TabAction::Launch(order) => launch::<R>(&host, context, order).await.map(|launched| match launched {
            Launched::Started => Outcome::Done,
            Launched::NoRoom => Outcome::NoRoom,
        }),
        TabAction::Deliver { id, text } => host.deliver(id.0, text).await.map(done),
        TabAction::Interrupt => host.interrupt().await.map(done),
        TabAction::Permit { question, allows } => host.permit(question, allows).await.map(done),
        TabAction::ReadOutput => Ok(Outcome::Output(facts::output(host.last_output().await))),
        TabAction::Probe => host.pulse().await.map(|pulse| pulse.map_or(Outcome::Done, Outcome::Pulse)),
        TabAction::CheckAccess => host.check_access().await.map(done),
        TabAction::Stop => host.stop().await.map(done),
        TabAction::Shell(order) => host.order_shell(order).await.map(done),
        TabAction::Health { check, folder, .. } => {
            host.check_health(checkout_at(&context.home, &context.charter, &folder), check, &folder).await.map(done)
        }
        TabAction::Rebind { transfer, from } => {
            host.rebind(transfer, from).await.map(|receipt| receipt.map_or(Outcome::Done, Outcome::Rebound))
        }
        TabAction::Vacate { peer, reading } => host.vacate(&peer, &reading).await.map(done),
    };
    result.unwrap_or_else(|error| Outcome::Failed(error.to_string()))
}

async fn launch<R: TabRole>(
    host: &impl TabHost,
    context: &TabContext,
    order: LaunchOrder,
) -> std::io::Result<Launched> {
    let (charter, tab) = (context.current_charter(), &context.tab);
    let program = match &tab.shell {
        Some(shell) => Program::Shell(&shell.program),
        None => Program::Agent(&tab.provider),
    };
    let launch = Launch {
        profile: roles::profile::<R>(&context.charter, tab, &order),
        program,
        settings: &charter.settings,
        checkout: checkout_at(&context.home, &charter, &order.folder),
        order,
    };
    host.launch(launch).await
}
