//! Follows an ACP turn from the prompt to its response. Only that response ends a turn.

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, PromptRequest, PromptResponse, RequestPermissionRequest, SessionNotification,
    SessionUpdate, StopReason, TextContent, ToolCall, ToolCallStatus, ToolCallUpdate,
};
use serde_json::{Value, json};

use super::{
    Acp, OpenTurn, Question, permissions,
    retries::Retries,
    session::{AUTH_REQUIRED, AcpCall},
};
use crate::{
    protocol::{Fact, TurnEnd, millionths},
    providers::{
        api_error, limit_reset, reply,
        rpc::{self, Failure},
    },
    tab::Tab,
};

const METHOD_NOT_FOUND: i64 = -32601;
const INVALID_PARAMS: i64 = -32602;
const MARK_OPENS: &str = "[nightcrew ";

fn text_of(chunk: &ContentChunk) -> &str {
    if let ContentBlock::Text(content) = &chunk.content { &content.text } else { "" }
}

/// The HTTP status behind a failed prompt. Gemini CLI sends it as the code, and Claude's adapter names it.
fn http_status(failure: &Failure) -> Option<u16> {
    match failure.code {
        AUTH_REQUIRED => Some(401),
        // Gemini CLI uses this code for its own faults too. For a real 500, the message has the status.
        500 => None,
        code @ 400..600 => code.try_into().ok(),
        _ => api_error::status_named(failure.data["errorKind"].as_str()?),
    }
}

impl Acp {
    pub(super) fn submit(&mut self, tab: &mut Tab) {
        let Some((id, text)) = self.pending.take_if(|_| self.is_ready && self.turn.is_none()) else { return };
        match self.replayed.contains(&id) {
            true => tab.record(Fact::Taken { delivery: id }),
            false => self.prompt(tab, Some(id), text),
        }
    }

    pub(super) fn prompt(&mut self, tab: &mut Tab, delivery: Option<String>, text: String) {
        self.chat.quote(tab, &text);
        self.reply.clear();
        self.turn = Some(OpenTurn { delivery, ..OpenTurn::default() });
        tab.record(Fact::TurnStarted);
        let request = PromptRequest::new(self.session.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        self.call(AcpCall::Prompt, "session/prompt", request);
    }

    /// Notes that the agent has reacted. ACP has no receipts, so the first reaction to a prompt confirms its delivery.
    fn reacts(&mut self, tab: &mut Tab) {
        let Some(turn) = &mut self.turn else { return };
        turn.delivery.take().into_iter().for_each(|delivery| tab.record(Fact::Taken { delivery }));
        if std::mem::take(&mut turn.is_in_doubt) && self.questions.is_empty() {
            tab.record(Fact::Working);
        }
    }

    /// Handles an unreadable frame. It may have been the response, a request that will never be answered, or part of
    /// the reply, so the turn's state becomes unknown.
    pub(super) fn miss_frame(&mut self, tab: &mut Tab, what: &str) {
        tab.note_oddity(what);
        self.chat.remark(tab, &format!("[nightcrew could not read {what}]"));
        if let Some(turn) = &mut self.turn {
            turn.has_gap = true;
            if !std::mem::replace(&mut turn.is_in_doubt, true) && self.questions.is_empty() {
                tab.record(Fact::Unknown { why: format!("it sent {what}") });
            }
        }
    }

    pub(super) fn handle_update(&mut self, tab: &mut Tab, params: Value) {
        let name = params["update"]["sessionUpdate"].as_str().unwrap_or("nameless").to_owned();
        let update = match serde_json::from_value::<SessionNotification>(params) {
            Ok(notification) if *notification.session_id.0 == self.session => notification.update,
            Ok(_) => return,
            Err(_) if name == "agent_message_chunk" => {
                return self.miss_frame(tab, "a piece of its reply that is malformed");
            }
            Err(_) => return tab.note_oddity(&format!("an update that is unknown or malformed: {name}")),
        };
        match update {
            SessionUpdate::UserMessageChunk(chunk) if !self.is_ready => {
                self.has_history = true;
                self.replayed.extend(
                    text_of(&chunk).strip_prefix(MARK_OPENS).and_then(|rest| Some(rest.split_once(']')?.0.to_owned())),
                );
                self.chat.quote(tab, text_of(&chunk));
            }
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.reacts(tab);
                let answer_id = chunk.message_id.as_ref().map(ToString::to_string);
                self.turn.iter_mut().for_each(|turn| turn.retries.said(answer_id.clone()));
                self.reply.push(text_of(&chunk));
                self.chat.say(tab, text_of(&chunk));
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.reacts(tab);
                self.turn.iter_mut().for_each(|turn| turn.retries.thought(text_of(&chunk)));
            }
            SessionUpdate::Plan(_) => self.reacts(tab),
            SessionUpdate::ToolCall(call) => {
                self.reacts(tab);
                // Only what the agent says after its last tool call counts as the reply.
                self.reply.clear();
                self.chat.remark(tab, &format!("* {:.300}", call.title));
                self.follow_tool_call(call.into());
            }
            SessionUpdate::ToolCallUpdate(call) => {
                if call.fields.status == Some(ToolCallStatus::Failed) {
                    self.chat.remark(tab, "  (failed)");
                }
                self.follow_tool_call(call);
            }
            SessionUpdate::CompactionUpdate(_) if self.is_ready => tab.record(Fact::Compacted),
            SessionUpdate::UsageUpdate(usage) => {
                let Some(total) = usage.cost.filter(|cost| cost.currency == "USD").map(|cost| millionths(cost.amount))
                else {
                    return;
                };
                // A loaded session's first total covers earlier launches too, so that turn's own cost stays unknown.
                let before = self.cost.replace(total).or((!self.is_loaded && !self.has_history).then_some(0));
                if let Some(new) =
                    before.map(|before| total.saturating_sub(before)).filter(|new| *new > 0 && self.is_ready)
                {
                    tab.record(Fact::Used { tokens: None, cost: Some(new) });
                }
            }
            _ => {}
        }
    }

    /// Adds an update to what is known of its tool call, and returns all of that.
    fn follow_tool_call(&mut self, update: ToolCallUpdate) -> ToolCallUpdate {
        let Some(turn) = &mut self.turn else { return update };
        turn.retries = Retries::default();
        let id = update.tool_call_id.to_string();
        let mut call = turn.tool_calls.remove(&id).unwrap_or_else(|| ToolCall::new(update.tool_call_id, ""));
        call.update(update.fields);
        call.meta = update.meta.or(call.meta);
        if !matches!(call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            turn.tool_calls.insert(id, call.clone());
        }
        call.into()
    }

    pub(super) fn handle_request(&mut self, tab: &mut Tab, id: Value, method: &str, params: Value) {
        let request = match (method, serde_json::from_value::<RequestPermissionRequest>(params)) {
            ("session/request_permission", Ok(request)) => request,
            (_, _) => {
                tab.note_oddity(&format!("a request that is unknown or malformed: {method}"));
                let code = if method == "session/request_permission" { INVALID_PARAMS } else { METHOD_NOT_FOUND };
                let error = json!({"code": code, "message": "nightcrew does not take this request"});
                return self.talk.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
        };
        self.reacts(tab);
        let call = self.follow_tool_call(request.tool_call);
        let question = Question { id, what: permissions::describe(&call.fields), options: request.options };
        match permissions::allows(&tab.spec.agent, &tab.spec.folder, &call) {
            None if self.turn.is_some() => {
                self.questions.push_back(question);
                if self.questions.len() == 1 {
                    self.show_question(tab);
                }
            }
            verdict => self.answer(tab, &question, verdict.unwrap_or(false)),
        }
    }

    pub(super) fn show_question(&mut self, tab: &mut Tab) {
        let Some(Question { id, what, .. }) = self.questions.front() else { return tab.record(Fact::Working) };
        tab.record(Fact::Asks { question: id.to_string(), what: reply::bounded(what) });
        self.chat.remark(tab, &format!("? {what:.600}\n  It waits for the answer to its notice."));
    }

    pub(super) fn answer(&mut self, tab: &mut Tab, question: &Question, allows: bool) {
        let title = question.what.lines().next().unwrap_or_default();
        self.chat.remark(tab, &format!("* {title:.300} ({})", if allows { "allowed" } else { "denied" }));
        self.talk.send(&rpc::reply(&question.id, permissions::answer(&question.options, allows)));
    }

    pub(super) fn end_turn(&mut self, tab: &mut Tab, result: Result<Value, Failure>) {
        self.reacts(tab);
        let Some(OpenTurn { has_gap, is_cancelled, given_up_on, .. }) = self.turn.take() else { return };
        self.questions.clear();
        let response = result.map(serde_json::from_value::<PromptResponse>);
        if let Ok(Ok(PromptResponse { usage: Some(usage), stop_reason, .. })) = &response
            && let Some(tokens) =
                self.meter.tokens_of_turn(usage, *stop_reason == StopReason::EndTurn && !is_cancelled, self.is_loaded)
        {
            tab.record(Fact::Used { tokens: Some(tokens), cost: None });
        }
        let (end, reply) = match response.map(|response| response.map(|response| response.stop_reason)) {
            Ok(Ok(StopReason::EndTurn)) if has_gap && !tab.spec.agent.has_tools => {
                (TurnEnd::Failed, "a piece of its reply may be missing".into())
            }
            Ok(Ok(StopReason::EndTurn)) if !is_cancelled => {
                tab.record(self.reply.end(TurnEnd::Completed));
                self.chat.prompt(tab);
                return self.submit(tab);
            }
            _ if is_cancelled => match given_up_on {
                // An agent retries only what may pass, so an error that is not known counts as an outage.
                Some(error) => match api_error::classify(None, &error) {
                    TurnEnd::Failed => (TurnEnd::Unavailable, error),
                    end => (end, error),
                },
                None => (TurnEnd::Interrupted, String::new()),
            },
            Ok(Ok(StopReason::Cancelled)) => (TurnEnd::Interrupted, String::new()),
            Ok(Ok(reason)) => (TurnEnd::Failed, format!("it stopped with {}", json!(reason))),
            Ok(Err(_)) => {
                tab.note_oddity("a response that cannot be read");
                (TurnEnd::Failed, "it ended its turn with a response that cannot be read".into())
            }
            Err(failure) => {
                let said = match &failure.data {
                    Value::Null => failure.message.clone(),
                    data => format!("{} {data}", failure.message),
                };
                (api_error::classify(http_status(&failure), &said), said)
            }
        };
        if end == TurnEnd::Limited {
            limit_reset::record(tab, &reply, None);
        }
        // Gemini CLI removes the prompt of an incomplete turn from its history.
        tab.record(Fact::Dropped);
        self.chat.remark(tab, &format!("[the turn ended as {}] {reply:.600}", format!("{end:?}").to_lowercase()));
        tab.record(Fact::TurnEnded { end, reply: reply::bounded(&reply) });
        self.chat.prompt(tab);
        self.submit(tab);
    }
}
