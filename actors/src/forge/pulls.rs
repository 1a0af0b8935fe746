//! Opening, describing and merging a pull request, and reading its reviews.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use nightcrew_core::{
    input::ForgeDone,
    state::{Description, Hold, Opened, PullRequestEnd, Remark},
};
use serde_json::json;

use super::{
    Result,
    client::Client,
    shapes::{Pull, Review},
};

/// The host's text stands between these, so that it can be replaced without touching what people have added.
const BEGIN: &str = "<!-- nightcrew: begin -->";
const END: &str = "<!-- nightcrew: end -->";
const DRAFT: &str = "WIP: ";
/// Characters in a description that GitHub takes.
const BODY: usize = 65_000;

fn with_text(body: &str, text: &str) -> String {
    let around = body.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1.to_owned())));
    let (before, after) = around.unwrap_or(("", format!("\n\n{body}")));
    let room = BODY.saturating_sub(before.chars().count() + after.chars().count());
    format!("{before}{BEGIN}\n{text:.room$}\n{END}{after}")
}

fn titled(title: &str, is_draft: bool) -> String {
    format!("{}{}", if is_draft { DRAFT } else { "" }, title.trim_start_matches(DRAFT))
}

impl Pull {
    pub fn end(&self) -> Option<PullRequestEnd> {
        match self.merged_at {
            Some(_) => Some(PullRequestEnd::Merged(self.head.sha.clone())),
            None => (self.state != "open").then_some(PullRequestEnd::Closed),
        }
    }
}

impl Client {
    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&format!("/pulls/{number}"))
    }

    pub fn hold_of(&self, pull: &Pull) -> Option<Hold> {
        match () {
            () if pull.base.branch != self.forge.base => Some(Hold::OtherBase),
            () if pull.draft || pull.title.starts_with(DRAFT) => Some(Hold::Draft),
            () => self.dialect.hold(self, pull),
        }
    }

    /// The branch's pull request, open or not. Lists are newest first, and none is older than the Team.
    fn find_pull(&self, branch: &str, team_began: Timestamp) -> Result<Option<Pull>> {
        let path = format!("/pulls?{}state=all", self.dialect.only_pulls_of(self, branch));
        let pulls =
            self.list_while(&path, |pull: &Pull| pull.created_at > team_began - SignedDuration::from_hours(24))?;
        let is_ours = |pull: &Pull| {
            pull.head.label.rsplit(':').next() == Some(branch)
                && pull
                    .head
                    .repo
                    .as_ref()
                    .is_some_and(|own| own.full_name.eq_ignore_ascii_case(&self.forge.head_repository))
        };
        Ok(pulls.into_iter().rfind(is_ours))
    }

    pub fn open(
        &self,
        branch: &str,
        description: &Description,
        template: &str,
        team_began: Timestamp,
    ) -> Result<Opened> {
        let opened = |pull: Pull| Opened { number: pull.number, url: pull.html_url };
        if let Some(pull) = self.find_pull(branch, team_began)? {
            return Ok(opened(pull));
        }
        let is_a_fork = !self.forge.head_repository.eq_ignore_ascii_case(&self.forge.repository);
        let mut new = json!({
            "title": titled(&description.title, description.is_draft),
            "head": if is_a_fork { format!("{}:{branch}", self.head_owner()) } else { branch.to_owned() },
            "base": self.forge.base,
            "body": with_text(&format!("{template:.10000}"), &description.text).trim_end(),
        });
        let plain = new.clone();
        if description.is_draft && self.dialect.has_draft_field() {
            new["draft"] = true.into();
        }
        let mut reply = self.send("POST", "/pulls", Some(new))?;
        // Not every plan of GitHub's has drafts.
        if reply.status == 422 && reply.message().to_lowercase().contains("draft") {
            reply = self.send("POST", "/pulls", Some(plain))?;
        }
        match [409, 422].contains(&reply.status) {
            true if let Some(pull) = self.find_pull(branch, team_began)? => Ok(opened(pull)),
            _ => reply.json().map(opened),
        }
    }

    /// A title that a person has changed is kept.
    pub fn describe(&self, number: u64, description: &Description, retitles: bool) -> Result<()> {
        let pull = self.pull(number)?;
        let mut change = json!({"body": with_text(&pull.body, &description.text)});
        if retitles {
            change["title"] = titled(&pull.title, description.is_draft).into();
            if pull.draft != description.is_draft {
                self.dialect.set_draft(self, &pull, description.is_draft)?;
            }
        }
        self.send("PATCH", &format!("/pulls/{number}"), Some(change))?.json::<Pull>().map(drop)
    }

    pub fn merge(&self, number: u64, commit: &str) -> Result<ForgeDone> {
        let (repository, pull) = (self.repository()?, self.pull(number)?);
        if let Some(end) = pull.end() {
            return Ok(ForgeDone::Ended(end));
        }
        if pull.head.sha != commit || self.hold_of(&pull).is_some() {
            return Ok(ForgeDone::NotMerged("it has changed since its checks were read".into()));
        }
        let methods = [
            ("merge", repository.allow_merge_commit),
            ("squash", repository.allow_squash_merge),
            ("rebase", repository.allow_rebase_merge),
        ];
        let method = methods
            .into_iter()
            .find(|(_, is_allowed)| *is_allowed != Some(false))
            .map_or("merge", |(method, _)| method);
        match self.dialect.merge(self, number, commit, method)? {
            reply if [405, 409, 422].contains(&reply.status) => Ok(ForgeDone::NotMerged(reply.message())),
            reply => reply.json::<serde::de::IgnoredAny>().map(|_| ForgeDone::Done),
        }
    }

    /// The new remarks, and the people with write access whose last verdict asks for changes.
    pub fn reviews(&self, number: u64, known: &mut BTreeSet<String>) -> Result<(Vec<Remark>, Vec<String>)> {
        let reviews = self.list::<Review>(&format!("/pulls/{number}/reviews"))?;
        let objects = |review: &Review| {
            ["CHANGES_REQUESTED", "REQUEST_CHANGES"].contains(&review.state.as_str()) && !review.dismissed
        };
        let lines = self.dialect.line_comments(self, number, &reviews, known)?;
        let mut remarks = Vec::new();
        for review in &reviews {
            let has_words = !review.comment.body.trim().is_empty();
            if objects(review) || (has_words && review.state.starts_with("COMMENT")) {
                let remark = self.remark_of("review", &review.comment, known)?;
                // A request for changes without words is explained by its line comments.
                let remark = remark
                    .filter(|remark| has_words || lines.iter().all(|line| line.comment.user.login != remark.author));
                remarks.extend(remark.map(|remark| Remark { requests_changes: objects(review), ..remark }));
            }
        }
        for line in &lines {
            let place = Some(line.line.map_or(line.path.clone(), |number| format!("{}:{number}", line.path)));
            remarks.extend(self.remark_of("line", &line.comment, known)?.map(|remark| Remark {
                place,
                thread: line.thread,
                ..remark
            }));
        }
        for comment in self.conversation(number)? {
            remarks.extend(self.remark_of("comment", &comment, known)?);
        }

        let verdicts = reviews
            .iter()
            .filter(|review| !["PENDING", "COMMENT", "COMMENTED", "REQUEST_REVIEW"].contains(&review.state.as_str()));
        let last: BTreeMap<&String, &Review> = verdicts.map(|review| (&review.comment.user.login, review)).collect();
        let mut objectors = Vec::new();
        for (login, review) in last {
            if objects(review) && self.can_write(&review.comment.user)? {
                objectors.push(login.clone());
            }
        }
        Ok((remarks, objectors))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_text_keeps_what_people_have_written_around_it() {
        let first = with_text("- [ ] Tested", "old");
        let edited = format!("Note\r\n{}", first.replace("[ ]", "[x]"));
        assert_eq!(with_text(&edited, "new"), format!("Note\r\n{BEGIN}\nnew\n{END}\n\n- [x] Tested"));
    }
}
