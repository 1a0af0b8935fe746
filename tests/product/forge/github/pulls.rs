//! The stand-in's pull requests and reviews.

use std::process::Command;

use serde_json::{Value, json};

use super::{Github, SITE, listing, parameter, refusal, shapes};
use crate::{
    forge::relay::{Request, Response},
    lab::text,
};

impl Github {
    fn git(&self, owner: &str, arguments: &[&str]) -> Option<String> {
        let mut git = Command::new(which::which("git").unwrap());
        git.current_dir(self.folder.join(owner).join("project.git")).env_clear().args([
            "-c",
            "user.name=GitHub",
            "-c",
            "user.email=github@example.invalid",
        ]);
        let output = git.args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().to_owned())
    }

    fn tip(&self, owner: &str, branch: &str) -> Option<String> {
        self.git(owner, &["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// The first reading after a push does not know yet whether the pull request can be merged.
    fn pull(&mut self, number: u64) -> Value {
        let (issue, mut pull) =
            self.issues.get(&number).map(|(issue, pull)| (issue.clone(), pull.clone().unwrap())).unwrap();
        let (owner, branch) = text(&pull["head"]["label"])
            .split_once(':')
            .map(|(owner, branch)| (owner.to_owned(), branch.to_owned()))
            .unwrap();
        match self.tip(&owner, &branch).filter(|_| issue["state"] == "open") {
            Some(head) if pull["head"]["sha"] != head => {
                self.git(
                    "owner",
                    &[
                        "fetch",
                        &format!("../../{owner}/project.git"),
                        &format!("+refs/heads/{branch}:refs/pull/{number}/head"),
                    ],
                );
                (pull["head"]["sha"], pull["mergeable"], pull["mergeable_state"]) =
                    (head.into(), Value::Null, "unknown".into());
            }
            Some(head) => {
                let is_clean = self.git("owner", &["merge-tree", "--write-tree", "main", &head]).is_some();
                let is_approved =
                    self.list(&format!("/pulls/{number}/reviews")).iter().any(|review| review["state"] == "APPROVED");
                let state = match () {
                    () if !is_clean => "dirty",
                    () if self.needs_the_base
                        && self.git("owner", &["merge-base", "--is-ancestor", "main", &head]).is_none() =>
                    {
                        "behind"
                    }
                    () if self.needs_approval && !is_approved => "blocked",
                    () => "clean",
                };
                (pull["mergeable"], pull["mergeable_state"]) = (is_clean.into(), state.into());
            }
            None => {}
        }
        self.issues.get_mut(&number).unwrap().1 = Some(pull.clone());
        let shared = issue
            .as_object()
            .unwrap()
            .iter()
            .filter(|(name, _)| !["html_url", "node_id", "pull_request"].contains(&name.as_str()));
        pull.as_object_mut().unwrap().extend(shared.map(|(name, value)| (name.clone(), value.clone())));
        pull
    }

    fn pulls(&mut self) -> Vec<Value> {
        let numbers: Vec<u64> =
            self.issues.iter().rev().filter(|(_, (_, pull))| pull.is_some()).map(|(number, _)| *number).collect();
        numbers.into_iter().map(|number| self.pull(number)).collect()
    }

    pub(super) fn route_pulls(
        &mut self,
        request: &Request,
        method: &str,
        path: &[&str],
        user: &str,
        body: &Value,
    ) -> Response {
        match (method, path) {
            ("GET", []) => {
                let all = self
                    .pulls()
                    .into_iter()
                    .filter(|pull| parameter(request, "head").is_none_or(|head| pull["head"]["label"] == head));
                listing(
                    request,
                    all.filter(|pull| pull["state"] == "open" || parameter(request, "state").as_deref() == Some("all"))
                        .collect(),
                )
            }
            ("POST", []) => self.open(user, body),
            ("GET", [number]) => Response::json(200, self.pull(number.parse().unwrap())),
            ("PATCH", [number]) => {
                let mut change = body.clone();
                if let Some(Value::String(base)) = &change.as_object_mut().unwrap().remove("base") {
                    let side = shapes::side("owner", base, &self.tip("owner", base).unwrap());
                    self.issues.get_mut(&number.parse().unwrap()).unwrap().1.as_mut().unwrap()["base"] = side;
                }
                self.edit_issue(number, &change);
                Response::json(200, self.pull(number.parse().unwrap()))
            }
            ("PUT", [number, "merge"]) => self.merge(number.parse().unwrap(), body),
            ("POST", [number, "reviews"]) => {
                let state = match body["event"].as_str() {
                    Some("APPROVE") => "APPROVED",
                    Some("REQUEST_CHANGES") => "CHANGES_REQUESTED",
                    Some(_) => "COMMENTED",
                    None => "PENDING",
                };
                let review =
                    self.add(&format!("/pulls/{number}/reviews"), |id| shapes::review(id, user, state, &body["body"]));
                for given in body["comments"].as_array().unwrap() {
                    self.add(&format!("/pulls/{number}/comments"), |id| {
                        shapes::line_comment(id, review["id"].as_u64().unwrap(), user, given)
                    });
                }
                Response::json(200, review)
            }
            ("POST", [number, "comments", parent, "replies"]) => {
                let review = self
                    .add(&format!("/pulls/{number}/reviews"), |id| shapes::review(id, user, "COMMENTED", &json!("")));
                let reply = |id| {
                    let mut reply = shapes::line_comment(
                        id,
                        review["id"].as_u64().unwrap(),
                        user,
                        &json!({"body": body["body"], "path": "a.txt", "line": 1}),
                    );
                    reply["in_reply_to_id"] = parent.parse::<u64>().unwrap().into();
                    reply
                };
                Response::json(201, self.add(&format!("/pulls/{number}/comments"), reply))
            }
            _ => refusal(404, "Not Found"),
        }
    }

    fn open(&mut self, user: &str, body: &Value) -> Response {
        let (owner, branch) = text(&body["head"]).split_once(':').unwrap_or(("owner", text(&body["head"])));
        let is_its = |pull: &Value| pull["state"] == "open" && pull["head"]["label"] == format!("{owner}:{branch}");
        if self.tip(owner, branch).is_none() || self.pulls().iter().any(is_its) {
            let error = json!({"resource": "PullRequest", "code": "custom", "message": "A pull request already exists, or its head does not."});
            return Response::json(
                422,
                json!({"message": "Validation Failed", "errors": [error], "documentation_url": SITE}),
            );
        }
        let number = self.issues.len() as u64 + 1;
        let mut issue = shapes::issue(number, user, body);
        issue["pull_request"] = json!({"diff_url": SITE, "html_url": SITE, "patch_url": SITE, "url": SITE});
        let base = shapes::side("owner", text(&body["base"]), &self.tip("owner", text(&body["base"])).unwrap());
        self.issues.insert(
            number,
            (issue, Some(shapes::pull(number, shapes::side(owner, branch, ""), base, body["draft"] == true))),
        );
        Response::json(201, self.pull(number))
    }

    /// Only squashes are allowed. The description and the commits' messages close the issues that they name.
    fn merge(&mut self, number: u64, body: &Value) -> Response {
        let pull = self.pull(number);
        let head = text(&pull["head"]["sha"]);
        if body["sha"].as_str().is_some_and(|sha| sha != head) {
            return refusal(409, "Head branch was modified. Review and try the merge again.");
        }
        let tree = self.git("owner", &["merge-tree", "--write-tree", "main", head]);
        let Some(tree) =
            tree.filter(|_| body["merge_method"] == "squash" && pull["draft"] == false && pull["state"] == "open")
        else {
            return refusal(405, "Pull Request is not mergeable");
        };
        let words = format!(
            "{}\n{}",
            text(&pull["body"]),
            self.git("owner", &["log", "--format=%B", &format!("main..{head}")]).unwrap()
        );
        let commit = self.git("owner", &["commit-tree", &tree, "-p", "main", "-m", text(&pull["title"])]).unwrap();
        self.git("owner", &["update-ref", "refs/heads/main", &commit]);
        let closing = regex::Regex::new(r"(?i)\b(?:clos|fix|resolv)\w* #(\d+)").unwrap();
        for number in closing.captures_iter(&words).map(|found| found[1].to_owned()).chain([number.to_string()]) {
            self.edit_issue(&number, &json!({"state": "closed"}));
        }
        let stored = self.issues.get_mut(&number).unwrap().1.as_mut().unwrap();
        (stored["merged"], stored["merged_at"]) = (true.into(), shapes::now().into());
        Response::json(200, json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"}))
    }

    pub(super) fn set_draft(&mut self, body: &Value) -> Response {
        let number = text(&body["variables"]["id"]).trim_start_matches("PR_").parse().unwrap();
        self.issues.get_mut(&number).unwrap().1.as_mut().unwrap()["draft"] =
            text(&body["query"]).contains("ToDraft").into();
        Response::json(200, json!({"data": {}}))
    }
}
