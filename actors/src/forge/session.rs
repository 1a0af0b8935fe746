//! What the daemon does with a forge. Each action joins requests to the API, which run on a thread of their own, with git.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    thread,
};

use jiff::Timestamp;
use nightcrew_core::{
    input::{ForgeDone, Reading, Sighted},
    state::{
        Comment, Environment, Forge, ForgeAction, ForgeFailure, ForgeKind, ForgeSettings, Hold, IssueText, Lead,
        PULL_REQUEST_BRANCHES, ReadingOrder, Seen,
    },
};
use nightcrew_workers::{
    git::{Git, GitError},
    secrets::withhold,
};

use super::{
    Forges, Result,
    addresses::forge_for,
    client::Client,
    gitea::Gitea,
    github::Github,
    http::{Http, SHORTEST_TOKEN},
};

/// What git says of a failure that passes by itself. A push that is behind is among them, since the next reading mends it.
const PASSING: [&str; 16] = [
    "could not resolve",
    "failed to connect",
    "connection refused",
    "connection reset",
    "connection closed",
    "timed out",
    "did not finish in time",
    "unreachable",
    "empty reply",
    "early eof",
    "error: 5",
    "error: 429",
    "http 5",
    "try again",
    "(fetch first)",
    "(non-fast-forward)",
];

fn git_failure(GitError(reason): GitError) -> ForgeFailure {
    let said = reason.to_lowercase();
    match PASSING.iter().any(|words| said.contains(words)) && !said.contains("[remote rejected]") {
        true => ForgeFailure::Unavailable { reason, wait: None },
        false => ForgeFailure::Refused(reason),
    }
}

/// The repository and the surroundings from which a forge is used.
pub struct Workplace {
    pub git: Git,
    pub environment: Environment,
    pub owners_file: PathBuf,
}

pub struct Session {
    pub forge: Forge,
    forges: Forges,
    git: Git,
    environment: Arc<Environment>,
    owners_file: PathBuf,
}

impl Session {
    pub fn new(forges: &Forges, forge: Forge, Workplace { git, environment, owners_file }: Workplace) -> Self {
        Self { git, forge, forges: forges.clone(), environment: Arc::new(environment), owners_file }
    }

    /// Finds the forge from the remotes, and has it confirm the token and the repository. The outer error says why no
    /// forge was found.
    pub async fn discover(
        forges: &Forges,
        settings: &ForgeSettings,
        base: Option<String>,
        place: Workplace,
    ) -> Result<Result<Self>, String> {
        let remotes = place.git.remote_addresses().await.map_err(|error| error.0)?;
        let push_default = place.git.setting("remote.pushDefault").await.map_err(|error| error.0)?;
        let mut session = Self::new(forges, forge_for(settings, &remotes, push_default.as_deref())?, place);
        forges.forget_token(&session.forge);
        Ok(session.ask(|client| client.repository()).await.map(|repository| {
            session.forge.base = base.or(settings.base.clone()).unwrap_or(repository.default_branch);
            session
        }))
    }

    /// Ties the token to this forge, and takes the variables that hold it out of an environment that is to be stored.
    pub async fn withhold_token(&mut self, environment: &mut Environment) -> Result<()> {
        let token = self.token().await?;
        self.forges.bind(&token, &self.forge)?;
        let holds_it = |value: &String| *value == token || (token.len() >= SHORTEST_TOKEN && value.contains(&token));
        let withheld: Environment = environment
            .iter()
            .filter(|(_, value)| holds_it(value))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        withheld.keys().for_each(|name| withhold(environment, name));
        self.forge.withheld = withheld
            .iter()
            .map(|(name, value)| (name.clone(), value.split(&token).map(str::to_owned).collect()))
            .collect();
        self.forges.remember(withheld);
        Ok(())
    }

    /// Git gets the variables back that held the token, since the owner's login may be in them.
    async fn git(&self) -> Result<Git> {
        let token = self.token().await?;
        Ok(self
            .git
            .for_remotes(self.forge.withheld.iter().map(|(name, parts)| (name.clone(), parts.join(&token))).collect()))
    }

    async fn token(&self) -> Result<String> {
        self.forges.token(&self.forge, &self.owners_file, &self.environment).await
    }

    /// After a refusal the token is asked for again, since it may have expired or been replaced.
    async fn ask<T: Send + 'static>(&self, work: impl Fn(&Client) -> Result<T> + Send + Sync + 'static) -> Result<T> {
        let (work, token) = (Arc::new(work), self.token().await?);
        let result = self.ask_with(token.clone(), work.clone()).await;
        if let Err(ForgeFailure::Refused(_)) = result {
            self.forges.forget_token(&self.forge);
            match self.token().await? {
                same if same == token => self.forges.forget_token(&self.forge),
                fresh => return self.ask_with(fresh, work).await,
            }
        }
        result
    }

    /// Tokio's own pool would hold up the daemon's exit until a request has timed out.
    async fn ask_with<T: Send + 'static>(
        &self,
        token: String,
        work: Arc<impl Fn(&Client) -> Result<T> + Send + Sync + 'static>,
    ) -> Result<T> {
        let (forge, environment, memory) =
            (self.forge.clone(), self.environment.clone(), self.forges.memory_of(&self.forge, &token));
        let (sender, result) = tokio::sync::oneshot::channel();
        thread::spawn(move || {
            let client =
                crate::http_client::agent_for(&forge.api, &environment).map_err(ForgeFailure::Refused).map(|agent| {
                    Client {
                        http: Http { api: forge.api.clone(), token, environment, agent, memory },
                        dialect: if forge.kind == ForgeKind::Github { &Github } else { &Gitea },
                        forge,
                        writers: Default::default(),
                    }
                });
            let _ = sender.send(client.and_then(|client| work(&client)));
        });
        // The TLS library panics on a processor that lacks what it needs.
        result.await.unwrap_or_else(|_| {
            Err(ForgeFailure::Refused(
                "A request to the forge has crashed. `nightcrew daemon status` names the log.".into(),
            ))
        })
    }

    pub async fn base_tip(&self) -> Result<String> {
        self.git().await?.fetch_base(&self.forge.remote, &self.forge.base).await.map_err(git_failure)
    }

    pub async fn issue(&self, number: u64) -> Result<IssueText> {
        self.ask(move |client| client.issue_text(number)).await
    }

    pub async fn labelled(&self, label: String, known: BTreeMap<u64, u64>) -> Result<Vec<Sighted>> {
        self.ask(move |client| client.labelled(&label, &known)).await
    }

    pub async fn has_label(&self, label: String) -> Result<bool> {
        self.ask(move |client| Ok(client.spelling_of(&label)?.is_some())).await
    }

    pub async fn post(&self, comment: Comment) -> Result<()> {
        self.ask(move |client| client.post(&comment)).await
    }

    /// Tries all that can be tried without a change. Returns the token's user, and whether that may write to the repository.
    pub async fn examine(&self) -> Result<(Option<String>, bool)> {
        let reading = |client: &Client| {
            for list in ["issues", "pulls"] {
                client.get::<serde::de::IgnoredAny>(&format!("/{list}?{}=1", client.dialect.page_size().0))?;
            }
            Ok((client.own_login()?, client.repository()?.permissions.push))
        };
        let found = self.ask(reading).await?;
        let branch = format!("{}doctor", PULL_REQUEST_BRANCHES);
        self.git().await?.try_push(&self.forge.head_remote, &branch).await.map(|()| found).map_err(git_failure)
    }

    /// `branch` is the Team's, and `began` the time at which the Team was made.
    pub async fn perform(&self, action: ForgeAction, branch: &str, began: Timestamp) -> Result<ForgeDone> {
        match action {
            ForgeAction::Read(order) => return self.read(order, branch).await,
            ForgeAction::Merge { number, commit } => {
                return self.ask(move |client| client.merge(number, &commit)).await;
            }
            ForgeAction::Open(description) => {
                let template = self
                    .git
                    .pull_request_template(&self.base_tip().await?)
                    .await
                    .map_err(git_failure)?
                    .unwrap_or_default();
                let branch = branch.to_owned();
                return self
                    .ask(move |client| client.open(&branch, &description, &template, began))
                    .await
                    .map(ForgeDone::Opened);
            }
            ForgeAction::Push { commit } => {
                self.git().await?.push(&self.forge.head_remote, &commit, branch).await.map_err(git_failure)?
            }
            ForgeAction::Describe { number, description, retitles } => {
                self.ask(move |client| client.describe(number, &description, retitles)).await?
            }
            ForgeAction::Comment(comment) => self.post(comment).await?,
            // A branch that stays does no harm.
            ForgeAction::RemoveBranch { merged } => drop(self.git.remove_merged_branch(branch, &merged).await),
        }
        Ok(ForgeDone::Done)
    }

    async fn read(
        &self,
        ReadingOrder { number, issue, pushed, known, wants_replies }: ReadingOrder,
        branch: &str,
    ) -> Result<ForgeDone> {
        let own_issue = issue.clone();
        let reading_ends = move |client: &Client| {
            // The issue comes first. A merge closes it too, and has to be seen as the merge.
            let of_issue = own_issue
                .as_ref()
                .and_then(|issue| Some(client.end_of_issue(issue.number, issue.labelling.as_ref()?)))
                .transpose()?
                .flatten();
            let pull = number.map(|number| client.pull(number)).transpose()?;
            Ok((
                pull.as_ref().and_then(|pull| pull.end()).or(of_issue),
                pull.map(|pull| (client.hold_of(&pull), pull.head.sha)),
            ))
        };
        let (end, pull) = self.ask(reading_ends).await?;
        if let Some(end) = end {
            return Ok(ForgeDone::Ended(end));
        }
        let mut seen = self.compare(&self.git().await?, branch, pushed.as_deref()).await.map_err(git_failure)?;
        if let Some((seen, (hold, head))) = seen.as_mut().zip(pull) {
            seen.hold = if Some(&head) == seen.remote.as_ref() { hold } else { Some(Hold::Computing) };
        }
        let reading = move |client: &Client| {
            let (before, mut reading): (BTreeSet<String>, _) =
                (known.iter().cloned().collect(), Reading { seen: seen.clone(), ..Reading::default() });
            let mut known = before.clone();
            if let Some((number, seen)) = number.zip(reading.seen.as_mut()) {
                (reading.remarks, seen.objectors) = client.reviews(number, &mut known)?;
                seen.checks = seen
                    .remote
                    .as_ref()
                    .map(|commit| client.checks(commit, &seen.base, &seen.fork))
                    .transpose()?
                    .unwrap_or_default();
            }
            if let Some(issue) = issue.as_ref().filter(|_| wants_replies) {
                reading.replies = client.replies(issue.number, &mut known)?;
            }
            let counted: BTreeSet<&String> = reading
                .remarks
                .iter()
                .chain(reading.replies.iter().map(|(reply, _)| reply))
                .map(|own| &own.key)
                .collect();
            reading.passed_over = known.difference(&before).filter(|key| !counted.contains(key)).cloned().collect();
            Ok(ForgeDone::Read(Box::new(reading)))
        };
        self.ask(reading).await
    }

    /// Git decides what conflicts, since a forge's own answer lags behind each push.
    async fn compare(&self, git: &Git, branch: &str, pushed: Option<&str>) -> Result<Option<Seen>, GitError> {
        let forge = &self.forge;
        let Some(local) = git.find_tip(branch).await? else { return Ok(None) };
        let (base, remote) =
            (git.fetch_base(&forge.remote, &forge.base).await?, git.fetch_pushed(&forge.head_remote, branch).await?);
        let lead = match (&remote, pushed) {
            (Some(remote), _) if *remote == local => Lead::Neither,
            (None, None) => Lead::Local,
            (None, Some(_)) => Lead::Lost,
            // Pushing again would bring back what a person has taken off.
            (Some(remote), Some(pushed))
                if git.has_commit(pushed).await?
                    && git.is_ancestor(pushed, &local).await?
                    && !git.is_ancestor(pushed, remote).await? =>
            {
                Lead::Lost
            }
            (Some(remote), _) if git.is_ancestor(remote, &local).await? => Lead::Local,
            (Some(_), _) => Lead::Remote,
        };
        let fork = git.merge_base(&local, &base).await?;
        let (has_work, lacks_base) = (fork != local, fork != base);
        // A git before 2.38 cannot tell without a checkout, so there the base is always merged in.
        let conflicts = has_work && lacks_base && git.has_conflicts(&base, &local).await.unwrap_or(true);
        Ok(Some(Seen { local, remote, lead, base, fork, has_work, lacks_base, conflicts, ..Seen::default() }))
    }
}
