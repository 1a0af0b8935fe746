//! A scripted stand-in for the model APIs of Anthropic, OpenAI and Google, on loopback.
//!
//! A script gives the steps of a turn from its newest prompt. The number of tool results since that prompt says
//! which step is next, so the order of requests never matters. Each answer uses 100 input and 5 output tokens.

mod dialects;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use self::dialects::Dialect;

#[derive(Clone)]
pub enum Step {
    Tool(&'static str, Value),
    Shell(String),
    /// A command that Codex is to run outside its sandbox. For the others it is a plain one.
    Escalate(String),
    /// A tool of nightcrew's MCP server.
    Mcp(&'static str, Value),
    Say(String),
    /// Begins an answer and never ends it.
    Hang,
    /// Never begins an answer.
    Stall,
    /// Begins an answer and closes the connection.
    Cut,
    Fail(u16),
    /// An error with this status, and the provider's code and message for it.
    Refuse(u16, &'static str, &'static str),
    /// A usage limit that resets at this Unix time. For a subscription to Claude it is that of five hours.
    Limit(i64),
    /// It also asks the program to wait for a day before it retries.
    WeeklyLimit(i64),
}

pub fn bash(command: impl AsRef<str>) -> Step {
    Step::Shell(command.as_ref().to_owned())
}

/// One request that belongs to a turn.
#[derive(Clone)]
pub struct Asked {
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub results: Vec<String>,
    /// The whole conversation, and the tools on offer, as JSON.
    pub conversation: String,
    pub tools: String,
}

type Script = dyn Fn(&Asked) -> Vec<Step> + Send + Sync;

pub struct Model {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Model {
    pub fn start(script: impl Fn(&Asked) -> Vec<Step> + Send + Sync + 'static) -> Self {
        Self::start_on(TcpListener::bind("127.0.0.1:0").unwrap(), script)
    }

    pub fn start_on(listener: TcpListener, script: impl Fn(&Asked) -> Vec<Step> + Send + Sync + 'static) -> Self {
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), asked: Arc::default() };
        let (script, asked): (Arc<Script>, _) = (Arc::new(script), model.asked.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, asked) = (script.clone(), asked.clone());
                thread::spawn(move || serve(stream, &*script, &asked));
            }
        });
        model
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// The first request of each turn whose prompt holds `part`.
    pub fn turns_with(&self, part: &str) -> Vec<Asked> {
        self.asked().into_iter().filter(|asked| asked.results.is_empty() && asked.prompt.contains(part)).collect()
    }
}

/// The headers with which Anthropic says that a subscription's limit is reached, each after a line break.
fn limit_headers(step: &Step) -> String {
    let (claim, reset) = match step {
        Step::Limit(reset) => ("five_hour", reset.to_string()),
        Step::WeeklyLimit(reset) => ("seven_day", reset.to_string()),
        _ => return String::new(),
    };
    let headers = [("status", "rejected"), ("reset", &reset), ("representative-claim", claim)];
    let wait = if claim == "seven_day" { "\r\nretry-after: 86400" } else { "" };
    headers.map(|(name, value)| format!("\r\nanthropic-ratelimit-unified-{name}: {value}")).concat() + wait
}

fn serve(mut stream: TcpStream, script: &Script, log: &Mutex<Vec<Asked>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (body, path): (Value, _) =
        (serde_json::from_slice(&body).unwrap_or_default(), head.first().cloned().unwrap_or_default());
    let mut respond = |status: u16, kind: &str, body: String| {
        write!(stream, "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}")
    };
    let Some(dialect) = Dialect::of(&path, &body) else {
        return respond(200, "application/json", json!({"input_tokens": 100, "totalTokens": 100}).to_string());
    };
    // Requests for titles and summaries come without tools, or ask for JSON.
    let is_turn = body["tools"].as_array().is_some_and(|tools| !tools.is_empty()) && body["text"]["format"].is_null();
    let step = is_turn.then(|| dialect.read(&path, &body)).and_then(|asked| {
        log.lock().unwrap().push(asked.clone());
        script(&asked).get(asked.results.len()).cloned()
    });
    let step = dialect.as_tool_call(step.unwrap_or(Step::Say("Finished.".into())), &body);
    if matches!(step, Step::Stall) {
        return reader.read_to_end(&mut Vec::new()).map(drop);
    }
    if let Some((status, error)) = dialect.error(&step) {
        return respond(status, &format!("application/json{}", limit_headers(&step)), error.to_string());
    }
    let events = dialect.events(&step, &body);
    if path.contains(":generateContent") {
        return respond(200, "application/json", events[0].to_string());
    }
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    respond(
        200,
        "text/event-stream",
        events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect(),
    )?;
    if matches!(step, Step::Hang) {
        reader.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
