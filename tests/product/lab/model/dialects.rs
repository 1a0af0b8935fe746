//! The request and response formats of the three model APIs.

use serde_json::{Value, json};

use super::{Asked, Step};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Anthropic,
    OpenAi,
    Gemini,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn texts(content: &Value) -> Vec<String> {
    let parts = items(content).iter().filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).map(str::to_owned).collect()
}

/// The programs add these to the conversation as if the user had written them.
fn is_context(text: &str) -> bool {
    let tags = ["<system-reminder>", "<environment_context>", "<turn_aborted>", "<session_context>"];
    tags.iter().any(|tag| text.trim_start().starts_with(tag)) && !text.contains("<task-notification>")
}

impl Dialect {
    pub fn of(path: &str, body: &Value) -> Option<Self> {
        let keys = [("messages", Self::Anthropic), ("input", Self::OpenAi), ("contents", Self::Gemini)];
        keys.into_iter().find(|(key, _)| body[key].is_array() && !path.contains("count")).map(|(_, dialect)| dialect)
    }

    pub fn read(self, path: &str, body: &Value) -> Asked {
        let (messages, parts, system) = match self {
            Self::Anthropic => (&body["messages"], "content", texts(&body["system"])),
            Self::OpenAi => {
                let developer = items(&body["input"]).iter().filter(|item| item["role"] == "developer");
                (&body["input"], "content", developer.flat_map(|item| texts(&item["content"])).collect())
            }
            Self::Gemini => (&body["contents"], "parts", texts(&body["systemInstruction"]["parts"])),
        };
        let (mut prompt, mut results) = (None, Vec::new());
        for message in items(messages).iter().rev() {
            if message["type"] == "function_call_output" {
                results.insert(0, texts(&message["output"]).concat());
            }
            if message["role"] != "user" {
                continue;
            }
            prompt = texts(&message[parts]).into_iter().rfind(|text| !is_context(text));
            if prompt.is_some() {
                break;
            }
            let result = |part: &Value| match &part["functionResponse"] {
                Value::Null => (part["type"] == "tool_result").then(|| texts(&part["content"]).concat()),
                response => Some(response.to_string()),
            };
            results.splice(..0, items(&message[parts]).iter().filter_map(result));
        }
        Asked {
            model: body["model"].as_str().unwrap_or(path).to_owned(),
            system: system.concat(),
            prompt: prompt.unwrap_or_default(),
            results,
            conversation: messages.to_string(),
            tools: body["tools"].to_string(),
        }
    }

    /// A shell command as the call of the tool that this program has for one.
    pub fn as_tool_call(self, step: Step, body: &Value) -> Step {
        let is_opencode = items(&body["tools"]).iter().any(|tool| tool["name"] == "bash");
        match (self, step) {
            (Self::OpenAi, Step::Shell(command)) => Step::Tool("exec_command", json!({"cmd": command})),
            (Self::OpenAi, Step::Escalate(command)) => Step::Tool(
                "exec_command",
                json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "scripted"}),
            ),
            (_, Step::Shell(command) | Step::Escalate(command)) => {
                let name = if self == Self::Gemini {
                    "run_shell_command"
                } else if is_opencode {
                    "bash"
                } else {
                    "Bash"
                };
                Step::Tool(name, json!({"command": command, "description": "scripted"}))
            }
            (Self::Anthropic, Step::Mcp(tool, input)) if is_opencode => {
                Step::Tool(format!("nightcrew_{tool}").leak(), input)
            }
            (Self::Anthropic, Step::Mcp(tool, input)) => Step::Tool(format!("mcp__nightcrew__{tool}").leak(), input),
            (Self::Gemini, Step::Mcp(tool, input)) => Step::Tool(format!("mcp_nightcrew_{tool}").leak(), input),
            (_, step) => step,
        }
    }

    pub fn error(self, step: &Step) -> Option<(u16, Value)> {
        let failure = |code: u16| json!({"type": "error", "error": {"type": "api_error", "code": code, "message": "scripted failure"}});
        Some(match (self, step) {
            (_, &Step::Fail(status)) => (status, failure(status)),
            (Self::Gemini, &Step::Refuse(status, code, message)) => {
                (status, json!({"error": {"code": status, "status": code, "message": message}}))
            }
            (_, &Step::Refuse(status, code, message)) => {
                (status, json!({"type": "error", "error": {"type": code, "code": code, "message": message}}))
            }
            (Self::OpenAi, Step::Limit(reset)) => {
                (429, json!({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": reset}}))
            }
            (Self::Gemini, Step::Limit(_)) => {
                let details = json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerDay"}]}]);
                (
                    429,
                    json!({"error": {"code": 429, "message": "scripted limit", "status": "RESOURCE_EXHAUSTED", "details": details}}),
                )
            }
            (Self::Anthropic, Step::Limit(_) | Step::WeeklyLimit(_)) => {
                let message = "This request would exceed your account's rate limit.";
                (429, json!({"type": "error", "error": {"type": "rate_limit_error", "message": message}}))
            }
            _ => return None,
        })
    }

    pub fn events(self, step: &Step, body: &Value) -> Vec<Value> {
        let (id, hangs) = (uuid::Uuid::new_v4().simple().to_string(), matches!(step, Step::Hang | Step::Cut));
        let said = if let Step::Say(said) = step { said } else { "Thinking it over." };
        let call = if let Step::Tool(name, input) | Step::Mcp(name, input) = step { Some((name, input)) } else { None };
        let mut events = match self {
            Self::Anthropic => {
                let (block, delta, stop) = match call {
                    Some((name, input)) => (
                        json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
                        json!({"type": "input_json_delta", "partial_json": input.to_string()}),
                        "tool_use",
                    ),
                    None => {
                        (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": said}), "end_turn")
                    }
                };
                let usage = json!({"input_tokens": 100, "output_tokens": 5});
                let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": body["model"], "content": [], "usage": usage});
                vec![
                    json!({"type": "message_start", "message": message}),
                    json!({"type": "content_block_start", "index": 0, "content_block": block}),
                    json!({"type": "content_block_delta", "index": 0, "delta": delta}),
                    json!({"type": "content_block_stop", "index": 0}),
                    json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
                    json!({"type": "message_stop"}),
                ]
            }
            Self::OpenAi => {
                let namespace = matches!(step, Step::Mcp(..)).then_some("mcp__nightcrew");
                let item = match call {
                    Some((name, input)) => {
                        json!({"type": "function_call", "call_id": id, "name": name, "namespace": namespace, "arguments": input.to_string()})
                    }
                    None => {
                        json!({"type": "message", "id": format!("msg_{id}"), "role": "assistant", "content": [{"type": "output_text", "text": said}]})
                    }
                };
                let usage = json!({"input_tokens": 100, "output_tokens": 5, "total_tokens": 105});
                vec![
                    json!({"type": "response.created", "response": {"id": id}}),
                    json!({"type": "response.in_progress", "response": {"id": id}}),
                    json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
                    json!({"type": "response.completed", "response": {"id": id, "status": "completed", "usage": usage}}),
                ]
            }
            Self::Gemini => {
                let is_router = body["generationConfig"]["responseMimeType"] == "application/json";
                let routing = json!({"reasoning": "r", "next_speaker": "user", "model_choice": "flash", "complexity_reasoning": "r", "complexity_score": 1});
                let part = match call {
                    Some((name, input)) => json!({"functionCall": {"name": name, "args": input}}),
                    None => json!({"text": if is_router { routing.to_string() } else { said.to_owned() }}),
                };
                let candidate = json!({"index": 0, "finishReason": (!hangs).then_some("STOP"), "content": {"role": "model", "parts": [part]}});
                vec![
                    json!({"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 5, "totalTokenCount": 105}}),
                ]
            }
        };
        events.truncate(if hangs { events.len().div_ceil(2) } else { events.len() });
        events
    }
}
