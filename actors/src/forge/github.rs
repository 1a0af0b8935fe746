//! GitHub, and GitHub Enterprise.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nightcrew_core::state::{CheckState, Hold};
use serde::Deserialize;
use serde_json::json;

use super::{
    Result,
    client::{Client, encoded},
    dialect::{Dialect, Run},
    http::Reply,
    shapes::{Comment, Label, LabelEvent, LineComment, Pull, Review, User, or_default},
};

pub(super) struct Github;

#[derive(Deserialize)]
struct Event {
    id: u64,
    event: String,
    #[serde(default, deserialize_with = "or_default")]
    actor: User,
    label: Option<Label>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct ReviewComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    in_reply_to_id: Option<u64>,
    pull_request_review_id: Option<u64>,
}

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    html_url: String,
    #[serde(default)]
    output: Output,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: u64,
    message: Option<String>,
}

impl Dialect for Github {
    fn page_size(&self) -> (&'static str, usize) {
        ("per_page", 100)
    }

    fn only_issues(&self) -> &'static str {
        ""
    }

    fn only_pulls_of(&self, client: &Client, branch: &str) -> String {
        format!("head={}&", encoded(&format!("{}:{branch}", client.head_owner())))
    }

    fn label_events(&self, client: &Client, issue: u64) -> Result<Vec<LabelEvent>> {
        let events = client
            .list::<Event>(&format!("/issues/{issue}/events"))?
            .into_iter()
            .filter(|event| event.event == "labeled");
        Ok(events
            .filter_map(|event| {
                Some(LabelEvent { id: event.id, label: event.label?.name, by: event.actor, at: event.created_at })
            })
            .collect())
    }

    /// GitHub writes the two apart.
    fn lag(&self) -> i64 {
        1
    }

    fn line_comments(
        &self,
        client: &Client,
        pull: u64,
        reviews: &[Review],
        _: &mut BTreeSet<String>,
    ) -> Result<Vec<LineComment>> {
        // The token's own user sees the comments of a review that is not submitted yet.
        let is_submitted = |id: u64| reviews.iter().any(|review| review.comment.id == id && review.state != "PENDING");
        let all = client.list::<ReviewComment>(&format!("/pulls/{pull}/comments"))?.into_iter();
        let line_comment = |own: ReviewComment| LineComment {
            thread: Some(own.in_reply_to_id.unwrap_or(own.comment.id)),
            line: own.line.or(own.original_line),
            path: own.path,
            comment: own.comment,
        };
        Ok(all.filter(|own| own.pull_request_review_id.is_none_or(is_submitted)).map(line_comment).collect())
    }

    fn check_runs(&self, client: &Client, commit: &str) -> Result<Vec<Run>> {
        let run = |CheckRun { id, name, conclusion, html_url, output }| Run {
            key: format!("run {id}"),
            name,
            state: match conclusion.as_deref() {
                Some("success" | "neutral" | "skipped") => CheckState::Green,
                None | Some("action_required" | "stale") => CheckState::Pending,
                Some(_) => CheckState::Red,
            },
            url: html_url,
            summary: [conclusion, output.title, output.summary, output.text]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
            check_run: Some(id),
        };
        Ok(client.list_in(&format!("/commits/{commit}/check-runs"), "check_runs")?.into_iter().map(run).collect())
    }

    /// A job of Actions has the id of its check run. Its log is in storage on another host, under a signed address.
    fn log(&self, client: &Client, run: &Run) -> Result<Option<String>> {
        let Some(id) = run.check_run else { return Ok(None) };
        let mut reply = client.send("GET", &format!("/actions/jobs/{id}/logs"), None)?;
        if let Some(storage) = reply.header("location").filter(|_| reply.status == 302) {
            reply = client.http.get_anonymously(storage).unwrap_or(reply);
        }
        if reply.status == 200 {
            return Ok(Some(reply.text));
        }
        let annotations: Vec<Annotation> =
            client.send("GET", &format!("/check-runs/{id}/annotations"), None)?.json().unwrap_or_default();
        let line = |own: Annotation| format!("{}:{}: {}\n", own.path, own.start_line, own.message.unwrap_or_default());
        Ok(Some(annotations.into_iter().map(line).collect()))
    }

    /// An administrator's token can merge past the protection, so anything but a plain yes holds the merge.
    fn hold(&self, _: &Client, pull: &Pull) -> Option<Hold> {
        match pull.mergeable_state.as_deref() {
            Some("clean" | "has_hooks") => None,
            Some("behind") => Some(Hold::Behind),
            Some("blocked" | "unstable") => Some(Hold::Protection),
            _ => Some(Hold::Computing),
        }
    }

    fn has_draft_field(&self) -> bool {
        true
    }

    /// REST cannot do this. If GraphQL refuses too, the title still says which it is.
    fn set_draft(&self, client: &Client, pull: &Pull, is_draft: bool) -> Result<()> {
        let mutation = if is_draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
        let query =
            format!("mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}");
        let url = format!("{}/graphql", client.http.api.trim_end_matches("/v3"));
        client.http.send("POST", &url, Some(&json!({"query": query, "variables": {"id": pull.node_id}}))).map(drop)
    }

    fn merge(&self, client: &Client, pull: u64, commit: &str, method: &str) -> Result<Reply> {
        client.send("PUT", &format!("/pulls/{pull}/merge"), Some(json!({"sha": commit, "merge_method": method})))
    }
}
