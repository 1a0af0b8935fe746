//! Gitea, and Forgejo, which has the same API.

use std::collections::BTreeSet;

use jiff::Timestamp;
use nightcrew_core::state::Hold;
use serde::Deserialize;
use serde_json::json;

use super::{
    Result,
    client::Client,
    dialect::{Dialect, Run},
    http::Reply,
    shapes::{Comment, Label, LabelEvent, LineComment, Pull, Review, User, or_default},
};

pub(super) struct Gitea;

#[derive(Deserialize)]
struct Event {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    /// For a label: 1 if it was put on.
    #[serde(default, deserialize_with = "or_default")]
    body: String,
    #[serde(default, deserialize_with = "or_default")]
    user: User,
    label: Option<Label>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct ReviewComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    /// The line in the new file, or else in the old one. The other is 0.
    position: u64,
    original_position: u64,
}

#[derive(Default, Deserialize)]
struct Jobs {
    #[serde(default, deserialize_with = "or_default")]
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

fn behind(commit: &str) -> String {
    format!("behind {commit}")
}

impl Dialect for Gitea {
    fn page_size(&self) -> (&'static str, usize) {
        ("limit", 50)
    }

    fn only_issues(&self) -> &'static str {
        "type=issues&"
    }

    fn only_pulls_of(&self, _: &Client, _: &str) -> String {
        String::new()
    }

    fn label_events(&self, client: &Client, issue: u64) -> Result<Vec<LabelEvent>> {
        let events = client
            .list::<Event>(&format!("/issues/{issue}/timeline"))?
            .into_iter()
            .filter(|event| event.kind == "label" && event.body == "1");
        Ok(events
            .filter_map(|event| {
                Some(LabelEvent { id: event.id, label: event.label?.name, by: event.user, at: event.created_at })
            })
            .collect())
    }

    fn lag(&self) -> i64 {
        0
    }

    /// Each review takes a request of its own, so it is read again only when it has gained a comment.
    fn line_comments(
        &self,
        client: &Client,
        pull: u64,
        reviews: &[Review],
        known: &mut BTreeSet<String>,
    ) -> Result<Vec<LineComment>> {
        let mut all = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0 && review.state != "PENDING") {
            if known.insert(format!("lines-{}-{}", review.comment.id, review.comments_count)) {
                let comments =
                    client.list::<ReviewComment>(&format!("/pulls/{pull}/reviews/{}/comments", review.comment.id))?;
                all.extend(comments.into_iter().map(|own| LineComment {
                    line: [own.position, own.original_position].into_iter().find(|line| *line > 0),
                    path: own.path,
                    comment: own.comment,
                    thread: None,
                }));
            }
        }
        Ok(all)
    }

    fn check_runs(&self, _: &Client, _: &str) -> Result<Vec<Run>> {
        Ok(Vec::new())
    }

    /// A job of Actions reports a status that links to its page.
    fn log(&self, client: &Client, run: &Run) -> Result<Option<String>> {
        if !run.url.contains("/actions/runs/") {
            return Ok(None);
        }
        let Jobs { jobs } =
            client.send("GET", "/actions/jobs?status=failure&limit=50", None)?.json().unwrap_or_default();
        let Some(job) = jobs.iter().find(|job| job.html_url.ends_with(&run.url)) else { return Ok(None) };
        let reply = client.send("GET", &format!("/actions/jobs/{}/logs", job.id), None)?;
        Ok((reply.status == 200).then_some(reply.text))
    }

    /// Gitea tells what its protection wants only when it refuses a merge.
    fn hold(&self, client: &Client, pull: &Pull) -> Option<Hold> {
        match pull.mergeable {
            _ if client.http.memory().facts.contains_key(&behind(&pull.head.sha)) => Some(Hold::Behind),
            Some(true) => None,
            _ => Some(Hold::Computing),
        }
    }

    fn has_draft_field(&self) -> bool {
        false
    }

    fn set_draft(&self, _: &Client, _: &Pull, _: bool) -> Result<()> {
        Ok(())
    }

    fn merge(&self, client: &Client, pull: u64, commit: &str, method: &str) -> Result<Reply> {
        let reply = client.send(
            "POST",
            &format!("/pulls/{pull}/merge"),
            Some(json!({"Do": method, "head_commit_id": commit})),
        )?;
        if reply.status == 405 && reply.message().contains("behind the base") {
            client.http.memory().facts.insert(behind(commit), String::new());
        }
        Ok(reply)
    }
}
