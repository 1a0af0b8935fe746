//! Views of the two ways to an owner who is away: notifications on a phone, and the web page.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{NoticeView, WaitView};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PhoneView {
    /// The ntfy server. The topic is left out, since it is a secret.
    pub server: String,
    /// How many pushes and clears have not reached the server yet.
    pub waiting: usize,
    /// Whether the daemon is connected for taps. It is only while a notification has buttons.
    pub is_listening: bool,
    pub trouble: Option<String>,
    pub retry_at: Option<Timestamp>,
    /// Set if the trouble will not pass by itself, or has lasted long.
    pub needs_owner_since: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WebView {
    pub running: bool,
    /// Where a browser finds the page, and where the daemon listens.
    pub address: Option<String>,
    pub listen: Option<String>,
    /// The login link, and when it expires. They are only in the answer to `web start`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
    pub sessions: Vec<WebSessionView>,
    /// How many connections follow the event log. With none, the page costs nothing.
    pub watching: usize,
    /// Why the page is not served although it was started, and since when.
    pub trouble: Option<String>,
    pub trouble_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WebSessionView {
    /// A number by which it can be revoked. It does not let anyone in.
    pub id: u64,
    pub since: Timestamp,
    pub expires_at: Timestamp,
    pub browser: String,
}

impl PhoneView {
    fn text(&self) -> Option<String> {
        Some(format!(
            "Your phone cannot be reached or heard through ntfy, which is tried again: {}",
            self.trouble.as_ref()?
        ))
    }

    /// The notice has no choices: it disappears when its cause does.
    pub fn as_notice(&self) -> Option<NoticeView> {
        Some(NoticeView {
            id: "ntfy.trouble".into(),
            team: "ntfy".into(),
            at: self.needs_owner_since?,
            text: self.text()?,
            ..NoticeView::default()
        })
    }

    pub fn as_wait(&self) -> Option<WaitView> {
        let waits_for = self.needs_owner_since.map(|_| "owner".into());
        Some(WaitView {
            team: "ntfy".into(),
            task: None,
            tab: None,
            text: self.text()?,
            waits_for,
            until: self.retry_at,
        })
    }
}

impl WebView {
    /// The notice has no choices: it disappears when its cause does.
    pub fn as_notice(&self) -> Option<NoticeView> {
        let text = format!(
            "The web page is not served, and is tried again: {}\nFor another port: `nightcrew web start --listen 8080`",
            self.trouble.as_ref()?
        );
        Some(NoticeView {
            id: "web.trouble".into(),
            team: "web".into(),
            at: self.trouble_since?,
            text,
            ..NoticeView::default()
        })
    }

    pub fn as_wait(&self) -> Option<WaitView> {
        let NoticeView { team, text, .. } = self.as_notice()?;
        Some(WaitView { team, task: None, tab: None, text, waits_for: Some("owner".into()), until: None })
    }
}
