//! Reading issues: who has put a label on one, and what its text was then.

use std::collections::BTreeMap;

use nightcrew_core::{
    input::{Finding, Sighted},
    state::{self, Comment, ForgeFailure, IssueText, Labelling, PullRequestEnd},
};

use super::{
    Result,
    client::{Client, encoded},
    comments::claimed_key,
    shapes::{Issue, Label, LabelEvent},
};

fn is_same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

fn has_label(issue: &Issue, label: &str) -> bool {
    issue.labels.iter().any(|own| is_same(&own.name, label))
}

impl Client {
    /// For `run --issue`, where the owner has chosen the issue as it is now.
    pub fn issue_text(&self, number: u64) -> Result<IssueText> {
        match self.get::<Issue>(&format!("/issues/{number}"))? {
            issue if issue.pull_request.is_some() => {
                Err(ForgeFailure::Refused(format!("Number {number} is a pull request, and no issue.")))
            }
            issue if issue.state != "open" => Err(ForgeFailure::Refused(format!("Issue {number} is closed."))),
            issue => self.text_of(&issue, None),
        }
    }

    fn text_of(&self, issue: &Issue, labelling: Option<Labelling>) -> Result<IssueText> {
        let (mut comments, mut left_out) = (Vec::new(), 0);
        for comment in self.conversation(issue.number)?.into_iter().filter(|comment| claimed_key(comment).is_none()) {
            match self.can_write(&comment.user)? {
                true => comments.push((comment.user.login, comment.body)),
                false => left_out += 1,
            }
        }
        Ok(IssueText {
            issue: state::Issue {
                number: issue.number,
                url: issue.html_url.clone(),
                title: issue.title.clone(),
                labelling,
            },
            author: issue.user.login.clone(),
            author_can_write: self.can_write(&issue.user)?,
            body: issue.body.clone(),
            comments,
            left_out,
        })
    }

    /// The label as the repository spells it. The labels of a Gitea organisation are not found.
    pub fn spelling_of(&self, label: &str) -> Result<Option<String>> {
        Ok(self.list::<Label>("/labels")?.into_iter().map(|own| own.name).find(|own| is_same(own, label)))
    }

    /// The open issues with the label. `known` has the label event of each issue that need not be examined again.
    pub fn labelled(&self, label: &str, known: &BTreeMap<u64, u64>) -> Result<Vec<Sighted>> {
        // Gitea matches a label's letter case, and lists every issue for a label that it does not have.
        let spelling = self.spelling_of(label)?.unwrap_or(label.to_owned());
        let listed = self.list::<Issue>(&format!(
            "/issues?{}state=open&labels={}",
            self.dialect.only_issues(),
            encoded(&spelling)
        ))?;
        let mut sighted = Vec::new();
        for issue in listed
            .into_iter()
            .filter(|issue| issue.pull_request.is_none() && issue.state == "open" && has_label(issue, label))
        {
            let events = self.dialect.label_events(self, issue.number)?;
            // The event can show a moment after its label.
            let Some(event) = events.iter().rfind(|event| is_same(&event.label, label)) else { continue };
            let labelling = Labelling { label: label.to_owned(), event: event.id };
            let finding = match known.get(&issue.number) == Some(&event.id) {
                true => None,
                false => Some(self.examine(&issue, &labelling, event, &events)?),
            };
            sighted.push(Sighted { number: issue.number, title: issue.title, url: issue.html_url, labelling, finding });
        }
        Ok(sighted)
    }

    /// Neither forge tells over REST when an issue's text was edited. So a stranger's issue counts only if nothing at all
    /// has changed in it since its labeller last put a label on.
    fn examine(
        &self,
        issue: &Issue,
        labelling: &Labelling,
        event: &LabelEvent,
        events: &[LabelEvent],
    ) -> Result<Finding> {
        if !self.can_write(&event.by)? {
            return Ok(Finding::LabelledByAStranger(event.by.login.clone()));
        }
        let status = self.own_comments(&format!("/issues/{}/comments", issue.number), Comment::STATUS)?;
        if status.iter().any(|comment| comment.body.contains(&Comment::taken_line(labelling))) {
            return Ok(Finding::Taken);
        }
        let last_seen = events.iter().rfind(|other| other.by.login == event.by.login).unwrap_or(event).at;
        let text = self.text_of(issue, Some(labelling.clone()))?;
        let is_unchanged = issue.updated_at.as_second() <= last_seen.as_second() + self.dialect.lag();
        Ok(if text.author_can_write || is_unchanged { Finding::Sound(Box::new(text)) } else { Finding::ChangedSince })
    }

    /// Whether the issue of an intake's Team has ended that Team's work.
    pub fn end_of_issue(&self, number: u64, labelling: &Labelling) -> Result<Option<PullRequestEnd>> {
        let reply = self.send("GET", &format!("/issues/{number}"), None)?;
        // A repository that the token can no longer see answers 404 too, and that is no reason to stop.
        if [404, 410].contains(&reply.status) {
            return self.repository().map(|_| Some(PullRequestEnd::IssueClosed));
        }
        let issue: Issue = reply.json()?;
        let is_renewed = |event: &LabelEvent| is_same(&event.label, &labelling.label) && event.id > labelling.event;
        Ok(match () {
            () if issue.state != "open" => Some(PullRequestEnd::IssueClosed),
            () if !has_label(&issue, &labelling.label)
                || self.dialect.label_events(self, number)?.iter().any(is_renewed) =>
            {
                Some(PullRequestEnd::Unlabelled)
            }
            () => None,
        })
    }
}
