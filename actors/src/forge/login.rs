//! Gets the token from the owner's `token_command`, and sees that it goes only to its own host.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Arc, Mutex},
};

use nightcrew_core::{
    api::Refusal,
    state::{Environment, Forge, ForgeFailure::Refused, ForgeKind},
};
use nightcrew_workers::home::Home;
use sha2::{Digest, Sha256};

use super::{Result, http::Memory};
use crate::{http_client::origin_of, token_command};

/// What the owner's own config file says now.
#[derive(Clone, Debug, Default)]
pub struct Login {
    pub token_command: Option<String>,
    pub api: Option<String>,
}

/// What a process remembers of the forges that it talks to.
#[derive(Clone)]
pub struct Forges {
    read_login: fn(&Path) -> Result<Login, Refusal>,
    /// Has a hash of each token that a forge has accepted, with that forge.
    hosts_file: PathBuf,
    /// By the API and the command.
    tokens: Rc<RefCell<BTreeMap<(String, String), String>>>,
    memories: Rc<RefCell<BTreeMap<String, Arc<Mutex<Memory>>>>>,
    /// The variables that hold a token, and so are in no stored environment. A `token_command` may need them.
    variables: Rc<RefCell<Environment>>,
}

impl Forges {
    pub fn new(home: &Home, read_login: fn(&Path) -> Result<Login, Refusal>) -> Self {
        Self {
            read_login,
            hosts_file: home.path().join("forge-hosts"),
            tokens: Rc::default(),
            memories: Rc::default(),
            variables: Rc::default(),
        }
    }

    pub fn remember(&self, variables: Environment) {
        self.variables.borrow_mut().extend(variables);
    }

    fn variables_of(&self, forge: &Forge) -> Environment {
        self.variables
            .borrow()
            .iter()
            .filter(|(name, _)| forge.withheld.contains_key(*name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    pub(super) fn memory_of(&self, forge: &Forge, token: &str) -> Arc<Mutex<Memory>> {
        self.memories.borrow_mut().entry(format!("{} {}", forge.api, fingerprint(token))).or_default().clone()
    }

    pub(super) fn forget_token(&self, forge: &Forge) {
        self.tokens.borrow_mut().retain(|(api, _), _| *api != forge.api);
    }

    pub(super) async fn token(&self, forge: &Forge, owners_file: &Path, environment: &Environment) -> Result<String> {
        let Login { token_command, api } =
            (self.read_login)(owners_file).map_err(|refusal| Refused(refusal.message))?;
        let (file, origin) = (owners_file.display(), origin_of(&forge.api));
        let command = token_command
            .ok_or_else(|| Refused(format!("{file} has no token_command under [forge], such as \"gh auth token\".")))?;
        if let Some(other) = api.as_deref().map(origin_of).filter(|own| *own != origin) {
            return Err(Refused(format!("The token in {file} is for {other}, so it is not sent to {origin}.")));
        }
        let key = (forge.api.clone(), command);
        let known = self.tokens.borrow().get(&key).cloned();
        let token = match known {
            Some(token) => token,
            None => self.run_command(&key.1, forge, owners_file, environment).await?,
        };
        let is_githubs = ["ghp_", "gho_", "ghu_", "ghs_", "github_pat_"].iter().any(|start| token.starts_with(start));
        let own = self.host_of(&token).or((is_githubs && forge.kind != ForgeKind::Github).then(|| "GitHub".into()));
        if let Some(own) = own.filter(|own| *own != origin && api.is_none()) {
            return Err(Refused(format!(
                "The token is one for {own}, so it is not sent to {origin}. If it is meant for that, set api under [forge] in {file}."
            )));
        }
        self.tokens.borrow_mut().insert(key, token.clone());
        Ok(token)
    }

    async fn run_command(
        &self,
        command: &str,
        forge: &Forge,
        owners_file: &Path,
        environment: &Environment,
    ) -> Result<String> {
        let (remembered, origin) = (self.variables_of(forge), origin_of(&forge.api));
        let mut environment = environment.clone();
        environment.extend(remembered.clone());
        environment.insert("NIGHTCREW_FORGE_HOST".into(), origin.rsplit('/').next().unwrap_or_default().into());
        let lost: Vec<&str> =
            forge.withheld.keys().filter(|name| !remembered.contains_key(*name)).map(String::as_str).collect();
        let advice = match &lost[..] {
            [] => String::new(),
            _ => format!(
                " The daemon was restarted, and does not store {}. Answer retry, or add the intake again, from a shell that has it.",
                lost.join(", ")
            ),
        };
        let token = token_command::run(command, owners_file, &environment).await;
        token.map_err(|why| Refused(format!("forge.token_command {why}.{advice}")))
    }

    fn host_of(&self, token: &str) -> Option<String> {
        let (lines, hash) = (fs::read_to_string(&self.hosts_file).ok()?, fingerprint(token));
        lines.lines().rev().find_map(|line| Some(line.strip_prefix(&hash)?.trim().to_owned()))
    }

    /// From now on the token goes to no other host, unless the owner names that in `api`.
    pub(super) fn bind(&self, token: &str, forge: &Forge) -> Result<()> {
        let origin = origin_of(&forge.api);
        if self.host_of(token).as_ref() == Some(&origin) {
            return Ok(());
        }
        let writing = fs::File::options()
            .append(true)
            .create(true)
            .open(&self.hosts_file)
            .and_then(|mut file| writeln!(file, "{} {origin}", fingerprint(token)));
        writing.map_err(|error| Refused(format!("{} cannot be written: {error}", self.hosts_file.display())))
    }
}

fn fingerprint(token: &str) -> String {
    Sha256::digest(token).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}
