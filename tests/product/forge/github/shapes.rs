//! GitHub's objects, with every field that its description requires. Fields that no test cares about get a filler.

use serde_json::{Value, json};

pub const SITE: &str = "https://github.example.org";

/// `texts` get an address, `numbers` 1, `flags` false and `nulls` null, unless `own` has them.
fn filled(own: Value, [texts, numbers, flags, nulls]: [&str; 4]) -> Value {
    let mut all = serde_json::Map::new();
    for (names, filler) in [(texts, json!(SITE)), (numbers, json!(1)), (flags, json!(false)), (nulls, Value::Null)] {
        all.extend(names.split_whitespace().map(|name| (name.to_owned(), filler.clone())));
    }
    all.extend(own.as_object().unwrap().clone());
    all.into()
}

fn urls(names: &str) -> String {
    names.split_whitespace().map(|name| format!("{name}_url ")).collect()
}

fn links(names: &str) -> Value {
    names
        .split_whitespace()
        .map(|name| (name.to_owned(), json!({"href": SITE})))
        .collect::<serde_json::Map<_, _>>()
        .into()
}

pub fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

fn dated(mut own: Value) -> Value {
    (own["created_at"], own["updated_at"]) = (now().into(), now().into());
    own
}

pub fn user(login: &str) -> Value {
    let texts =
        urls("avatar events followers following gists html organizations received_events repos starred subscriptions")
            + "node_id url";
    filled(json!({"login": login, "type": "User"}), [&texts, "id", "site_admin", "gravatar_id"])
}

pub fn public_user(login: &str) -> Value {
    dated(filled(
        user(login),
        ["", "followers following public_gists public_repos", "", "bio blog company email hireable location name"],
    ))
}

pub fn repository(owner: &str) -> Value {
    let texts = urls(
        "archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads events forks \
         git_commits git_refs git_tags hooks html issue_comment issue_events issues keys labels languages merges milestones notifications pulls \
         releases stargazers statuses subscribers subscription tags teams trees clone git ssh svn",
    ) + "node_id url";
    let own = json!({
        "name": "project", "full_name": format!("{owner}/project"), "owner": user(owner), "default_branch": "main",
        "pushed_at": "2026-01-01T00:00:00Z", "created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z",
    });
    let numbers = "id forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count subscribers_count";
    let flags =
        "fork private has_downloads has_issues has_projects has_wiki has_pages has_discussions archived disabled";
    filled(own, [&texts, numbers, flags, "description homepage language mirror_url license"])
}

pub fn label(name: &str) -> Value {
    filled(
        json!({"name": name, "color": "000000"}),
        ["node_id url", "id", "default", "description archived_at archived_by"],
    )
}

pub fn issue(number: u64, by: &str, given: &Value) -> Value {
    let own = json!({"number": number, "user": user(by), "title": given["title"], "body": given["body"], "state": "open", "labels": [], "html_url": format!("{SITE}/owner/project/issues/{number}")});
    dated(filled(
        own,
        [
            &(urls("comments events labels repository") + "node_id url"),
            "id comments",
            "locked",
            "assignee closed_at milestone",
        ],
    ))
}

pub fn label_event(id: u64, event: &str, by: &str, name: &str) -> Value {
    let own = json!({"id": id, "event": event, "actor": user(by), "label": {"name": name, "color": "000000"}, "created_at": now()});
    filled(own, ["node_id url", "", "", "commit_id commit_url performed_via_github_app"])
}

pub fn comment(id: u64, by: &str, body: &Value) -> Value {
    dated(filled(
        json!({"id": id, "user": user(by), "body": body, "html_url": format!("{SITE}/owner/project/issues#issuecomment-{id}")}),
        ["node_id url issue_url", "", "", ""],
    ))
}

pub fn side(owner: &str, branch: &str, sha: &str) -> Value {
    json!({"label": format!("{owner}:{branch}"), "ref": branch, "sha": sha, "repo": repository(owner), "user": user(owner)})
}

/// What a pull request has besides the fields of its issue.
pub fn pull(number: u64, head: Value, base: Value, is_draft: bool) -> Value {
    let own = json!({
        "head": head, "base": base, "draft": is_draft, "author_association": "COLLABORATOR", "node_id": format!("PR_{number}"), "mergeable_state": "unknown",
        "html_url": format!("{SITE}/owner/project/pull/{number}"), "_links": links("comments commits statuses html issue review_comments review_comment self"),
    });
    let nulls = "merge_commit_sha merged_at auto_merge mergeable merged_by";
    filled(
        own,
        [
            &urls("commits diff issue patch review_comment review_comments statuses"),
            "additions changed_files commits deletions review_comments",
            "merged maintainer_can_modify",
            nulls,
        ],
    )
}

pub fn review(id: u64, by: &str, state: &str, body: &Value) -> Value {
    let own = json!({"id": id, "user": user(by), "state": state, "body": body, "_links": links("html pull_request"), "author_association": "COLLABORATOR"});
    filled(own, ["node_id html_url pull_request_url", "", "", "commit_id"])
}

pub fn line_comment(id: u64, review: u64, by: &str, given: &Value) -> Value {
    let own = json!({
        "id": id, "pull_request_review_id": review, "user": user(by), "body": given["body"], "path": given["path"], "line": given["line"],
        "_links": links("self html pull_request"), "author_association": "COLLABORATOR",
    });
    dated(filled(own, ["url node_id diff_hunk commit_id original_commit_id html_url pull_request_url", "", "", ""]))
}

pub fn status(id: u64, given: &Value) -> Value {
    let own = json!({"id": id, "state": given["state"], "context": given["context"], "description": given["description"], "target_url": given["target_url"]});
    dated(filled(own, ["node_id url", "", "", "avatar_url"]))
}

pub fn check_run(id: u64, given: &Value) -> Value {
    let own = json!({
        "id": id, "head_sha": given["head_sha"], "name": given["name"], "conclusion": given["conclusion"], "pull_requests": [],
        "status": if given["conclusion"].is_null() { "in_progress" } else { "completed" },
        "output": filled(json!({}), ["annotations_url", "annotations_count", "", "title summary text"]),
    });
    filled(own, ["node_id url html_url", "", "", "details_url started_at completed_at external_id check_suite app"])
}

pub fn annotation(message: &Value) -> Value {
    filled(
        json!({"path": "a.txt", "message": message}),
        ["blob_href", "start_line end_line", "", "start_column end_column annotation_level title raw_details"],
    )
}
