//! The requests to ntfy: publishing, clearing, and listening for taps.
//!
//! Every subscriber sees a button's headers, so the token never goes into one. A tap is an anonymous request.

use std::{
    io::{BufRead, BufReader, Read},
    path::Path,
    thread,
    time::Duration,
};

use nightcrew_core::{
    phone::{Button, Message, Outgoing},
    state::Environment,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use ureq::{Agent, Body, http::Request};

use super::{Failure, Settings, Topic};
use crate::{blocking::off_thread, http_client::agent_for, token_command};

const LONGEST_REQUEST: Duration = Duration::from_secs(20);
/// A subscription is made anew after this long, which also ends the thread of one whose connection has died unseen.
const LONGEST_SUBSCRIPTION: Duration = Duration::from_secs(30 * 60);
/// Bytes in one line of a subscription, and in an error's body.
const LINE: u64 = 64 << 10;
/// Of ntfy's five priorities, the two lowest make no sound.
const LOUD: u8 = 4;
const SILENT: u8 = 2;

#[derive(Clone)]
pub struct Client {
    topic: Topic,
    token: Option<String>,
    agent: Agent,
}

/// One thing that a subscription has brought.
pub enum Heard {
    /// The connection has been made, or is still alive.
    Alive,
    Message(String),
    /// The last thing. Without a failure, it has only run out of time.
    Ended(Option<Failure>),
}

impl Client {
    pub async fn new(settings: &Settings, owners_file: &Path, environment: &Environment) -> Result<Self, Failure> {
        let mut token = None;
        if let Some(command) = &settings.token_command {
            let printed = token_command::run(command, owners_file, environment).await;
            token = Some(printed.map_err(|why| Failure::Refused(format!("ntfy.token_command {why}.")))?);
        }
        let agent = agent_for(&settings.topic.server, environment).map_err(Failure::Refused)?;
        Ok(Self { topic: settings.topic.clone(), token, agent })
    }

    /// `page` is the address of the web page, if that is served.
    pub async fn send(&self, outgoing: &Outgoing, page: Option<&str>) -> Result<(), Failure> {
        match outgoing {
            Outgoing::Publish(message) => self.exchange("POST", "", self.publication(message, page).to_string()).await,
            Outgoing::Clear(sequence) => {
                match self.exchange("PUT", &format!("{}/{sequence}/clear", self.topic.name), String::new()).await {
                    // An older server cannot clear. If it is the token, the next push will show that.
                    Err(Failure::Refused(_)) => Ok(()),
                    other => other,
                }
            }
        }
    }

    /// Tries the way of a tap, with a message that is no nonce.
    pub async fn try_answers(&self) -> Result<(), Failure> {
        let (answers, anonymous) = (self.topic.answers(), Self { token: None, ..self.clone() });
        self.exchange("GET", &format!("{answers}/json?poll=1&since=1s"), String::new()).await?;
        anonymous.exchange("POST", &answers, "test".into()).await.map_err(|failure| match failure {
            Failure::Refused(_) => Failure::Refused(format!(
                "A button sends no token, and the server takes no answer without one. On the server: `ntfy access everyone {answers} write-only`"
            )),
            other => other,
        })
    }

    fn publication(&self, message: &Message, page: Option<&str>) -> Value {
        let (link, answers) = (page.map(|page| format!("{page}{}", message.page)), self.topic.answers());
        let action = |Button { choice, nonce }: &Button| match nonce {
            Some(nonce) => Some(
                json!({"action": "http", "label": choice, "url": format!("{}/{answers}", self.topic.server), "body": nonce, "clear": true}),
            ),
            None => link.as_ref().map(|link| json!({"action": "view", "label": choice, "url": link})),
        };
        json!({
            "topic": self.topic.name,
            "sequence_id": message.sequence,
            "title": message.title,
            "message": message.text,
            "priority": if message.sounds { LOUD } else { SILENT },
            "click": link,
            "actions": message.buttons.iter().filter_map(action).collect::<Vec<_>>(),
        })
    }

    /// Subscribes to the answers, from the oldest that the server has kept: a nonce that comes again does nothing. The
    /// subscription ends with its first line after the receiver is dropped.
    pub fn listen(&self) -> mpsc::Receiver<Heard> {
        let ((sender, receiver), client) = (mpsc::channel(64), self.clone());
        thread::spawn(move || {
            let ended = client.pass_on_answers(&sender);
            let _ = sender.blocking_send(Heard::Ended(ended.err()));
        });
        receiver
    }

    fn pass_on_answers(&self, sender: &mpsc::Sender<Heard>) -> Result<(), Failure> {
        let (path, began) = (format!("{}/json?since=all", self.topic.answers()), std::time::Instant::now());
        let mut stream = BufReader::new(self.request("GET", &path, String::new(), LONGEST_SUBSCRIPTION)?.into_reader());
        loop {
            let mut line = Vec::new();
            if stream.by_ref().take(LINE).read_until(b'\n', &mut line).unwrap_or(0) == 0 {
                let closed = Failure::Unavailable(format!("{} has closed the connection.", self.topic.server));
                return if began.elapsed() >= LONGEST_SUBSCRIPTION { Ok(()) } else { Err(closed) };
            }
            let event: Value = serde_json::from_slice(&line).unwrap_or_default();
            let heard = match (event["event"].as_str(), event["message"].as_str()) {
                (Some("message"), Some(body)) => Heard::Message(body.into()),
                (Some(_), _) => Heard::Alive,
                (None, _) => continue,
            };
            if sender.blocking_send(heard).is_err() {
                return Ok(());
            }
        }
    }

    async fn exchange(&self, method: &'static str, path: &str, body: String) -> Result<(), Failure> {
        let (client, path) = (self.clone(), path.to_owned());
        off_thread(move || client.request(method, &path, body, LONGEST_REQUEST).map(|body| drop(text_of(body)))).await
    }

    fn request(&self, method: &str, path: &str, body: String, limit: Duration) -> Result<Body, Failure> {
        let server = &self.topic.server;
        let mut request = Request::builder().method(method).uri(format!("{server}/{path}"));
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request =
            request.body(body).map_err(|error| Failure::Refused(format!("{server} cannot be used: {error}.")))?;
        let request = self
            .agent
            .configure_request(request)
            .timeout_global(Some(limit))
            .timeout_connect(Some(LONGEST_REQUEST))
            .build();
        let (head, body) = self
            .agent
            .run(request)
            .map_err(|error| Failure::Unavailable(format!("{server} cannot be reached: {error}.")))?
            .into_parts();
        // The login page of a hotel's network also answers 200.
        let is_json = head
            .headers
            .get("content-type")
            .and_then(|kind| kind.to_str().ok())
            .is_some_and(|kind| kind.contains("json"));
        if head.status.is_success() && is_json {
            return Ok(body);
        }
        let reply: Value = serde_json::from_str(&text_of(body)).unwrap_or_default();
        let said = format!(
            "{server} answers {}: {:.200}.",
            head.status.as_u16(),
            reply["error"].as_str().unwrap_or("not as ntfy does")
        );
        Err(match head.status.as_u16() {
            429 => Failure::Limited(said),
            401 | 403 => Failure::Refused(format!(
                "{said} token_command under [ntfy] has to print a token that may write to the topic, and read the one that ends in -answers."
            )),
            200..300 | 408 | 500.. => Failure::Unavailable(said),
            _ => Failure::Refused(said),
        })
    }
}

fn text_of(body: Body) -> String {
    body.into_with_config().limit(LINE).read_to_string().unwrap_or_default()
}
