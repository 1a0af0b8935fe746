//! The doctor's line on the forge: it reads the repository with the token, and tries a push that changes nothing.

use std::{path::Path, sync::Arc};

use nightcrew_actors::{ForgeSession, Forges, Workplace};
use nightcrew_core::state::{Environment, ForgeSettings, MergeWhen, Timeouts};
use nightcrew_workers::git::Git;

use super::diagnosis::{Diagnosis, Severity};
use crate::{files, locations::Locations};

const CHECK: &str = "forge";

/// Nothing is sent anywhere for an owner who has no `[forge]`.
pub(super) async fn examine(
    settings: &ForgeSettings,
    locations: &Locations,
    repository: &Path,
    environment: &Environment,
) -> Option<Diagnosis> {
    if *settings == ForgeSettings::default() {
        return None;
    }
    let git = Git::new(repository, Arc::new(environment.clone()), Timeouts::default().git.into());
    let place = Workplace { git, environment: environment.clone(), owners_file: locations.config.clone() };
    let forges = Forges::new(&locations.home, files::forge::read_login);
    let problem = |reason: &str| {
        Diagnosis::new(Severity::Problem, CHECK, reason, "Until that is mended, --pr and intakes do not work here.")
    };
    let session = match ForgeSession::discover(&forges, settings, None, place).await {
        Err(reason) => {
            return Some(Diagnosis::new(Severity::Note, CHECK, reason, "That matters only for --pr and intakes."));
        }
        Ok(Err(failure)) => return Some(problem(failure.reason())),
        Ok(Ok(session)) => session,
    };
    let forge = &session.forge;
    Some(match session.examine().await {
        Err(failure) => problem(failure.reason()),
        Ok((_, false)) if settings.merge == MergeWhen::WhenGreen => {
            problem(&format!("the token may not write to {}, so it cannot merge", forge.repository))
        }
        Ok((user, _)) => {
            let user = user.unwrap_or("an app".into());
            let detail = format!(
                "{} accepts the token as {user}'s; pull requests go into {} of {}, and git can push to {}",
                forge.api, forge.base, forge.repository, forge.head_remote
            );
            Diagnosis::ok(CHECK, detail)
        }
    })
}
