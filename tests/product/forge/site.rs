//! A lab whose repository has a forge, and what people do on that forge.
//!
//! `owner` and `crew` have write access to `owner/project`, and `stranger` has none. The product has the token of `crew`.

use std::{
    fs,
    sync::{Arc, Mutex, MutexGuard},
};

use serde_json::{Value, json};

use super::{
    gitea::Gitea,
    github::{Github, SITE},
    relay::{Backend, Relay, Request, Response},
};
use crate::lab::{Lab, list, text, until};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Gitea,
    Github,
}

/// It plans one task for the goal, one for each red round, and one for each review, and accepts whatever is reported.
pub const ORCHESTRATOR: &str = r#"
has() { grep -q "$1" "$MESSAGE"; }
add() {
    printf '[[task]]\nid = "%s"\ncriteria = ["%s is written"]\ntest = "test -f %s.txt"\nrole = "r"\nguidance = "g"\npersonality = "p"\n' $1 $1 $1 | nightcrew plan import -
    nightcrew plan approve; nightcrew task dispatch $1
}
if has '] goal from' || has '] decision from'; then add a; fi
if has 'Checks are red'; then add fix$(sed -n 's/.*This is fix round \([0-9]*\).*/\1/p' "$MESSAGE"); fi
if has 'have reviewed'; then
    add review
    for number in $(sed -n 's/^Remark \([0-9]*\):.* on .*/\1/p' "$MESSAGE"); do nightcrew pr answer $number 'Renamed, as @owner asked.' --task review; done
fi
if has '] report from'; then
    for id in a fix1 fix2 review merge.1 merge.2; do nightcrew task accept $id; done
    nightcrew task land && nightcrew plan account 'It is written. Fixes #9, thanks to @stranger.' --met yes --caveat 'Not tried on paper.'
fi >/dev/null 2>&1
"#;

/// The lab is dropped first, so that its daemon has stopped before the forge goes.
pub struct Site {
    pub lab: Lab,
    pub kind: Kind,
    pub relay: Relay,
    /// Serves the logs that Gitea's statuses link to.
    logs: Relay,
    backend: Backend,
    gitea: Option<Gitea>,
    github: Arc<Mutex<Github>>,
}

impl Site {
    /// `forge` goes into the owner's `[forge]` table.
    pub fn new(kind: Kind, forge: &str) -> Self {
        let site = Self::around(Lab::new(), kind);
        site.configure("", forge);
        site
    }

    pub fn around(lab: Lab, kind: Kind) -> Self {
        let github = Arc::new(Mutex::new(Github::default()));
        let (gitea, own) = ((kind == Kind::Gitea).then(Gitea::start), github.clone());
        let stand_in: Backend = Arc::new(move |request| own.lock().unwrap().answer(request));
        let backend = gitea.as_ref().map_or(stand_in, Gitea::backend);
        let logs = Relay::start(Arc::new(|request| {
            Response::text(200, &percent_encoding::percent_decode_str(&request.path[1..]).decode_utf8_lossy())
        }));
        let site = Self { lab, kind, relay: Relay::start(backend.clone()), logs, backend, gitea, github };
        let lab = &site.lab;
        match &site.gitea {
            Some(gitea) => {
                site.call("owner", "POST", "/admin/users", json!({"username": "stranger", "email": "stranger@example.invalid", "password": "a long password", "must_change_password": false}));
                site.call("owner", "POST", "/user/repos", json!({"name": "project", "default_branch": "main"}));
                site.set_writer("crew", true);
                site.api("owner", "POST", "/labels", json!({"name": "crew", "color": "#000000"}));
                lab.git(&[
                    "config",
                    "--global",
                    &format!("http.{}.extraHeader", gitea.url),
                    &format!("Authorization: token {}", gitea.tokens[1]),
                ]);
            }
            None => {
                site.github().folder = lab.root.join("github");
                ["owner", "crew"].iter().for_each(|name| site.set_writer(name, true));
                lab.git(&["init", "-q", "--bare", "-b", "main", "../github/owner/project.git"]);
                lab.git(&["config", "--global", &format!("url.{}/github.insteadOf", lab.root.display()), SITE]);
            }
        }
        lab.git(&["remote", "add", "origin", &site.clone_url("owner")]);
        lab.git(&["push", "-q", "origin", "main"]);
        lab.write("owner/token", format!("{}\r\n", site.token()));
        lab.script("orchestrator", ORCHESTRATOR);
        site
    }

    pub fn forge_table(&self, more: &str) -> String {
        let kind = if self.kind == Kind::Gitea { "gitea" } else { "GitHub" };
        let command = if more.contains("token_command") { "" } else { "token_command = 'cat ~/token'" };
        format!(
            "[forge]\nkind = '{kind}'\napi = '{}{}/'\n{command}\npoll = '200ms'\n{more}\n",
            self.relay.url,
            self.prefix()
        )
    }

    pub fn configure(&self, top: &str, forge: &str) {
        self.lab.configure(&format!("{top}\n{}", self.forge_table(forge)));
    }

    pub fn github(&self) -> MutexGuard<'_, Github> {
        self.github.lock().unwrap()
    }

    pub fn token(&self) -> String {
        self.gitea.as_ref().map_or("ghp-of-crew".into(), |gitea| gitea.tokens[1].clone())
    }

    pub fn clone_url(&self, owner: &str) -> String {
        format!("{}/{owner}/project.git", self.gitea.as_ref().map_or(SITE, |gitea| &gitea.url))
    }

    fn prefix(&self) -> &str {
        if self.kind == Kind::Gitea { "/api/v1" } else { "/api/v3" }
    }

    fn send(&self, user: &str, method: &str, path: &str, body: Value) -> Response {
        let token = self.gitea.as_ref().map_or(format!("ghp-of-{user}"), |gitea| gitea.tokens[0].clone());
        let headers = [
            ("authorization", format!("token {token}")),
            ("sudo", user.into()),
            ("content-type", "application/json".into()),
        ];
        let body = if body.is_null() { String::new() } else { body.to_string() };
        (self.backend)(&Request {
            method: method.into(),
            path: format!("{}{path}", self.prefix()),
            headers: headers.map(|(name, value)| (name.into(), value)).into(),
            body,
        })
    }

    #[track_caller]
    fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        let response = self.send(user, method, path, body);
        assert!(response.status < 300, "{method} {path}: {response:?}");
        serde_json::from_str(&response.body).unwrap_or_default()
    }

    /// `path` is below the repository's.
    #[track_caller]
    pub fn api(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.call(user, method, &format!("/repos/owner/project{path}"), body)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.api("owner", "GET", path, Value::Null)
    }

    pub fn set_writer(&self, name: &str, can_write: bool) {
        match (self.kind, can_write) {
            (Kind::Gitea, true) => {
                drop(self.api("owner", "PUT", &format!("/collaborators/{name}"), json!({"permission": "write"})))
            }
            (Kind::Gitea, false) => drop(self.api("owner", "DELETE", &format!("/collaborators/{name}"), Value::Null)),
            (Kind::Github, true) => _ = self.github().writers.insert(name.into()),
            (Kind::Github, false) => _ = self.github().writers.remove(name),
        }
    }

    /// `crew` loses its write access, and gets a fork as the lab's origin.
    pub fn fork(&self) {
        self.set_writer("crew", false);
        match self.kind {
            Kind::Gitea => drop(self.api("crew", "POST", "/forks", json!({}))),
            Kind::Github => {
                self.lab.git(&["clone", "-q", "--bare", "../github/owner/project.git", "../github/crew/project.git"]);
                self.github().hides_permissions = true;
            }
        }
        self.lab.git(&["remote", "rename", "origin", "upstream"]);
        self.lab.git(&["remote", "add", "origin", &self.clone_url("crew")]);
    }

    /// A merge then needs a branch that has all of main.
    pub fn protect(&self) {
        match self.kind {
            Kind::Gitea => drop(self.api(
                "owner",
                "POST",
                "/branch_protections",
                json!({"rule_name": "main", "enable_push": true, "block_on_outdated_branch": true}),
            )),
            Kind::Github => self.github().needs_the_base = true,
        }
    }

    pub fn require_approval(&self) {
        match self.kind {
            Kind::Gitea => {
                drop(self.api("owner", "PATCH", "/branch_protections/main", json!({"required_approvals": 1})))
            }
            Kind::Github => self.github().needs_approval = true,
        }
    }

    /// Gitea finds out a moment after the base has moved, and only its page shows that.
    pub fn await_outdated(&self, pull: u64) {
        let page = Request { method: "GET".into(), path: format!("/owner/project/pulls/{pull}"), ..Request::default() };
        until("it is outdated", || {
            (self.kind == Kind::Github || (self.backend)(&page).body.contains("blocked because it")).then_some(())
        });
    }

    pub fn open_issue(&self, user: &str, title: &str, body: &str) -> u64 {
        self.api(user, "POST", "/issues", json!({"title": title, "body": body}))["number"].as_u64().unwrap()
    }

    pub fn label(&self, user: &str, issue: u64) {
        self.api(user, "POST", &format!("/issues/{issue}/labels"), json!({"labels": ["crew"]}));
    }

    pub fn unlabel(&self, issue: u64) {
        self.api("owner", "DELETE", &format!("/issues/{issue}/labels/1"), Value::Null);
    }

    pub fn close(&self, number: u64) {
        self.api("owner", "PATCH", &format!("/issues/{number}"), json!({"state": "closed"}));
    }

    pub fn comment(&self, user: &str, number: u64, body: &str) {
        self.api(user, "POST", &format!("/issues/{number}/comments"), json!({"body": body}));
    }

    /// What `crew` has written on an issue or a pull request, with its replies in threads.
    pub fn own_comments(&self, number: u64) -> Vec<String> {
        let kinds = if self.kind == Kind::Gitea { &["issues"][..] } else { &["issues", "pulls"] };
        let pages = kinds.iter().flat_map(|kind| {
            (1..=kinds.len()).map(move |page| format!("/{kind}/{number}/comments?per_page=100&page={page}"))
        });
        let all: Vec<Value> = pages.flat_map(|path| list(&self.get(&path)).to_vec()).collect();
        all.iter()
            .filter(|comment| comment["user"]["login"] == "crew")
            .map(|comment| text(&comment["body"]).to_owned())
            .collect()
    }

    #[track_caller]
    pub fn await_comment(&self, number: u64, words: &str) -> String {
        until(words, || self.own_comments(number).into_iter().find(|body| body.contains(words)))
    }

    /// `verdict` is `COMMENT`, `REQUEST_CHANGES` or `APPROVE`. Each of `lines` is a comment on the first line of a.txt.
    pub fn review(&self, user: &str, pull: u64, verdict: &str, body: &str, lines: &[&str]) {
        let verdict = if self.kind == Kind::Gitea && verdict == "APPROVE" { "APPROVED" } else { verdict };
        let comments: Vec<Value> =
            lines.iter().map(|body| json!({"path": "a.txt", "line": 1, "new_position": 1, "body": body})).collect();
        self.api(
            user,
            "POST",
            &format!("/pulls/{pull}/reviews"),
            json!({"event": verdict, "body": body, "comments": comments}),
        );
    }

    /// A status on Gitea, and a job of Actions on GitHub. With a `log` it is red.
    pub fn check(&self, commit: &str, name: &str, log: Option<&str>) {
        let state = if log.is_some() { "failure" } else { "success" };
        let link = format!(
            "{}/{}",
            self.logs.url,
            percent_encoding::utf8_percent_encode(log.unwrap_or_default(), percent_encoding::NON_ALPHANUMERIC)
        );
        match self.kind {
            Kind::Gitea => self.api(
                "owner",
                "POST",
                &format!("/statuses/{commit}"),
                json!({"state": state, "context": name, "target_url": link}),
            ),
            Kind::Github => self.api(
                "owner",
                "POST",
                "/check-runs",
                json!({"head_sha": commit, "name": name, "conclusion": state, "log": log}),
            ),
        };
    }

    pub fn pulls(&self) -> Vec<Value> {
        list(&self.get("/pulls?state=all")).to_vec()
    }

    #[track_caller]
    pub fn await_pull(&self) -> u64 {
        until("a pull request", || self.pulls().first()?["number"].as_u64())
    }

    pub fn pull(&self, number: u64) -> Value {
        self.get(&format!("/pulls/{number}"))
    }

    pub fn head(&self, pull: u64) -> String {
        text(&self.pull(pull)["head"]["sha"]).to_owned()
    }

    #[track_caller]
    pub fn await_push(&self, pull: u64, old: &str) -> String {
        until("a push", || Some(self.head(pull)).filter(|head| head != old))
    }

    pub fn merge(&self, pull: u64) {
        let (method, body) = if self.kind == Kind::Gitea {
            ("POST", json!({"Do": "squash"}))
        } else {
            ("PUT", json!({"merge_method": "squash"}))
        };
        until("the merge", || {
            (self.send("owner", method, &format!("/repos/owner/project/pulls/{pull}/merge"), body.clone()).status
                == 200)
                .then_some(())
        });
    }

    /// Runs a shell script in a person's own clone, which is on the newest commit of `branch`.
    #[track_caller]
    pub fn in_a_clone(&self, branch: &str, script: &str) -> String {
        let _ = fs::remove_dir_all(self.lab.root.join("clone"));
        let script =
            format!("git clone -q -b {branch} {} ../clone && cd ../clone && {script}", self.clone_url("owner"));
        let output = self.lab.command("sh", &["-c", &script]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// A person commits a file, and pushes. Returns the commit.
    pub fn push(&self, branch: &str, file: &str, content: &str) -> String {
        self.in_a_clone(branch, &format!("mkdir -p $(dirname {file}) && echo '{content}' >{file} && git add -A && git commit -qm 'By a person' && git push -q && git rev-parse HEAD"))
    }

    pub fn branches(&self, owner: &str) -> Vec<String> {
        let listing = self.lab.git(&["ls-remote", "--heads", "--tags", &self.clone_url(owner)]);
        listing.lines().map(|line| line.split('\t').nth(1).unwrap().replace("refs/heads/", "")).collect()
    }

    /// Returns once the product has read `path` from start to end, after this call began.
    #[track_caller]
    pub fn await_readings(&self, path: &str) {
        let count = || {
            self.relay
                .count(|request| request.method == "GET" && request.path.split('?').next().unwrap().ends_with(path))
        };
        let before = count();
        until(path, || (count() >= before + 3).then_some(()));
    }

    /// Waits until the only Team's pull request waits for something with these words.
    #[track_caller]
    pub fn await_wait(&self, words: &str) {
        until(words, || self.lab.team()["pull_request"]["detail"].as_str()?.contains(words).then_some(()));
    }

    pub fn run_by_rules(&self, tasks: &[&str]) -> Value {
        self.lab
            .ask(
                None,
                &["run", "--pr", "--name", "crew", "--orchestrator", "rules", "--plan", &self.lab.plan_file(tasks)],
                "",
            )
            .1
    }
}
