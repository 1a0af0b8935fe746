//! Reading a branch from a remote, and pushing one, with the owner's own git credentials.
//!
//! Commands name the remote and not its address, which may hold a password.

use std::{sync::Arc, time::Duration};

use super::{Git, GitError, Result, remotes::PushGuard};
use crate::Environment;

const LONGEST_LISTING: Duration = Duration::from_secs(60);
/// Where a pull request's template can be, in the order in which forges look.
const TEMPLATE_FOLDERS: [&str; 5] = [".forgejo/", ".gitea/", ".github/", "", "docs/"];

/// A remote's addresses. Each is as the owner's rewriting rules make it, unless only the written one has a host.
pub struct RemoteAddresses {
    pub name: String,
    pub fetch: RemoteAddress,
    pub push: RemoteAddress,
}

#[derive(Clone, PartialEq)]
pub struct RemoteAddress {
    /// With its port, if it has one. `None` for a folder.
    pub host: Option<String>,
    /// Without a leading slash or a final `.git`.
    pub path: String,
    /// `http` or `https`. `None` for any other way to reach it.
    pub scheme: Option<&'static str>,
}

impl RemoteAddress {
    pub fn of(address: &str) -> Self {
        let (host, path) = super::remotes::host_and_path(address);
        let scheme =
            ["https", "http"].into_iter().find(|scheme| address.to_lowercase().starts_with(&format!("{scheme}://")));
        Self { host: host.map(str::to_lowercase), path: path.to_owned(), scheme }
    }
}

impl Git {
    /// For commands that reach a remote: they ask no question, and get the variables `more`. Their failures are the
    /// caller's to judge.
    pub fn for_remotes(&self, more: Environment) -> Self {
        let silent = [("SSH_ASKPASS_REQUIRE", "never"), ("GCM_INTERACTIVE", "never")]
            .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let environment = Environment::clone(&self.environment).into_iter().chain(more).chain(silent).collect();
        Self { environment: Arc::new(environment), watch: None, ..self.clone() }
    }

    pub async fn setting(&self, key: &str) -> Result<Option<String>> {
        self.answer(&["config", "--get", key]).await
    }

    pub async fn remote_addresses(&self) -> Result<Vec<RemoteAddresses>> {
        let mut all = Vec::new();
        for name in self.run(&["remote"]).await?.lines() {
            let Some(url) = self.setting(&format!("remote.{name}.url")).await? else { continue };
            let push_url = self.setting(&format!("remote.{name}.pushurl")).await?.unwrap_or(url.clone());
            let with_host = |rewritten: String, written: &str| {
                Some(RemoteAddress::of(&rewritten))
                    .filter(|own| own.host.is_some())
                    .unwrap_or(RemoteAddress::of(written))
            };
            let (fetch, push) = (
                with_host(self.address_of(name, false).await?, &url),
                with_host(self.address_of(name, true).await?, &push_url),
            );
            all.push(RemoteAddresses { name: name.to_owned(), fetch, push });
        }
        Ok(all)
    }

    async fn address_of(&self, remote: &str, to_push: bool) -> Result<String> {
        self.run(&["remote", "get-url", if to_push { "--push" } else { "--no-push" }, "--", remote]).await
    }

    /// Brings the tip of a remote's branch here, and returns it. It is kept under `refs/nightcrew/`, so that no branch of
    /// the owner's moves and the next fetch is short.
    pub async fn fetch_base(&self, remote: &str, branch: &str) -> Result<String> {
        let tip = self.fetch_tip(remote, branch, &format!("refs/nightcrew/fetched/{remote}/{branch}")).await?;
        tip.ok_or_else(|| GitError(format!("the remote {remote} has no branch {branch}")))
    }

    /// Like [`Self::fetch_base`], from the address that `remote` pushes to. `None` if the branch is not there.
    pub async fn fetch_pushed(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let address = self.address_of(remote, true).await?;
        if address == self.address_of(remote, false).await? {
            return self.fetch_tip(remote, branch, "").await;
        }
        let own = format!("'remote.nightcrew-pushed.url={}'", address.replace('\'', r"'\''"));
        let parameters =
            self.environment.get(PushGuard::VARIABLE).map_or(own.clone(), |inherited| format!("{inherited} {own}"));
        self.for_remotes([(PushGuard::VARIABLE.to_owned(), parameters)].into())
            .fetch_tip("nightcrew-pushed", branch, "")
            .await
    }

    async fn fetch_tip(&self, remote: &str, branch: &str, kept_as: &str) -> Result<Option<String>> {
        let reference = format!("refs/heads/{branch}");
        let listing = self.in_passing(LONGEST_LISTING).run(&["ls-remote", "--", remote, &reference]).await?;
        let Some(tip) = listing.lines().find_map(|line| line.strip_suffix(&reference)?.strip_suffix('\t')) else {
            return Ok(None);
        };
        if !self.has_commit(tip).await? {
            let options = [
                "fetch",
                "-q",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-prune",
                "--refmap=",
                "--",
            ];
            let fetched =
                self.without_hooks().run(&[&options[..], &[remote, &format!("+{reference}:{kept_as}")]].concat()).await;
            // Another Team's fetch may have held the ref.
            if !self.has_commit(tip).await? {
                return Err(fetched
                    .err()
                    .unwrap_or(GitError(format!("{branch} was rewritten during the fetch; try again"))));
            }
        }
        Ok(Some(tip.to_owned()))
    }

    /// Pushes the one commit to the one branch, without force. With a sandbox no hook runs, so Git LFS is called here.
    pub async fn push(&self, remote: &str, commit: &str, branch: &str) -> Result<()> {
        if self.boundary.is_some() && self.common_folder().await?.join("lfs/objects").exists() {
            Self { boundary: None, ..self.without_hooks() }.run(&["lfs", "push", remote, commit]).await?;
        }
        self.run_push(remote, &format!("{commit}:refs/heads/{branch}"), "--no-dry-run").await
    }

    /// Finds out whether the remote takes the owner's credentials for a push, and changes nothing.
    pub async fn try_push(&self, remote: &str, branch: &str) -> Result<()> {
        self.in_passing(LONGEST_LISTING)
            .without_hooks()
            .run_push(remote, &format!("HEAD:refs/heads/{branch}"), "--dry-run")
            .await
    }

    async fn run_push(&self, remote: &str, refspec: &str, mode: &str) -> Result<()> {
        let git = self.with_settings([format!("remote.{remote}.mirror=false")]);
        git.run(&["push", "-q", mode, "--no-follow-tags", "--recurse-submodules=no", "--", remote, refspec])
            .await
            .map(drop)
    }

    pub async fn pull_request_template(&self, commit: &str) -> Result<Option<String>> {
        let folders = TEMPLATE_FOLDERS.map(|folder| if folder.is_empty() { "." } else { folder });
        let files = self
            .entries(&[&["ls-tree", "-z", "--name-only", "--full-tree", commit, "--"][..], &folders].concat())
            .await?;
        let in_folder = |folder: &str| {
            files.iter().find(|file| file.eq_ignore_ascii_case(&format!("{folder}pull_request_template.md")))
        };
        let Some(file) = TEMPLATE_FOLDERS.into_iter().find_map(in_folder) else { return Ok(None) };
        let text = String::from_utf8_lossy(&self.content(&format!("{commit}:{file}")).await?).replace("\r\n", "\n");
        Ok(Some(text.trim_start_matches('\u{feff}').to_owned()))
    }

    /// Fails before git 2.38.
    pub async fn has_conflicts(&self, one: &str, other: &str) -> Result<bool> {
        Ok(self.answer(&["merge-tree", "--write-tree", "--name-only", "--no-messages", one, other]).await?.is_none())
    }

    /// The messages of the commits that `commit` has and `against` lacks.
    pub async fn messages_of(&self, commit: &str, against: &str) -> Result<Vec<String>> {
        self.entries(&["log", "-z", "--format=%B", &format!("{against}..{commit}"), "--"]).await
    }

    /// Deletes the branch if `merged` has all of it. Git refuses one that is checked out.
    pub async fn remove_merged_branch(&self, branch: &str, merged: &str) -> Result<()> {
        if let Some(tip) = self.find_tip(branch).await?
            && self.is_ancestor(&tip, merged).await?
        {
            self.run(&["branch", "-D", "--", branch]).await?;
        }
        Ok(())
    }
}
