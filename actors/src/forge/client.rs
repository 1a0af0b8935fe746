//! One repository on a forge, and who may write to it.

use std::{cell::RefCell, collections::BTreeMap};

use nightcrew_core::state::Forge;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Result,
    dialect::Dialect,
    http::{Http, Reply},
    shapes::{Repository, User},
};

/// It lives for one action. Paths are below the repository's.
pub(super) struct Client {
    pub http: Http,
    pub forge: Forge,
    pub dialect: &'static dyn Dialect,
    /// Whether each person that was asked about has write access.
    pub writers: RefCell<BTreeMap<String, bool>>,
}

#[derive(Deserialize)]
struct Permission {
    permission: String,
}

pub(super) fn encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

impl Client {
    fn path(&self, below: &str) -> String {
        format!("/repos/{}{below}", self.forge.repository)
    }

    pub fn send(&self, method: &str, path: &str, body: Option<Value>) -> Result<Reply> {
        self.http.send(method, &self.path(path), body.as_ref())
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.http.get(&self.path(path))
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_while(path, |_| true)
    }

    pub fn list_while<T: DeserializeOwned>(&self, path: &str, wants_more: impl Fn(&T) -> bool) -> Result<Vec<T>> {
        self.http.pages(&self.path(path), self.dialect.page_size(), None, wants_more)
    }

    pub fn list_in<T: DeserializeOwned>(&self, path: &str, field: &str) -> Result<Vec<T>> {
        self.http.pages(&self.path(path), self.dialect.page_size(), Some(field), |_| true)
    }

    pub fn repository(&self) -> Result<Repository> {
        self.get("")
    }

    pub fn head_owner(&self) -> &str {
        self.forge.head_repository.split('/').next().unwrap_or_default()
    }

    /// The token's user. `None` if the token may not ask that, as an app's may not.
    pub fn own_login(&self) -> Result<Option<String>> {
        let known = self.http.memory().facts.get("user").cloned();
        let login = match known {
            Some(login) => login,
            None => match self.http.send("GET", "/user", None)? {
                reply if reply.status == 403 => String::new(),
                reply => reply.json::<User>()?.login,
            },
        };
        self.http.memory().facts.insert("user".into(), login.clone());
        Ok(Some(login).filter(|login| !login.is_empty()))
    }

    /// A token that may not read permissions goes by who can be assigned an issue.
    pub fn can_write(&self, user: &User) -> Result<bool> {
        if let Some(known) = self.writers.borrow().get(&user.login) {
            return Ok(*known);
        }
        if user.login.is_empty() || user.kind == "Bot" {
            return Ok(false);
        }
        let can_write = match self.send("GET", &format!("/collaborators/{}/permission", encoded(&user.login)), None)? {
            reply if reply.status == 404 => false,
            reply if reply.status == 403 => {
                self.list::<User>("/assignees")?.iter().any(|other| other.login.eq_ignore_ascii_case(&user.login))
            }
            reply => ["owner", "admin", "write"].contains(&reply.json::<Permission>()?.permission.as_str()),
        };
        self.writers.borrow_mut().insert(user.login.clone(), can_write);
        Ok(can_write)
    }
}
