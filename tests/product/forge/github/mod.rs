//! A stand-in for GitHub Enterprise's REST API, over bare repositories.
//!
//! It has GitHub's traps: pull requests among issues, links by repository id, ETags that ignore later pages, a `pending`
//! status where there is none, mergeability that is computed late, logs on another host, and a merge that lets an
//! administrator past the protection.

mod pulls;
mod shapes;

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use serde_json::{Value, json};

pub use self::shapes::SITE;
use super::relay::{Request, Response};

#[derive(Default)]
pub struct Github {
    /// Holds `OWNER/project.git`.
    pub folder: PathBuf,
    pub writers: BTreeSet<String>,
    /// The token may not read other people's permissions.
    pub hides_permissions: bool,
    pub needs_approval: bool,
    pub needs_the_base: bool,
    /// Each with the fields of its pull request, if it is one.
    issues: BTreeMap<u64, (Value, Option<Value>)>,
    /// By their path below the repository.
    lists: BTreeMap<String, Vec<Value>>,
    logs: BTreeMap<u64, Value>,
    last_id: u64,
}

fn refusal(status: u16, message: &str) -> Response {
    Response::json(status, json!({"message": message, "documentation_url": SITE}))
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    let value = request.path.split(['?', '&']).skip(1).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?;
    Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into())
}

/// `wrap` puts a page's items into the reply.
fn page(request: &Request, all: Vec<Value>, wrap: impl Fn(&[Value]) -> Value) -> Response {
    let number = |name: &str, default: usize| parameter(request, name).map_or(default, |value| value.parse().unwrap());
    let (size, page) = (number("per_page", 30).min(100), number("page", 1));
    let response = Response::json(200, wrap(all.chunks(size).nth(page - 1).unwrap_or_default()));
    let query: Vec<&str> = request.path.split(['?', '&']).skip(1).filter(|pair| !pair.starts_with("page=")).collect();
    let link = format!("<{SITE}/api/v3/repositories/1/list?{}&page={}>; rel=\"next\"", query.join("&"), page + 1);
    if all.len() > size * page { response.with("link", link) } else { response }
}

fn listing(request: &Request, all: Vec<Value>) -> Response {
    page(request, all, |items| json!(items))
}

impl Github {
    pub fn answer(&mut self, request: &Request) -> Response {
        let token = request.headers.get("authorization");
        if let Some(id) = request.path.strip_prefix("/storage/") {
            return if token.is_some() {
                refusal(400, "a signed address takes no token")
            } else {
                Response::text(200, self.logs[&id.parse().unwrap()].as_str().unwrap())
            };
        }
        let Some(user) = token.and_then(|token| token.strip_prefix("token ghp-of-")) else {
            return refusal(401, "Bad credentials");
        };
        let body = serde_json::from_str(&request.body).unwrap_or_default();
        let response = match request.path.split('?').next().unwrap() {
            "/api/v3/user" => Response::json(200, shapes::public_user(user)),
            "/api/graphql" => self.set_draft(&body),
            path => match path.strip_prefix("/api/v3/repos/owner/project") {
                Some(below) => self.route(request, below, user, &body),
                None => refusal(404, "Not Found"),
            },
        };
        let mut hasher = DefaultHasher::new();
        response.body.hash(&mut hasher);
        match format!("W/\"{:x}\"", hasher.finish()) {
            _ if request.method != "GET" || response.status != 200 => response,
            tag if request.headers.get("if-none-match") == Some(&tag) => {
                Response { status: 304, ..Response::default() }
            }
            tag => response.with("etag", tag),
        }
    }

    fn list(&self, path: &str) -> Vec<Value> {
        self.lists.get(path).cloned().unwrap_or_default()
    }

    fn add(&mut self, path: &str, item: impl FnOnce(u64) -> Value) -> Value {
        self.last_id += 1;
        self.lists.entry(path.into()).or_default().push_mut(item(self.last_id)).clone()
    }

    fn change_issue(&mut self, number: &str) -> &mut Value {
        let (issue, _) = self.issues.get_mut(&number.parse().unwrap()).unwrap();
        issue["updated_at"] = shapes::now().into();
        issue
    }

    fn edit_issue(&mut self, number: &str, change: &Value) {
        self.change_issue(number).as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
    }

    fn route(&mut self, request: &Request, path: &str, user: &str, body: &Value) -> Response {
        let ok = |body: Value| Response::json(200, body);
        match (request.method.as_str(), &path.split('/').skip(1).collect::<Vec<_>>()[..]) {
            ("GET", []) => {
                let mut repository = shapes::repository("owner");
                repository["permissions"] = json!({"admin": false, "push": self.writers.contains(user), "pull": true});
                (repository["allow_merge_commit"], repository["allow_squash_merge"]) = (false.into(), true.into());
                ok(repository)
            }
            ("GET", ["collaborators", _, "permission"]) if self.hides_permissions => {
                refusal(403, "Must have push access to view collaborator permission.")
            }
            ("GET", ["collaborators", name, "permission"]) => {
                let permission = if self.writers.contains(*name) { "write" } else { "read" };
                ok(json!({"permission": permission, "role_name": permission, "user": null}))
            }
            ("GET", ["assignees"]) => listing(request, self.writers.iter().map(|name| shapes::user(name)).collect()),
            ("GET", ["labels"]) => listing(request, vec![shapes::label("crew")]),

            ("POST", ["issues"]) => {
                let number = self.issues.len() as u64 + 1;
                Response::json(
                    201,
                    self.issues.entry(number).or_insert((shapes::issue(number, user, body), None)).0.clone(),
                )
            }
            ("GET", ["issues"]) => {
                let has_label = |issue: &Value| {
                    parameter(request, "labels").is_none_or(|name| {
                        issue["labels"].as_array().unwrap().iter().any(|label| label["name"] == *name)
                    })
                };
                listing(
                    request,
                    self.issues
                        .values()
                        .rev()
                        .map(|(issue, _)| issue.clone())
                        .filter(|issue| issue["state"] == "open" && has_label(issue))
                        .collect(),
                )
            }
            ("GET", ["issues", number]) => self
                .issues
                .get(&number.parse().unwrap())
                .map_or(refusal(404, "Not Found"), |(issue, _)| ok(issue.clone())),
            ("PATCH", ["issues", number]) => {
                self.edit_issue(number, body);
                ok(json!({}))
            }
            (method, ["issues", number, "labels", ..]) => {
                let is_added = method == "POST";
                self.change_issue(number)["labels"] = json!(Vec::from_iter(is_added.then(|| shapes::label("crew"))));
                ok(self.add(&format!("/issues/{number}/events"), |id| {
                    shapes::label_event(id, if is_added { "labeled" } else { "unlabeled" }, user, "crew")
                }))
            }
            ("POST", ["issues", number, "comments"]) => {
                self.change_issue(number);
                Response::json(201, self.add(path, |id| shapes::comment(id, user, &body["body"])))
            }
            (method, ["issues" | "pulls", "comments", id]) => {
                let is_it = |item: &Value| item["id"] == id.parse::<u64>().unwrap();
                let list = self.lists.values_mut().find(|list| list.iter().any(is_it)).unwrap();
                let index = list.iter().position(is_it).unwrap();
                if method == "DELETE" {
                    list.remove(index);
                    return Response { status: 204, ..Response::default() };
                }
                list[index]["body"] = body["body"].clone();
                ok(list[index].clone())
            }
            ("GET", ["issues" | "pulls", _, "comments" | "events" | "reviews"]) => listing(request, self.list(path)),

            ("POST", ["statuses", sha]) => {
                let path = format!("/commits/{sha}/status");
                self.lists.entry(path.clone()).or_default().retain(|status| status["context"] != body["context"]);
                Response::json(201, self.add(&path, |id| shapes::status(id, body)))
            }
            ("GET", ["commits", sha, "status"]) => {
                let all = self.list(path);
                let state = if all.iter().any(|status| status["state"] == "failure") { "failure" } else { "pending" };
                let wrap = |items: &[Value]| json!({"state": state, "sha": sha, "total_count": items.len(), "statuses": items, "repository": shapes::repository("owner"), "commit_url": SITE, "url": SITE});
                page(request, all, wrap)
            }
            ("POST", ["check-runs"]) => {
                let path = format!("/commits/{}/check-runs", body["head_sha"].as_str().unwrap());
                self.lists.entry(path.clone()).or_default().retain(|run| run["name"] != body["name"]);
                let run = self.add(&path, |id| shapes::check_run(id, body));
                self.logs.insert(self.last_id, body["log"].clone());
                self.lists.insert(
                    format!("/check-runs/{}/annotations", self.last_id),
                    vec![shapes::annotation(&body["annotation"])],
                );
                Response::json(201, run)
            }
            ("GET", ["commits", _, "check-runs"]) => {
                page(request, self.list(path), |items| json!({"total_count": items.len(), "check_runs": items}))
            }
            ("GET", ["check-runs", _, "annotations"]) => listing(request, self.list(path)),
            ("GET", ["actions", "jobs", id, "logs"]) if self.logs[&id.parse().unwrap()].is_string() => {
                Response { status: 302, ..Response::default() }.with(
                    "location",
                    format!("http://{}/storage/{id}", request.headers["host"].replace("127.0.0.1", "localhost")),
                )
            }
            (method, ["pulls", rest @ ..]) => self.route_pulls(request, method, rest, user, body),
            _ => refusal(404, "Not Found"),
        }
    }
}
