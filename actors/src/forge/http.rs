//! Requests to a forge's API: paging, ETags, rate limits, and whose fault a failure is. They block.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use nightcrew_core::state::{Environment, ForgeFailure};
use nightcrew_schedules::Wait;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use super::Result;
use crate::http_client::{agent_for, origin_of};

/// Bytes in one reply, and in all that is cached for one forge.
const REPLY: u64 = 64 << 20;
const CACHED: usize = 16 << 20;
/// A shorter token is a dummy, and could be a part of any text.
pub(super) const SHORTEST_TOKEN: usize = 8;
const PAGES: usize = 200;
const REDIRECTS: usize = 3;
/// No wait that a forge asks for is believed beyond this.
const LONGEST_WAIT: u64 = 6 * 3600;

/// What is remembered of one forge, for one token.
#[derive(Default)]
pub(super) struct Memory {
    /// The replies that have an ETag, by address.
    replies: BTreeMap<String, Reply>,
    /// Facts that do not change, such as a finished job's log.
    pub facts: BTreeMap<String, String>,
    /// Set by a rate limit. It holds back the requests of all Teams.
    silent_until: Option<Instant>,
}

#[derive(Clone)]
pub(super) struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// The method and the path, for a message.
    request: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// What the forge says went wrong.
    pub fn message(&self) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap_or_default();
        let details = body["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|error| if error.is_object() { &error["message"] } else { error });
        let parts: Vec<&str> = [&body["message"]].into_iter().chain(details).filter_map(Value::as_str).collect();
        format!("{:.500}", parts.join(": "))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        match self.status {
            200..300 => serde_json::from_str(if self.text.is_empty() { "null" } else { &self.text })
                .map_err(|error| self.unreadable(&error)),
            401 => Err(ForgeFailure::Refused(format!(
                "The forge does not accept the token from forge.token_command (401). {}",
                self.message()
            ))),
            status => {
                let needs = self
                    .header("x-accepted-github-permissions")
                    .map(|rights| format!(" The token needs: {rights}."))
                    .unwrap_or_default();
                let meaning = match status {
                    403 => "The token lacks a right for",
                    404 => "The forge does not have, or the token may not see,",
                    _ => "The forge refuses",
                };
                Err(ForgeFailure::Refused(format!("{meaning} {} ({status}). {}{needs}", self.request, self.message())))
            }
        }
    }

    /// A login page of a proxy, or a maintenance page, looks like this.
    fn unreadable(&self, error: &serde_json::Error) -> ForgeFailure {
        ForgeFailure::Unavailable {
            reason: format!("The reply to {} is not what this kind of forge gives: {error}", self.request),
            wait: None,
        }
    }

    /// The seconds for which the forge wants no request.
    fn asked_wait(&self) -> Option<u64> {
        // The forge's own date is used, since this machine's may be off.
        let date = |text: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
        let now = self.header("date").and_then(date).unwrap_or_else(Timestamp::now).as_second();
        let retry_after = self
            .header("retry-after")
            .and_then(|text| text.trim().parse().ok().or_else(|| Some(date(text)?.as_second() - now)));
        let reset = self.header("x-ratelimit-reset").filter(|_| self.header("x-ratelimit-remaining") == Some("0"));
        let is_limited =
            self.status == 429 || (self.status == 403 && self.message().to_lowercase().contains("rate limit"));
        let seconds = retry_after
            .or_else(|| Some(reset?.parse::<i64>().ok()?.saturating_sub(now)))
            .or(is_limited.then_some(60))?;
        Some(seconds.max(1).unsigned_abs().min(LONGEST_WAIT))
    }

    /// The query of the next page. Only that is taken from a link, so no link can lead the token elsewhere.
    fn next_query(&self) -> Option<&str> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.split_once('?')?.1)
    }
}

#[derive(Clone)]
pub(super) struct Http {
    pub api: String,
    pub token: String,
    pub environment: Arc<Environment>,
    pub agent: ureq::Agent,
    pub memory: Arc<Mutex<Memory>>,
}

impl Http {
    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send("GET", path, None)?.json()
    }

    /// The items of every page, for as long as `wants_more` says so of the last one read. `size` is the parameter for the
    /// size of a page with its value, and `field` names the list in a reply that is not one itself.
    pub fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        size: (&str, usize),
        field: Option<&str>,
        wants_more: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let (bare, filter) =
            path.split_once('?').map_or((path, String::new()), |(bare, filter)| (bare, format!("{filter}&")));
        let first = format!("{filter}{}={}", size.0, size.1);
        let (mut all, mut query) = (Vec::<T>::new(), first.clone());
        for page in 2..PAGES + 2 {
            let path = format!("{bare}?{query}");
            let reply = self.send("GET", &path, None)?;
            let mut body: Value = reply.json()?;
            let list = field.map_or(body.clone(), |field| body.get_mut(field).map(Value::take).unwrap_or_default());
            let items: Vec<T> = serde_json::from_value::<Option<_>>(list)
                .map_err(|error| reply.unreadable(&error))?
                .unwrap_or_default();
            let (count, goes_on) = (items.len(), items.last().is_some_and(&wants_more));
            all.extend(items);
            // Gitea cuts some lists short without a link, and only its total shows that.
            let is_short = reply
                .header("x-total-count")
                .and_then(|total| total.parse().ok())
                .is_some_and(|total: usize| all.len() < total);
            match reply
                .next_query()
                .map(str::to_owned)
                .or(is_short.then(|| format!("{first}&page={page}")))
                .filter(|_| goes_on)
            {
                Some(next) => query = next,
                None => {
                    // A full last page keeps its ETag when another page is added behind it.
                    if count >= size.1 {
                        self.memory().replies.remove(&self.url_of(&path));
                    }
                    return Ok(all);
                }
            }
        }
        Err(ForgeFailure::Refused(format!("{bare} has more than {PAGES} pages.")))
    }

    fn without_token(&self, text: &str) -> String {
        if self.token.len() < SHORTEST_TOKEN { text.to_owned() } else { text.replace(&self.token, "[redacted]") }
    }

    fn url_of(&self, path: &str) -> String {
        if path.starts_with('/') { format!("{}{path}", self.api) } else { path.to_owned() }
    }

    /// An outage and a rate limit are errors, and every other status is a reply. A redirect to another host is not followed.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let (mut url, origin) = (self.url_of(path), origin_of(&self.api));
        let mut reply = self.send_once(method, &url, body)?;
        for _ in 0..REDIRECTS {
            let target = reply
                .header("location")
                .map(|to| if to.starts_with('/') { format!("{origin}{to}") } else { to.to_owned() });
            let Some(target) =
                target.filter(|to| matches!(reply.status, 301 | 302 | 307 | 308) && origin_of(to) == origin)
            else {
                break;
            };
            url = target;
            reply = self.send_once(method, &url, body)?;
        }
        Ok(reply)
    }

    fn send_once(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Reply> {
        assert_eq!(origin_of(url), origin_of(&self.api), "the token goes only to its own host");
        let limited = |left: Duration| ForgeFailure::Unavailable {
            reason: "The forge has asked for a pause, as for a rate limit.".into(),
            wait: Some(Wait::millis(left.as_millis() as u64 + 1)),
        };
        if let Some(left) = self.memory().silent_until.and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(limited(left));
        }
        let cached = self.memory().replies.get(url).filter(|_| method == "GET").cloned();
        let mut request = Request::builder()
            .method(method)
            .uri(url)
            .header("authorization", format!("token {}", self.token))
            .header("accept", "application/json");
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.header("etag")) {
            request = request.header("if-none-match", tag);
        }
        let reply = match body {
            Some(body) => self.run(
                &self.agent,
                request.header("content-type", "application/json").body(self.without_token(&body.to_string())),
            ),
            None => self.run(&self.agent, request.body(())),
        }?;

        let pause = reply.asked_wait().map(Duration::from_secs);
        let mut memory = self.memory();
        memory.silent_until = pause.map(|pause| Instant::now() + pause).or(memory.silent_until);
        match (reply.status, cached, pause) {
            (304, Some(cached), _) => Ok(cached),
            (403 | 429 | 500.., _, Some(pause)) => Err(limited(pause)),
            (408 | 500.., ..) => Err(ForgeFailure::Unavailable {
                reason: format!("The forge answers {} to {}.", reply.status, reply.request),
                wait: None,
            }),
            (200, ..) if method == "GET" && reply.header("etag").is_some() => {
                if memory.replies.values().map(|reply| reply.text.len()).sum::<usize>() > CACHED {
                    memory.replies.clear();
                }
                memory.replies.insert(url.to_owned(), reply.clone());
                Ok(reply)
            }
            _ => Ok(reply),
        }
    }

    /// Reads an address without the token.
    pub fn get_anonymously(&self, url: &str) -> Result<Reply> {
        self.run(&agent_for(url, &self.environment).map_err(ForgeFailure::Refused)?, Request::get(url).body(()))
    }

    fn run(
        &self,
        agent: &ureq::Agent,
        request: Result<Request<impl ureq::AsSendBody>, ureq::http::Error>,
    ) -> Result<Reply> {
        let request =
            request.map_err(|error| ForgeFailure::Refused(format!("The forge's address cannot be used: {error}")))?;
        let (name, origin) =
            (format!("{} {}", request.method(), request.uri().path()), origin_of(&request.uri().to_string()));
        let failed = |error: ureq::Error| match error.to_string() {
            said if said.contains("certificate") => {
                ForgeFailure::Refused(format!("{origin} is not trusted: {said}. SSL_CERT_FILE can name its authority."))
            }
            said => ForgeFailure::Unavailable { reason: format!("{origin} cannot be reached: {said}"), wait: None },
        };
        let (head, mut body) = agent.run(request).map_err(failed)?.into_parts();
        let bytes = body.with_config().limit(REPLY).read_to_vec().map_err(failed)?;
        let text = self.without_token(&String::from_utf8_lossy(&bytes));
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, text, request: name })
    }
}
