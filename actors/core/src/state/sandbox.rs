//! The `[sandbox]` settings, and what one launch is confined by.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Paths are as the owner has written them. Each machine resolves them for itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSettings {
    pub enabled: bool,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub hide: Vec<String>,
    pub keep_env: Vec<String>,
    /// `None` leaves the network open.
    pub network: Option<Vec<String>>,
    pub go: GoGrant,
}

/// What a step gets in addition while it has a GO.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GoGrant {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub keep_env: Vec<String>,
    pub network: Vec<String>,
}

/// A process cannot leave its sandbox or get a wider one, so this holds for a launch's whole life.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confinement {
    pub settings: SandboxSettings,
    pub has_go: bool,
    /// A folder in the checkout that the launch may write to.
    pub works_in: Option<PathBuf>,
}

impl SandboxSettings {
    /// Takes from `other` only what allows less.
    pub fn tightened_by(mut self, other: &Self) -> Self {
        self.enabled |= other.enabled;
        self.hide.extend(other.hide.iter().filter(|path| !self.hide.contains(path)).cloned().collect::<Vec<_>>());
        self.network = match (self.network, &other.network) {
            (Some(own), Some(others)) => {
                let within = |list: &[String], wider: &[String]| -> Vec<String> {
                    list.iter().filter(|entry| wider.iter().any(|wide| covers(wide, entry))).cloned().collect()
                };
                let mut both = [within(&own, others), within(others, &own)].concat();
                both.sort();
                both.dedup();
                Some(both)
            }
            (own, others) => own.or(others.clone()),
        };
        self
    }

    /// The settings for a step that has a GO.
    pub fn with_go(mut self) -> Self {
        let GoGrant { read, write, keep_env, network } = self.go.clone();
        self.read.extend(read);
        self.write.extend(write);
        self.keep_env.extend(keep_env);
        self.network.iter_mut().for_each(|own| own.extend(network.clone()));
        self
    }
}

/// Whether one entry of a `network` list allows all that another does.
fn covers(wide: &str, narrow: &str) -> bool {
    let (wide, narrow) = (wide.to_lowercase(), narrow.to_lowercase());
    let without_port = narrow.rsplit_once(':').map_or(&*narrow, |(host, _)| host);
    [&*narrow, without_port]
        .iter()
        .any(|entry| wide.strip_prefix('*').map_or(wide == *entry, |domain| entry.ends_with(domain)))
}
