//! Builds the `Git` and the `Checkout` through which a Team's commands run, from the Team's configuration.

use crate::forge::Workplace;

use std::{path::Path, sync::Arc};

use nightcrew_core::state::{SandboxSettings, TeamConfig};
use nightcrew_workers::{
    checkout::Checkout,
    git::Git,
    home::Home,
    sandbox::{Boundary, Limits},
};

/// Runs git in the checkout in which the Team was made. If that was a worktree and has been removed, it runs in the
/// repository's git folder.
pub fn git_for(config: &TeamConfig) -> Git {
    let place = &config.place;
    let folder = if place.repository.exists() { &place.repository } else { &place.git_folder };
    Git::new(folder, Arc::new(config.environment.clone()), config.settings.timeouts.git.into())
        .with_path(&config.settings.path)
        .confined_by(boundary_of(config, &config.settings.sandbox))
}

pub fn workplace_of(config: &TeamConfig) -> Workplace {
    let owners_file = config.sources.as_ref().map(|sources| sources.owners_file.clone()).unwrap_or_default();
    Workplace { git: git_for(config), environment: config.environment.clone(), owners_file }
}

pub fn limits_of(settings: &SandboxSettings) -> Limits {
    let SandboxSettings { read, write, hide, keep_env, network, enabled: _, go: _ } = settings.clone();
    Limits { read, write, hide, keep_env, network }
}

/// The Team's places with these settings, unless they have no sandbox.
pub fn boundary_of(config: &TeamConfig, settings: &SandboxSettings) -> Option<Arc<Boundary>> {
    let home = Home::at(config.folder.ancestors().nth(2).unwrap_or(&config.folder).into());
    settings.enabled.then(|| {
        Arc::new(Boundary {
            program: home.program(),
            home,
            limits: limits_of(settings),
            owners: vec![config.place.repository.clone(), config.canonical()],
            git_folder: config.place.git_folder.clone(),
            destination: config.place.destination.clone(),
            private: config.sources.iter().map(|sources| sources.owners_file.clone()).collect(),
            environment: Arc::new(config.environment.clone()),
        })
    })
}

/// The Team's checkout that contains `folder`. A folder outside all of them is treated as part of the owner's checkout.
pub fn checkout_at(home: &Home, config: &TeamConfig, folder: &Path) -> Checkout {
    let is_a_checkout = |top: &&Path| [Some(config.lanes().as_path()), Some(&config.folder)].contains(&top.parent());
    let path = folder.ancestors().find(is_a_checkout).unwrap_or(&config.place.repository);
    let owners = vec![config.place.repository.clone(), config.canonical()];
    let path = if folder == config.canonical() { folder } else { path };
    Checkout::new(home, path, owners, Arc::new(config.environment.clone()))
        .with_path(&config.settings.path)
        .confined_by(boundary_of(config, &config.settings.sandbox))
}
