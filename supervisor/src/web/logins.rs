//! Login links and sessions. Only hashes of their secrets are kept, so reading the file lets no one in.

use jiff::Timestamp;
use nightcrew_core::api::view::WebSessionView;
use nightcrew_schedules::Wait;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const SESSION_TIME: Wait = Wait::minutes(30 * 24 * 60);
/// One more link or session ends the oldest.
const MOST: usize = 100;

#[derive(Default, Serialize, Deserialize)]
pub struct Logins {
    links: Vec<(String, Timestamp)>,
    sessions: Vec<(String, WebSessionView)>,
    last_id: u64,
}

fn new_secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn hash(secret: &str) -> String {
    Sha256::digest(secret).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn add<T>(list: &mut Vec<(String, T)>, entry: T) -> String {
    let secret = new_secret();
    list.push((hash(&secret), entry));
    list.drain(..list.len().saturating_sub(MOST));
    secret
}

impl Logins {
    /// Returns the link's secret.
    pub fn add_link(&mut self, expires_at: Timestamp) -> String {
        add(&mut self.links, expires_at)
    }

    /// Spends a link, and returns the secret of a new session.
    pub fn log_in(&mut self, link: &str, browser: &str, now: Timestamp) -> Option<String> {
        let link = hash(link);
        self.links.retain(|(_, expires_at)| now < *expires_at);
        self.links.remove(self.links.iter().position(|(own, _)| *own == link)?);
        self.sessions.retain(|(_, session)| now < session.expires_at);
        self.last_id += 1;
        let session = WebSessionView {
            id: self.last_id,
            since: now,
            expires_at: SESSION_TIME.past(now),
            browser: format!("{browser:.150}"),
        };
        Some(add(&mut self.sessions, session))
    }

    pub fn session_of(&self, secret: &str, now: Timestamp) -> Option<u64> {
        let secret = hash(secret);
        self.sessions
            .iter()
            .find(|(own, session)| *own == secret && now < session.expires_at)
            .map(|(_, session)| session.id)
    }

    pub fn sessions(&self, now: Timestamp) -> impl Iterator<Item = &WebSessionView> {
        self.sessions.iter().map(|(_, session)| session).filter(move |session| now < session.expires_at)
    }

    /// Ends one session, or with `None` every session and link. Returns false if there is no such session.
    pub fn revoke(&mut self, id: Option<u64>) -> bool {
        self.links.retain(|_| id.is_some());
        self.sessions.extract_if(.., |(_, session)| id.is_none_or(|id| id == session.id)).count() > 0 || id.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_and_a_session_expire_and_neither_is_the_other() {
        let (mut logins, start) = (Logins::default(), Timestamp::UNIX_EPOCH);
        let deadline = Wait::minutes(10).past(start);
        let [early, late] = [(); 2].map(|()| logins.add_link(deadline));
        assert_eq!(logins.session_of(&early, start), None);
        let session = logins.log_in(&early, "", start).unwrap();
        assert_eq!(
            [logins.log_in(&session, "", start), logins.log_in(&early, "", start), logins.log_in(&late, "", deadline)],
            [None, None, None]
        );
        assert_eq!([deadline, SESSION_TIME.past(start)].map(|now| logins.session_of(&session, now)), [Some(1), None]);
    }
}
