//! A scripted stand-in for the Anthropic Messages API, on loopback.
//!
//! A script gives the steps of a turn from its newest prompt. The number of tool results since that prompt says
//! which step is next, so the order of requests never matters.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Step {
    Tool(&'static str, Value),
    Say(String),
    /// Begins an answer and never ends it.
    Hang,
    Fail(u16),
}

pub fn bash(command: impl AsRef<str>) -> Step {
    Step::Tool("Bash", json!({"command": command.as_ref()}))
}

/// One request that belongs to a turn.
#[derive(Clone)]
pub struct Asked {
    pub model: String,
    pub system: String,
    pub prompt: String,
    pub results: Vec<String>,
    /// The whole conversation, as JSON.
    pub conversation: String,
}

type Script = dyn Fn(&Asked) -> Vec<Step> + Send + Sync;

pub struct Model {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Model {
    pub fn start(script: impl Fn(&Asked) -> Vec<Step> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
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

fn texts(content: &Value) -> Vec<String> {
    match content {
        Value::String(text) => vec![text.clone()],
        _ => content
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|part| part["text"].as_str())
            .map(str::to_owned)
            .collect(),
    }
}

fn read_turn(body: &Value) -> Asked {
    let (mut prompt, mut results) = (None, Vec::new());
    for message in body["messages"].as_array().unwrap().iter().rev().filter(|message| message["role"] == "user") {
        let is_context = |text: &String| text.starts_with("<system-reminder>") && !text.contains("<task-notification>");
        prompt = texts(&message["content"]).into_iter().rfind(|text| !is_context(text));
        if prompt.is_some() {
            break;
        }
        let tool_results =
            message["content"].as_array().into_iter().flatten().filter(|part| part["type"] == "tool_result");
        results.splice(..0, tool_results.map(|part| texts(&part["content"]).concat()));
    }
    Asked {
        model: body["model"].to_string(),
        system: texts(&body["system"]).concat(),
        prompt: prompt.unwrap_or_default(),
        results,
        conversation: body["messages"].to_string(),
    }
}

fn serve(mut stream: TcpStream, script: &Script, log: &Mutex<Vec<Asked>>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let mut respond = |status: u16, kind: &str, body: String| {
        write!(stream, "HTTP/1.1 {status} X\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n{body}")
    };
    if !body["messages"].is_array() || head[0].contains("count_tokens") {
        return respond(200, "application/json", json!({"input_tokens": 100}).to_string());
    }
    // Requests for titles and summaries come without tools.
    let step = body["tools"].as_array().filter(|tools| !tools.is_empty()).and_then(|_| {
        let asked = read_turn(&body);
        log.lock().unwrap().push(asked.clone());
        script(&asked).get(asked.results.len()).cloned()
    });
    let id = uuid::Uuid::new_v4().simple();
    let text =
        |text: &str| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text}), "end_turn");
    let (block, delta, stop) = match &step {
        Some(Step::Fail(status)) => {
            return respond(
                *status,
                "application/json",
                json!({"type": "error", "error": {"type": "api_error", "message": "scripted failure"}}).to_string(),
            );
        }
        Some(Step::Tool(name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        Some(Step::Say(said)) => text(said),
        Some(Step::Hang) => text("Thinking it over."),
        None => text("Finished."),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 5});
    let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": body["model"], "content": [], "usage": usage});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let hangs = matches!(step, Some(Step::Hang));
    let sent = events.iter().take(if hangs { 3 } else { events.len() });
    respond(
        200,
        "text/event-stream",
        sent.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect(),
    )?;
    if hangs {
        reader.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
