//! Posting the host's comments, and reading those of others. A hidden last line gives each of the host's its key.

use std::collections::BTreeSet;

use nightcrew_core::state::{self, Remark};
use serde_json::json;

use super::{Result, client::Client, shapes::Comment};

const MARK: (&str, &str) = ("<!-- nightcrew ", " -->");

/// The key of a comment that claims to be a nightcrew's. In a quotation, the line does not begin with the mark.
pub(super) fn claimed_key(comment: &Comment) -> Option<&str> {
    comment.body.lines().rev().find_map(|line| line.trim_end().strip_prefix(MARK.0)?.strip_suffix(MARK.1))
}

impl Client {
    pub fn conversation(&self, number: u64) -> Result<Vec<Comment>> {
        self.list(&format!("/issues/{number}/comments"))
    }

    /// The key of a comment of the host's. Anyone can write the mark, so the author counts too.
    pub fn own_key<'a>(&self, comment: &'a Comment) -> Result<Option<&'a str>> {
        let Some(key) = claimed_key(comment) else { return Ok(None) };
        let is_own = match self.own_login()? {
            Some(login) => login.eq_ignore_ascii_case(&comment.user.login),
            None => comment.user.kind == "Bot" || self.can_write(&comment.user)?,
        };
        Ok(is_own.then_some(key))
    }

    pub fn own_comments(&self, list: &str, key: &str) -> Result<Vec<Comment>> {
        let mut own = Vec::new();
        for comment in self.list::<Comment>(list)? {
            if self.own_key(&comment)? == Some(key) {
                own.push(comment);
            }
        }
        Ok(own)
    }

    pub fn post(&self, state::Comment { key, on, thread, text }: &state::Comment) -> Result<()> {
        let body = format!("{text}\n\n{}{key}{}", MARK.0, MARK.1);
        let kind = if thread.is_some() { "pulls" } else { "issues" };
        let list = format!("/{kind}/{on}/comments");
        let mut own = self.own_comments(&list, key)?;
        match own.first() {
            Some(first) if first.body.replace("\r\n", "\n").trim() == body => {}
            Some(first) => drop(
                self.send("PATCH", &format!("/{kind}/comments/{}", first.id), Some(json!({"body": body})))?
                    .json::<Comment>()?,
            ),
            None => {
                let path = thread.map_or(list.clone(), |thread| format!("{list}/{thread}/replies"));
                match self.send("POST", &path, Some(json!({"body": body})))? {
                    // The comment that it answers was deleted.
                    reply if thread.is_some() && [404, 422].contains(&reply.status) => return Ok(()),
                    reply => drop(reply.json::<Comment>()?),
                }
                own = self.own_comments(&list, key)?;
            }
        }
        // A request whose reply was lost can take effect after its repeat has looked for it.
        own.iter()
            .skip(1)
            .try_for_each(|double| self.send("DELETE", &format!("/{kind}/comments/{}", double.id), None).map(drop))
    }

    /// The comment as a remark, if it is new and counts. Its key is added to `known` either way.
    pub fn remark_of(&self, kind: &str, comment: &Comment, known: &mut BTreeSet<String>) -> Result<Option<Remark>> {
        let key = format!("{kind}-{}", comment.id);
        let counts = known.insert(key.clone()) && claimed_key(comment).is_none() && self.can_write(&comment.user)?;
        Ok(counts.then(|| Remark {
            key,
            author: comment.user.login.clone(),
            url: comment.html_url.clone(),
            text: comment.body.clone(),
            ..Remark::default()
        }))
    }

    /// The new comments on an issue that count, each with the keys of the host's comments above it.
    pub fn replies(&self, issue: u64, known: &mut BTreeSet<String>) -> Result<Vec<(Remark, Vec<String>)>> {
        let (mut replies, mut above) = (Vec::new(), Vec::new());
        for comment in self.conversation(issue)? {
            above.extend(self.own_key(&comment)?.map(str::to_owned));
            replies.extend(self.remark_of("comment", &comment, known)?.map(|remark| (remark, above.clone())));
        }
        Ok(replies)
    }
}
